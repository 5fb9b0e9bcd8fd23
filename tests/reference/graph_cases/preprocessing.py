"""What prepares a model's inputs or picks from its outputs: warps, colours, spectra and words."""

import numpy as np
import tensorflow as tf

from .frozen import FLOATS, INDICES, Case, in_session, raw


def warps(case: Case) -> None:
    images = case.batch(2, 4, 5, 2, unknown=3)
    # The first reaches several widths beyond each edge, in binary fractions so that halves are
    # exact. The second divides by zero in one column.
    wide = [3.25, 1.75, -13, -2.125, 3.875, -2.75, 0, 0]
    transforms = case.feed([wide, [0.9, 0.2, 0.37, -0.3, 1.1, 0.61, -0.25, 0]], "float32")
    size = case.feed([5, 7])
    for mode in ("CONSTANT", "NEAREST", "REFLECT", "WRAP"):
        for interpolation in ("NEAREST", "BILINEAR"):
            how = {"interpolation": interpolation, "fill_mode": mode}
            case.check(
                raw.ImageProjectiveTransformV3(
                    images=images, transforms=transforms, output_shape=size, fill_value=0.75, **how
                ),
                raw.ImageProjectiveTransformV2(
                    images=images[:, :1], transforms=transforms[:1], output_shape=[2, 3], **how
                ),
            )
    halves = {"transforms": [[1, 0, -0.5, 0, 1, 0.5, 0, 0]], "output_shape": [3, 3]}
    pixels = case.batch(1, 3, 3, 1, dtype="uint8")
    boxes = case.feed([[0.1, 0.2, 0.8, 0.9], [1.2, -0.3, 0.1, 0.7], [0, 0, 1, 1]], "float32")
    for method in ("nearest", "bilinear"):
        case.check(
            raw.ImageProjectiveTransformV3(
                images=pixels, fill_value=7.5, interpolation=method.upper(), **halves
            ),
            tf.image.crop_and_resize(images, boxes, [1, 0, 1], [4, 3], method, -3),
            tf.image.crop_and_resize(pixels, boxes, [0, 0, 0], case.feed([1, 2]), method),
        )


def colours(case: Case) -> None:
    special = [[0, 0, 0], [0.5, 0.5, 0.5], [1, 1, 0], [0, 1, 1], [1, 0, 1], [-1, -0.5, -0.25]]
    shades = np.concatenate([special, case.random.uniform(size=(18, 3))]).reshape(2, 3, 4, 3)
    for dtype in FLOATS:
        images = case.feed(shades, dtype, [None, None, None, 3])
        case.check(raw.RGBToHSV(images=images), raw.HSVToRGB(images=images))
    images = case.feed(shades, "float32")
    case.check(
        [raw.AdjustHue(images=images, delta=delta) for delta in (-0.7, 0.2)],
        [raw.AdjustSaturation(images=images, scale=scale) for scale in (0.0, 0.4, 3.0)],
    )


def detections(case: Case) -> None:
    corners = case.random.uniform(size=(12, 4))
    given = {
        "boxes": case.feed(corners, "float32", [None, 4]),
        "scores": case.feed(case.random.permutation(12) / 12, "float32", [None]),
        "iou_threshold": 0.2,
    }
    case.check(
        raw.NonMaxSuppression(max_output_size=3, **given),
        raw.NonMaxSuppressionV2(max_output_size=case.feed(20), **given),
        raw.NonMaxSuppressionV3(max_output_size=20, score_threshold=0.5, **given),
        raw.NonMaxSuppressionV3(max_output_size=20, score_threshold=2.0, **given),
    )
    for pads in (False, True):
        limits = {"max_output_size": 9, "score_threshold": 0.3, "pad_to_max_output_size": pads}
        case.check(raw.NonMaxSuppressionV4(**limits, **given))


def spectra(case: Case) -> None:
    for dtype, complex_dtype in zip(FLOATS, ("complex64", "complex128")):
        x = case.batch(2, 12, dtype=dtype)
        z = tf.complex(x, case.weights(12, dtype=dtype))
        for length in (12, 7):
            bins = raw.RFFT(input=x, fft_length=[length], Tcomplex=complex_dtype)
            case.check(tf.math.real(bins), tf.math.imag(bins), tf.abs(tf.identity(bins)))
            case.check(raw.IRFFT(input=z, fft_length=[length], Treal=dtype))
        case.check(
            tf.math.imag(tf.signal.fft(z)),
            tf.math.real(tf.signal.ifft(tf.math.conj(z))),
            tf.math.angle(z),
            tf.abs(tf.signal.stft(x, 6, 3, 8)),
        )


def sparse_products(case: Case) -> None:
    a = {"a_indices": case.feed([[0, 1], [2, 0], [2, 3], [0, 1]], "int64"), "a_shape": [3, 4]}
    values = case.batch(4)
    case.check(
        raw.SparseTensorDenseMatMul(a_values=values, b=case.batch(4, 2), **a),
        raw.SparseTensorDenseMatMul(
            a_values=values, b=case.batch(2, 3), adjoint_a=True, adjoint_b=True, **a
        ),
        raw.SparseMatMul(
            a=case.batch(3, 2), b=case.batch(3, 4), transpose_a=True, b_is_sparse=True
        ),
    )


def rare_dtypes(case: Case) -> None:
    flags = case.feed([True, True, False, True, False], "bool")
    case.check(raw.ScatterNd(indices=[[0], [0], [2], [2], [3]], updates=flags, shape=[5]))
    for dtype in INDICES:
        case.check(raw.EuclideanNorm(input=case.feed([[3, -4], [2, 2], [0, 0]], dtype), axis=1))

    def check_words(*results: tf.Tensor) -> None:
        """As numbers, since an .npz file has no dtype for TensorFlow's strings."""
        case.check([tf.strings.to_hash_bucket_fast(words, 1 << 40) for words in results])

    words = tf.as_string(case.feed([[-7, 12], [0, 1 << 40]], "int64", [None, 2]))
    others, chosen = tf.constant(["12", "a long word of more than sixteen bytes"]), flags[1:3]
    case.check(tf.equal(words, others[:1]), tf.not_equal(others, "12"))
    check_words(
        words,
        tf.as_string(case.feed([3, -4])),
        raw.SelectV2(condition=chosen, t=words, e="none"),
        raw.Select(condition=chosen, x=words, y=words[::-1]),
        raw.ZerosLike(x=words),
        tf.dynamic_stitch([[4, 0], [2, 0]], [others, words[0]]),
        tf.nn.depth_to_space(tf.reshape(tf.concat([words, words[::-1]], 1), [1, 1, 2, 4]), 2),
        tf.nn.space_to_depth(tf.reshape(words, [1, 2, 2, 1]), 2),
        tf.tensor_scatter_nd_update(words, [[1]], [others]),
        raw.SparseToDense(
            sparse_indices=[0, 2], output_shape=[4], sparse_values=others, default_value="-"
        ),
    )


GRAPHS = {
    "ops_warps": in_session(warps),
    "ops_colours": in_session(colours),
    "ops_detections": in_session(detections),
    "ops_spectra": in_session(spectra),
    "ops_sparse_products": in_session(sparse_products),
    "ops_rare_dtypes": in_session(rare_dtypes),
}
