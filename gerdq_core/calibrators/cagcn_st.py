"""CaGCN with self-training (Wang et al., 2021): calibrated confidence picks pseudo-labels for a new GCN."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from gerdq_core.backbones.base import make_split
from gerdq_core.backbones.gcn import Gcn
from gerdq_core.backbones.neural.training import set_aside
from gerdq_core.base.arrays import FloatArray, IntArray, StateDict, nest, unnest
from gerdq_core.calibrators.base import Scored
from gerdq_core.calibrators.cagcn import CaGcn
from gerdq_core.config import PAPER_GCN, TrainingSettings
from gerdq_core.data.labels import NO_LABEL


@dataclass(frozen=True)
class SelfTraining:
    """The plan of self-training. `epochs` are those of the calibrator in every stage but the last."""

    stages: int = 4
    threshold: float = 0.8
    epochs: int = 200
    gcn: TrainingSettings = TrainingSettings(**PAPER_GCN)


@dataclass(frozen=True, eq=False)
class CaGcnSt:
    """A calibrator that replaces the logits that it is given by those of its own GCN."""

    published: ClassVar[SelfTraining] = SelfTraining()
    network: StateDict
    calibrator: CaGcn

    @classmethod
    def fit(cls, scored: Scored, y: IntArray, nodes: IntArray, seed: int, recipe: SelfTraining | None = None) -> Self:
        train, val = (scored.trained_on, nodes) if len(scored.trained_on) else set_aside(y, nodes, seed, one_in=3)
        *_, (_, network, rescored) = stages(scored, make_split(y, train, seed).y, val, seed, recipe or cls.published)
        return cls(network, CaGcn.fit(rescored, y, val, seed))

    @classmethod
    def restore(cls, state: StateDict) -> Self:
        return cls(unnest("network", state), CaGcn.restore(unnest("calibrator", state)))

    def probabilities(self, scored: Scored) -> FloatArray:
        network = Gcn(scored.x, scored.logits.shape[1], self.published.gcn, scored.device).restore(self.network)
        return self.calibrator.probabilities(replace(scored, logits=network.logits(scored.edges)))

    def state(self) -> StateDict:
        return nest("network", self.network) | nest("calibrator", self.calibrator.state())


def stages(
    scored: Scored, y: IntArray, val: IntArray, seed: int, plan: SelfTraining
) -> Iterator[tuple[IntArray, StateDict, Scored]]:
    """Yield each stage's training nodes, its GCN, and the graph under it. `y` holds the training labels only."""
    backbone = Gcn(scored.x, scored.logits.shape[1], plan.gcn, scored.device)
    recipe = replace(CaGcn.published, epochs=plan.epochs, patience=0, learning_rate=1e-3)
    for stage in range(1, plan.stages + 1):
        train = np.flatnonzero(y != NO_LABEL)
        (network,) = backbone.train(scored.edges, [make_split(y, train, seed)])
        rescored = replace(scored, logits=network.logits(scored.edges))
        yield train, network.state(), rescored
        if stage < plan.stages:
            probs = CaGcn.fit(rescored, y, train, seed, recipe).probabilities(rescored)
            sure = (y == NO_LABEL) & (probs.max(axis=1) > plan.threshold)
            sure[val] = False
            y = np.where(sure, probs.argmax(axis=1), y)
