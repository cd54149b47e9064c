"""Groups of likely-unknown nodes, so that the user can name the new classes."""

from collections.abc import Sequence

import numpy as np

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.data.findings import UnknownCluster
from gerdq_core.data.graph import Graph
from gerdq_core.features.embedding import unit_rows
from gerdq_core.open_world.observed import Estimate, Observed

_MOST_CLUSTERS = 6
_SMALLEST_SHARE = 0.04
_ALIKE = 0.6
"""Two groups whose centres have a cosine above this are one."""
_SAMPLE = 3000
_SHOWN = 5
_NOTABLE = 0.3
"""A feature is named when a group's mean lies this many deviations from the graph's."""


def find_clusters(
    graph: Graph, observed: Observed, estimate: Estimate, classes: Sequence[str], seed: int
) -> tuple[tuple[UnknownCluster, ...], IntArray | None]:
    """Group the suspects into a few clusters, largest first, and give [N] each node's position among them, or -1."""
    if not len(estimate.suspects):
        return (), None
    rng = np.random.default_rng(seed)
    sample = estimate.positions[rng.permutation(len(estimate.suspects))[:_SAMPLE]]
    similarity = estimate.positions @ _centres(sample).T
    group = similarity.argmax(axis=1)
    mean, deviation = _moments(graph, np.flatnonzero(observed.classified), rng)
    clusters, position, sizes = [], np.full(len(graph.node_ids), -1, np.int8), np.bincount(group)
    for number, k in enumerate(np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]):
        members = estimate.suspects[group == k]
        position[members] = number
        typical = np.argsort(-similarity[group == k, k] * estimate.p_unknown[members], kind="stable")
        contrast = (_moments(graph, members, rng)[0] - mean) / np.where(deviation > 0, deviation, np.inf)
        clusters.append(
            UnknownCluster(
                size=len(members),
                examples=tuple(graph.node_ids[members[typical[:_SHOWN]]]),
                nearest_class=classes[observed.probs[members].mean(axis=0).argmax()],
                features=_notable(graph.feature_names, contrast),
            )
        )
    return tuple(clusters), position


def _centres(points: FloatArray) -> FloatArray:
    """Run spherical k-means from too many centres, dropping one at a time until all are large and distinct."""
    centres = points[: 2 * _MOST_CLUSTERS]
    while True:
        for _ in range(5):
            member = np.eye(len(centres), dtype=np.float32)[(points @ centres.T).argmax(axis=1)]
            centres = unit_rows(member.T @ points)
        sizes, cosine = member.sum(axis=0), np.triu(centres @ centres.T, 1)
        if len(centres) > 1 and sizes.min() < max(_SHOWN, _SMALLEST_SHARE * len(points)):
            centres = np.delete(centres, sizes.argmin(), axis=0)
        elif cosine.max() > _ALIKE or len(centres) > _MOST_CLUSTERS:
            pair = np.array(np.unravel_index(cosine.argmax(), cosine.shape))
            centres = np.delete(centres, pair[sizes[pair].argmin()], axis=0)
        else:
            return centres


def _moments(graph: Graph, nodes: IntArray, rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
    """Compute each raw feature's mean and deviation over a sample of `nodes`, without missing values."""
    rows = graph.features[rng.permutation(nodes)[:_SAMPLE]]
    values, width = np.nan_to_num(rows.data.astype(np.float64)), rows.shape[1]
    present = np.maximum(rows.shape[0] - np.bincount(rows.indices, np.isnan(rows.data), width), 1)
    mean, square = (np.bincount(rows.indices, values**power, width) / present for power in (1, 2))
    # A constant column differs from its mean by rounding alone.
    return mean, np.sqrt(np.maximum(square - (1 + 1e-12) * mean**2, 0))


def _notable(names: Sequence[str], contrast: FloatArray) -> tuple[str, ...]:
    strongest = [k for k in np.argsort(-np.abs(contrast), kind="stable")[:_SHOWN] if abs(contrast[k]) > _NOTABLE]
    return tuple(names[k] if contrast[k] > 0 else f"low {names[k]}" for k in strongest)
