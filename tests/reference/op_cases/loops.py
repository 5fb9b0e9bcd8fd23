"""Loops that collect. tests/conformance/loops.cpp builds the same small programs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from op_cases.case import Case
from support.draw import Draw
from support.tf1 import tf


def _map(rows: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    return tf.map_fn(lambda row: tf.sin(row * weights), rows)


def _scan(rows: tf.Tensor, start: tf.Tensor, reverse: bool) -> tf.Tensor:
    return tf.scan(lambda state, row: tf.sin(state * row), rows, start, reverse=reverse)


def _recurrence(rows: tf.Tensor, start: tf.Tensor) -> tf.Tensor:
    inputs = tf.TensorArray(rows.dtype, 0, dynamic_size=True).unstack(rows)
    first = tf.TensorArray(rows.dtype, 1, dynamic_size=True, clear_after_read=False).write(0, start)

    def step(i: tf.Tensor, states: Any) -> tuple[tf.Tensor, Any]:
        return i + 1, states.write(i + 1, tf.sin(states.read(i) * inputs.read(i)))

    return tf.while_loop(lambda i, _: i < inputs.size(), step, (0, first))[1].stack()


def _scatter_gather(rows: tf.Tensor, written: tf.Tensor, read: tf.Tensor) -> tf.Tensor:
    array = tf.TensorArray(rows.dtype, 3, clear_after_read=False)
    return array.scatter(written, rows).gather(read)


def _split_concat(rows: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    array = tf.TensorArray(rows.dtype, 3, infer_shape=False).split(rows, lengths)
    joined = tf.TensorArray(rows.dtype, 2, infer_shape=False)
    return joined.write(0, array.read(2)).write(1, array.read(0)).concat()


def _append(i: tf.Tensor, so_far: tf.Tensor, row: tf.Tensor, reads: bool) -> tf.Tensor:
    factor = tf.reduce_sum(so_far, 0) if reads else tf.cast(i, row.dtype)
    return tf.concat([so_far, tf.sin(row * factor)], 0)


def _growing(rows: tf.Tensor, row: tf.Tensor, reads: bool) -> tf.Tensor:
    def step(i: tf.Tensor, so_far: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return i + 1, _append(i, so_far, row, reads)

    invariants = (tf.TensorShape([]), tf.TensorShape([None, None]))
    return tf.while_loop(lambda i, _: i < 3, step, (0, rows), invariants)[1]


def _unrolled(rows: tf.Tensor, row: tf.Tensor, reads: bool) -> tf.Tensor:
    """TensorFlow cannot build the gradient of the loop, for which it infers a wrong shape."""
    for i in range(3):
        rows = _append(tf.constant(i), rows, row, reads)
    return rows


def cases(d: Draw) -> Iterator[Case]:
    steps, width = d.dims(2)
    rows, three = d.real([steps, width]), d.real([3, width])
    yield Case("map_fn", "captures", rows, d.real([width])).computed_by(_map)
    for flag in (False, True):
        yield Case("scan", "matrix", rows, d.real([width]), reverse=flag).computed_by(_scan)
        row = d.real([1, width], -1, 1)
        growing = Case("shape_invariants", "concat", rows, row, reads=flag).computed_by(_growing)
        yield growing.gradients_through(_unrolled)
    yield Case("array_recurrence", "dynamic size", rows, d.real([width])).computed_by(_recurrence)

    def indexed(note: str, written: list[int], read: list[int]) -> Case:
        indices = (np.asarray(written, np.int32), np.asarray(read, np.int32))
        return Case("array_scatter_gather", note, three, *indices).computed_by(_scatter_gather)

    yield indexed("repeated reads", [2, 0, 1], [1, 2, 1, 1])
    yield indexed("write out of range", [0, 1, 3], [0]).rejected()
    yield indexed("read out of range", [0, 1, 2], [3]).rejected()
    lengths = np.asarray([2, 0, 1], np.int32)
    yield Case("array_split_concat", "ragged", three, lengths).computed_by(_split_concat)
