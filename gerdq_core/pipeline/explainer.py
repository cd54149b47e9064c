"""Explanations from a loaded model."""

from collections.abc import Callable

import numpy as np

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.base.quoting import quoted
from gerdq_core.compute.runtime import CPU
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NONE_OF_THESE
from gerdq_core.data.predictions import Predictions
from gerdq_core.errors import InputError
from gerdq_core.explaining.reasons import Explanation, event_of
from gerdq_core.explaining.snapshot import SnapshotReasons
from gerdq_core.explaining.timeline import TimelineReasons
from gerdq_core.formats.new_nodes.rows import Patch
from gerdq_core.pipeline.loaded import LoadedSnapshot
from gerdq_core.pipeline.online import Answer, Predictor
from gerdq_core.timeline.unrolling import Stars

OWN_SCORES = "Your own model's scores cannot be explained: only its outputs are here. Train a model to get reasons."
_SAMPLE = 200


class Explainer:
    def __init__(self, predictor: Predictor, graph: Graph, served: Predictions, given: IntArray | None = None) -> None:
        """`served` are a job's predictions for `graph`, and `given` [N] the labels that its model learned from."""
        if predictor.takes_scores:
            raise InputError(OWN_SCORES)
        self._predictor, self._served, self._ids, loaded = predictor, served, graph.node_ids, predictor.loaded
        self._reasons: SnapshotReasons | TimelineReasons
        if isinstance(loaded, LoadedSnapshot):

            def of_patch(patch: Patch) -> FloatArray:
                found = loaded.cautious(loaded.as_read(patch))
                return np.c_[found.probs, found.p_unknown]

            self._reasons = SnapshotReasons(
                predictor.as_spelt(graph), served, served.given if given is None else given, of_patch
            )
        else:

            def of_stars(stars: Stars) -> FloatArray:
                found = loaded.forecaster.predict(stars, CPU)
                return np.c_[found.probs, found.p_unknown]

            assert served.time is not None
            nodes = np.random.default_rng(0).permutation(np.flatnonzero(served.classified))[:_SAMPLE]
            sample = loaded.unroller.stars(nodes, served.time[nodes])
            self._reasons = TimelineReasons(loaded.forecaster.plan, graph.node_ids, sample, of_stars)

    def explain(self, node_id: str, class_name: str | None = None) -> Explanation:
        """Say why a node of the graph got its probability of a class; by default of the predicted one."""
        node, served, loaded = self._predictor.reader.find(node_id), self._served, self._predictor.loaded
        if node is None or not served.classified[node]:
            raise InputError(f"The job made no prediction for a node {quoted(node_id)}.")
        if isinstance(self._reasons, SnapshotReasons):
            return self._explain(node_id, self._reasons.case(node), served, node, class_name)
        assert served.time is not None and not isinstance(loaded, LoadedSnapshot)
        return self._explain(
            node_id, loaded.unroller.stars(np.array([node]), served.time[[node]]), served, node, class_name
        )

    def explain_answer(self, answer: Answer, class_name: str | None = None) -> list[Explanation | None]:
        """The same for each node of an online call."""
        found, loaded = answer.predictions, self._predictor.loaded
        case: Callable[[int], object]
        if isinstance(loaded, LoadedSnapshot):
            case = lambda k: SnapshotReasons.new_case(answer.patch, k)  # noqa: E731
        else:
            assert found.time is not None
            stars = loaded.stars(answer.patch, int(found.time[0]))
            case = lambda k: stars.take(slice(k, k + 1))  # noqa: E731
        return [
            self._explain(node, case(k), found, k, class_name) if found.classified[k] else None
            for k, node in enumerate(answer.ids)
        ]

    def overall(self, count: int = 40) -> list[tuple[str, str, float]]:
        """Give each column's and edge type's kind, name and mean absolute effect on a sample, the largest first."""
        nodes, totals = (
            np.random.default_rng(0).permutation(np.flatnonzero(self._served.served))[:count],
            dict[tuple[str, str], float](),
        )
        # Half are the likeliest of the rarest class, which a random sample would miss.
        rare = int(self._served.probs[self._served.served].mean(axis=0).argmin())
        nodes = np.union1d(
            nodes[: count // 2],
            np.argsort(-self._served.score(rare) * self._served.served)[: min(count, len(nodes)) // 2],
        )
        for reason in (each for node in nodes.tolist() for each in self.explain(self._ids[node]).reasons):
            key = reason.kind, "neighbours" if reason.kind == "neighbour" else reason.name
            totals[key] = totals.get(key, 0) + abs(reason.effect) / len(nodes)
        return sorted(((*key, effect) for key, effect in totals.items()), key=lambda row: -row[2])

    def _explain(self, node_id: str, case: object, found: Predictions, row: int, class_name: str | None) -> Explanation:
        event = int(found.predicted[row]) if class_name is None else event_of(found.classes, class_name)
        name, served = [*found.classes, NONE_OF_THESE][event], np.r_[found.probs[row], found.p_unknown[row]][event]
        return Explanation.of(node_id, name, float(served), *self._reasons.explain(case, event, name))  # type: ignore[arg-type]
