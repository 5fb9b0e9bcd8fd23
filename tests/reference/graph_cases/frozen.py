"""Builds a graph, freezes it, and writes it with TensorFlow's results."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
raw = tf.raw_ops
FLOATS = ("float32", "float64")
INDICES = ("int32", "int64")
NUMBERS = (*FLOATS, *INDICES, "uint8")


def compacted(graph: Any, kept: set[str]) -> Any:
    """Merges equal constants, and numbers all nodes but the `kept`, which halves the file."""
    names: dict[str, str] = {}
    constants: dict[Any, str] = {}
    result = v1.GraphDef(versions=graph.versions)
    for node in graph.node:
        name = node.name if node.name in kept else f"n{len(result.node)}"
        names[node.name] = name
        if node.op == "Const" and node.name not in kept:
            value = node.attr["value"].SerializeToString(deterministic=True)
            names[node.name] = constants.setdefault((value, *node.input), name)
        if names[node.name] == name:
            result.node.append(node)
    for node in result.node:
        node.name = names[node.name]
        node.input[:] = [re.sub("[^^:]+", lambda m: names[m[0]], x, count=1) for x in node.input]
        if "_class" in node.attr:  # it names other nodes
            del node.attr["_class"]
    return result


@dataclass
class Frozen:
    graph: Any
    inputs: dict[str, np.ndarray]
    # For each output, the tensor that has its value: itself, or a twin that TensorFlow can run.
    outputs: dict[str, str]

    def needed_for(self, tensors: Iterable[str]) -> tuple[Any, dict[str, np.ndarray]]:
        graph = v1.graph_util.extract_sub_graph(self.graph, [t.split(":")[0] for t in tensors])
        kept = {f"{node.name}:0" for node in graph.node}
        return graph, {key: value for key, value in self.inputs.items() if key in kept}

    def write(self, folder: Path, name: str) -> None:
        config = v1.ConfigProto()
        config.graph_options.rewrite_options.disable_meta_optimizer = True  # run the ops as written
        with tf.Graph().as_default(), v1.Session(config=config) as session:
            graph, inputs = self.needed_for(self.outputs.values())
            tf.import_graph_def(graph, name="")
            results = session.run(self.outputs, inputs)
        graph, inputs = self.needed_for(self.outputs)
        graph = compacted(graph, {tensor.split(":")[0] for tensor in (*inputs, *results)})
        (folder / f"{name}.pb").write_bytes(graph.SerializeToString(deterministic=True))
        np.savez_compressed(folder / f"{name}.inputs.npz", **inputs)
        np.savez_compressed(folder / f"{name}.outputs.npz", **results)
        print(f"{name}: {len(graph.node)} nodes, {len(results)} outputs")


class Case:
    """The inputs and outputs of a graph that is being built."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.inputs: dict[str, np.ndarray] = {}
        self.outputs: dict[str, str] = {}

    def feed(self, value: Any, dtype: str = "int32", shape: Any = "static") -> tf.Tensor:
        """A placeholder, so that only a run knows the value."""
        array = np.asarray(value, dtype)
        tensor = v1.placeholder(dtype, array.shape if shape == "static" else shape, "x")
        self.inputs[tensor.name] = array
        return tensor

    def values(self, shape: Sequence[int], dtype: str = "float32") -> np.ndarray:
        """Multiples of 1/8 in (-2, 2), or small whole numbers."""
        whole = self.random.integers(0 if dtype in ("uint8", "bool") else -15, 16, shape)
        return (whole / 8 if dtype in FLOATS else whole > 7 if dtype == "bool" else whole).astype(
            dtype
        )

    def batch(self, *shape: int, dtype: str = "float32", unknown: int = 1) -> tf.Tensor:
        """A placeholder whose leading sizes are unknown."""
        return self.feed(self.values(shape, dtype), dtype, [None] * unknown + list(shape[unknown:]))

    def weights(self, *shape: int, dtype: str = "float32") -> tf.Tensor:
        return tf.constant(self.values(shape, dtype))

    def check(self, *results: Any, twin: Any = None) -> None:
        """Stores results. A twin computes the same in a form that has a kernel for the CPU."""
        tensors = tf.nest.flatten(results)
        for tensor, source in zip(tensors, tf.nest.flatten(tensors if twin is None else twin)):
            self.outputs[tensor.name] = source.name


def in_session(build: Callable[[Case], None]) -> Callable[[], Frozen]:
    """Builds a graph in TensorFlow 1's way, and freezes its variables at random values."""

    def freeze() -> Frozen:
        case = Case()
        with tf.Graph().as_default() as graph, v1.Session() as session:
            build(case)
            for variable in v1.global_variables():
                value = case.values(variable.shape) / 2
                is_positive = "variance" in variable.name or "stddev" in variable.name
                variable.load(abs(value) + 0.5 if is_positive else value, session)
            frozen = graph.as_graph_def()
            if v1.global_variables():
                roots = [name.split(":")[0] for name in (*case.outputs, *case.outputs.values())]
                frozen = v1.graph_util.convert_variables_to_constants(session, frozen, roots)
        return Frozen(frozen, case.inputs, case.outputs)

    return freeze
