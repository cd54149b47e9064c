"""The product Â·X·W on a receptive field, and its transpose: nearly all of an epoch's arithmetic."""

from typing import Protocol

import numpy as np
import scipy.sparse as sp

from gerdq_core.backbones.gcn.field import used_columns
from gerdq_core.backbones.gcn.wide_dense import UNITS, WideDense
from gerdq_core.base.arrays import FloatArray, Matrix
from gerdq_core.compute.sparse_product import aligned, multiply_into, parts, product

_SPARSE_COST = 2.5
"""What a sparse multiply-add costs, in dense ones."""
_MOST_DENSE_VALUES = 1 << 26
_WIDE = 256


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
        return _dense(product(adjacency, x), hidden)
    outer, adjacency = used_columns(adjacency)
    x = x[outer]
    factored, dense = _SPARSE_COST * (adjacency.nnz + x.nnz), adjacency.shape[0] * x.shape[1]
    if dense < factored and dense <= _MOST_DENSE_VALUES:
        return _dense(_filled_in(adjacency, x), hidden)
    # Counting terms bounds the product's size from above, without forming it.
    if np.diff(x.indptr)[adjacency.indices].sum() < 2 * (adjacency.nnz + x.nnz):
        merged = adjacency @ x
        if merged.nnz < adjacency.nnz + x.nnz:
            return Sparse(merged)
    return Factored(adjacency, x, hidden)


def _dense(matrix: FloatArray, hidden: int) -> Operator:
    return WideDense(matrix, hidden) if matrix.shape[1] >= _WIDE and hidden % UNITS == 0 else Dense(matrix)


def _filled_in(adjacency: sp.csr_array, x: sp.csr_array) -> FloatArray:
    """adjacency @ x as a dense array, with only a bounded block of x dense at a time."""
    step = max(1, (_MOST_DENSE_VALUES >> 2) // x.shape[1])
    if step >= x.shape[0]:
        return product(adjacency, x.toarray())
    out = aligned(adjacency.shape[0], x.shape[1])
    for start in range(0, x.shape[0], step):
        out += product(adjacency[:, start : start + step], x[start : start + step].toarray())
    return out
