"""The inference families in ONNX Runtime, with its fused attention and all its optimizations."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
from onnx import NodeProto, TensorProto, helper, numpy_helper

import harness
import networks
import workloads as wl

CONTRIBUTED = "com.microsoft"


class OnnxLayers(networks.Layers):
    def __init__(self) -> None:
        super().__init__()
        self.nodes: list[NodeProto] = []
        self.initializers: list[TensorProto] = []

    def constant(self, array: np.ndarray) -> str:
        name = f"constant{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(array, name))
        return name

    def node(self, op: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, names, [output], **attributes))
        return output

    def variable(self, draw: Callable[[], np.ndarray]) -> str:
        return self.constant(draw())

    def add(self, a: str, b: str) -> str:
        return self.node("Add", a, b)

    def activate(self, x: str, activation: networks.Activation) -> str:
        if activation == "relu6":
            return self.node("Clip", x, np.array(0, np.float32), np.array(6, np.float32))
        if activation == "gelu":
            return self.node("Gelu", x, domain=CONTRIBUTED)
        return self.node("Relu", x)

    def mean(self, x: str, axes: tuple[int, ...]) -> str:
        if axes == (2, 3):
            return self.node("Flatten", self.node("GlobalAveragePool", x))
        return self.node("ReduceMean", x, axes=axes, keepdims=0)

    def lookup(self, table: str, tokens: str) -> str:
        return self.node("Gather", table, tokens)

    def dense(self, x: str, inputs: int, units: int) -> str:
        kernel, bias = self.draw_dense(inputs, units)
        return self.node("Add", self.node("MatMul", x, kernel), bias)

    def layer_norm(self, x: str, width: int) -> str:
        affine = self.draw_affine(width)
        return self.node("LayerNormalization", x, *affine, epsilon=networks.EPSILON)

    def max_pool(self, x: str) -> str:
        return self.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)

    def conv(self, x: str, inputs: int, channels: int, window: int, stride: int) -> str:
        kernel, *normalization = self.draw_conv(inputs, channels, window)
        groups = 1 if channels else inputs
        x = self.node("Conv", x, kernel, strides=[stride] * 2, pads=[window // 2] * 4, group=groups)
        return self.node("BatchNormalization", x, *normalization, epsilon=networks.EPSILON)

    def attention(self, q: str, k: str, v: str, heads: int, causal: bool) -> str:
        attributes = {"num_heads": heads, "unidirectional": int(causal)}
        return self.node("MultiHeadAttention", q, k, v, domain=CONTRIBUTED, **attributes)

    def gru(self, x: str, inputs: int, units: int) -> str:
        kernel, recurrent, *biases = self.draw_gru(inputs, units)
        weights = [array[None] for array in (kernel, recurrent, np.concatenate(biases))]
        steps = self.node("Transpose", x, perm=[1, 0, 2])
        y = self.node("GRU", steps, *weights, hidden_size=units, linear_before_reset=1)
        return self.node("Transpose", self.node("Squeeze", y, np.array([1])), perm=[1, 0, 2])


def build(model: networks.Model, data: list[wl.Batch], options: harness.Options) -> harness.Program:
    if model.update:
        raise SystemExit("ONNX Runtime runs only the inference families")
    inputs = [wl.aligned(x.transpose(0, 3, 1, 2)) if x.ndim == 4 else x for (x,) in data]
    layers = OnnxLayers()
    output = model.network(layers, "x")
    graph = helper.make_graph(
        layers.nodes,
        options.workload,
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, inputs[0].shape)],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
        layers.initializers,
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIBUTED, 1)]
    stored = helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads
    settings.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(stored, settings, providers=["CPUExecutionProvider"])
    step = networks.checked_inference(lambda x: session.run(None, {"x": x})[0])
    return harness.Program(step, [[x] for x in inputs])


if __name__ == "__main__":
    harness.main_for_models("onnxruntime", build)
