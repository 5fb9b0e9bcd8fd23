"""The ops on shapes, and those that move, pick or scatter elements."""

import tensorflow as tf

from .frozen import NUMBERS, Case, in_session, raw


def shapes(case: Case) -> None:
    x, count = case.batch(2, 1, 3), case.feed(3)
    with tf.control_dependencies([raw.Assert(condition=count > 0, data=["no count", count])]):
        case.check(tf.ensure_shape(x, [2, None, 3]))
    case.check(
        raw.ShapeN(input=[x, x[0]], out_type="int64"),
        tf.size(x, "int64"),
        tf.reshape(x, [count, -1]),
        tf.fill([count, 1], True),
        tf.broadcast_to(x, [2, count, 3]),
        tf.zeros(raw.BroadcastArgs(s0=tf.shape(x), s1=[4, 1])),
        raw.BroadcastArgs(s0=case.feed([0, 1], shape=[None]), s1=[2, 1, 5]),
        tf.transpose(x, raw.InvertPermutation(x=[2, 0, 1])),
        raw.InvertPermutation(x=case.feed([3, 0, 1, 2], "int64")),
        raw.ConjugateTranspose(x=x, perm=[1, 2, 0]),
        raw.LinSpace(start=1.0, stop=2.0, num=count),
        raw.LinSpace(start=1.0, stop=2.0, num=1),
        tf.linspace(x[0, 0], x[1, 0], 3),
        tf.range(0.5, 2, 0.5, "float64"),
        tf.range(count, -2, -2),
        tf.eye(count, 2),
        tf.sequence_mask([1, 3], count),
        tf.one_hot(case.feed([0, 2], "uint8"), count, 5, -1, 0),
        raw.PreventGradient(input=raw.Snapshot(input=x)),
        raw.Empty(shape=[count], dtype="int64", init=True),
    )


def moves(case: Case) -> None:
    for dtype in (*NUMBERS, "bool"):
        x = case.batch(2, 4, dtype=dtype)
        square = tf.concat([x, tf.reverse(x, [1])], 0)
        parts = [
            tf.transpose(square),
            tf.tile(x, [2, 1]),
            tf.pad(x, [[1, 1], [0, 0]]),
            tf.gather(x, [1, 0, 0, 1]),
            tf.roll(square, 1, 1),
            tf.linalg.band_part(square, 1, 0),
            tf.linalg.diag(x[0]),
            tf.reverse_sequence(square, [0, 2, 4, 3], 1),
            tf.tensor_scatter_nd_update(square, [[3], [0]], x),
        ]
        case.check(tf.stack(parts, name=dtype))
    x, one, two = case.batch(2, 3, 4), case.feed(1), case.feed(2)
    case.check(
        x[one],
        x[:, -one, one:],
        x[..., two::-one, None],
        x[: tf.shape(x)[0] - 1, ::two, :-two],
        x[two:one],
        tf.slice(x, [0, one, 0], [one, -1, two]),
        tf.split(x, tf.stack([one, -1]), 2, num=2),
        tf.unstack(x, axis=1),
        tf.pad(x[0], [[one, 0], [0, 1]], "SYMMETRIC"),
        tf.repeat(x[0], [2, 0, 1], 0),
        tf.where(x[0]),
        tf.boolean_mask(x[0], x[0, :, 0] > 0),
        tf.gather(x, [[2, 0], [1, 1]], batch_dims=1),
        tf.gather_nd(x, [[1, 2], [0, 0]]),
        tf.space_to_batch(x, [2], [[one, 0]]),
        tf.batch_to_space(x, [2], [[1, 2]]),
        raw.SpaceToBatch(input=x[..., None], paddings=[[1, 0], [0, 0]], block_size=2),
        raw.BatchToSpace(input=tf.reshape(x, [4, 3, 2, 1]), crops=[[1, 1], [0, 1]], block_size=2),
    )


def diagonals(case: Case) -> None:
    x, vector = case.batch(1, 3, 4), case.batch(2, 2)
    case.check(
        raw.Diag(diagonal=vector),
        raw.DiagPart(input=vector),
        raw.MatrixDiag(diagonal=vector),
        raw.MatrixDiagPart(input=x),
        raw.MatrixSetDiag(input=x, diagonal=x[..., 0] + 1),
        raw.MatrixDiagPartV2(input=x, k=-1, padding_value=0.0),
        tf.linalg.diag_part(x, k=2),
        tf.linalg.diag(vector, k=-1, padding_value=7),
        tf.linalg.diag(vector, k=1, num_rows=2, num_cols=4),
        tf.linalg.diag(vector, num_rows=3),
        tf.linalg.set_diag(x, vector[:1], k=2),
        tf.linalg.band_part(x, case.feed(-1), case.feed(1)),
        tf.linalg.trace(x),
    )


def scatters(case: Case) -> None:
    ids = case.feed([2, 0, 2, 3])
    ascending = tf.constant([0, 0, 2, 3], "int64")
    for dtype in NUMBERS:
        x = case.batch(4, 2, dtype=dtype)
        names = ("sum", "prod", "min", "max")
        parts = [getattr(tf.math, f"segment_{name}")(x, ascending) for name in (*names, "mean")]
        parts += [getattr(tf.math, f"unsorted_segment_{name}")(x, ids, 4) for name in names]
        for name in ("add", "sub", "min", "max"):
            parts.append(getattr(tf, f"tensor_scatter_nd_{name}")(x, ids[:, None], x))
        case.check(tf.stack([*parts, tf.scatter_nd(ids[:, None], x, [4, 2])], name=dtype))
    x = case.batch(4, 2)
    case.check(
        tf.unique_with_counts(ids, "int64"),
        tf.unique(case.batch(4, dtype="uint8")),
        tf.unique(case.batch(4, dtype="bool")),
        tf.dynamic_partition(x, ids, 4),
        tf.dynamic_partition(x, [[0, 1], [1, 1], [0, 0], [1, 0]], 2),
        tf.dynamic_stitch([ids, 1, [[0]]], [x, x[3], x[None, :1]]),
        raw.SparseToDense(
            sparse_indices=[1, 3], output_shape=[4], sparse_values=5, default_value=-1
        ),
        raw.SparseSegmentSum(data=x, indices=ids, segment_ids=[0, 0, 1, 3]),
        raw.SparseSegmentMean(data=x, indices=ids, segment_ids=[0, 0, 1, 3]),
        raw.SparseSegmentSqrtN(data=x, indices=ids, segment_ids=[0, 0, 1, 3]),
    )


GRAPHS = {
    "ops_shapes": in_session(shapes),
    "ops_moves": in_session(moves),
    "ops_diagonals": in_session(diagonals),
    "ops_scatters": in_session(scatters),
}
