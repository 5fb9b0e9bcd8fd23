"""TensorFlow restores weft's checkpoints and trains on, and weft reads all that TensorFlow saves.

Usage: checkpoints.py PROGRAM SCRATCH, where PROGRAM is built from checkpoints.cpp.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from numpy.testing import assert_allclose, assert_array_equal

RANDOM = np.random.default_rng(1)
WIDENED = {
    "float16": "float32",
    "bfloat16": "float32",
    "int8": "int32",
    "int16": "int32",
    "uint16": "int32",
    "uint32": "int64",
}


def read(path: Path) -> dict[str, Any]:
    reader = tf.train.load_checkpoint(str(path))
    return {
        name: np.asarray(reader.get_tensor(name)) for name in reader.get_variable_to_shape_map()
    }


def check_training_goes_on(program: str, folder: Path) -> None:
    subprocess.run([program, "train", folder], check=True)
    with tf.Graph().as_default(), tf.Session() as session:
        kernel = tf.get_variable("dense/kernel", [300, 2])
        step = tf.train.get_or_create_global_step()
        adam = tf.train.AdamOptimizer(0.1, beta1=0.875, beta2=0.984375)
        update = adam.minimize(tf.reduce_sum(tf.square(kernel - 1)), step)
        tf.train.Saver().restore(session, tf.train.latest_checkpoint(str(folder / "early")))
        for _ in range(3):
            session.run(update)
        late = read(folder / "late")
        for variable in tf.global_variables():
            name = variable.op.name
            # The kernel is a sum of terms of about 1, which cancel where it crosses zero.
            cancelled = 1e-6 if variable is kernel else 0
            assert_allclose(late[name], session.run(variable), 1e-5, cancelled, err_msg=name)


def check_copy(program: str, folder: Path) -> None:
    original, copy = read(folder / "original"), folder / "copy"
    subprocess.run([program, "copy", folder / "original", copy], check=True)
    copied = read(copy)
    assert original and copied.keys() == original.keys()
    for name, value in original.items():
        wanted = value.astype(WIDENED.get(value.dtype.name, value.dtype))
        assert_array_equal(copied[name], wanted, err_msg=name, strict=True)


def save_tensors(folder: Path) -> None:
    """Every dtype, every 16-bit float, and enough long names for an index of several blocks."""
    words = RANDOM.integers(-(2**63), 2**63, [2, 3])
    tensors: dict[str, Any] = {"bool": words > 0, "float64": RANDOM.normal(size=[])}
    for name in "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "float32":
        tensors[name] = words.astype(name)
    for dtype in tf.float16, tf.bfloat16:
        tensors[dtype.name] = np.arange(2**16, dtype=np.uint16).view(dtype.as_numpy_dtype)
    tensors["strings"] = np.array([[b"", b"\xff\0a"], [b"x" * 300, b"y"]], object)
    tensors["empty"] = np.zeros([0, 2], np.float32)
    tensors |= {f"{i}/{'w' * 1000}": np.float32(i) for i in range(800)}
    with tf.Graph().as_default(), tf.Session() as session:
        save = tf.raw_ops.SaveV2(
            prefix=str(folder / "original"),
            tensor_names=list(tensors),
            shape_and_slices=[""] * len(tensors),
            tensors=[tf.constant(value) for value in tensors.values()],
        )
        session.run(save)


def save_partitioned(folder: Path) -> None:
    with tf.Graph().as_default(), tf.Session() as session:
        tf.get_variable("rows", [30000, 2], partitioner=tf.fixed_size_partitioner(7))
        tf.get_variable("columns", [3, 200, 2], partitioner=tf.fixed_size_partitioner(4, axis=1))
        session.run(tf.global_variables_initializer())
        tf.train.Saver(sharded=True).save(session, str(folder / "original"))


def main(program: str, scratch: str) -> None:
    tf.disable_eager_execution()
    Path(scratch).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        check_training_goes_on(program, folder)
        for save in save_tensors, save_partitioned:
            save(folder)
            check_copy(program, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
