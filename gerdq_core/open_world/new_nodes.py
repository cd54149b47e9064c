"""p_unknown for nodes that the graph has never held, a few at a time."""

from dataclasses import replace

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray, StateDict, unnest
from gerdq_core.features.scope import Extending, Keeping, Scope
from gerdq_core.open_world import new_classes
from gerdq_core.open_world.density import positions
from gerdq_core.open_world.detector import Detector
from gerdq_core.open_world.few_edges import EDGES, FewEdges, as_if_new, count_edges
from gerdq_core.open_world.observed import Observed

_SAMPLE = 1000
_NEGLIGIBLE = 0.01


class NewNodeDetector:
    """A saved fit, as `apply` uses it on new nodes. It does not search them for a kind that the graph lacked."""

    def __init__(self, state: StateDict) -> None:
        self._taught, self._remainder = state.get("taught"), state.get("remainder", np.zeros(()))
        self._detectors = [each for part in (state, unnest("remainder", state)) if (each := _restore(part))]
        self._few_edges: dict[Detector, FewEdges] = {}

    @property
    def finds_none(self) -> bool:
        """Whether it gives every node 0."""
        return self._taught is None and not any(each.anchor or each.belief for each in self._detectors)

    def keep(self, observed: Observed, scope: Keeping, has_features: bool) -> None:
        """Keep the whole graph's positions in `scope`, and learn from them what few edges do to a score."""
        self._few_edges = _fit_few_edges(
            self._detectors, observed, np.flatnonzero(observed.classified), scope, has_features
        )

    @staticmethod
    def with_few_edges(
        detector: Detector, observed: Observed, p_unknown: FloatArray, is_new: BoolArray, has_features: bool
    ) -> FloatArray:
        """Give a whole graph's new nodes the p_unknown that `predict` would, for their number of edges."""
        old, edges = np.flatnonzero(observed.classified & ~is_new), count_edges(observed.edges)
        if not len(old) or not (edges[is_new & observed.classified] < min(np.median(edges[old]), 2 * EDGES[-1])).any():
            return p_unknown
        few = _is_active(detector) and _fit_few_edges([detector], observed, old, Keeping(), has_features)[detector]
        return np.where(is_new, few.apply(p_unknown, edges), p_unknown) if few else p_unknown

    def predict(self, observed: Observed, scope: Scope) -> tuple[FloatArray, FloatArray]:
        """Give the probabilities and p_unknown of a patch's new nodes, for which `observed` has logits."""
        count, edges = len(observed.probs), observed.edges
        points, previous = positions(observed, scope)[:count], np.full(count, -1)
        found = []
        for detector in self._detectors:
            detection = replace(detector.read(observed, points, previous), log_degree=np.log1p(edges.degree[:count]))
            p_unknown, few = detector.predict(detection, observed.probs, previous), self._few_edges.get(detector)
            found.append(few.apply(p_unknown, count_edges(edges)[:count]) if few else p_unknown)
        if self._taught is None:
            return observed.probs, found[0]
        remainder = found[1] if len(found) > 1 else self._remainder
        return new_classes.divide_unexplained(observed.probs, self._taught, found[0], remainder)


def _is_active(detector: Detector) -> bool:
    return bool(detector.anchor or detector.belief > _NEGLIGIBLE)


def _fit_few_edges(
    detectors: list[Detector], observed: Observed, nodes: IntArray, scope: Keeping, has_features: bool
) -> dict[Detector, FewEdges]:
    points, nodes = positions(observed, scope), np.random.default_rng(0).permutation(nodes)[:_SAMPLE]
    usual, active = int(np.median(count_edges(observed.edges)[nodes])), list(filter(_is_active, detectors))
    thinned = [
        (positions(patch, Extending(scope.kept, len(nodes), old))[: len(nodes)], patch.edges.degree[: len(nodes)])
        for patch, old in (as_if_new(observed, nodes, usual, has_features) if active else ())
    ]
    return {
        detector: FewEdges.fit(
            [_by_position(detector, observed, *each) for each in thinned],
            _by_position(detector, observed, points[nodes], observed.edges.degree[nodes]),
            usual,
        )
        for detector in active
    }


def _by_position(detector: Detector, observed: Observed, points: FloatArray, degree: FloatArray) -> FloatArray:
    """Compute p_unknown of new nodes whose logits say nothing: they have the mean energy, and a labelled class."""
    previous, energy = np.full(len(points), -1), np.full(len(points), -detector.link.centre[2])
    detection = replace(detector.read(observed, points, previous), energy=energy, log_degree=np.log1p(degree))
    return detector.predict(detection, np.zeros((len(points), len(detector.has_labels))), previous)


def _restore(state: StateDict) -> Detector | None:
    """Restore a detector without its lists of old nodes, in which no new node can be."""
    if (detector := Detector.restore(state)) is None:
        return None
    densities = detector.densities
    densities = replace(densities, nodes=densities.nodes[:0].copy(), correction=densities.correction[:0].copy())
    return replace(detector, densities=densities, frame=None if detector.frame is None else densities.nodes)
