"""Means and extremes over the entries of each row of a sparse matrix, for values that may be missing."""

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import FloatArray, Matrix
from gerdq_core.compute.sparse import product

_FEW_ENTRIES = 500
"""Up to here, all columns are reduced in one call. With more, a column at a time is faster."""


def weighted_means(matrix: Matrix, values: FloatArray) -> FloatArray:
    """Average the values that are not NaN; NaN where there are none."""
    missing = np.isnan(values)
    if not values.shape[1]:
        return np.empty((matrix.shape[0], 0), np.float32)
    if missing.any():
        sums, weights = product(matrix, np.where(missing, 0, values)), product(matrix, (~missing).astype(np.float32))
    else:
        sums, weights = product(matrix, values), matrix.sum(axis=1)[:, None]
    return np.divide(sums, weights, out=np.full_like(sums, np.nan), where=weights > 0)


def extremes(matrix: sp.csr_array, values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Find the least and the greatest of the values that each row's entries point to; NaN where there are none."""
    least, greatest = np.full((2, matrix.shape[0], values.shape[1]), np.nan, np.float32)
    filled = np.diff(matrix.indptr) > 0
    starts = matrix.indptr[:-1][filled]
    if filled.any() and matrix.nnz <= _FEW_ENTRIES:
        entries = values[matrix.indices]
        least[filled], greatest[filled] = np.fmin.reduceat(entries, starts), np.fmax.reduceat(entries, starts)
        return least, greatest
    for k in range(values.shape[1] if filled.any() else 0):
        column = np.ascontiguousarray(values[:, k]).take(matrix.indices)
        least[filled, k], greatest[filled, k] = np.fmin.reduceat(column, starts), np.fmax.reduceat(column, starts)
    return least, greatest
