"""TensorFlow runs weft's exported graphs to the same outputs, and weft runs TensorFlow's.

Usage: graphs.py PROGRAM SCRATCH, where PROGRAM is built from graphs.cpp.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from numpy.testing import assert_allclose

Arrays = dict[str, Any]
Model = tuple[Arrays, list[tf.Tensor]]
RANDOM = np.random.default_rng(1)


def read_arrays(path: Path) -> Arrays:
    nodes = tf.GraphDef.FromString(path.read_bytes()).node
    return {node.name: tf.make_ndarray(node.attr["value"].tensor) for node in nodes}


def write_arrays(path: Path, arrays: Arrays) -> None:
    graph = tf.GraphDef()
    for name, value in arrays.items():
        graph.node.add(name=name).attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value))
    path.write_bytes(graph.SerializeToString())


def run(path: Path, feeds: Arrays, fetches: list[str]) -> Arrays:
    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(tf.GraphDef.FromString(path.read_bytes()), name="")
        return session.run({name: name for name in fetches}, feeds)


def compare(model: str, weft: Arrays, tensorflow: Arrays) -> None:
    for name, want in tensorflow.items():
        assert_allclose(weft[name], want, 1e-5, 1e-5, err_msg=f"{name} of {model}", strict=True)
    print(f"{model}: {len(tensorflow)} outputs agree")


def check_exports(program: str, folder: Path) -> None:
    subprocess.run([program, "export", folder], check=True)
    names = sorted(path.name.split(".")[0] for path in folder.glob("*.results.pb"))
    if not {"mlp", "cnn"} <= set(names):
        sys.exit("the exported models are missing")
    for name in names:
        results = read_arrays(folder / f"{name}.results.pb")
        feeds = read_arrays(folder / f"{name}.feeds.pb")
        compare(name, results, run(folder / f"{name}.pb", feeds, list(results)))


def noise(*shape: int, low: float = -1) -> Any:
    return RANDOM.uniform(low, 1, shape).astype(np.float32)


def perceptron() -> Model:
    """As TensorFlow 1's tutorials wrote one: `keep_prob`, and a flattening by run-time shapes."""
    x = tf.placeholder(tf.float32, [None, 3, 4], "x")
    keep = tf.placeholder(tf.float32, name="keep_prob")
    flat = tf.reshape(x, tf.stack([tf.shape(x)[0], -1]))
    hidden = tf.nn.leaky_relu(tf.nn.xw_plus_b(flat, noise(12, 5), noise(5)), 0.1)
    mask = tf.floor(keep + tf.random_uniform(tf.shape(hidden)))
    logits = tf.raw_ops.Add(x=tf.div(hidden, keep) * mask @ noise(5, 3), y=tf.zeros([3]))
    classes = tf.cast(tf.argmax(logits, 1), tf.float32)
    return {"x:0": noise(6, 3, 4), "keep_prob:0": np.float32(1)}, [tf.nn.softmax(logits), classes]


def inception() -> Model:
    def convolve(x: tf.Tensor, side: int, filters: int, training: bool = False) -> tf.Tensor:
        y = tf.nn.conv2d(x, noise(side, side, x.shape[-1], filters) / side, 1, "SAME")
        moments = [None, None] if training else [noise(filters), noise(filters, low=0.5)]
        y = tf.nn.fused_batch_norm(
            y, noise(filters), noise(filters), *moments, is_training=training
        )[0]
        with tf.control_dependencies([tf.check_numerics(y, "not finite")]):
            return tf.nn.relu(tf.identity(y))

    with tf.Session() as session:
        jpeg = session.run(tf.io.encode_jpeg(np.uint8(noise(20, 30, 3, low=0) * 255)))
    pixels = tf.raw_ops.DecodeJpeg(
        contents=b"", channels=3, dct_method="INTEGER_ACCURATE", name="DecodeJpeg"
    )
    x = tf.image.resize_bilinear(tf.expand_dims(tf.cast(pixels, tf.float32), 0), [12, 12])
    stem = tf.nn.lrn(convolve((x - 128) / 128, 3, 8), 2, 2.0, 0.3, 0.75)
    pooled = tf.nn.avg_pool(stem, 3, 1, "SAME")
    towers = [convolve(stem, 1, 3), convolve(stem, 3, 4, training=True), convolve(pooled, 1, 2)]
    mixed = tf.nn.max_pool(tf.raw_ops.Concat(concat_dim=3, values=towers), 3, 2, "VALID")
    features = tf.squeeze(tf.reduce_mean(mixed, [1, 2], keepdims=True), [1, 2])
    return {"DecodeJpeg/contents:0": jpeg}, [stem, mixed, tf.nn.softmax(features @ noise(9, 4))]


def computed_sizes() -> Model:
    """Sizes and axes that are tensors, and ops that weft's exporter writes in other ways."""
    x = tf.placeholder(tf.float32, [None, 4, 6, 2], "x")
    shape = tf.shape(x)
    larger = tf.stack([shape[0], 2 * shape[1], 2 * shape[2], 3])
    rows = tf.reduce_sum(x, tf.range(1, tf.rank(x, name="rank") + tf.size(shape) - 4))
    outputs = [
        tf.image.resize_nearest_neighbor(x, shape[1:3] * 2),
        tf.nn.conv2d_transpose(x, noise(3, 3, 3, 2), larger, 2),
        tf.image.resize_bilinear(x, tf.unstack(shape)[2:0:-1]),
        tf.tile(x, [1, 1, 1, tf.reduce_prod(shape[3:])]),
        tf.reshape(x, [-1, tf.reduce_prod(shape[1:])]),
        tf.reshape(x, tf.concat([shape[:1], [shape[1] // 2, -1]], 0)),
        tf.where(rows > 0, x, -x),
        tf.fill(shape[:2], 2.0) + tf.ones_like(x[:, :, 0, 0]) + tf.zeros_like(rows)[:, None],
        tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]]),
        tf.pad(x, [[0, 0], [1, 2], [3, 1], [0, 0]], "REFLECT"),
        tf.add_n([x, tf.raw_ops.Snapshot(input=x), tf.constant(0.5, shape=[1, 4, 6, 2]) * x]),
        tf.raw_ops.Gather(params=x, indices=[1, 1, 0]),
        tf.raw_ops.BatchMatMul(x=x, y=x, adj_y=True),
        tf.squeeze(tf.constant([[1.0, 2.0]], shape=[1, 2])),
        tf.identity_n([x, rows])[1],
    ]
    return {"x:0": noise(3, 4, 6, 2)}, outputs


def check_import(program: str, folder: Path, build: Callable[[], Model]) -> None:
    graph, feeds_file, results = (folder / f"{part}.pb" for part in ("graph", "feeds", "results"))
    with tf.Graph().as_default() as original:
        feeds, outputs = build()
    names = [output.name for output in outputs]
    needed = tf.graph_util.extract_sub_graph(
        original.as_graph_def(), [output.op.name for output in outputs]
    )
    needed.node.reverse()
    graph.write_bytes(needed.SerializeToString())
    write_arrays(feeds_file, feeds)
    write_arrays(results, dict.fromkeys(names, np.nan))
    subprocess.run([program, "run", graph, feeds_file, results], check=True)
    compare(build.__name__, read_arrays(results), run(graph, feeds, names))


def main(program: str, scratch: str) -> None:
    tf.disable_eager_execution()
    tf.logging.set_verbosity(tf.logging.ERROR)
    Path(scratch).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        check_exports(program, Path(folder))
        for build in perceptron, inception, computed_sizes:
            check_import(program, Path(folder), build)


if __name__ == "__main__":
    main(*sys.argv[1:])
