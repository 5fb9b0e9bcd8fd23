"""Diagonals, solves and factorizations."""

from collections.abc import Iterator

import numpy as np

from op_cases.case import Case
from support.draw import Draw, Shape
from support.encode import Array
from support.tf1 import tf


def _regular(d: Draw, shape: Shape) -> Array:
    """Matrices that are far from singular, with singular values that are far apart."""
    rows, columns = shape[-2:]
    diagonal = np.eye(rows, columns) * (2 + 2 * np.arange(columns))
    return np.asarray(d.real(shape, -0.25, 0.25) + diagonal * np.where(d.bools([columns]), 1, -1))


def _definite(d: Draw, shape: Shape) -> Array:
    noise = d.real(shape, -0.125, 0.125)
    return np.asarray(noise + noise.swapaxes(-1, -2) + np.diag(2 + 2 * np.arange(shape[-1])))


def _eigh(a: tf.Tensor) -> list[tf.Tensor]:
    """The signs of the vectors are arbitrary, so they are squared."""
    e, v = tf.linalg.eigh(a)
    return [e, tf.square(v)]


def _svd(a: tf.Tensor) -> list[tf.Tensor]:
    s, u, v = tf.linalg.svd(a)
    return [s, tf.square(u), tf.square(v), tf.matmul(u, v, transpose_b=True)]


def _diagonals(d: Draw) -> Iterator[Case]:
    m, n = d.dims(2)
    for k in (0, 1, -1):
        length = len(np.eye(m, n).diagonal(k))
        yield Case("matrix_diag", "batch", d.real([2, n]), k=k)
        yield Case("matrix_diag_part", "batch", d.real([2, m, n]), k=k)
        yield Case("matrix_set_diag", "batch", d.real([2, m, n]), d.real([2, length]), k=k)
    yield Case("matrix_diag_part", "no such diagonal", d.real([m, n]), k=n + 1).rejected()
    yield Case("matrix_set_diag", "wrong length", d.real([m, m]), d.real([m + 1])).rejected()
    yield Case("diag", "matrix", d.real([2, 3]))
    yield Case("diag_part", "four axes", d.real([2, 3, 2, 3]))
    yield Case("diag_part", "not square", d.real([m, n])).rejected()
    yield Case("trace", "batch", d.real([2, m, n]))
    yield Case("matrix_transpose", "batch", d.real([2, m, n]))


def _solves(d: Draw) -> Iterator[Case]:
    n, k = d.dims(2)
    for adjoint in (False, True):
        yield Case("solve", "batch", _regular(d, [2, n, n]), d.real([2, n, k]), adjoint=adjoint)
        yield Case("inv", "batch", _regular(d, [2, n, n]), adjoint=adjoint)
        for lower in (False, True):
            a, b = _regular(d, [n, n]), d.real([2, n, k])
            yield Case("triangular_solve", "broadcast", a, b, lower=lower, adjoint=adjoint)
    yield Case("solve", "singular", np.ones([n, n]), d.real([n, k])).rejected()
    yield Case("solve", "rows differ", _regular(d, [n, n]), d.real([k, n])).rejected()
    yield Case("inv", "not square", d.real([n, k])).rejected()
    yield Case("cholesky", "batch", _definite(d, [2, n, n]))
    yield Case("cholesky_solve", "batch", _regular(d, [2, n, n]), d.real([2, n, k]))
    yield Case("logdet", "batch", _definite(d, [2, n, n]))
    yield Case("det", "batch", _regular(d, [2, 3, 3])[:, ::-1] / 4)
    yield Case("det", "no rows", d.real([2, 0, 0])).forward_only()
    yield Case("slogdet", "batch", _regular(d, [3, n, n])[:, ::-1])


def _factorizations(d: Draw) -> Iterator[Case]:
    for note, shape in (("square", [3, 3]), ("tall", [2, 4, 2]), ("wide", [2, 4])):
        yield Case("qr", note, _regular(d, shape))
        yield Case("svd", note, _regular(d, shape)).computed_by(_svd)
    yield Case("qr", "full", _regular(d, [4, 2]), full_matrices=True).forward_only()
    yield Case("eigh", "batch", _definite(d, [2, 3, 3])).computed_by(_eigh)
    yield Case("eigvalsh", "not symmetric", _regular(d, [4, 4]))


def cases(d: Draw) -> Iterator[Case]:
    yield from _diagonals(d)
    yield from _solves(d)
    yield from _factorizations(d)
