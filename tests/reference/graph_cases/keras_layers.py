"""The standard layers of Keras 2 and 3 that are not recurrent."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from .frozen import Case, Frozen

SHAPES = {
    "flat": (2, 4),
    "steps": (2, 6, 4),
    "image": (2, 5, 4, 2),
    "volume": (1, 3, 4, 3, 2),
    "ids": (2, 6),
}
Inputs = dict[str, tf.Tensor]
# A layer, and the input that it takes or a function that calls it.
Use = tuple[Any, str | Callable[[Any, Inputs], Any]]


def core(L: Any) -> list[Use]:
    names = "elu exponential gelu hard_sigmoid mish relu selu sigmoid softmax softplus softsign"
    names += " swish tanh"
    if L is keras.layers:
        names += " celu glu hard_shrink hard_silu hard_tanh leaky_relu log_sigmoid log_softmax"
        names += " relu6 soft_shrink sparse_plus sparsemax squareplus tanh_shrink"
    merges = (L.Add, L.Average, L.Concatenate, L.Maximum, L.Minimum, L.Multiply, L.Subtract)

    def pair(layer: Any, x: Inputs) -> Any:
        return layer([x["flat"], x["flat"][::-1]])

    return [
        *[(L.Activation(name), "flat") for name in names.split()],
        *[(merge(), pair) for merge in merges],
        (L.Dot(1, normalize=True), pair),
        (L.Dense(3), "flat"),
        (L.Dense(2, "relu"), "steps"),
        (L.EinsumDense("abc,cd->abd", (None, 2), bias_axes="d"), "steps"),
        (L.Embedding(4, 2, mask_zero=True), "ids"),
        (L.Masking(), "steps"),
        (L.TimeDistributed(L.Dense(2)), "steps"),
        (L.ELU(0.5), "flat"),
        (L.LeakyReLU(), "flat"),
        (L.PReLU(), "flat"),
        (L.ReLU(1.5, 0.1, 0.25), "flat"),
        (L.Softmax((1, 2)), "steps"),
        (L.Dropout(0.5), "flat"),
        (L.Flatten(), "image"),
        (L.Reshape((-1, 8)), "steps"),
        (L.Permute((2, 1)), "steps"),
        (L.RepeatVector(2), "flat"),
        (L.Cropping1D((1, 2)), "steps"),
        (L.Cropping2D(((1, 2), (0, 1))), "image"),
        (L.Cropping3D(1), "volume"),
        (L.ZeroPadding1D((1, 0)), "steps"),
        (L.ZeroPadding2D((1, 0)), "image"),
        (L.ZeroPadding3D((0, 0, 1)), "volume"),
        (L.UpSampling1D(), "steps"),
        (L.UpSampling2D((1, 2)), "image"),
        (L.UpSampling2D((2, 1), interpolation="bilinear"), "image"),
        (L.UpSampling3D((1, 1, 2)), "volume"),
        (L.Rescaling(0.5, 1), "flat"),
        (L.Normalization(mean=[1, 2, 3, 4], variance=[1, 2, 3, 4]), "flat"),
        (L.CenterCrop(3, 2), "image"),
        (L.Resizing(3, 3, "nearest"), "image"),
        (L.Resizing(3, 6, "bicubic"), "image"),
        (L.Resizing(3, 3, "area" if L is tf_keras.layers else "lanczos5"), "image"),
        (L.Resizing(3, 6, "lanczos3"), "image"),
        (L.Discretization([-1.0, 0.0, 0.5]), "flat"),
        (L.CategoryEncoding(4, "multi_hot"), "ids"),
        (L.CategoryEncoding(4, "count"), "ids"),
    ]


def windows(L: Any) -> list[Use]:
    return [
        (L.Conv1D(2, 3, padding="causal", dilation_rate=2), "steps"),
        (L.Conv1D(2, 2, 2, "same"), "steps"),
        (L.Conv2D(2, 3, 2, "same"), "image"),
        (L.Conv2D(1, 2, padding="same", dilation_rate=2), "image"),
        (L.Conv3D(2, 2, (1, 2, 1), "same"), "volume"),
        (L.Conv1DTranspose(1, 3, 2), "steps"),
        (L.Conv2DTranspose(1, 3, 2, "same"), "image"),
        # Keras 3 writes the dilation as an attribute, which has no kernel for the CPU.
        (L.Conv2DTranspose(1, 2, dilation_rate=1 if L is keras.layers else 2), "image"),
        (L.Conv3DTranspose(1, 2, (2, 1, 1)), "volume"),
        (L.DepthwiseConv1D(3, depth_multiplier=2), "steps"),
        (L.DepthwiseConv2D(2, 2, "same"), "image"),
        (L.DepthwiseConv2D(2, dilation_rate=2), "image"),
        (L.SeparableConv1D(2, 3), "steps"),
        (L.SeparableConv2D(1, 3, padding="same"), "image"),
        (L.MaxPooling1D(), "steps"),
        (L.MaxPooling2D(3, 2, "same"), "image"),
        (L.MaxPooling3D(2, padding="same"), "volume"),
        (L.AveragePooling1D(4, 1, "same"), "steps"),
        (L.AveragePooling2D(2), "image"),
        (L.AveragePooling3D(2, padding="same"), "volume"),
        (L.GlobalMaxPooling1D(), "steps"),
        (L.GlobalMaxPooling2D(), "image"),
        (L.GlobalMaxPooling3D(), "volume"),
        (L.GlobalAveragePooling1D(), lambda layer, x: layer(x["steps"], mask=x["ids"] > 0)),
        (L.GlobalAveragePooling2D(keepdims=True), "image"),
        (L.GlobalAveragePooling3D(), "volume"),
    ]


def normalization_and_attention(L: Any) -> list[Use]:
    def causal(layer: Any, x: Inputs) -> Any:
        return layer(x["steps"], x["steps"], use_causal_mask=True)

    def masked(layer: Any, x: Inputs) -> Any:
        return layer([x["steps"], x["steps"]], mask=[x["ids"] > 0] * 2, use_causal_mask=True)

    uses: list[Use] = [
        (L.BatchNormalization(), "flat"),
        (L.BatchNormalization(), "image"),
        (L.BatchNormalization(1), "volume"),
        (L.LayerNormalization(), "steps"),
        (L.GroupNormalization(2), "steps"),
        (L.UnitNormalization(), "flat"),
        (L.Attention(use_scale=True), masked),
        (L.AdditiveAttention(), lambda layer, x: layer([x["steps"], x["steps"]])),
        (L.MultiHeadAttention(2, 2), causal),
    ]
    if L is keras.layers:
        return [*uses, (L.GroupQueryAttention(2, 2, 1), causal)]
    return [*uses, (L.LocallyConnected1D(1, 5), "steps"), (L.ThresholdedReLU(), "flat")]


def freeze(layers: Any, listed: Callable[[Any], list[Use]]) -> Frozen:
    case = Case()
    arrays = {name: case.values(shape) for name, shape in SHAPES.items()}
    arrays["ids"] = case.values(SHAPES["ids"], "int32") % 4
    uses = listed(layers)

    def call(*tensors: tf.Tensor) -> list[tf.Tensor]:
        x = dict(zip(arrays, tensors))
        return [use(layer, x) if callable(use) else layer(x[use]) for layer, use in uses]

    call(*map(tf.constant, arrays.values()))
    for layer, _ in uses:
        for weight in layer.weights:
            value = case.values(weight.shape) / 2
            weight.assign(abs(value) + 0.5 if "variance" in weight.name else value)
    specs = [tf.TensorSpec((None, *a.shape[1:]), a.dtype, name) for name, a in arrays.items()]
    traced = tf.function(call, autograph=False).get_concrete_function(*specs)
    frozen = convert_variables_to_constants_v2(traced)
    graph = frozen.graph.as_graph_def()
    # Every output waits for all reads of variables, which freezing has made constants.
    for node in graph.node:
        if node.op == "Identity" and node.input[1:] == ["^NoOp"]:
            del node.input[1:]
    outputs = {tensor.name: tensor.name for tensor in frozen.outputs}
    return Frozen(graph, {f"{name}:0": np.asarray(a) for name, a in arrays.items()}, outputs)


GRAPHS = {
    f"{version}_{name}": partial(freeze, layers, listed)
    for version, layers in (("keras2", tf_keras.layers), ("keras3", keras.layers))
    for name, listed in (
        ("core_layers", core),
        ("window_layers", windows),
        ("attention_layers", normalization_and_attention),
    )
}
