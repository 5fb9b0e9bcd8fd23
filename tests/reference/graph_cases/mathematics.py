"""Element-wise ops, reductions and products, in each dtype that TensorFlow has a kernel for."""

import numpy as np
import tensorflow as tf

from .frozen import FLOATS, INDICES, NUMBERS, Case, in_session, raw

SIGNED = (*FLOATS, *INDICES)
INTEGERS = (*INDICES, "uint8")
UNARY = {
    FLOATS: "Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Erfc Exp Expm1 Floor Inv"
    " IsFinite IsInf IsNan Log Log1p Reciprocal Rint Round Rsqrt Selu Sigmoid Sin Sinh"
    " Softplus Softsign Sqrt Tan Tanh",
    SIGNED: "Abs Neg Sign",
    NUMBERS: "Relu Relu6 Square",
    INTEGERS: "Invert",
}
BINARY = {
    FLOATS: "Atan2 DivNoNan MulNoNan Xdivy Xlog1py Xlogy",
    SIGNED: "Mod SquaredDifference TruncateMod",
    NUMBERS: "Add AddV2 Div Equal FloorDiv FloorMod Greater GreaterEqual Less LessEqual Maximum"
    " Minimum Mul NotEqual Sub TruncateDiv",
    INTEGERS: "BitwiseAnd BitwiseOr BitwiseXor",
}


def apply(name: str, *operands: tf.Tensor) -> tf.Tensor:
    keys = (
        ("features",) if name in ("Elu", "Selu", "Softplus", "Softsign", "Relu", "Relu6") else "xy"
    )
    return getattr(raw, name)(**dict(zip(keys, operands)))


def elementwise(case: Case) -> None:
    for dtype in NUMBERS:
        first, second = [7, 0, 9, 200, 3], [2, 5, 9, 7, 4]
        if dtype != "uint8":
            first, second = [-7, 0, 9, 8, -3], [2, 5, 9, -3, -4]
        if dtype in FLOATS:
            first, second = [-2.5, 0, 0.5, 1.5, -0.75, 0], [2, -1.5, 0.5, 0.4, 0.5, 3]
        x, y = (case.feed(values, dtype, [None]) for values in (first, second))
        # The results of one dtype are stacked, since each array in a file has its overhead.
        results = [
            apply(name, *operands)
            for table, operands in ((UNARY, (x,)), (BINARY, (x, y)))
            for dtypes, names in table.items()
            if dtype in dtypes
            for name in names.split()
        ]
        results += [
            raw.AddN(inputs=[x, y, x]),
            raw.ClipByValue(t=x, clip_value_min=y[0], clip_value_max=y[0] + y[0]),
            raw.SelectV2(condition=x > y, t=x, e=y[0]),
            raw.Select(condition=x > y, x=x, y=y),
        ]
        if dtype in SIGNED:
            results.append(raw.Pow(x=x, y=abs(y)))
        if dtype in INTEGERS:
            counts = tf.constant([-1 if dtype != "uint8" else 0, 1, 2, 3, 100], dtype)
            results += [raw.LeftShift(x=x, y=counts), raw.RightShift(x=x, y=counts)]
        if dtype in FLOATS:
            positive = abs(y)
            results += [raw.Lgamma(x=positive), raw.Digamma(x=positive), raw.RealDiv(x=x, y=y)]
            results += [raw.Polygamma(a=tf.ones_like(y), x=positive), tf.nn.leaky_relu(x, 0.25)]
            results += [raw.DivNoNan(x=y, y=x), raw.MulNoNan(x=1 / x, y=x), raw.Xlogy(x=x, y=x)]
            results += [raw.IsInf(x=1 / x), raw.ApproximateEqual(x=x, y=y, tolerance=1.2)]
        for kind in (dtype, "bool"):
            case.check(tf.stack([y for y in results if y.dtype == kind], name=f"{dtype}_{kind}"))
        case.check([raw.Cast(x=y * y, DstT=to) for to in (*NUMBERS, "bool") if to != dtype])
    a, b = case.batch(4, dtype="bool"), case.batch(4, dtype="bool")
    case.check(tf.stack([a & b, a | b, ~a, tf.equal(a, b), tf.not_equal(a, b), tf.where(a, b, ~b)]))
    words = case.feed([[1, -2], [1 << 30, 77]], "int32", [None, 2])
    case.check(tf.bitcast(words, "uint8"), tf.bitcast(words, "int64"))
    case.check(tf.bitcast(case.batch(3), "int32"), tf.bitcast(words[1:, 0], "float32"))


def reductions(case: Case) -> None:
    for dtype in NUMBERS:
        x = case.batch(2, 3, dtype=dtype)
        reduced = [op(input=x, axis=[-1]) for op in (raw.Sum, raw.Prod, raw.Max, raw.Min)]
        case.check(tf.stack([*reduced, raw.Mean(input=x, axis=1)]))
        case.check(tf.stack([tf.argmax(x, 1, "int32"), tf.argmin(x, -1, "int32")]))
        case.check(tf.stack([tf.cumsum(x, 1, True, True), tf.math.cumprod(x, 1)]))
        case.check(raw.TopKV2(input=x, k=2, index_type="int64"))
        ordered, sought = tf.constant([[0, 2, 2, 9]] * 2, dtype), x
        case.check(tf.stack([tf.searchsorted(ordered, sought, side) for side in ("left", "right")]))
    x, mask = case.batch(2, 3), case.batch(2, 3, dtype="bool")
    case.check(
        tf.reduce_sum(case.feed(np.ones((2, 3)), "float32", None)),
        tf.reduce_max(x, [], keepdims=True),
        tf.reduce_all(mask, 0),
        tf.reduce_any(mask, 1, keepdims=True),
        tf.argmax(mask, 1),
        tf.reduce_logsumexp(x, 1),
        tf.math.reduce_euclidean_norm(x, 1),
        tf.nn.l2_loss(x),
        tf.nn.top_k(x, case.feed(2)),
        tf.sort(x),
        tf.argsort(x, 0, "DESCENDING"),
        raw.InTopK(predictions=x, targets=[2, 0], k=2),
        raw.InTopKV2(predictions=x, targets=[1, 7], k=case.feed(2)),
        raw.Bucketize(input=x, boundaries=[-1, 0, 0.5]),
        tf.math.bincount(case.feed([1, 1, 4, 0]), tf.constant([1.0, 2, 3, 4]), maxlength=3),
        raw.DenseBincount(input=[[0, 2, 2], [5, 1, 1]], size=3, weights=x),
        raw.DenseBincount(input=[0, 2, 2], size=4, weights=tf.zeros(0), binary_output=True),
    )


def products(case: Case) -> None:
    for dtype in SIGNED:
        a, b = case.batch(2, 2, 3, dtype=dtype), case.weights(2, 3, dtype=dtype)
        case.check(
            raw.MatMul(a=b, b=b, transpose_a=True),
            raw.BatchMatMul(x=a, y=a, adj_y=True),
            raw.BatchMatMulV2(x=a, y=b, adj_x=True),
            raw.BatchMatMulV3(x=a, y=b, Tout=dtype, adj_y=True),
            raw.Einsum(inputs=[a, b], equation="...ij,kj->...ki"),
        )
    case.check(raw.Einsum(inputs=[case.batch(2, 2, 3)], equation="iij->j"))


GRAPHS = {
    "ops_elementwise": in_session(elementwise),
    "ops_reductions": in_session(reductions),
    "ops_products": in_session(products),
}
