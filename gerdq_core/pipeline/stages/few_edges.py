"""The stage that gives less confidence to a node with fewer edges than almost any that the calibrator saw.

A backbone that averaged away a node's noise over many neighbours is as sure without them. So some old nodes are
predicted again with few of their edges, and those probabilities are scaled to foretell what all their edges give.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray, StateDict, nest, unnest
from gerdq_core.data.graph import Graph
from gerdq_core.open_world.few_edges import EDGES, fewer_than, shuffled_edges
from gerdq_core.pipeline.values import Probabilities

_RARE = 0.03
_FEWEST, _MOST = 200, 700


@dataclass(frozen=True, eq=False)
class Caution:
    """Probabilities become p^a · prior^(1 - a), normalised. `powers` holds a for each of `edges`, and ends with 1."""

    edges: IntArray
    powers: FloatArray
    prior: FloatArray

    @staticmethod
    def fit(usual: int, known: FloatArray, thinned: Callable[[int], FloatArray]) -> "Caution":
        """Fit for fewer edges than `usual`, on a sample's chances of each `known` class with all their edges.

        `thinned` gives their probabilities with at most so many.
        """
        prior = np.log((known + 1e-9).sum(axis=0) / (known + 1e-9).sum())

        def power(count: int) -> float:
            gain = np.log(thinned(count) + 1e-12) - prior
            fitted = minimize_scalar(lambda a: -(known * log_softmax(prior + a * gain, axis=1)).sum(), bounds=(0, 1))
            return float(fitted.x)

        rare = fewer_than(usual)
        return Caution(np.array([*rare, min(usual, 2 * EDGES[-1])]), np.array([*map(power, rare), 1]), prior)

    @staticmethod
    def restore(state: StateDict) -> "Caution | None":
        return Caution(**saved) if (saved := unnest("caution", state)) else None

    def apply(self, found: Probabilities, edges: IntArray, chosen: BoolArray | bool = True) -> Probabilities:
        rows = np.flatnonzero((edges < self.edges[-1]) & chosen)
        power, probs = np.interp(edges[rows], self.edges, self.powers)[:, None], found.probs.copy()
        probs[rows] = softmax(power * np.log(probs[rows] + 1e-12) + (1 - power) * self.prior, axis=1)
        return replace(found, probs=probs)

    def state(self) -> StateDict:
        return nest("caution", vars(self))


def fewest_usual(edges: IntArray) -> int:
    """The number of edges below which nodes are rare."""
    return int(np.quantile(edges, _RARE)) if len(edges) else 0


def sample_of(nodes: IntArray) -> IntArray:
    return np.random.default_rng(0).permutation(nodes)[: np.clip(len(nodes) // 2, _FEWEST, _MOST)]


def thinned_graph(graph: Graph, nodes: Sequence[int] | IntArray, most: int) -> Graph:
    """Leave each of these nodes at most so many of its edges."""
    _, entry, turn = shuffled_edges(graph.edges, np.asarray(nodes))
    rows = np.flatnonzero(~np.isin(graph.edge_of_row, graph.edges.edge[entry[turn >= most]]))
    return graph.with_rows(rows)
