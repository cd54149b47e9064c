"""The stage that gives each edge its multiplier."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self, cast

import numpy as np

from gerdq_core.backbones.gcn import Gcn
from gerdq_core.base.arrays import FloatArray, IntArray, StateDict, nest, unnest
from gerdq_core.base.progress import Progress
from gerdq_core.config import DEFAULT_GCN, TrainingSettings
from gerdq_core.data.edges import Edges
from gerdq_core.data.findings import Choice, Reweighting
from gerdq_core.data.labels import Supervision
from gerdq_core.data.model_file import ModelFile
from gerdq_core.features.arc_properties import saved_kinds
from gerdq_core.features.inputs import Inputs
from gerdq_core.methods import BACKBONES
from gerdq_core.pipeline.values import Setup, Surroundings, Weights
from gerdq_core.pipeline.workshop import Workshop
from gerdq_core.reweighters import default, fixed, paper, policy, published
from gerdq_core.reweighters.outcome import Reweighted
from gerdq_core.reweighters.q_network import QNetwork
from gerdq_core.selection.crossfit import CrossFit
from gerdq_core.selection.folds import make_folds
from gerdq_core.selection.trained import CrossFitted, Holdout

OnlineWeights = Callable[[Inputs, Surroundings], Weights]


@dataclass(frozen=True, eq=False)
class EdgeWeights:
    choice: Choice
    uniform_multiplier: float | None
    policy: StateDict

    @classmethod
    def fit(
        cls, workshop: Workshop, backbone: str, supervision: Supervision, tested: IntArray, progress: Progress
    ) -> tuple[Self, Reweighted]:
        """Weights are judged by training on them, so they come with the trained `backbone`."""
        found = _reweight(workshop, backbone, supervision, tested, progress)
        return cls(found.summary.choice, found.summary.uniform_multiplier, found.policy), found

    @classmethod
    def restore(cls, file: ModelFile) -> Self:
        return cls(file.reweighting, file.uniform_multiplier, unnest("policy", file.state))

    def apply(self, setup: Setup, inputs: Inputs) -> Weights:
        graph, kinds = inputs.graph, saved_kinds(unnest("description", self.policy))
        warnings, multiplier = kinds.check(graph) if kinds else (), self._multipliers(setup, inputs)
        share = float((graph.edges.pair_multiplier(multiplier) < 1).sum() / max(len(graph.edges), 1))
        verdict = f"The fitted job's reweighting lowered {share:.0%} of this graph's edges."
        if not share:
            verdict = "The fitted job's reweighting leaves this graph's weights as uploaded."
        summary = Reweighting(share > 0, self.choice, share, verdict, self.uniform_multiplier)
        return Weights.of(graph, multiplier, summary, *warnings)

    def online(self, setup: Setup) -> OnlineWeights:
        if self.choice != "learned":
            # Random multipliers go by an edge's position, so a new edge gets their mean.
            uniform = 0.5 if self.uniform_multiplier is None else self.uniform_multiplier
            return partial(_uniform, 1.0 if self.choice == "none" else uniform)
        if setup.config.preset == "default":
            return partial(_by_policy, policy.OnlinePolicy(self.policy))
        return partial(_as_published, QNetwork.restore(self.policy, setup.device), setup.config.gerdq.low_weight)

    def state(self) -> StateDict:
        return nest("policy", self.policy)

    def _multipliers(self, setup: Setup, inputs: Inputs) -> FloatArray:
        edges, config = inputs.graph.edges, setup.config
        if not len(edges):
            return np.ones(0, np.float32)
        if self.choice == "learned" and config.preset == "default":
            return policy.apply_saved(self.policy, inputs.graph, inputs.described, setup.device)
        if self.choice == "learned":
            network, states = QNetwork.restore(self.policy, setup.device), paper.MeanFeatures(inputs.x, edges)
            return paper.greedy_multipliers(network, states, config.gerdq.low_weight)
        if self.choice == "uniform":
            return np.full(len(edges), self.uniform_multiplier, np.float32)
        return fixed.multipliers(config, len(edges))[0]


def _uniform(multiplier: float, _: Inputs, around: Surroundings) -> Weights:
    return Weights.of(around.graph, np.full(len(around.graph.edges), multiplier, np.float32))


def _by_policy(saved: policy.OnlinePolicy, inputs: Inputs, around: Surroundings) -> Weights:
    return Weights.of(
        around.graph, saved.multipliers(around.graph, around.scope.joined(inputs.described), around.scope)
    )


def _as_published(network: QNetwork, low_weight: float, inputs: Inputs, around: Surroundings) -> Weights:
    states = paper.MeanFeatures(around.scope.joined(inputs.x), around.graph.edges)
    if not len(states.edges):
        return Weights(around.graph.edges)
    return Weights.of(around.graph, paper.greedy_multipliers(network, states, low_weight))


def _reweight(
    workshop: Workshop, name: str, supervision: Supervision, tested: IntArray, progress: Progress
) -> Reweighted:
    setup, inputs, config = workshop.setup, workshop.inputs, workshop.setup.config
    backbone, edges = workshop.create(name), inputs.graph.edges
    learns = config.reweighter == "gerdq" and edges.degree[supervision.labelled].any()
    if config.preset != "default":
        split = published.training_split(supervision, config.seed)
        if learns:
            return published.reweight(inputs, backbone, split, config, progress)
        return fixed.reweight(edges, lambda weighted: Holdout.train(backbone, weighted, split), config)

    folds = make_folds(supervision.y, supervision.labelled, config.training.folds, config.seed)

    def cross_fit(weighted: Edges) -> CrossFitted:
        fit = CrossFit.train(backbone, weighted, folds)
        return CrossFitted.of(fit, judged=fit)

    if not learns:
        return fixed.reweight(edges, cross_fit, config)
    if not setup.own and BACKBONES[name].rewards:
        gcn = cast(Gcn, backbone)
    else:
        settings = TrainingSettings(**DEFAULT_GCN, max_neighbours=workshop.max_neighbours)
        gcn = Gcn(inputs.described, len(setup.classes), settings, setup.device)
    return default.reweight(inputs, backbone, gcn, folds, tested, config, progress, setup.require_room)
