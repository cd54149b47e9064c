"""What p_unknown is worth for a node that has few of its edges yet.

The densities were fitted on settled nodes, whose positions their neighbours have smoothed. A node with no edge lies
far from all of them, and one with a single edge is mistaken for that neighbour. So some old nodes are scored again as
if new, with only a few of their edges, and Platt scaling maps those scores to the ones that all their edges give.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.data.edges import Edges
from gerdq_core.features.embedding import unit_rows
from gerdq_core.features.pairs import entries_of
from gerdq_core.open_world.observed import Observed

EDGES = (0, 1, 2, 4, 8)
"""The numbers of edges that are tried."""
_SURE = 1e-6


@dataclass(frozen=True, eq=False)
class FewEdges:
    """A `slope` and an `offset` on the log odds, for each number of `edges`. The last changes nothing."""

    edges: list[int]
    slope: FloatArray
    offset: FloatArray

    @staticmethod
    def fit(thinned: list[FloatArray], settled: FloatArray, usual: int) -> "FewEdges":
        """Fit on some nodes' p_unknown with each of `fewer_than(usual)` edges, and with all their edges."""

        def cost(theta: FloatArray, odds: FloatArray) -> tuple[float, FloatArray]:
            moved = theta[0] * odds + theta[1]
            residual, away = expit(moved) - settled, theta - (1, 0)
            loss = -(settled @ log_expit(moved) + (1 - settled) @ log_expit(-moved))
            return loss + 0.05 * away @ away, np.array([residual @ odds, residual.sum()]) + 0.1 * away

        fits = [minimize(cost, (1, 0), (_odds(p),), jac=True, bounds=[(0, 1), (None, None)]).x for p in thinned]
        return FewEdges([*fewer_than(usual), min(usual, 2 * EDGES[-1])], *np.array([*fits, (1, 0)]).T)

    def apply(self, p_unknown: FloatArray, edges: IntArray) -> FloatArray:
        slope, offset = (np.interp(edges, self.edges, each) for each in (self.slope, self.offset))
        return np.where(edges < self.edges[-1], expit(slope * _odds(p_unknown) + offset), p_unknown)


def count_edges(edges: Edges) -> IntArray:
    """Count [N] each node's edges. One of weight 0 is absent."""
    present = edges.weight > 0
    return np.bincount(np.concatenate([edges.low[present], edges.high[present]]), minlength=edges.n_nodes)


def fewer_than(usual: int) -> list[int]:
    return [count for count in EDGES if count < usual]


def as_if_new(
    observed: Observed, nodes: IntArray, usual: int, has_features: bool
) -> Iterator[tuple[Observed, IntArray]]:
    """For each of `fewer_than(usual)`, yield a patch of copies of `nodes` with that many edges, and its old nodes."""
    edges, count = observed.edges, len(nodes)
    row, entry, turn = shuffled_edges(edges, nodes)
    for most in fewer_than(usual):
        kept = entry[turn < most]
        old, end = np.unique(edges.neighbour[kept], return_inverse=True)
        patch = Edges.from_pairs(count + len(old), row[turn < most], count + end, edges.weight[edges.edge[kept]])
        own = observed.embedding[nodes]
        if not has_features:
            own = unit_rows(patch.adjacency()[:count, count:] @ observed.embedding[old])
        yield replace(observed, edges=patch, embedding=own), old


def shuffled_edges(edges: Edges, nodes: IntArray) -> tuple[IntArray, IntArray, IntArray]:
    """List the nodes' edges: the node's position in `nodes`, the entry in `edges.edge`, and a random turn from 0."""
    row, entry = entries_of(edges.indptr, nodes)
    entry = entry[np.lexsort((np.random.default_rng(0).random(len(row)), row))]
    return row, entry, np.arange(len(row)) - np.searchsorted(row, row)


def _odds(p: FloatArray) -> FloatArray:
    return logit(np.clip(p, _SURE, 1 - _SURE))
