"""Dot products of the two endpoints' rows, for every edge, without a copy of any row."""

import numpy as np
from numba import njit

from gerdq_core.base.arrays import FloatArray, IntArray, Matrix
from gerdq_core.compute.sparse_product import parts
from gerdq_core.data.edges import Edges


def endpoint_products(rows: Matrix, edges: Edges) -> FloatArray:
    """[E] rows[low] · rows[high]."""
    if isinstance(rows, np.ndarray):
        return _dense(np.ascontiguousarray(rows, np.float32), edges.low, edges.high)
    return _sparse(*parts(rows), rows.shape[1], edges.indptr, edges.neighbour, edges.edge)


@njit(cache=True, nogil=True, fastmath=True)
def _dense(rows: FloatArray, low: IntArray, high: IntArray) -> FloatArray:
    out = np.empty(len(low), np.float32)
    for k in range(len(low)):
        one, other, total = rows[low[k]], rows[high[k]], np.float32(0)
        for column in range(len(one)):
            total += one[column] * other[column]
        out[k] = total
    return out


@njit(cache=True, nogil=True, fastmath=True)
def _sparse(
    starts: IntArray,
    columns: IntArray,
    data: FloatArray,
    width: int,
    indptr: IntArray,
    neighbour: IntArray,
    edge: IntArray,
) -> FloatArray:
    """The longer row is spread out once and the shorter is walked, so a hub costs no more than its neighbours."""
    out, spread = np.zeros(len(edge) // 2, np.float32), np.zeros(width, np.float32)
    for node in range(len(indptr) - 1):
        length = starts[node + 1] - starts[node]
        for at in range(starts[node], starts[node + 1]):
            spread[columns[at]] = data[at]
        for k in range(indptr[node], indptr[node + 1]):
            other = neighbour[k]
            shorter = starts[other + 1] - starts[other]
            if shorter < length or (shorter == length and other < node):
                total = np.float32(0)
                for at in range(starts[other], starts[other + 1]):
                    total += data[at] * spread[columns[at]]
                out[edge[k]] = total
        for at in range(starts[node], starts[node + 1]):
            spread[columns[at]] = 0
    return out
