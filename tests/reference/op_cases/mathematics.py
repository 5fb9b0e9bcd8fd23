"""Contractions, running products, bitwise ops, and the rarer element-wise functions."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from op_cases.case import INF, NAN, Case
from support.draw import Draw
from support.tf1 import tf

DOMAINS = {
    "tan": (-8, 8),
    "asin": (-63 / 64, 63 / 64),
    "acos": (-63 / 64, 63 / 64),
    "atan": (-8, 8),
    "sinh": (-8, 8),
    "cosh": (-8, 8),
    "asinh": (-8, 8),
    "acosh": (65 / 64, 8),
    "atanh": (-63 / 64, 63 / 64),
    "erfc": (-4, 4),
    "lgamma": (1 / 64, 8),
}
EQUATIONS = (
    "ij,jk->ik ij,kj ji ii ii->i iij,jk->ki ij-> i,i i,j->ji ij,ij->ij bi,bi->b ,ij->ji "
    "bij,bjk->bik ibj,kbj->bik bij,ki->bkj ijk,kjb->bi ij,jk,kb->ib bi,ijk,bj->bk iJ,Jb"
).split()


def _functions(d: Draw) -> Iterator[Case]:
    for op, (low, high) in DOMAINS.items():
        yield Case(op, "vector", d.real([d.length()], low, high))
        yield Case(op, "empty", d.real([2, 0]))
        edges = [-30.0, -2.5, -1.0, 0.0, 1 / 1024, 1.0, 2.5, 30.0, -INF, INF, NAN]
        yield Case(op, "edges of the domain", edges).forward_only()
    m, n = d.dims(2)
    yield Case("divide_no_nan", "broadcast", d.real([m, n]), d.nonzero([n]))
    yield Case("divide_no_nan", "zeros", d.ties([d.length(), 1]), [-1.0, 0.0, 0.5])
    yield Case("divide_no_nan", "non-finite", [[INF], [NAN], [1.0]], [0.0, INF, 2.0]).forward_only()


def _products(d: Draw) -> Iterator[Case]:
    for exclusive in (False, True):
        for reverse in (False, True):
            attrs = {"axis": d.size(-2, 1), "exclusive": exclusive, "reverse": reverse}
            yield Case("cumprod", "matrix", d.nonzero(d.dims(2)), **attrs)
    yield Case("cumprod", "many lines", d.nonzero([3, d.length()]))
    # TensorFlow's gradient divides by the elements, and is wrong at a zero.
    yield Case("cumprod", "zeros", d.ties(d.dims(2)), axis=1).forward_only()
    yield Case("cumprod", "empty", d.real([0, 3]))
    yield Case("cumprod", "axis out of range", d.real([3]), axis=1).rejected()


def _bits(d: Draw) -> Iterator[Case]:
    x = d.ints([2, d.length()], -(2**31), 2**31 - 1)
    others = {"bitwise_and": [x[0]], "bitwise_or": [x[0]], "bitwise_xor": [x[0]], "invert": []}
    counts = d.ints(x.shape, 0, 31)
    for op, rest in (others | {"left_shift": [counts], "right_shift": [counts]}).items():
        yield Case(op, "int32", x, *rest).computed_by(getattr(tf.bitwise, op))


def _einsum(note: str, equation: str, *operands: np.ndarray[Any, Any]) -> Case:
    case = Case("einsum", f"{equation} {note}".strip(), *operands, equation=equation)
    return case.computed_by(lambda *xs, equation: tf.einsum(equation, *xs))


def _contractions(d: Draw) -> Iterator[Case]:
    real = d.real
    b, i, j, k = d.dims(4)
    sizes = {"b": b, "i": i, "j": j, "J": j, "k": k}
    for equation in EQUATIONS:
        terms = equation.partition("->")[0].split(",")
        yield _einsum("", equation, *(real([sizes[label] for label in term]) for term in terms))
    yield _einsum("broadcasts", "...ij,...jk->...ik", real([2, 1, i, j]), real([3, j, k]))
    yield _einsum("implicit", "i...j,jk", real([i, 2, j]), real([j, k]))
    yield _einsum("last", "i...,i...->i...", real([i, 2, 1]), real([i, 3]))
    yield _einsum("empty sum", "ij,jk->ik", real([i, 0]), real([0, k]))
    yield _einsum("sizes differ", "ij,jk->ik", real([i, j]), real([k, j])).rejected()
    yield _einsum("a label does not broadcast", "ij,ij->i", real([i, j]), real([i, 1])).rejected()
    yield _einsum("too few axes", "ijk->i", real([i, j])).rejected()
    yield Case("tensordot", "outer", real([i]), real([j, k]), axes=0)
    yield Case("tensordot", "two axes", real([b, i, j]), real([i, j, k]), axes=2)
    yield Case("tensordot", "listed", real([i, b, j]), real([j, k, i]), axes=[[0, -1], [2, 0]])
    yield Case("tensordot", "sizes differ", real([i, j]), real([k, j]), axes=1).rejected()


def cases(d: Draw) -> Iterator[Case]:
    for group in (_functions, _products, _bits, _contractions):
        yield from group(d)
