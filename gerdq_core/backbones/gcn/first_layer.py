"""The product Â·X·W on a receptive field, and its transpose: nearly all of an epoch's arithmetic."""

from typing import Protocol

import numpy as np
import scipy.sparse as sp
from numba import njit

from gerdq_core.arrays import FloatArray, Matrix
from gerdq_core.backbones.gcn.field import used_columns
from gerdq_core.sparse_product import aligned, multiply_into, parts, product

_SPARSE_COST = 2.5
"""What a sparse multiply-add costs, in dense ones."""
_MOST_DENSE_VALUES = 1 << 26
_PANEL, _BLOCK = 64, 768


class Operator(Protocol):
    def forward(self, weights: FloatArray, out: FloatArray) -> None:
        """out = M @ weights."""

    def backward(self, gradient: FloatArray, out: FloatArray) -> None:
        """out = M.T @ gradient."""


class Dense:
    def __init__(self, matrix: FloatArray) -> None:
        # BLAS is up to twice as fast on a transposed copy as on a transposed view.
        self._matrix, self._transposed = matrix, np.ascontiguousarray(matrix.T)

    def forward(self, weights: FloatArray, out: FloatArray) -> None:
        np.matmul(self._matrix, weights, out=out)

    def backward(self, gradient: FloatArray, out: FloatArray) -> None:
        np.matmul(self._transposed, gradient, out=out)


class WideDense:
    """A dense matrix of many columns. ReLU and dropout zero three quarters of the gradient, which is skipped."""

    def __init__(self, matrix: FloatArray) -> None:
        rows, columns = matrix.shape
        count = -(-columns // _PANEL)
        self._matrix, self._panels = matrix, aligned(count * rows, _PANEL).reshape(count, rows, _PANEL)
        for panel, start in zip(self._panels, range(0, columns, _PANEL), strict=True):
            panel[:, : columns - start] = matrix[:, start : start + _PANEL]

    def forward(self, weights: FloatArray, out: FloatArray) -> None:
        np.matmul(self._matrix, weights, out=out)

    def backward(self, gradient: FloatArray, out: FloatArray) -> None:
        _sparse_backward(self._panels, gradient, out)


@njit(cache=True, nogil=True)
def _sparse_backward(panels: FloatArray, gradient: FloatArray, out: FloatArray) -> None:
    """out = (gradient.T @ M).T, with gradient.T as CSR, on blocks of M that fit the L2 cache."""
    units = gradient.shape[1]
    indptr, part = np.zeros(units + 1, np.int64), np.empty((units, _PANEL), np.float32)
    indices, data = np.empty(_BLOCK * units + 1, np.int32), np.empty(_BLOCK * units + 1, np.float32)
    out[:] = 0
    for first in range(0, len(gradient), _BLOCK):
        at = 0
        for unit in range(units):
            for row in range(first, min(first + _BLOCK, len(gradient))):
                indices[at], data[at] = row, gradient[row, unit]
                at += gradient[row, unit] != 0
            indptr[unit + 1] = at
        for panel in range(len(panels)):
            multiply_into(indptr, indices, data, panels[panel], part)
            for column in range(min(_PANEL, len(out) - panel * _PANEL)):
                for unit in range(units):
                    out[panel * _PANEL + column, unit] += part[unit, column]


class Sparse:
    def __init__(self, matrix: sp.csr_array) -> None:
        self._matrix, self._transposed = parts(matrix), parts(matrix.T.tocsr())

    def forward(self, weights: FloatArray, out: FloatArray) -> None:
        multiply_into(*self._matrix, weights, out)

    def backward(self, gradient: FloatArray, out: FloatArray) -> None:
        multiply_into(*self._transposed, gradient, out)


class Factored:
    """Â·(X·W), for when Â·X would fill in."""

    def __init__(self, adjacency: sp.csr_array, x: sp.csr_array, hidden: int) -> None:
        self._adjacency, self._x, self._between = Sparse(adjacency), Sparse(x), aligned(x.shape[0], hidden)

    def forward(self, weights: FloatArray, out: FloatArray) -> None:
        self._x.forward(weights, self._between)
        self._adjacency.forward(self._between, out)

    def backward(self, gradient: FloatArray, out: FloatArray) -> None:
        self._adjacency.backward(gradient, self._between)
        self._x.backward(self._between, out)


def cheapest(adjacency: sp.csr_array, x: Matrix, hidden: int) -> Operator:
    """M = adjacency [R, N] @ x [N, F], in the form that takes the fewest operations to apply."""
    if isinstance(x, np.ndarray):
        return _dense(product(adjacency, x))
    outer, adjacency = used_columns(adjacency)
    x = x[outer]
    factored, dense = _SPARSE_COST * (adjacency.nnz + x.nnz), adjacency.shape[0] * x.shape[1]
    if dense < factored and dense <= _MOST_DENSE_VALUES:
        return _dense(_filled_in(adjacency, x))
    # Counting terms bounds the product's size from above, without forming it.
    if np.diff(x.indptr)[adjacency.indices].sum() < 2 * (adjacency.nnz + x.nnz):
        merged = adjacency @ x
        if merged.nnz < adjacency.nnz + x.nnz:
            return Sparse(merged)
    return Factored(adjacency, x, hidden)


def _dense(matrix: FloatArray) -> Operator:
    return WideDense(matrix) if matrix.shape[1] >= 4 * _PANEL else Dense(matrix)


def _filled_in(adjacency: sp.csr_array, x: sp.csr_array) -> FloatArray:
    """adjacency @ x as a dense array, with only a bounded block of x dense at a time."""
    step = max(1, (_MOST_DENSE_VALUES >> 2) // x.shape[1])
    if step >= x.shape[0]:
        return product(adjacency, x.toarray())
    out = aligned(adjacency.shape[0], x.shape[1])
    for start in range(0, x.shape[0], step):
        out += product(adjacency[:, start : start + step], x[start : start + step].toarray())
    return out
