"""The model families, written once for PyTorch and ONNX Runtime. ../networks.hpp has weft's."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

import workloads as wl

Value = Any  # a tensor, or the name of one
Activation = Literal["relu", "relu6", "gelu"]

FIRST_VARIABLE, PROBE = 1000, 300
EPSILON = 1e-5
MOMENTUM = 0.9
# At 1e-3, a change in the last digit of MobileNet's input moves its eleventh loss by 2%.
RATES = {"momentum": 1e-3, "slow_momentum": 1e-5}
MOBILENET_STAGES = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)

MODELS = (
    "perceptron-100-777-333-111",
    "perceptron-37-301-1025-97",
    "perceptron-256-500-500-250",
    "gpt-8-128-128-4-2-512",
    "gpt-4-256-256-4-2-1000",
    "gpt-5-77-120-5-3-301",
    "resnet-32-32-16-3",
    "resnet-16-32-64-1",
    "resnet-13-27-24-2",
    "mobilenet-16-64-50",
    "mobilenet-8-96-100",
    "mobilenet-7-75-75",
    "gru-32-50-64-128",
    "gru-64-35-128-256",
    "gru-19-41-37-101",
    "resnet_infer-224-64-2",
    "resnet_infer-128-64-1",
    "resnet_infer-161-40-2",
    "mobilenet_infer-224-100",
    "mobilenet_infer-128-50",
    "mobilenet_infer-161-75",
    "encoder_infer-1-128-384-12-6",
    "encoder_infer-8-64-256-4-4",
    "encoder_infer-3-77-312-12-4",
    "attention-1-2048-8-64-0",
    "attention-1-4096-2-64-1",
    "attention-2-1001-6-40-0",
    "gru_infer-100-128-128-1",
    "gru_infer-200-40-64-2",
    "gru_infer-63-77-250-1",
)


class Layers(ABC):
    """What a peer provides. Its layers draw their variables here, in weft's order and layouts."""

    def __init__(self) -> None:
        self.drawn = 0

    def draw(self, shape: wl.Shape, bound: float, centre: float = 0) -> np.ndarray:
        self.drawn += 1
        return wl.uniform(FIRST_VARIABLE + self.drawn - 1, shape, bound) + np.float32(centre)

    def draw_matrix(self, rows: int, columns: int) -> np.ndarray:
        return self.draw((rows, columns), math.sqrt(3 / rows))

    def draw_dense(self, inputs: int, units: int) -> list[np.ndarray]:
        return [self.draw_matrix(inputs, units), self.draw((units,), 0.1)]

    def draw_affine(self, width: int) -> list[np.ndarray]:
        return [self.draw((width,), 0.1, 1), self.draw((width,), 0.1)]

    def draw_conv(self, inputs: int, channels: int, window: int) -> list[np.ndarray]:
        """The filter as OIHW, then gamma, beta, and the moving mean and variance."""
        bound = math.sqrt(6 / (window * window * (inputs if channels else 1)))
        drawn = self.draw((window, window, inputs, channels or 1), bound)
        kernel = drawn.transpose((3, 2, 0, 1) if channels else (2, 3, 0, 1))
        width = channels or inputs
        gamma, beta = self.draw_affine(width)
        return [kernel, gamma, beta, self.draw((width,), 0.1), self.draw((width,), 0.1, 1)]

    def draw_gru(self, inputs: int, units: int) -> list[np.ndarray]:
        """Both kernels and both biases, with the gates update, reset and candidate as rows."""
        kernels = [self.draw_matrix(rows, 3 * units).T for rows in (inputs, units)]
        return [*kernels, *self.draw((2, 3 * units), 0.1)]

    @abstractmethod
    def variable(self, draw: Callable[[], np.ndarray]) -> Value: ...
    @abstractmethod
    def add(self, a: Value, b: Value) -> Value: ...
    @abstractmethod
    def activate(self, x: Value, activation: Activation) -> Value: ...
    @abstractmethod
    def mean(self, x: Value, axes: tuple[int, ...]) -> Value: ...
    @abstractmethod
    def lookup(self, table: Value, tokens: Value) -> Value: ...
    @abstractmethod
    def dense(self, x: Value, inputs: int, units: int) -> Value: ...
    @abstractmethod
    def layer_norm(self, x: Value, width: int) -> Value: ...
    @abstractmethod
    def max_pool(self, x: Value) -> Value: ...
    @abstractmethod
    def gru(self, x: Value, inputs: int, units: int) -> Value: ...

    @abstractmethod
    def conv(self, x: Value, inputs: int, channels: int, window: int, stride: int) -> Value:
        """With batch normalization, on NCHW images. With no `channels`, it is depthwise."""

    @abstractmethod
    def attention(self, q: Value, k: Value, v: Value, heads: int, causal: bool) -> Value:
        """On [batch, position, head * feature] tensors."""


def perceptron(nn: Layers, x: Value, inputs: int, *widths: int) -> Value:
    for width in widths:
        x, inputs = nn.activate(nn.dense(x, inputs, width), "relu"), width
    return nn.dense(x, inputs, wl.CLASSES)


def self_attention(nn: Layers, x: Value, width: int, heads: int, causal: bool) -> Value:
    q, k, v = [nn.dense(x, width, width) for _ in range(3)]
    return nn.dense(nn.attention(q, k, v, heads, causal), width, width)


def feed_forward(nn: Layers, x: Value, width: int) -> Value:
    return nn.dense(nn.activate(nn.dense(x, width, 4 * width), "gelu"), 4 * width, width)


def gpt(
    nn: Layers, tokens: Value, length: int, width: int, heads: int, blocks: int, vocabulary: int
) -> Value:
    x = nn.lookup(nn.variable(lambda: nn.draw_matrix(vocabulary, width)), tokens)
    x = nn.add(x, nn.variable(lambda: nn.draw_matrix(length, width)))
    for _ in range(blocks):
        x = nn.add(x, self_attention(nn, nn.layer_norm(x, width), width, heads, True))
        x = nn.add(x, feed_forward(nn, nn.layer_norm(x, width), width))
    return nn.dense(nn.layer_norm(x, width), width, vocabulary)


def encoder(nn: Layers, x: Value, width: int, heads: int, blocks: int) -> Value:
    for _ in range(blocks):
        x = nn.layer_norm(nn.add(x, self_attention(nn, x, width, heads, False)), width)
        x = nn.layer_norm(nn.add(x, feed_forward(nn, x, width)), width)
    return x


def attention(nn: Layers, x: Value, shape: wl.Shape, heads: int, causal: bool) -> Value:
    keys, values = [nn.variable(lambda: nn.draw(shape, 2)) for _ in range(2)]
    return nn.attention(x, keys, values, heads, causal)


def gru(nn: Layers, x: Value, inputs: int, units: int, depth: int) -> Value:
    for layer in range(depth):
        x = nn.gru(x, units if layer else inputs, units)
    return x


def resnet(nn: Layers, x: Value, width: int, blocks: int, large: bool) -> Value:
    x = nn.activate(nn.conv(x, 3, width, *((7, 2) if large else (3, 1))), "relu")
    x, inputs = nn.max_pool(x) if large else x, width
    for stage in range(4 if large else 3):
        for block in range(blocks):
            stride, channels = 2 if stage and not block else 1, width << stage
            y = nn.activate(nn.conv(x, inputs, channels, 3, stride), "relu")
            y = nn.conv(y, channels, channels, 3, 1)
            shortcut = x if stride == 1 else nn.conv(x, inputs, channels, 1, stride)
            x, inputs = nn.activate(nn.add(y, shortcut), "relu"), channels
    return nn.dense(nn.mean(x, (2, 3)), inputs, wl.CLASSES)


def mobilenet(nn: Layers, x: Value, percent: int) -> Value:
    def scaled(channels: int) -> int:
        return max((channels * percent + 400) // 800, 1) * 8

    inputs = scaled(32)
    x = nn.activate(nn.conv(x, 3, inputs, 3, 2), "relu6")
    for expansion, channels, blocks, first_stride in MOBILENET_STAGES:
        for block in range(blocks):
            wide = expansion * inputs
            y = x if expansion == 1 else nn.activate(nn.conv(x, inputs, wide, 1, 1), "relu6")
            y = nn.activate(nn.conv(y, wide, 0, 3, 1 if block else first_stride), "relu6")
            y = nn.conv(y, wide, scaled(channels), 1, 1)
            x, inputs = nn.add(x, y) if block else y, scaled(channels)
    x = nn.activate(nn.conv(x, inputs, 1280, 1, 1), "relu6")
    return nn.dense(nn.mean(x, (2, 3)), 1280, wl.CLASSES)


@dataclass(frozen=True)
class Model:
    input_shape: wl.Shape  # images are NHWC here
    update: Literal["adam", "momentum", "slow_momentum"] | None
    network: Callable[[Layers, Value], Value]
    vocabulary: int = 0  # if not 0, the input has tokens, and each of them a label

    def batch(self, number: int) -> wl.Batch:
        if self.vocabulary:
            drawn = wl.bits(wl.FIRST_INPUT + number, self.input_shape)
            tokens = drawn.astype(np.int64) % self.vocabulary
            return tokens, (7 * tokens.ravel() + 1) % self.vocabulary
        target: Literal["labels"] | None = "labels" if self.update else None
        return wl.Workload("", (), self.input_shape, target, None).batch(number)


def model_named(name: str) -> Model:
    """A name is a family and then its sizes, as in gru-32-50-64-128."""
    family, *words = name.split("-")
    n = tuple(int(word) for word in words)
    match family, len(n):
        case "perceptron", count if count >= 2:
            return Model(n[:2], "adam", lambda nn, x: perceptron(nn, x, *n[1:]))
        case "gpt", 6:
            return Model(n[:2], "adam", lambda nn, x: gpt(nn, x, *n[1:]), n[5])
        case "resnet", 4:
            shape: wl.Shape = (n[0], n[1], n[1], 3)
            return Model(shape, "momentum", lambda nn, x: resnet(nn, x, n[2], n[3], False))
        case "mobilenet", 3:
            shape = (n[0], n[1], n[1], 3)
            return Model(shape, "slow_momentum", lambda nn, x: mobilenet(nn, x, n[2]))
        case "gru", 4:
            return Model(
                n[:3],
                "adam",
                lambda nn, x: nn.dense(nn.mean(nn.gru(x, n[2], n[3]), (1,)), n[3], wl.CLASSES),
            )
        case "resnet_infer", 3:
            return Model((1, n[0], n[0], 3), None, lambda nn, x: resnet(nn, x, n[1], n[2], True))
        case "mobilenet_infer", 2:
            return Model((1, n[0], n[0], 3), None, lambda nn, x: mobilenet(nn, x, n[1]))
        case "encoder_infer", 5:
            return Model(n[:3], None, lambda nn, x: encoder(nn, x, *n[2:]))
        case "attention", 5:
            shape = (n[0], n[1], n[2] * n[3])
            return Model(shape, None, lambda nn, x: attention(nn, x, shape, n[2], bool(n[4])))
        case "gru_infer", 4:
            return Model((1, *n[:2]), None, lambda nn, x: gru(nn, x, *n[1:]))
    raise ValueError(f"{name!r} is no family with its sizes")


def checked_inference(infer: Callable[[Any], Any]) -> Callable[[Any], tuple[float, tuple[()]]]:
    """A step whose number, in steps 1 and 11, is positive and moves with each element."""
    taken = 0

    def step(x: Any) -> tuple[float, tuple[()]]:
        nonlocal taken
        result, taken = infer(x), taken + 1
        if taken not in (1, 11):
            return 0.0, ()
        y = np.asarray(result, np.float64).ravel()
        return float(4 * np.linalg.norm(y) + y @ wl.uniform(PROBE, y.shape)), ()

    return step
