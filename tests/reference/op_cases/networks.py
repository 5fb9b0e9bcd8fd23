"""Windows along one and three axes, explicit padding, attention and normalization."""

from collections.abc import Iterator
from typing import Any

from op_cases.case import Case
from support.draw import Draw
from support.tf1 import tf, tf2


def _sequences(d: Draw) -> Iterator[Case]:
    for taps, stride, padding in (3, 1, "SAME"), (4, 2, "SAME"), (3, 2, "VALID"):
        x, w = d.real([2, d.size(6, 8), 2]), d.real([taps, 2, 3])
        yield Case("conv1d", padding, x, w, stride=stride, padding=padding)
    for length, padding in (8, "SAME"), (9, "VALID"):
        attrs = {"output_shape": [2, length, 2], "strides": 2, "padding": padding}
        yield Case("conv1d_transpose", padding, d.real([2, 4, 3]), d.real([3, 2, 3]), **attrs)
    for op in "max_pool1d", "avg_pool1d":
        for padding in "SAME", "VALID":
            x = d.distinct([2, d.size(6, 8), 2])
            yield Case(op, padding, x, ksize=3, strides=2, padding=padding)


def _volumes(d: Draw) -> Iterator[Case]:
    for kernel, step, padding in ([3, 2, 2], [1, 1, 2], "SAME"), ([2, 3, 1], [2, 1, 1], "VALID"):
        x, w = d.real([2, d.size(4, 5), 3, d.size(3, 4), 2]), d.real([*kernel, 2, 2])
        yield Case("conv3d", padding, x, w, strides=[1, *step, 1], padding=padding)
    for shape, padding in ([1, 4, 3, 5, 2], "SAME"), ([1, 5, 4, 6, 2], "VALID"):
        attrs = {"output_shape": shape, "strides": [1, 2, 1, 2, 1], "padding": padding}
        x, w = d.real([1, 2, 3, 3, 2]), d.real([3, 2, 2, 2, 2])
        yield Case("conv3d_transpose", padding, x, w, **attrs)
    for op in "max_pool3d", "avg_pool3d":
        for padding in "SAME", "VALID":
            # No ties, since TensorFlow gives the whole gradient to each of a volume's maxima.
            x = d.distinct([2, d.size(4, 5), 3, d.size(3, 4), 2])
            window = {"ksize": [1, 3, 2, 2, 1], "strides": [1, 2, 1, 2, 1]}
            case = Case(op, padding, x, **window, padding=padding)
            yield case.computed_by(_in_float32(op)).single_precision()


def _in_float32(op: str) -> Any:
    """TensorFlow pools volumes only in float32."""

    def pool(x: tf.Tensor, **attrs: Any) -> tf.Tensor:
        return tf.cast(getattr(tf.nn, op)(tf.cast(x, tf.float32), **attrs), x.dtype)

    return pool


def _explicit_padding(d: Draw) -> Iterator[Case]:
    for sides, step in ([[1, 1], [1, 1]], 2), ([[0, 2], [2, 1]], 1):
        attrs = {"strides": [1, step, step, 1], "padding": [[0, 0], *sides, [0, 0]]}
        x, w = d.distinct([1, d.size(4, 5), d.size(4, 6), 2]), d.real([3, 3, 2, 2])
        yield Case("conv2d", "explicit padding", x, w, **attrs)
        yield Case("depthwise_conv2d", "explicit padding", x, w, **attrs)
        yield Case("max_pool", "explicit padding", x, ksize=[1, 3, 3, 1], **attrs)
    attrs = {"strides": [1, 2, 2, 1], "padding": [[0, 0], [1, 1], [0, 1], [0, 0]]}
    x, w = d.real([1, 3, 2, 2]), d.real([3, 3, 2, 2])
    case = Case("conv2d_transpose", "explicit padding", x, w, output_shape=[1, 6, 4, 2], **attrs)
    yield case.computed_by(tf2.nn.conv2d_transpose)


def _attention(
    q: tf.Tensor, k: tf.Tensor, v: tf.Tensor, bias: tf.Tensor, causal: bool
) -> tf.Tensor:
    k, v = (tf.repeat(x, int(q.shape[2] // x.shape[2]), axis=2) for x in (k, v))
    scores = tf.einsum("bqhf,bkhf->bhqk", q, k) / int(q.shape[3]) ** 0.5 + bias
    if causal:
        seen = tf.range(k.shape[1]) <= tf.range(k.shape[1] - q.shape[1], k.shape[1])[:, None]
        scores = tf.where_v2(seen, scores, tf.constant(float("-inf"), scores.dtype))
    return tf.einsum("bhqk,bkhf->bqhf", tf.nn.softmax(scores), v)


def _rms_normalization(x: tf.Tensor, scale: tf.Tensor) -> tf.Tensor:
    return x * tf.rsqrt(tf.reduce_mean(x * x, -1, keepdims=True) + 1e-6) * scale


def _group_normalization(
    x: tf.Tensor, scale: tf.Tensor, offset: tf.Tensor, groups: int
) -> tf.Tensor:
    grouped = tf.reshape(x, [x.shape[0], -1, groups, x.shape[-1] // groups])
    mean, variance = tf.nn.moments(grouped, [1, 3], keep_dims=True)
    return tf.reshape((grouped - mean) * tf.rsqrt(variance + 0.001), x.shape) * scale + offset


def _composed(d: Draw) -> Iterator[Case]:
    """TensorFlow 1 has no ops for these, so they are written from their definitions."""
    for queries, groups, causal in (4, 4, False), (2, 2, True):
        q, k, v = d.real([2, queries, 4, 3]), d.real([2, 4, groups, 3]), d.real([2, 4, groups, 2])
        case = Case("attention", f"{groups} groups", q, k, v, d.real([4, 1, 4]), causal=causal)
        yield case.computed_by(_attention)
    x, scale = d.real([2, 3, 2, 6]), d.real([6])
    yield Case("rms_normalization", "scaled", x, scale).computed_by(_rms_normalization)
    for groups in 1, 3:
        case = Case("group_normalization", f"{groups}", x, scale, d.real([6]), groups=groups)
        yield case.computed_by(_group_normalization)


def cases(d: Draw) -> Iterator[Case]:
    yield from _sequences(d)
    yield from _volumes(d)
    yield from _explicit_padding(d)
    yield from _composed(d)
