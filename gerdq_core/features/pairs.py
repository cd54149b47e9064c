"""Finding the edges among a few nodes of a large graph, without walking a hub's neighbours."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import FloatArray, IntArray

_HUB = 32


@dataclass(frozen=True, eq=False)
class Pairs:
    """A symmetric matrix's entries as ascending `keys`, row × N + column. `indptr` says where each row starts.

    Its methods also take nodes of further copies of the graph, which share no edge: node i of copy k is k × N + i.
    """

    indptr: IntArray
    keys: IntArray
    weights: FloatArray

    @staticmethod
    def of(matrix: sp.csr_array) -> "Pairs":
        n_nodes = matrix.shape[0]
        keys = np.repeat(np.arange(n_nodes, dtype=np.int64) * n_nodes, np.diff(matrix.indptr)) + matrix.indices
        order = np.argsort(keys, kind="stable")
        return Pairs(matrix.indptr, keys[order], matrix.data[order])

    def beyond(self, nodes: IntArray, most: int) -> IntArray:
        """List at most that many other nodes within two hops of `nodes`, the nearer first, and not by way of a hub."""
        found = frontier = nodes
        n_nodes = len(self.indptr) - 1
        each = most // len(np.unique(nodes // n_nodes)) if len(nodes) else 0
        for _ in range(2):
            frontier = frontier[self._degree(frontier) <= _HUB]
            frontier = np.setdiff1d(self._neighbours(frontier)[1], found)
            copy, taken = frontier // n_nodes, np.sort(found[len(nodes) :] // n_nodes)
            turn = np.arange(len(copy)) - np.searchsorted(copy, copy)
            frontier = frontier[turn + np.searchsorted(taken, copy, "right") - np.searchsorted(taken, copy) < each]
            found = np.concatenate([found, frontier])
        return found[len(nodes) :]

    def induced(self, nodes: IntArray) -> sp.csr_array:
        """Give the matrix among distinct `nodes`, in their order."""
        order = np.argsort(nodes)
        one, other = (order[end] for end in self.among(nodes[order]))
        at = np.searchsorted(self.keys, self._key(nodes[one], nodes[other]))
        return sp.csr_array((self.weights[at], (one, other)), (len(nodes), len(nodes)))

    def among(self, nodes: IntArray) -> tuple[IntArray, IntArray]:
        """List both directions of each edge among the ascending `nodes`, as positions in `nodes`.

        A node with more neighbours than there are `nodes` is a hub. Its edges to the others are found from their side.
        """
        copy = nodes // (len(self.indptr) - 1)
        is_hub = self._degree(nodes) > np.searchsorted(copy, copy, "right") - np.searchsorted(copy, copy)
        small, hubs = np.flatnonzero(~is_hub), np.flatnonzero(is_hub)
        row, reached = self._neighbours(nodes[small])
        found, other = _find(reached, nodes)
        one = small[row[found]]
        first, second = (hubs[end] for end in np.nonzero(copy[hubs, None] == copy[hubs]))
        linked, back = _find(self._key(nodes[first], nodes[second]), self.keys)[0], is_hub[other]
        return np.concatenate([one, other[back], first[linked]]), np.concatenate([other, one[back], second[linked]])

    def _degree(self, nodes: IntArray) -> IntArray:
        own = nodes % (len(self.indptr) - 1)
        return self.indptr[own + 1] - self.indptr[own]

    def _neighbours(self, nodes: IntArray) -> tuple[IntArray, IntArray]:
        """List the nodes' neighbours, each after the position in `nodes` of the one that it is next to."""
        n_nodes = len(self.indptr) - 1
        row, entry = entries_of(self.indptr, nodes % n_nodes)
        return row, self.keys[entry] % n_nodes + (nodes - nodes % n_nodes)[row]

    def _key(self, one: IntArray, other: IntArray) -> IntArray:
        n_nodes = len(self.indptr) - 1
        return one.astype(np.int64) % n_nodes * n_nodes + other % n_nodes


def entries_of(indptr: IntArray, rows: IntArray) -> tuple[IntArray, IntArray]:
    """List the entries of some rows of a CSR matrix: each one's position in `rows`, and in the matrix's data."""
    starts = indptr[rows]
    lengths = indptr[rows + 1] - starts
    row = np.repeat(np.arange(len(rows)), lengths)
    return row, np.arange(len(row)) + (starts + lengths - np.cumsum(lengths))[row]


def _find(values: IntArray, ascending: IntArray) -> tuple[IntArray, IntArray]:
    """Give the positions of the `values` that are in `ascending`, and their positions there."""
    at = np.searchsorted(ascending, values)
    found = np.flatnonzero(ascending.take(at, mode="clip") == values)
    return found, at[found]
