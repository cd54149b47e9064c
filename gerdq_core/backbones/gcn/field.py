"""The part of the graph that a two-layer GCN reads for some nodes. Degrees come from the whole graph."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from numba import njit

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.data.edges import Edges


@dataclass(frozen=True, eq=False)
class Field:
    """Rows of Â = (D+I)^-1/2 (A+I) (D+I)^-1/2.

    Shapes:
        inner: [R] the target nodes and their neighbours, sorted.
        second: [T, R] Â from the targets to `inner`.
        first: [R, N] Â from `inner` to all nodes.
    """

    inner: IntArray
    second: sp.csr_array
    first: sp.csr_array

    @staticmethod
    def around(edges: Edges, targets: IntArray, max_neighbours: int | None = None, seed: int = 0) -> "Field":
        rows = normalised_rows(edges, targets)
        inner, second = used_columns(rows if max_neighbours is None else _sampled(rows, max_neighbours, seed))
        return Field(inner, second, normalised_rows(edges, inner))


def normalised_rows(edges: Edges, nodes: IntArray) -> sp.csr_array:
    """Â[nodes, :]. Each row starts with its self-loop, and edges of weight 0 are left out."""
    scale = 1 / np.sqrt(edges.degree + 1)
    rows = _rows(edges.indptr, edges.neighbour, edges.edge, edges.weight, scale, nodes.astype(np.int64))
    return sp.csr_array(rows, shape=(len(nodes), edges.n_nodes))


def used_columns(matrix: sp.csr_array) -> tuple[IntArray, sp.csr_array]:
    """The columns that hold a value, and the matrix without the others."""
    used = np.zeros(matrix.shape[1], bool)
    used[matrix.indices] = True
    columns = np.flatnonzero(used)
    position = np.empty(len(used), np.int32)
    position[columns] = np.arange(len(columns))
    shape = (matrix.shape[0], len(columns))
    return columns, sp.csr_array((matrix.data, position[matrix.indices], matrix.indptr), shape=shape)


@njit(cache=True, nogil=True)
def _rows(
    indptr: IntArray, neighbour: IntArray, edge: IntArray, weight: FloatArray, scale: FloatArray, nodes: IntArray
) -> tuple[FloatArray, IntArray, IntArray]:
    most = len(nodes)
    for node in nodes:
        most += indptr[node + 1] - indptr[node]
    data, indices, starts = np.empty(most, np.float32), np.empty(most, np.int32), np.zeros(len(nodes) + 1, np.int32)
    at = 0
    for row, node in enumerate(nodes):
        data[at], indices[at] = scale[node] * scale[node], node
        at += 1
        for k in range(indptr[node], indptr[node + 1]):
            if weight[edge[k]] > 0:
                data[at], indices[at] = weight[edge[k]] * scale[node] * scale[neighbour[k]], neighbour[k]
                at += 1
        starts[row + 1] = at
    return data[:at], indices[:at], starts


def _sampled(rows: sp.csr_array, most: int, seed: int) -> sp.csr_array:
    """Each row's self-loop and at most `most` neighbours, scaled up so that the row is right on average."""
    lengths = np.diff(rows.indptr)
    row = np.repeat(np.arange(len(lengths)), lengths)
    lots = np.random.default_rng(seed).random(rows.nnz)
    lots[rows.indptr[:-1]] = -1
    rank = np.arange(rows.nnz) - rows.indptr[row]
    chosen = np.lexsort((lots, row))[rank <= most]
    gain = np.where(lots[chosen] < 0, 1, np.maximum((lengths - 1) / most, 1)[row[chosen]])
    data = (rows.data[chosen] * gain).astype(np.float32)
    return sp.csr_array((data, (row[chosen], rows.indices[chosen])), shape=rows.shape)
