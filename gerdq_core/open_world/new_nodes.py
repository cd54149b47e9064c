"""p_unknown for nodes that the graph has never held, a few at a time."""

from dataclasses import replace

import numpy as np

from gerdq_core.base.arrays import FloatArray, StateDict, unnest
from gerdq_core.features.scope import Extending, Keeping, Scope
from gerdq_core.open_world import new_classes
from gerdq_core.open_world.density import positions
from gerdq_core.open_world.detector import Detector
from gerdq_core.open_world.few_edges import FewEdges, as_if_new, count_edges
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
        points, nodes = positions(observed, scope), np.flatnonzero(observed.classified)
        nodes = np.random.default_rng(0).permutation(nodes)[:_SAMPLE]
        usual = int(np.median(count_edges(observed.edges)[nodes]))
        detectors = [each for each in self._detectors if each.anchor or each.belief > _NEGLIGIBLE]
        thinned = [
            (positions(patch, Extending(scope.kept, len(nodes), old))[: len(nodes)], patch.edges.degree[: len(nodes)])
            for patch, old in (as_if_new(observed, nodes, usual, has_features) if detectors else ())
        ]
        for detector in detectors:
            settled = _by_position(detector, observed, points[nodes], observed.edges.degree[nodes])
            scores = [_by_position(detector, observed, *each) for each in thinned]
            self._few_edges[detector] = FewEdges.fit(scores, settled, usual)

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
