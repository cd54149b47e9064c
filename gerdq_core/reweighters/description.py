"""What the default policy knows about an edge: how alike its ends are, and where they stand in the graph."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch
from scipy.special import expit

from gerdq_core.arrays import FloatArray, IntArray, Matrix, State, nest, unnest
from gerdq_core.edges import Edges
from gerdq_core.embedding import Projection, diffuse
from gerdq_core.reweighters.overlap import endpoint_products

LABEL_FREE = (
    "feature similarity",
    "topic similarity",
    "neighbourhood similarity",
    "community similarity",
    "shared neighbours",
    "smaller degree",
    "larger degree",
    "uploaded weight",
)
FAMILIARITY = ("familiarity of the stranger end", "familiarity of the better-known end")
_MOST_DEVIATIONS = 3
_FITTED_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Description:
    """The properties that need no labels, as standard scores.

    Shapes:
        columns: [E, len(LABEL_FREE)].
        community: [N, D] the nodes' topics, diffused along the edges whose ends are alike.

    `state` holds the topics' projection and each column's mean and deviation, which a newer graph reuses.
    """

    edges: Edges
    columns: FloatArray
    community: FloatArray
    state: State

    @staticmethod
    def fit(edges: Edges, x: Matrix, seed: int, device: torch.device) -> "Description":
        topics = Projection.along_edges(x, edges, seed, device=device)
        return Description.restore(edges, x, nest("projection", topics.state()), device)

    @staticmethod
    def restore(edges: Edges, x: Matrix, saved: State, device: torch.device) -> "Description":
        columns, state = np.empty((len(edges), len(LABEL_FREE)), np.float32), dict(saved)

        def put(name: str, values: FloatArray) -> FloatArray:
            if name not in state:
                state[name] = _moments(values)
            columns[:, LABEL_FREE.index(name)] = scores = _standard(values, state[name])
            return scores

        norms = np.maximum(np.sqrt((x * x).sum(axis=1)), 1e-12)
        put("feature similarity", endpoint_products(x, edges) / (norms[edges.low] * norms[edges.high]))
        topics = Projection(**unnest("projection", state)).transform(x)
        alike = put("topic similarity", endpoint_products(topics, edges))
        alike += put("neighbourhood similarity", endpoint_products(diffuse(topics, edges, device=device), edges))
        community = diffuse(topics, edges.scaled(expit(1.5 * alike)), device=device)
        put("community similarity", endpoint_products(community, edges))
        present = sp.csr_array(edges.adjacency() > 0, dtype=np.float32)
        put("shared neighbours", np.log1p(endpoint_products(present, edges)))
        degree = np.log1p(present.sum(axis=1))
        put("smaller degree", np.minimum(degree[edges.low], degree[edges.high]))
        put("larger degree", np.maximum(degree[edges.low], degree[edges.high]))
        put("uploaded weight", np.log(edges.weight + 1e-6))
        return Description(edges, columns, community, state)

    def fit_familiarity(self, labelled: IntArray) -> State:
        """The linear discriminant of `labelled` against all nodes. Nodes of unknown classes score low on it."""
        sample = self.community[:: max(1, len(self.community) // _FITTED_ROWS)]
        scatter = np.cov(sample, rowvar=False) + 0.01 * np.eye(sample.shape[1])
        own = self.community[labelled]
        direction = np.linalg.solve(scatter, own.mean(axis=0) - sample.mean(axis=0)).astype(np.float32)
        return {"direction": direction, "moments": _moments(own @ direction)}

    def familiarity(self, fitted: State) -> FloatArray:
        """[E, 2] for the stranger and the better-known end: 1 when as typical as the labelled nodes, down to -2."""
        scores = 1 + np.minimum(_standard(self.community @ fitted["direction"], fitted["moments"]), 0)
        one, other = scores[self.edges.low], scores[self.edges.high]
        return np.stack([np.minimum(one, other), np.maximum(one, other)], axis=1).astype(np.float16)


def _moments(values: FloatArray) -> FloatArray:
    return np.array([values.mean(dtype=np.float64), values.std(dtype=np.float64)])


def _standard(values: FloatArray, moments: FloatArray) -> FloatArray:
    """Clipped standard scores; 0 for a property that did not vary."""
    mean, deviation = map(float, moments)
    return np.clip((values - mean) * (1 / deviation if deviation > 1e-5 else 0), -_MOST_DEVIATIONS, _MOST_DEVIATIONS)
