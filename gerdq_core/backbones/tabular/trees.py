"""`trees`: the mean of two boosted ensembles, one with the best thresholds and one with random ones.

Each stops early on a different sixth of the training labels, so that together they learn from all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
import torch

from gerdq_core.backbones.base import Backbone, TrainingSplit
from gerdq_core.backbones.tabular import boosting
from gerdq_core.backbones.tabular.design import Design
from gerdq_core.base.arrays import FloatArray, IntArray, StateDict, nest, unnest
from gerdq_core.config import TrainingSettings
from gerdq_core.data.edges import Edges
from gerdq_core.features.tables import Tables

_ROUNDS = 400
_VARIANTS: tuple[dict[str, Any], ...] = ({"extra_trees": False}, {"extra_trees": True, "learning_rate": 0.12})
_PARTS = 6


@dataclass(frozen=True, eq=False)
class TreesNetwork:
    design: Design
    boosters: Sequence[lightgbm.Booster]

    @property
    def epochs(self) -> int:
        return max(booster.current_iteration() for booster in self.boosters)

    def logits(self, edges: Edges, nodes: IntArray | None = None) -> FloatArray:
        return self.design.apply(lambda x: logits_of(x, self.boosters), edges, nodes)

    def gains(self) -> FloatArray:
        return np.mean([boosting.gains(booster) for booster in self.boosters], axis=0)

    def state(self) -> StateDict:
        """The trees are kept in LightGBM's text format."""
        texts = {
            f"booster/{k}": np.frombuffer(b.model_to_string().encode(), np.uint8) for k, b in enumerate(self.boosters)
        }
        return texts | nest("design", self.design.state())


class Trees(Backbone):
    """`training.epochs` limits the rounds, and `training.learning_rate` replaces the shrinkage."""

    def __init__(self, tables: Tables, n_classes: int, settings: TrainingSettings, device: torch.device) -> None:
        self._tables, self._n_classes, self._rounds = tables, n_classes, settings.epochs or _ROUNDS
        self._chosen = {"learning_rate": settings.learning_rate} if settings.learning_rate else {}

    def train(self, edges: Edges, splits: Sequence[TrainingSplit]) -> list[TreesNetwork]:
        return [self._fit(edges, split) for split in splits]

    def restore(self, state: StateDict) -> TreesNetwork:
        return TreesNetwork(Design.restore(self._tables, unnest("design", state)), boosters_of(state))

    def _fit(self, edges: Edges, split: TrainingSplit) -> TreesNetwork:
        design, x = Design.fit(self._tables, edges, split, self._n_classes)
        y, rng = split.y[split.train], np.random.default_rng(split.seed)
        shuffled = rng.permutation(len(y))
        dealt = shuffled[np.argsort(y[shuffled], kind="stable")]
        boosters = []
        for k, variant in enumerate(_VARIANTS):
            parameters = variant | self._chosen | {"seed": int(rng.integers(2**31))}
            stop_on = dealt[_PARTS - 1 - k :: _PARTS]
            boosters.append(boosting.boost(x, y, self._n_classes, self._rounds, stop_on, **parameters))
        return TreesNetwork(design, boosters)


def boosters_of(state: StateDict) -> list[lightgbm.Booster]:
    return [lightgbm.Booster(model_str=text.tobytes().decode()) for text in unnest("booster", state).values()]


def logits_of(x: FloatArray, boosters: Sequence[lightgbm.Booster]) -> FloatArray:
    return np.mean([boosting.logits(booster, x) for booster in boosters], axis=0)
