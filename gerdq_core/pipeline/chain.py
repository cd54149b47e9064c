"""A snapshot model's stages, in the one order that fitting, scoring, online calls and the model file all follow."""

from dataclasses import dataclass, replace

import numpy as np

from gerdq_core.base.arrays import FloatArray, IntArray, StateDict
from gerdq_core.base.progress import Progress, silent
from gerdq_core.data.model_file import ModelFile
from gerdq_core.open_world.few_edges import count_edges
from gerdq_core.pipeline.stages.calibration import Calibration
from gerdq_core.pipeline.stages.class_mix import ClassMix
from gerdq_core.pipeline.stages.classifier import Classifier
from gerdq_core.pipeline.stages.edge_weights import EdgeWeights
from gerdq_core.pipeline.stages.features import FeatureEncoding
from gerdq_core.pipeline.stages.few_edges import Caution, fewest_usual, sample_of, thinned_graph
from gerdq_core.pipeline.stages.unknown import UnknownDetection
from gerdq_core.pipeline.values import Logits, Probabilities, Setup, Subjects, Weights


@dataclass(frozen=True, eq=False)
class Chain:
    """A calibrate job has no `weights`. `caution` is for nodes without edges, where the labelled ones all had some."""

    encoding: FeatureEncoding
    weights: EdgeWeights | None
    classifier: Classifier
    calibration: Calibration
    unknown: UnknownDetection | None = None
    mix: ClassMix | None = None
    caution: Caution | None = None

    @staticmethod
    def restore(file: ModelFile) -> "Chain":
        return Chain(
            FeatureEncoding.restore(file),
            None if file.takes_scores else EdgeWeights.restore(file),
            Classifier.restore(file),
            Calibration.restore(file),
            UnknownDetection.restore(file),
            ClassMix.restore(file),
            Caution.restore(file.state),
        )

    def state(self) -> StateDict:
        return {name: array for stage in vars(self).values() if stage for name, array in stage.state().items()}

    def apply(
        self, setup: Setup, subjects: Subjects, given: FloatArray | None = None, progress: Progress = silent
    ) -> tuple[Weights, Logits, Probabilities]:
        """Predict a whole graph. `given` are the logits of the user's own model."""
        progress("preparing features", 0)
        inputs = self.encoding.apply(setup, subjects)
        progress("reweighting the edges", 0.1)
        weights = self.weights.apply(setup, inputs) if self.weights else Weights(subjects.graph.edges)
        progress("predicting", 0.4)
        logits = self.classifier.apply(setup, subjects, inputs, weights, given)
        progress("calibrating", 0.7)
        found = self.calibration.apply(setup, inputs, weights, logits)
        progress("finding unknown nodes", 0.75)
        found = self.unknown.apply(setup, subjects, inputs, logits, found) if self.unknown else found
        return weights, logits, self.mix.apply(found) if self.mix else found

    def cautious(self, setup: Setup, subjects: Subjects, found: Probabilities) -> Probabilities:
        """Allow for the nodes of a scored graph that have few edges, as an online call does."""
        edges, is_new = count_edges(subjects.graph.edges), subjects.previous < 0
        old = np.flatnonzero(
            subjects.unlabelled & ~is_new if (subjects.unlabelled & ~is_new).any() else subjects.classified & ~is_new
        )
        if self.weights and (edges[is_new & subjects.classified] < (usual := fewest_usual(edges[old]))).any():
            return self.fit_caution(setup, subjects, found, old, usual).apply(found, edges, is_new)
        return self.caution.apply(found, edges) if self.caution else found

    def fit_caution(
        self, setup: Setup, subjects: Subjects, found: Probabilities, nodes: IntArray, usual: int
    ) -> Caution:
        """Learn what fewer edges than `usual` do, by taking edges from a sample of these `nodes`."""
        sample, plain = sample_of(nodes), replace(self, unknown=None)
        previous = subjects.previous.copy()
        previous[sample] = -1

        def thinned(most: int) -> FloatArray:
            fewer = replace(subjects, graph=thinned_graph(subjects.graph, sample, most), previous=previous)
            return plain.apply(setup, fewer)[2].probs[sample]

        return Caution.fit(usual, (1 - found.p_unknown[sample, None]) * found.probs[sample], thinned)
