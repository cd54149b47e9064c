"""Undirected weighted edges, and the sparse operators made from them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray

_HEAVIEST = 1e30
"""Degrees are sums of weights in float32. They and their inverses must stay finite."""
WEIGHT_RULE = "finite and not negative, and at most 1e30"


@dataclass(frozen=True, eq=False)
class Edges:
    """Each undirected edge once, without self-loops. Copies with other weights share the index arrays.

    Shapes:
        low, high: [E] int32 endpoints with low < high, sorted by (low, high).
        weight: [E] float32. An edge of weight 0 stays listed, and counts as absent.
        indptr, neighbour, edge: both directions in CSR order; `edge` [2E] is the position in `low`.
    """

    n_nodes: int
    low: IntArray
    high: IntArray
    weight: FloatArray
    indptr: IntArray
    neighbour: IntArray
    edge: IntArray

    @staticmethod
    def from_pairs(n_nodes: int, source: IntArray, target: IntArray, weight: FloatArray | None = None) -> "Edges":
        """Make edges from pairs in any order and direction."""
        return merge_rows(n_nodes, source, target, np.ones(len(source)) if weight is None else weight)[0]

    def __len__(self) -> int:
        return len(self.low)

    def scaled(self, multiplier: FloatArray | float) -> "Edges":
        """Copy the edges with weight × multiplier."""
        return replace(self, weight=(self.weight * multiplier).astype(np.float32, copy=False))

    @cached_property
    def degree(self) -> FloatArray:
        """d_i = sum_j w_ij, [N] float32."""
        ends = (np.bincount(end, self.weight, self.n_nodes) for end in (self.low, self.high))
        return np.add(*ends).astype(np.float32)

    def adjacency(self) -> sp.csr_array:
        """Build the symmetric A, with an empty diagonal. Its index arrays are shared: do not change it in place."""
        return sp.csr_array((self.weight[self.edge], self.neighbour, self.indptr), shape=(self.n_nodes, self.n_nodes))

    def neighbour_mean(self) -> sp.csr_array:
        """Compute P = D^-1 A, where a node without neighbours stands for itself."""
        alone = (self.degree < 1 / _HEAVIEST).astype(np.float32)
        return sp.csr_array(sp.diags_array(1 / (self.degree + alone)) @ self.adjacency() + sp.diags_array(alone))

    def reach(self, nodes: IntArray, hops: int) -> BoolArray:
        """Mark [N] whether a node lies within `hops` edges of positive weight from any of `nodes`."""
        adjacency = self.adjacency()
        reached = np.zeros(self.n_nodes, bool)
        reached[nodes] = True
        for _ in range(hops):
            reached |= adjacency @ reached.astype(np.float32) > 0
        return reached


def first_bad_weight(weights: FloatArray) -> int | None:
    bad = ~((weights >= 0) & (weights <= _HEAVIEST))
    return int(bad.argmax()) if bad.any() else None


def merge_rows(n_nodes: int, source: IntArray, target: IntArray, weight: FloatArray) -> tuple[Edges, IntArray]:
    """Merge rows that name one pair into an edge of their mean weight.

    Also returns each row's edge, or -1 for a self-loop.
    """
    proper = source != target
    keys = np.minimum(source, target)[proper].astype(np.int64) * n_nodes + np.maximum(source, target)[proper]
    keys, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    edge_of_row = np.full(len(source), -1, np.int32)
    edge_of_row[proper] = inverse
    mean = (np.bincount(inverse, weight[proper], len(keys)) / counts).astype(np.float32)
    low, high = (end.astype(np.int32) for end in np.divmod(keys, n_nodes))
    # Numbered from 1, because a sparse sum drops zeros.
    upper = sp.csr_array((np.arange(1, len(keys) + 1, dtype=np.int32), (low, high)), shape=(n_nodes, n_nodes))
    both = sp.csr_array(upper + upper.T)
    indptr, neighbour = (array.astype(np.int32, copy=False) for array in (both.indptr, both.indices))
    return Edges(n_nodes, low, high, mean, indptr, neighbour, both.data - 1), edge_of_row
