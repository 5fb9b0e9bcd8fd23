"""Writes ONNX models with what neither PyTorch nor ONNX's own tests exercise.

One has options of standard ops, and one the ops that ONNX Runtime's optimizers fuse.
Each output is one node, whose first input has dynamic sizes. The answers are ONNX Runtime's, and
for the ops that it lacks those of ONNX's reference evaluator.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

Array = np.ndarray[Any, Any]

UNKNOWN_TO_RUNTIME = {"DeformConv"}


def model_of(graph: onnx.GraphProto) -> onnx.ModelProto:
    domains = sorted({"", *(node.domain for node in graph.node)})
    opsets = [helper.make_opsetid(domain, 1 if domain else 21) for domain in domains]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def unoptimized_session(model: bytes) -> onnxruntime.InferenceSession:
    """The optimizer breaks a FusedConv that has a sum."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options)


class Nodes:
    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.graph = helper.make_graph([], "operators", [], [])
        self.inputs: dict[str, Array] = {}
        self.outputs: dict[str, Array] = {}

    def floats(self, *shape: int) -> Array:
        return self.random.uniform(-1, 1, shape).astype(np.float32)

    def bytes(self, *shape: int, dtype: type = np.uint8) -> Array:
        return self.random.integers(0, 256, shape).astype(dtype)

    def add(self, op: str, x: Array, *stored: Array | None, outputs: int = 1, **attrs: Any) -> None:
        name = f"{op}_{len(self.graph.node)}"
        names = ["" if array is None else f"{name}_{i}" for i, array in enumerate(stored)]
        results = [f"{name}_y{i}" for i in range(outputs)]
        if op.startswith("Skip"):
            results[1:3] = "", ""  # Their statistics are only for training.
        dtype = helper.np_dtype_to_tensor_dtype(x.dtype)
        known_axis = -1 if op in ("RNN", "GRU", "LSTM", "DFT", "STFT") else 1
        sizes = [size if axis == known_axis % x.ndim else None for axis, size in enumerate(x.shape)]
        graph = helper.make_graph(
            [helper.make_node(op, [name, *names], results, **attrs)],
            name,
            [helper.make_tensor_value_info(name, dtype, sizes)],
            [helper.make_empty_tensor_value_info(result) for result in results if result],
            [numpy_helper.from_array(a, key) for key, a in zip(names, stored) if a is not None],
        )
        runner = ReferenceEvaluator if op in UNKNOWN_TO_RUNTIME else unoptimized_session
        answers = runner(model_of(graph).SerializeToString()).run(None, {name: x})
        for output, answer in zip(graph.output, answers):
            output.type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(answer.dtype)
        self.graph.MergeFrom(graph)
        self.inputs[name] = x
        self.outputs.update(zip([output.name for output in graph.output], answers))

    def write(self, stem: Path) -> None:
        onnx.save(model_of(self.graph), f"{stem}.onnx")
        np.savez(f"{stem}.inputs.npz", **self.inputs)
        np.savez(f"{stem}.outputs.npz", **self.outputs)


def add_windows(nodes: Nodes) -> None:
    add, floats = nodes.add, nodes.floats
    add("Conv", floats(2, 4, 5, 6), floats(6, 2, 2, 4), group=2, auto_pad="SAME_LOWER")
    add("Conv", floats(1, 2, 7), floats(4, 1, 2), group=2, strides=[3], auto_pad="SAME_UPPER")
    add("ConvTranspose", floats(1, 4, 3), floats(4, 3, 2), group=2, strides=[3], output_padding=[2])
    window = {"kernel_shape": [2, 3], "strides": [2, 2], "pads": [1, 0, 0, 2], "ceil_mode": 1}
    add("MaxPool", floats(2, 2, 6, 7).round(), outputs=2, dilations=[2, 1], **window)
    add("AveragePool", floats(1, 2, 6, 7), dilations=[1, 2], **window)
    add("LpPool", floats(1, 2, 6, 7), p=3, **window)
    add("LRN", floats(2, 6, 2, 2), size=3, alpha=0.7)
    add("Col2Im", floats(2, 12, 12), np.array([4, 5]), np.array([2, 3]), pads=[1, 0, 0, 0])
    weights, offsets, mask = floats(6, 2, 2, 3), 2 * floats(2, 24, 3, 2), floats(2, 12, 3, 2)
    options = {"group": 2, "offset_group": 2, "strides": [1, 2], "dilations": [2, 1]}
    add("DeformConv", floats(2, 4, 5, 5), weights, offsets, floats(6), mask, **options)


def add_images(nodes: Nodes) -> None:
    add, floats = nodes.add, nodes.floats
    scales = np.float32([1, 1, 2.5, 0.6])
    add("Resize", floats(1, 2, 3, 7), None, scales, nearest_mode="floor")
    add("Resize", floats(1, 2, 3, 7), None, scales, mode="cubic", antialias=1, exclude_outside=1)
    regions = np.float32([[-2, 1, 9, 4], [2, 2, 3, 3], [0, 0.5, 5, 8]])
    for mode in ["avg", "max"]:
        add("RoiAlign", floats(2, 2, 6, 7), regions, np.array([1, 0, 1]), mode=mode, output_width=2)
    settings = np.array([4]), np.float32([0.2]), np.float32([-0.3])
    add("NonMaxSuppression", floats(2, 4, 4), floats(2, 3, 4), *settings)


def add_sequences(nodes: Nodes) -> None:
    add, floats = nodes.add, nodes.floats

    def layer(op: str, gates: int, *more: Array, **attrs: Any) -> None:
        weights = floats(2, 3 * gates, 2), floats(2, 3 * gates, 3), floats(2, 6 * gates)
        lengths, state = np.int32([4, 1, 3]), floats(2, 3, 3)
        attrs |= {"outputs": 3 if op == "LSTM" else 2, "direction": "bidirectional"}
        add(op, floats(4, 3, 2), *weights, lengths, state, *more, hidden_size=3, **attrs)

    parameters = {"activation_alpha": [0.3, 0.7], "activation_beta": [2.0, 1.0]}
    layer("RNN", 1, activations=["ScaledTanh", "LeakyRelu"], **parameters)
    layer("GRU", 3, clip=0.5)
    layer("LSTM", 4, floats(2, 3, 3))
    layer("LSTM", 4, floats(2, 3, 3), floats(2, 9), input_forget=1, clip=0.5)
    add("DFT", floats(2, 6, 2), np.array(5), inverse=1)
    add("STFT", floats(2, 20, 1), np.array(5), floats(8))
    grams = {"ngram_counts": [0, 2, 6], "pool_int64s": [0, 2, 0, 1, 2, 2, 0, 1, 2, 1, 1, 0]}
    lengths = {"min_gram_length": 1, "max_gram_length": 3, "max_skip_count": 2}
    columns = {"ngram_indexes": range(6), "mode": "TFIDF", "weights": floats(6).tolist()}
    add("TfIdfVectorizer", nodes.random.integers(0, 3, (2, 12)), **grams, **lengths, **columns)


def add_quantized(nodes: Nodes) -> None:
    add, scale = nodes.add, np.array(0.02, np.float32)
    weights = nodes.bytes(6, 2, 3, 3, dtype=np.int8), 0.01 + nodes.floats(6) / 200, np.int8([0] * 6)
    x, result = nodes.bytes(1, 4, 5, 5), (5 * scale, nodes.bytes())
    add("QLinearConv", x, scale, nodes.bytes(), *weights, *result, group=2)
    right, zero_points = nodes.bytes(4, 5, dtype=np.int8), nodes.bytes(5, dtype=np.int8)
    add("MatMulInteger", nodes.bytes(2, 3, 4), right, nodes.bytes(), zero_points)


def add_fused(nodes: Nodes) -> None:
    add, floats = partial(nodes.add, domain="com.microsoft"), nodes.floats
    add("Gelu", floats(2, 3))
    add("BiasGelu", floats(2, 3), floats(3))
    add("FastGelu", 3 * floats(2, 3), floats(3))
    add("QuickGelu", floats(2, 3))
    convolution = floats(1, 2, 4, 3), floats(3, 2, 2, 2), floats(3), floats(1, 3, 3, 2)
    for name, settings in [("Clip", [-0.5, 0.7]), ("HardSigmoid", [0.3, 0.4])]:
        add("FusedConv", *convolution, activation=name, activation_params=settings)
    leaky = {"activation": "LeakyRelu", "activation_alpha": 0.3}
    add("FusedGemm", floats(2, 3), floats(4, 3), floats(4), transB=1, **leaky)
    add(
        "FusedMatMul",
        floats(3, 2, 4),
        floats(2, 5, 3),
        alpha=0.5,
        transA=1,
        transBatchA=1,
        transB=1,
    )

    x, vectors = floats(2, 3, 4), floats(3, 4)
    nodes.add("SimplifiedLayerNormalization", x, vectors[0], epsilon=0.1)
    add("SkipLayerNormalization", x, floats(2, 3, 4), *vectors, outputs=4)
    add(
        "SkipSimplifiedLayerNormalization", x, floats(2, 3, 4), *vectors[:2], outputs=4, epsilon=0.1
    )
    words, mask = np.int32([[4, 0, 2], [1, 1, 3]]), np.int32([[1, 1, 1], [1, 1, 0]])
    tables = floats(5, 4), floats(6, 4), floats(2, 4)
    add("EmbedLayerNormalization", words, words % 2, *tables, *vectors[:2], mask, outputs=3)
    projection = floats(4, 12), floats(12)
    add("Attention", x, *projection, np.int32([3, 2]), num_heads=2)
    add("Attention", x, *projection, None, None, floats(1, 2, 3, 3), num_heads=2, unidirectional=1)
    sizes = {"num_heads": 2, "qkv_hidden_sizes": [2, 2, 8]}
    add("Attention", x, *projection, mask, scale=0.3, mask_filter_value=-2.0, **sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    nodes = Nodes(arguments.seed)
    for add_family in [add_windows, add_images, add_sequences, add_quantized]:
        add_family(nodes)
    nodes.write(arguments.out / "operators")
    fused = Nodes(arguments.seed)
    add_fused(fused)
    fused.write(arguments.out / "fused")


if __name__ == "__main__":
    main()
