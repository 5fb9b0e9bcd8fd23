"""TensorFlow parses the records that weft writes, in each compression.

Usage: records.py PROGRAM SCRATCH, where PROGRAM is built from checkpoints.cpp.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

RANDOM = np.random.default_rng(1)


def example(size: int) -> tf.train.Example:
    made = tf.train.Example()
    features = made.features.feature
    features["ids"].int64_list.value.extend(RANDOM.integers(-(2**63), 2**63, size))
    features["weights"].float_list.value.extend(RANDOM.normal(size=size))
    features["张量"].bytes_list.value.extend([RANDOM.bytes(size * 5000), b""])
    return made


def check(program: str, folder: Path, kind: str) -> None:
    original, copy = str(folder / "original"), str(folder / "copy")
    examples = [example(size) for size in range(20)]
    with tf.io.TFRecordWriter(original, kind) as writer:
        for written in examples:
            writer.write(written.SerializeToString())
    subprocess.run([program, "records", original, copy, kind], check=True)
    spec = {"position": tf.io.FixedLenFeature([], tf.int64), "ids": tf.io.VarLenFeature(tf.int64)}
    pairs = zip(tf.data.TFRecordDataset(copy, kind), examples, strict=True)
    for position, (record, wanted) in enumerate(pairs):
        parsed = tf.io.parse_single_example(record, spec)
        assert parsed["position"] == position
        assert list(parsed["ids"].values.numpy()) == wanted.features.feature["ids"].int64_list.value
        wanted.features.feature["position"].int64_list.value.append(position)
        assert tf.train.Example.FromString(record.numpy()) == wanted, f"{kind} record {position}"


def main(program: str, scratch: str) -> None:
    Path(scratch).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        for kind in "", "GZIP", "ZLIB":
            check(program, Path(folder), kind)


if __name__ == "__main__":
    main(*sys.argv[1:])
