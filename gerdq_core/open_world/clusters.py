"""Groups of likely-unknown nodes, so that the user can name the new classes."""

from collections.abc import Sequence

import numpy as np

from gerdq_core.arrays import FloatArray
from gerdq_core.findings import UnknownCluster
from gerdq_core.graph import Graph
from gerdq_core.open_world.observed import Estimate, Observed

MOST_CLUSTERS = 6
SAMPLE = 4000
SHOWN = 5


def describe_clusters(
    graph: Graph, observed: Observed, estimate: Estimate, classes: Sequence[str], seed: int
) -> tuple[UnknownCluster, ...]:
    """The nodes with p_unknown above a half in a few groups, largest first."""
    nodes = np.flatnonzero(estimate.p_unknown > 0.5)
    if not len(nodes):
        return ()
    points = observed.edges.neighbour_mean()[nodes] @ observed.embedding + observed.embedding[nodes] / 2
    points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)
    rng = np.random.default_rng(seed)
    similarity = points @ _centres(rng.permutation(points)[:SAMPLE], rng).T
    group = similarity.argmax(axis=1)
    clusters = []
    for k in np.unique(group):
        members = nodes[group == k]
        typical = np.argsort(-similarity[group == k, k] * estimate.p_unknown[members], kind="stable")[:SHOWN]
        clusters.append(
            UnknownCluster(
                size=len(members),
                examples=tuple(graph.node_ids[members[typical]]),
                nearest_class=classes[observed.probs[members].mean(axis=0).argmax()],
            )
        )
    return tuple(sorted(clusters, key=lambda cluster: -cluster.size))


def _centres(points: FloatArray, rng: np.random.Generator) -> FloatArray:
    centres = points[: max(1, min(MOST_CLUSTERS, len(points) // 100))]
    for _ in range(20):
        centres = np.eye(len(centres))[(points @ centres.T).argmax(axis=1)].T @ points
        centres /= np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-12)
    return centres
