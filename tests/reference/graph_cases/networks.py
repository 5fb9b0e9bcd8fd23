"""Convolutions, pooling, normalization, losses and resizing."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .frozen import FLOATS, Case, in_session, raw


def in_both_layouts(case: Case, x: tf.Tensor, op: Callable[..., Any], **lists: list[int]) -> None:
    """Checks `op` with channels last, and with channels first, which has no kernel for the CPU."""
    rank = len(x.shape)
    last, first = ("NHWC", "NCHW") if rank == 4 else ("NDHWC", "NCDHW")
    order = [0, rank - 1, *range(1, rank - 1)]

    def reordered(values: list[int]) -> list[int]:
        width = len(values) // rank
        return [values[axis * width + i] for axis in order for i in range(width)]

    result = op(x, data_format=last, **lists)
    moved = {key: reordered(values) for key, values in lists.items()}
    case.check(result)
    case.check(
        op(tf.transpose(x, order), data_format=first, **moved), twin=tf.transpose(result, order)
    )


def windows(case: Case) -> None:
    x, volume = case.batch(1, 5, 4, 2), case.batch(1, 3, 4, 3, 2)
    w, deep, bias = case.weights(2, 3, 2, 2), case.weights(2, 2, 1, 2, 2), case.weights(2)
    flat, solid = {"strides": [1, 2, 1, 1]}, {"strides": [1, 2, 1, 2, 1]}
    margins = {"explicit_paddings": [0, 0, 1, 0, 0, 1, 0, 0]}

    def both(input: tf.Tensor, op: Any, key: str, fixed: dict[str, Any], **lists: Any) -> None:
        in_both_layouts(case, input, lambda x, **more: op(**{key: x}, **fixed, **more), **lists)

    both(x, raw.Conv2D, "input", {"filter": w, "padding": "EXPLICIT"}, **flat, **margins)
    dilated = {"strides": [1] * 4, "dilations": [1, 2, 1, 1]}
    both(x, raw.Conv2D, "input", {"filter": w, "padding": "SAME"}, **dilated)
    depthwise = {"filter": w, "padding": "SAME"}
    both(x, raw.DepthwiseConv2dNative, "input", depthwise, strides=[1, 2, 2, 1])
    both(volume, raw.Conv3D, "input", {"filter": deep, "padding": "SAME"}, **solid)
    back = {"filter": w, "padding": "SAME"}
    both(x, raw.Conv2DBackpropInput, "out_backprop", back, input_sizes=[1, 9, 4, 2], **flat)
    back = {"filter": deep, "padding": "SAME"}
    sizes = [1, 5, 4, 5, 2]
    both(volume, raw.Conv3DBackpropInputV2, "out_backprop", back, input_sizes=sizes, **solid)
    both(x, raw.MaxPool, "input", {"padding": "EXPLICIT"}, ksize=[1, 2, 3, 1], **flat, **margins)
    both(x, raw.MaxPoolV2, "input", {"padding": "VALID"}, ksize=[1, 2, 3, 1], **flat)
    both(x, raw.AvgPool, "value", {"padding": "SAME"}, ksize=[1, 2, 3, 1], **flat)
    for pool in (raw.MaxPool3D, raw.AvgPool3D):
        both(volume, pool, "input", {"padding": "SAME"}, ksize=[1, 2, 3, 2, 1], **solid)
    both(x, raw.BiasAdd, "value", {"bias": bias})
    both(x[:, :4], raw.SpaceToDepth, "input", {"block_size": 2})
    both(tf.reshape(x, [1, 5, 1, 8]), raw.DepthToSpace, "input", {"block_size": 2})

    halves = zip(tf.split(x, 2, 3), tf.split(w[:, :, :1], 2, 3))
    case.check(
        tf.nn.conv2d(x, w[:, :, :1], 1, "VALID"),
        twin=tf.concat([tf.nn.conv2d(part, taps, 1, "VALID") for part, taps in halves], 3),
    )
    doubles = tf.cast(x, "float64")
    case.check(
        tf.nn.conv2d(doubles, tf.cast(w, "float64"), 2, "SAME"),
        tf.nn.conv2d(tf.cast(x * 8, "int32"), tf.cast(w * 8, "int32"), 2, "SAME"),
        tf.nn.avg_pool2d(doubles, 2, 2, "VALID"),
        tf.nn.max_pool2d(case.batch(1, 4, 3, 1, dtype="int32"), 2, 2, "SAME"),
        tf.nn.max_pool2d(case.batch(1, 4, 3, 1, dtype="uint8"), 2, 2, "SAME"),
        tf.nn.max_pool2d(x, [1, 1, 1, 2], [1, 1, 1, 2], "VALID"),
        raw.Conv2DBackpropInput(
            input_sizes=case.feed([1, 10, 4, 2]), filter=w, out_backprop=x, padding="SAME", **flat
        ),
        raw.Conv2DBackpropInput(
            input_sizes=[9, 4], filter=w, out_backprop=x, padding="SAME", **flat
        ),
        raw.DepthwiseConv2dNativeBackpropInput(
            input_sizes=[1, 5, 4, 2],
            filter=w[..., :1],
            out_backprop=x,
            strides=[1] * 4,
            padding="SAME",
        ),
        raw.BiasAdd(value=volume, bias=case.weights(3), data_format="NCHW"),
    )


def normalization(case: Case) -> None:
    scale, offset, mean = (case.weights(2) for _ in range(3))
    given = {"scale": scale, "offset": offset, "mean": mean, "variance": tf.constant([0.5, 2])}
    image, volume = case.batch(2, 2, 1, 2), case.batch(2, 2, 3, 1, 2)
    for x, layout in ((image, "NHWC"), (image, "NCHW"), (volume, "NDHWC"), (volume, "NCDHW")):
        for training, factor in ((False, 1.0), (True, 1.0), (True, 0.25)):
            options = {"is_training": training, "exponential_avg_factor": factor}
            # TensorFlow leaves the sixth output unset, and for inference the two before it.
            y, *statistics, _ = raw.FusedBatchNormV3(x=x, data_format=layout, **given, **options)
            case.check(y, tf.stack(statistics if training else statistics[:2]))
    case.check(raw.FusedBatchNorm(x=image, scale=scale, offset=offset, mean=[], variance=[]))
    for dtype in FLOATS:
        logits = case.batch(2, 3, dtype=dtype)
        labels = tf.constant([[0.25, 0.75, 0], [0, 0, 1]], dtype)
        case.check(
            raw.LogSoftmax(logits=logits),
            raw.SoftmaxCrossEntropyWithLogits(features=logits, labels=labels),
            raw.SparseSoftmaxCrossEntropyWithLogits(features=logits, labels=[2, 0]),
        )
    case.check(tf.nn.softmax_cross_entropy_with_logits(tf.nn.softmax(volume), volume, 2))


def resizing(case: Case) -> None:
    x, size = case.batch(1, 4, 5, 1, unknown=3), case.feed([6, 3])
    for options in ({}, {"align_corners": True}, {"half_pixel_centers": True}):
        for op in (raw.ResizeBilinear, raw.ResizeNearestNeighbor, raw.ResizeBicubic):
            results = [op(images=x, size=wanted, **options) for wanted in ([6, 3], size)]
            case.check(tf.stack(results, name=results[0].op.type))
    case.check([raw.ResizeArea(images=x, size=size, align_corners=flag) for flag in (False, True)])
    for method in ("bilinear", "bicubic", "lanczos3", "lanczos5", "gaussian", "mitchellcubic"):
        case.check(tf.image.resize(x, size, method, antialias=True, name=method))
    pixels = case.batch(1, 2, 2, 3, dtype="uint8")
    case.check(
        raw.ResizeNearestNeighbor(images=pixels, size=size),
        raw.ResizeBilinear(images=pixels, size=[3, 1]),
        raw.AdjustContrastv2(images=x, contrast_factor=1.5),
        tf.image.per_image_standardization(x),
    )


GRAPHS = {
    "ops_windows": in_session(windows),
    "ops_normalization": in_session(normalization),
    "ops_resizing": in_session(resizing),
}
