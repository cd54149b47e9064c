"""Dot products of the two endpoints' rows, for every edge."""

import numpy as np
import torch
from numba import njit

from gerdq_core.base.arrays import FloatArray, IntArray, Matrix
from gerdq_core.data.edges import Edges

_CHUNK = 4096


def endpoint_products(rows: Matrix, edges: Edges) -> FloatArray:
    """Compute rows[low] · rows[high], [E]."""
    if not isinstance(rows, np.ndarray):
        starts, columns, data = rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False), rows.data
        return _sparse(starts, columns, data, rows.shape[1], edges.indptr, edges.neighbour, edges.edge)
    table, products = torch.as_tensor(rows, dtype=torch.float32), np.empty(len(edges), np.float32)
    for start in range(0, len(edges), _CHUNK):
        low, high = (torch.as_tensor(end[start : start + _CHUNK]) for end in (edges.low, edges.high))
        products[start : start + _CHUNK] = table.index_select(0, low).mul_(table.index_select(0, high)).sum(dim=1)
    return products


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
    """Multiply sparse rows by spreading out the longer once and walking the shorter.

    It is kept because SciPy and torch copy both rows for every edge, so that a hub costs its degree squared.
    """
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
