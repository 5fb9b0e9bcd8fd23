"""Scatters, segment reductions, sorting, and sizes that are tensors."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from op_cases.case import INF, Case
from support.draw import Draw
from support.encode import Array
from support.tf1 import tf


def _ints(values: Any) -> Array:
    return np.asarray(values, np.int32)


def _tensor_arguments(d: Draw) -> Iterator[Case]:
    a, b, c = d.dims(3)

    def given(op: str, note: str, *inputs: Array, **attrs: Any) -> Case:
        function = tf.nn.top_k if op == "top_k" else getattr(tf, op)
        return Case(f"{op}_by_tensors", note, *inputs, **attrs).computed_by(function)

    for note, index in (("from the start", 1), ("from the end", -a), ("past the end", a)):
        case = Case("subscript", note, d.real([a, b]), _ints(index)).computed_by(lambda x, i: x[i])
        yield case.rejected() if index == a else case
    yield given("slice", "to the end", d.real([a, b, c]), _ints([1, 0, 1]), _ints([-1, b - 1, -1]))
    yield given("slice", "past the end", d.real([a, b]), _ints([1, 0]), _ints([a, b])).rejected()
    yield given("tile", "two axes", d.real([a, 1, b]), _ints([2, 3, 1]))
    yield given("tile", "no times", d.real([a, b]), _ints([0, 2]))
    for mode in ("CONSTANT", "REFLECT", "SYMMETRIC"):
        yield given("pad", mode, d.real([a, b]), _ints([[a - 1, 0], [1, b - 1]]), mode=mode)
    yield given("pad", "too far", d.real([a]), _ints([[a, 0]]), mode="REFLECT").rejected()
    yield given("top_k", "matrix", d.distinct([a, b + 2]), _ints(2))


def _scatters(d: Draw) -> Iterator[Case]:
    a, b, c = d.dims(3)
    apart, repeated = _ints([[1, 0], [0, b - 1]]), _ints([[1, 0], [0, 1], [1, 0]])
    yield Case("gather_nd", "slices", d.real([a, b, c]), repeated)
    yield Case("gather_nd", "elements", d.real([a, b]), d.ints([c, 2, 2], 0, 1).astype(np.int64))
    yield Case("gather_nd", "batches", d.real([a, b, c]), d.ints([a, 3, 1], 0, b - 1), batch_dims=1)
    yield Case("gather_nd", "no indices", d.real([a, b]), d.ints([0, 1], 0, 1))
    yield Case("gather_nd", "out of range", d.real([a, b]), _ints([[0, b]])).rejected()
    yield Case("scatter_nd", "repeated", repeated, d.real([3, c]), _ints([a, b, c]))
    yield Case("scatter_nd", "out of range", _ints([[a]]), d.real([1]), _ints([a])).rejected()
    yield Case("tensor_scatter_nd_update", "slices", d.real([a, b, c]), apart, d.real([2, c]))
    yield Case("tensor_scatter_nd_update", "short", d.real([a, b]), apart, d.real([3])).rejected()
    for op in ("add", "sub"):
        yield Case(f"tensor_scatter_nd_{op}", "slices", d.real([a, b, c]), repeated, d.real([3, c]))
    for op in ("min", "max"):
        yield Case(f"tensor_scatter_nd_{op}", "ties", d.ties([a, b, c]), repeated, d.ties([3, c]))


def _segments(d: Draw) -> Iterator[Case]:
    a, b = d.dims(2)
    ascending = _ints([0, 0, 2, 2, 2, 3])
    for op in ("sum", "mean", "prod", "min", "max"):
        draw = d.ties if op in ("min", "max") else d.nonzero
        name, unsorted = f"segment_{op}", f"unsorted_segment_{op}"
        yield Case(name, "a gap", draw([6, a]), ascending)
        yield Case(name, "unsorted", draw([2]), _ints([1, 0])).rejected()
        yield Case(
            unsorted, "matrix of ids", draw([2, 3, b]), _ints([[2, 0, 2], [1, 0, 2]]), _ints(3)
        )
        yield Case(unsorted, "dropped", draw([4]), _ints([1, -1, 0, 1]), _ints(2))
        yield Case(unsorted, "too large", draw([2]), _ints([0, 2]), _ints(2)).rejected()
        if op != "mean":
            yield Case(unsorted, "integers", d.ints([3, a], -9, 9), _ints([2, 0, 2]), _ints(4))
    yield Case("unsorted_segment_mean", "empty", d.real([3]), _ints([2, 0, 2]), _ints(4))
    zeros = np.array([0.0, 2, 3, 0, 0, 5])
    yield Case("unsorted_segment_prod", "zeros", zeros, _ints([0, 0, 0, 1, 1, 1]), _ints(2))


def _orderings(d: Draw) -> Iterator[Case]:
    a, b, c = d.dims(3)
    for op in ("sort", "argsort"):
        yield Case(op, "vector", d.distinct([d.length()]))
        yield Case(op, "middle axis", d.distinct([a, b, c]), axis=1, direction="DESCENDING")
    yield Case("argsort", "ties", d.ties([d.length()]))
    lines, values = np.sort(d.ties([a, 7])), np.tile([-INF, -1, 0, 0.5, 1], [a, 1])
    for side in ("left", "right"):
        yield Case("searchsorted", side, lines, values, side=side).forward_only()
    yield Case("unique_with_counts", "reals", d.ties([d.length()])).forward_only()
    yield Case("unique_with_counts", "matrix", d.ties([a, b])).rejected()
    yield Case("boolean_mask", "two axes", d.real([a, b, c]), d.bools([a, b]))
    yield Case("boolean_mask", "last axis", d.real([a, b]), d.bools([b]), axis=1)
    yield Case("boolean_mask", "nothing", d.real([a, b]), np.zeros([a], bool))
    yield Case("roll", "two axes", d.real([a, b, c]), _ints([1, -c - 1]), axis=[0, -1])
    yield Case("roll", "one axis twice", d.real([a, b]), _ints([1, 2]), axis=[1, 1])


def cases(d: Draw) -> Iterator[Case]:
    yield from _tensor_arguments(d)
    yield from _scatters(d)
    yield from _segments(d)
    yield from _orderings(d)
