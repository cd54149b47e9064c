"""`kernel`: kernel logistic regression, in a metric that trees have learned.

    logits = k(x, landmarks) W + b,    k = (1 + r) exp(-r),    r² = sum_j g_j (x_j - l_j)²

x holds standard scores, and g_j is column j's share of the gain of a few boosted trees. The kernel is Matérn's with
ν = 3/2, reduced to a sample of landmarks (Williams & Seeger, 2001). Trees find the columns that matter among hundreds,
and the kernel then fits them smoothly, where trees take steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from gerdq_core.backbones.base import Backbone, TrainingSplit
from gerdq_core.backbones.logistic import fit_logistic
from gerdq_core.backbones.tabular import boosting
from gerdq_core.backbones.tabular.design import Design
from gerdq_core.base.arrays import FloatArray, IntArray, StateDict, nest, unnest
from gerdq_core.config import TrainingSettings
from gerdq_core.data.edges import Edges
from gerdq_core.features.tables import Tables

_ROUNDS = 30
_TREES: dict[str, Any] = {"extra_trees": True, "learning_rate": 0.15, "feature_fraction": 0.5, "max_bin": 31}
_LANDMARKS = 400
_RIDGE = 0.25
_ITERATIONS = 60
_MOST_DEVIATIONS = 4
ARRAYS = ("centre", "scale", "stretch", "landmarks", "weights", "bias")


@dataclass(frozen=True, eq=False)
class KernelNetwork:
    """Shapes:
    centre, scale: [K] give the standard scores. A missing value scores 0.
    stretch: [K] the root of g.
    landmarks: [M, K] stretched scores of training nodes.
    weights, bias: [M, C] and [C].
    """

    design: Design
    centre: FloatArray
    scale: FloatArray
    stretch: FloatArray
    landmarks: FloatArray
    weights: FloatArray
    bias: FloatArray
    epochs: int

    def logits(self, edges: Edges, nodes: IntArray | None = None) -> FloatArray:
        return self.design.apply(partial(logits_of, **{name: getattr(self, name) for name in ARRAYS}), edges, nodes)

    def gains(self) -> FloatArray:
        return self.stretch**2

    def state(self) -> StateDict:
        arrays = {name: getattr(self, name) for name in ARRAYS}
        return arrays | {"epochs": np.array(self.epochs)} | nest("design", self.design.state())


class Kernel(Backbone):
    """It has no schedule, so it reads no training settings."""

    def __init__(self, tables: Tables, n_classes: int, settings: TrainingSettings, device: torch.device) -> None:
        self._tables, self._n_classes = tables, n_classes

    def train(self, edges: Edges, splits: Sequence[TrainingSplit]) -> list[KernelNetwork]:
        return [self._fit(edges, split) for split in splits]

    def restore(self, state: StateDict) -> KernelNetwork:
        design = Design.restore(self._tables, unnest("design", state))
        return KernelNetwork(design, **{name: state[name] for name in ARRAYS}, epochs=int(state["epochs"]))

    def _fit(self, edges: Edges, split: TrainingSplit) -> KernelNetwork:
        design, x = Design.fit(self._tables, edges, split, self._n_classes)
        y, rng = split.y[split.train], np.random.default_rng(split.seed)
        gains = boosting.gains(boosting.boost(x, y, self._n_classes, _ROUNDS, **_TREES, seed=split.seed))
        gains = gains if gains.any() else np.full(len(gains), 1 / len(gains))
        design, x, stretch = design.keeping(gains > 0), x[:, gains > 0], np.sqrt(gains[gains > 0], dtype=np.float32)
        present = np.ma.masked_invalid(x)
        centre, scale = present.mean(axis=0).filled(0), 1 / np.maximum(present.std(axis=0).filled(1), 1e-4)
        centre, scale = centre.astype(np.float32), scale.astype(np.float32)
        points = _scores(x, centre, scale) * stretch
        # Rare classes get more than their share of the landmarks.
        odds = design.prior[y] ** -0.7
        landmarks = points[rng.choice(len(y), min(len(y), _LANDMARKS), replace=False, p=odds / odds.sum())]
        values, vectors = np.linalg.eigh(matern(landmarks, landmarks).astype(np.float64))
        whiten = (vectors / np.sqrt(np.maximum(values, 1e-3))).astype(np.float32)
        weights, bias, steps = fit_logistic(matern(points, landmarks) @ whiten, y, design.prior, _RIDGE, _ITERATIONS)
        return KernelNetwork(design, centre, scale, stretch, landmarks, whiten @ weights, bias, steps)


def logits_of(
    x: FloatArray,
    *,
    centre: FloatArray,
    scale: FloatArray,
    stretch: FloatArray,
    landmarks: FloatArray,
    weights: FloatArray,
    bias: FloatArray,
) -> FloatArray:
    return matern(_scores(x, centre, scale) * stretch, landmarks) @ weights + bias


def matern(points: FloatArray, landmarks: FloatArray) -> FloatArray:
    """Compute k, [len(points), len(landmarks)]."""
    squared = (points**2).sum(axis=1)[:, None] + (landmarks**2).sum(axis=1) - 2 * points @ landmarks.T
    distance = np.sqrt(np.maximum(squared, 0))
    return (1 + distance) * np.exp(-distance)


def _scores(x: FloatArray, centre: FloatArray, scale: FloatArray) -> FloatArray:
    return np.nan_to_num(np.clip((x - centre) * scale, -_MOST_DEVIATIONS, _MOST_DEVIATIONS))
