"""Finding the edges among a few nodes of a large graph, without walking a hub's neighbours."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import FloatArray, IntArray

_HUB = 32


@dataclass(frozen=True, eq=False)
class Pairs:
    """A symmetric matrix's entries as ascending `keys`, row × N + column. `indptr` says where each row starts."""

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
        for _ in range(2):
            frontier = frontier[self.indptr[frontier + 1] - self.indptr[frontier] <= _HUB]
            reached = self.keys[entries_of(self.indptr, frontier)[1]] % (len(self.indptr) - 1)
            frontier = np.setdiff1d(reached, found)[: most + len(nodes) - len(found)]
            found = np.concatenate([found, frontier])
        return found[len(nodes) :]

    def induced(self, nodes: IntArray) -> sp.csr_array:
        """Give the matrix among distinct `nodes`, in their order."""
        order = np.argsort(nodes)
        one, other = (order[end] for end in self.among(nodes[order]))
        at = np.searchsorted(self.keys, nodes[one].astype(np.int64) * (len(self.indptr) - 1) + nodes[other])
        return sp.csr_array((self.weights[at], (one, other)), (len(nodes), len(nodes)))

    def among(self, nodes: IntArray) -> tuple[IntArray, IntArray]:
        """List both directions of each edge among the ascending `nodes`, as positions in `nodes`.

        A node with more neighbours than there are `nodes` is a hub. Its edges to the others are found from their side.
        """
        n_nodes, is_hub = len(self.indptr) - 1, self.indptr[nodes + 1] - self.indptr[nodes] > len(nodes)
        small, hubs = np.flatnonzero(~is_hub), np.flatnonzero(is_hub)
        row, entry = entries_of(self.indptr, nodes[small])
        found, other = _find(self.keys[entry] % n_nodes, nodes)
        one = small[row[found]]
        wanted = (nodes[hubs, None].astype(np.int64) * n_nodes + nodes[hubs]).ravel()
        first, second = np.divmod(_find(wanted, self.keys)[0], max(len(hubs), 1))
        back = is_hub[other]
        return np.concatenate([one, other[back], hubs[first]]), np.concatenate([other, one[back], hubs[second]])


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
