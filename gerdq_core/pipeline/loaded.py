"""A model with what it keeps of its graph, to predict a patch at a cost that does not grow with the graph."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.base.times import NO_TIME, newest
from gerdq_core.compute.runtime import CPU
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Labels
from gerdq_core.data.model_file import ModelFile
from gerdq_core.data.predictions import Predictions
from gerdq_core.data.targets import Targets
from gerdq_core.features import sentences
from gerdq_core.features.scope import Extending, Keeping, Scope
from gerdq_core.formats.new_nodes.rows import Patch
from gerdq_core.open_world.few_edges import count_edges
from gerdq_core.pipeline import copies
from gerdq_core.pipeline.ages import aged, elapsed
from gerdq_core.pipeline.chain import Chain
from gerdq_core.pipeline.forward import unroll
from gerdq_core.pipeline.scoring import subjects_of
from gerdq_core.pipeline.stages.few_edges import Caution, fewest_usual, sample_of
from gerdq_core.pipeline.values import Logits, Probabilities, Setup, Subjects, Surroundings, Weights
from gerdq_core.timeline.forecaster import Forecaster
from gerdq_core.timeline.unrolling import Stars

_MANY_EDGES = 24


class LoadedSnapshot:
    """The stages run once on the whole graph, and each keeps its sums. A patch then runs through the same code."""

    def __init__(self, model: ModelFile, graph: Graph, embed: sentences.Embed) -> None:
        self._setup, chain = Setup(model.classes, model.job_config, CPU, None, embed), Chain.restore(model)
        subjects, self.targets, self.warnings = subjects_of(graph, model)
        self.size = len(graph.node_ids)
        self.born, self._is_weighted = graph.node_time, model.weighted is not False
        self._elapsed, self._stood = (
            elapsed(graph, model),
            newest(graph.edge_time if not model.clock else graph.times.get(model.clock)),
        )
        self._stood = self._stood if model.as_of is not None else NO_TIME
        chain.encoding.check(self._setup)
        self._encoding, self._calibration, self._mix = chain.encoding, chain.calibration, chain.mix
        self._weights = chain.weights.online(self._setup) if chain.weights else None
        strangers = False
        if chain.classifier.readout:
            strangers, warnings = chain.classifier.check(subjects, chain.encoding.apply(self._setup, subjects))
            self.warnings += warnings
        self._logits = None if model.takes_scores else chain.classifier.online(strangers)
        self._unknowns = chain.unknown.online() if chain.unknown else None
        keeping: dict[str, Keeping] = defaultdict(Keeping)
        self._run(subjects, subjects.graph, 1, keeping.__getitem__, np.zeros((1, len(model.classes))))
        self._kept, self._caution = {stage: scope.kept for stage, scope in keeping.items()}, chain.caution
        nodes = np.flatnonzero(subjects.unlabelled if subjects.unlabelled.any() else subjects.classified)
        if self._logits and (usual := fewest_usual(count_edges(graph.edges)[nodes])):

            def thinned(most: int) -> Probabilities:
                return self.run(copies.with_few_edges(subjects.graph, sample_of(nodes), most))

            settled = thinned(_MANY_EDGES)
            self._caution = Caution.fit(
                usual, (1 - settled.p_unknown)[:, None] * settled.probs, lambda most: thinned(most).probs
            )

    def predict(
        self, patch: Patch, target: BoolArray | None, given: FloatArray | None, as_of: int | None
    ) -> Predictions:
        found = self.cautious(self.as_read(patch, as_of), target, given)
        return Predictions.unread(
            self._setup.classes, found.probs, found.p_unknown, decided=found.decided, target=target
        )

    def as_read(self, patch: Patch, as_of: int | None = None) -> Patch:
        """Read the dates as ages: as of when the graph stood, unless `as_of` says otherwise."""
        by = self._elapsed + (0 if as_of is None or self._stood == NO_TIME else as_of - self._stood)
        around = patch.graph if self._is_weighted else replace(patch.graph, weight=np.sign(patch.graph.weight))
        return replace(patch, nodes=aged(patch.nodes, by), graph=aged(around, by))

    def cautious(self, patch: Patch, target: BoolArray | None = None, given: FloatArray | None = None) -> Probabilities:
        found = self.run(patch, target, given)
        return (
            self._caution.apply(found, count_edges(patch.graph.edges)[: len(found.probs)]) if self._caution else found
        )

    def run(self, patch: Patch, target: BoolArray | None = None, given: FloatArray | None = None) -> Probabilities:
        count = len(patch.nodes.node_ids)
        subjects = Subjects(patch.nodes, np.full(count, -1), target, np.zeros(count, bool))
        return self._run(
            subjects, patch.graph, count, lambda stage: Extending(self._kept[stage], count, patch.old, self.size), given
        )

    def _run(
        self, subjects: Subjects, graph: Graph, count: int, scope_of: Callable[[str], Scope], given: FloatArray | None
    ) -> Probabilities:
        def around(stage: str) -> Surroundings:
            return Surroundings(graph, count, scope_of(stage))

        inputs = self._encoding.apply(self._setup, subjects, around("features"))
        weights = self._weights(inputs, around("weights")) if self._weights else Weights(graph.edges)
        logits = (
            self._logits(subjects, inputs, weights, around("logits")) if self._logits else Logits(np.asarray(given))
        )
        found = self._calibration.apply(self._setup, inputs, weights, logits)
        found = self._unknowns(subjects, inputs, logits, found, around("unknown")) if self._unknowns else found
        return self._mix.apply(found) if self._mix else found


class LoadedTimeline:
    """It keeps the graph's histories. A request's edges are laid over those of the nodes that they touch."""

    def __init__(self, model: ModelFile, graph: Graph, labels: Labels) -> None:
        self.forecaster, self._classes = Forecaster.restore(model), model.classes
        self.unroller, self._target, self.warnings = unroll(graph, labels, model, self.forecaster.plan)
        self.targets, self.born = Targets(model.target_types, model.left_out_types), graph.node_time
        self.unroller.stars(np.zeros(1, int), np.zeros(1, np.int64))

    def predict(self, patch: Patch, target: BoolArray | None, as_of: int) -> Predictions:
        assert patch.asked is not None
        found = self.forecaster.predict(self.stars(patch, as_of), CPU)
        target = np.r_[np.ones(len(patch.nodes.node_ids), bool) if target is None else target, self._target[patch.old]]
        time = np.full(len(patch.asked), as_of)
        return Predictions.unread(self._classes, found.probs, found.p_unknown, target=target[patch.asked], time=time)

    def stars(self, patch: Patch, as_of: int) -> Stars:
        places: IntArray = np.r_[len(self._target) + np.arange(len(patch.nodes.node_ids)), patch.old]
        around = patch.graph
        if around.edge_time is not None:
            # An edge that comes with the call and has no time has just happened.
            around = replace(around, edge_time=np.where(around.edge_time == NO_TIME, as_of, around.edge_time))
        has_more = len(patch.nodes.node_ids) or len(around.source)
        unroller = self.unroller.with_more(patch.nodes, around, places) if has_more else self.unroller
        return unroller.stars(nodes := places[patch.asked], np.full(len(nodes), as_of))
