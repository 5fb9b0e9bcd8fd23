"""Writes models of the tensor ops that ONNX's own tests leave out, with ONNX Runtime's answers.

There is one model for each of three opsets. Each case is in it twice: with its arguments as
constants, and with them as inputs. The sizes of its first operand are left to the run.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
HUGE = 2**63 - 1


@dataclass
class Case:
    op: str
    operands: list[Array]
    attributes: dict[str, Any] = field(default_factory=dict)
    outputs: int = 1


def ints(*numbers: int) -> Array:
    return np.array(numbers, np.int64)


def floats(random: np.random.Generator, *shape: int) -> Array:
    return random.normal(size=shape).astype(np.float32)


def attribute_cases(random: np.random.Generator) -> Iterator[Case]:
    """Settings that later opsets take as inputs."""
    x = floats(random, 3, 4, 2)
    yield Case("Slice", [x], {"starts": [1, -3], "ends": [HUGE, -1], "axes": [0, 1]})
    yield Case("Pad", [x], {"pads": [1, 0, 0, 0, -1, 1], "value": 2.0})
    yield Case("Clip", [9 * x], {"min": 0.0, "max": 6.0})
    yield Case("Clip", [x], {"max": 0.5})
    yield Case("TopK", [x], {"k": 2, "axis": 1}, 2)
    yield Case("Split", [x], {"axis": 1, "split": [1, 3]}, 2)


def flattening_cases(random: np.random.Generator) -> Iterator[Case]:
    """Before opset 13, softmax covers all axes from its own on."""
    x = floats(random, 3, 4, 2)
    for op in ["Softmax", "LogSoftmax", "Hardmax"]:
        yield Case(op, [x])
    yield Case("Unsqueeze", [x], {"axes": [-1, 1]})
    yield Case("Squeeze", [x[:1, :, :1]], {"axes": [2]})
    yield Case("ReduceSum", [x], {"axes": [0, -1], "keepdims": 0})


def input_cases(random: np.random.Generator) -> Iterator[Case]:
    x, whole = floats(random, 3, 4, 2), random.integers(-9, 9, (3, 4, 2))
    yield Case("Slice", [x, ints(-9, HUGE), ints(-HUGE, 0), ints(0, -2), ints(-1, -2)])
    yield Case("Slice", [x, ints(2), ints(1)])
    for mode in ["constant", "reflect", "edge", "wrap"]:
        yield Case("Pad", [x, ints(2, -1, 0, -1), x[0, 0, :1], ints(0, -2)], {"mode": mode})
    for op in ["ReduceMean", "ReduceL2", "ReduceMax"]:
        yield Case(op, [whole.astype(np.int32), ints(0, -1)], {"keepdims": 0})
    yield Case("Reshape", [x, ints(0, 2, -1)])
    yield Case("Expand", [x[:, :1], ints(2, 1, 3, 1)])
    yield Case("Flatten", [x[:0]])
    yield Case("Split", [x], {"axis": 0, "num_outputs": 2}, 2)
    yield Case("MatMul", [x[0, :, 0], x])
    yield Case("Div", [whole, ints(2, -3)])
    yield Case("Pow", [x, np.array(3, np.float32)])
    yield Case("Range", [np.array(5), np.array(0), np.array(1)])
    yield Case("TopK", [whole // 4, ints(2)], {"axis": 1, "largest": 0}, 2)
    yield Case("GatherND", [x, random.integers(-2, 2, (3, 5, 2))], {"batch_dims": 1})
    for reduction in ["mul", "max"]:
        updates = [random.integers(-4, 4, (2, 6, 1)), floats(random, 2, 6, 1)]
        yield Case("ScatterElements", [x, *updates], {"axis": 1, "reduction": reduction})


def declared(name: str, array: Array, has_sizes: bool) -> onnx.ValueInfoProto:
    shape = array.shape if has_sizes else [None] * array.ndim
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)


def write(stem: Path, graph: onnx.GraphProto, opset: int, inputs: dict[str, Array]) -> None:
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)
    results = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)
    outputs = {value.name: result for value, result in zip(graph.output, results, strict=True)}
    for value in model.graph.output:
        value.CopyFrom(declared(value.name, outputs[value.name], has_sizes=False))
    onnx.save(model, f"{stem}.onnx")
    np.savez_compressed(f"{stem}.inputs.npz", allow_pickle=False, **inputs)
    np.savez_compressed(f"{stem}.outputs.npz", allow_pickle=False, **outputs)


def write_cases(folder: Path, opset: int, cases: Iterator[Case]) -> None:
    graph = helper.make_graph([], "tensor_ops", [], [])
    inputs = {}
    for number, case in enumerate(cases):
        label = f"{case.op}_{number}"
        fed = [f"{label}_in{i}" for i in range(len(case.operands))]
        stored = [fed[0], *(f"{name}_stored" for name in fed[1:])]
        for i, operand in enumerate(case.operands):
            inputs[fed[i]] = operand
            graph.input.append(declared(fed[i], operand, has_sizes=i > 0))
            if i > 0:
                graph.initializer.append(numpy_helper.from_array(operand, stored[i]))
        for names in [fed] if stored == fed else [fed, stored]:
            results = [f"{names[-1]}_out{i}" for i in range(case.outputs)]
            graph.node.append(helper.make_node(case.op, names, results, **case.attributes))
            graph.output.extend(onnx.ValueInfoProto(name=name) for name in results)
    write(folder / f"tensor_ops_{opset}", graph, opset, inputs)


def write_determinant(folder: Path, random: np.random.Generator) -> None:
    """Its gradient is Jacobi's formula."""
    w, x = floats(random, 2, 3, 3), floats(random, 3, 3)
    graph = helper.make_graph(
        [helper.make_node("Add", ["w", "x"], ["sum"]), helper.make_node("Det", ["sum"], ["y"])],
        "determinant",
        [declared("x", x, has_sizes=False)],
        [onnx.ValueInfoProto(name="y")],
        [numpy_helper.from_array(w, "w")],
    )
    write(folder / "determinant", graph, 21, {"x": x})
    gradient = 2 * np.linalg.det(w + x)[:, None, None] ** 2 * np.linalg.inv(w + x).swapaxes(1, 2)
    np.savez(folder / "determinant.gradients.npz", w=gradient)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(arguments.seed)
    for opset, cases in [(9, attribute_cases), (11, flattening_cases), (21, input_cases)]:
        write_cases(arguments.out, opset, cases(random))
    write_determinant(arguments.out, random)


if __name__ == "__main__":
    main()
