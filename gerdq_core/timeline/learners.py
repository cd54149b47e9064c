"""The backbones that read a star as one row: its record, and the weighted mean of its neighbours'."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import lightgbm
import numpy as np
import torch
from scipy.special import log_softmax

from gerdq_core.backbones.logistic import fit_logistic
from gerdq_core.backbones.tabular import boosting, trees
from gerdq_core.base.arrays import FloatArray, IntArray, StateDict, blocks
from gerdq_core.base.times import Times
from gerdq_core.config import TrainingSettings
from gerdq_core.selection.folds import Fold
from gerdq_core.timeline.scales import Scales

_TREES: dict[str, Any] = {
    **{"min_data_in_leaf": 30, "feature_fraction": 0.15, "lambda_l2": 10, "bagging_fraction": 0.7, "bagging_freq": 1},
    "metric": "None",
}
_VARIANTS: tuple[dict[str, Any], ...] = ({"learning_rate": 0.06}, {"extra_trees": True, "num_leaves": 16})
_ROUNDS, _STEP, _PATIENCE = 600, 10, 4
_MORE_ROUNDS = 1.15
"""The served trees have more rows than any fold's."""
_RIDGES = (30.0, 150.0, 750.0)
_HALF_LIFE = 0.5
"""A row counts half when this share of the training rows is newer."""
_MOST_ROWS = 150_000


class Learner(Protocol):
    def logits(self, x: FloatArray) -> FloatArray: ...

    def state(self) -> StateDict: ...


@dataclass(frozen=True, eq=False)
class Rows:
    """The training rows `x` [L, W], with their classes and times."""

    x: FloatArray
    y: IntArray
    time: Times
    n_classes: int

    def weighed(self, rows: IntArray) -> tuple[IntArray, FloatArray]:
        """Weigh recent rows more. Where there are very many, draw a sample by those weights instead."""
        newer = 1 - np.searchsorted(np.sort(self.time[rows]), self.time[rows], "right") / len(rows)
        weight = 0.5 ** (newer / _HALF_LIFE)
        if len(rows) > _MOST_ROWS:
            turn = np.random.default_rng(0).exponential(size=len(rows)) / weight
            return rows[np.sort(np.argpartition(turn, _MOST_ROWS)[:_MOST_ROWS])], np.ones(_MOST_ROWS)
        return rows, weight / weight.mean()

    def loss(self, logits: FloatArray, rows: IntArray) -> float:
        return float(-log_softmax(logits, axis=1)[np.arange(len(rows)), self.y[rows]].sum())


@dataclass(frozen=True, eq=False)
class Trees:
    """The mean of two boosted ensembles, one with the best thresholds and one with random ones."""

    boosters: Sequence[lightgbm.Booster]

    @staticmethod
    def fit(rows: Rows, folds: Sequence[Fold], settings: TrainingSettings, seed: int) -> list["Trees"]:
        """Fit each fold, then all rows. The folds grow side by side, and stop when their summed loss has."""
        objective = (
            {"objective": "binary"} if rows.n_classes == 2 else {"objective": "multiclass", "num_class": rows.n_classes}
        )
        common = boosting.PARAMETERS | _TREES | objective | {"num_threads": torch.get_num_threads(), "seed": seed}
        common["feature_fraction"] = max(_TREES["feature_fraction"], min(1, 8 / rows.x.shape[1]))
        common["min_data_in_leaf"] = int(np.clip(len(folds[0].split.train) // 15, 3, _TREES["min_data_in_leaf"]))
        weighed = map(rows.weighed, [*(fold.split.train for fold in folds), np.arange(len(rows.y))])
        sets = [lightgbm.Dataset(rows.x[part], rows.y[part], weight=weight, params=common) for part, weight in weighed]
        held_out = [fold.held_out[:: 1 + len(fold.held_out) // 20_000] for fold in folds]
        tested, found = [rows.x[part] for part in held_out], []
        for variant in _VARIANTS:
            boosters = [lightgbm.Booster(common | variant, each) for each in sets]
            scores: list[Any] = [0] * len(folds)
            losses: list[float] = []
            while (
                len(losses) * _STEP < (settings.epochs or _ROUNDS)
                and len(losses) - np.argmin(losses or [0]) <= _PATIENCE
            ):
                for k, (booster, x) in enumerate(zip(boosters, tested, strict=False)):
                    start = booster.current_iteration()
                    _grow(booster, _STEP)
                    if booster.current_iteration() > start:
                        scores[k] = scores[k] + booster.predict(
                            x, start, raw_score=True, num_threads=common["num_threads"]
                        )
                logits = (
                    np.zeros((len(part), rows.n_classes)) + boosting.as_logits(np.asarray(each))
                    for each, part in zip(scores, held_out, strict=True)
                )
                losses.append(sum(map(rows.loss, logits, held_out)))
            best = _STEP * (int(np.argmin(losses)) + 1)
            _grow(boosters[-1], round(_MORE_ROUNDS * best))
            texts = [*(each.model_to_string(best) for each in boosters[:-1]), boosters[-1].model_to_string()]
            found.append([lightgbm.Booster(model_str=text) for text in texts])
        return [Trees(each) for each in zip(*found, strict=True)]

    @staticmethod
    def restore(state: StateDict) -> "Trees":
        return Trees(trees.boosters_of(state))

    def logits(self, x: FloatArray) -> FloatArray:
        return trees.logits_of(x, self.boosters)

    def state(self) -> StateDict:
        return {
            f"booster/{k}": np.frombuffer(each.model_to_string().encode(), np.uint8)
            for k, each in enumerate(self.boosters)
        }


@dataclass(frozen=True, eq=False)
class Linear:
    """Logistic regression on the columns' normal scores."""

    scales: Scales
    weights: FloatArray
    bias: FloatArray

    @staticmethod
    def fit(rows: Rows, folds: Sequence[Fold], settings: TrainingSettings, seed: int) -> list["Linear"]:
        """Fit each fold, then all rows, with the ridge that the folds prefer."""
        tries = []
        for fold in folds:
            part, weight = rows.weighed(fold.split.train)
            scales, tested = Scales.fit(rows.x[part]), fold.held_out[:: 1 + len(fold.held_out) // 20_000]
            scores, held_out = scales.scores(rows.x[part]), scales.scores(rows.x[tested])
            fits = [Linear.on(scales, scores, rows.y[part], weight, rows.n_classes, ridge) for ridge in _RIDGES]
            tries.append([(rows.loss(held_out @ fit.weights + fit.bias, tested), fit) for fit in fits])
        best = int(np.argmin(np.sum([[loss for loss, _ in each] for each in tries], axis=0)))
        part, weight = rows.weighed(np.arange(len(rows.y)))
        scales = Scales.fit(rows.x[part])
        final = Linear.on(scales, scales.scores(rows.x[part]), rows.y[part], weight, rows.n_classes, _RIDGES[best])
        return [*(each[best][1] for each in tries), final]

    @staticmethod
    def on(
        scales: Scales, scores: FloatArray, y: IntArray, weight: FloatArray, n_classes: int, ridge: float
    ) -> "Linear":
        counts = np.bincount(y, weight, n_classes) + 0.5
        return Linear(scales, *fit_logistic(scores, y, counts / counts.sum(), ridge, 40, weight)[:2])

    @staticmethod
    def restore(state: StateDict) -> "Linear":
        return Linear(Scales(state["quantiles"]), state["weights"], state["bias"])

    def logits(self, x: FloatArray) -> FloatArray:
        return np.concatenate([self.scales.scores(x[block]) @ self.weights + self.bias for block in blocks(len(x))])

    def state(self) -> StateDict:
        return {"quantiles": self.scales.quantiles, "weights": self.weights, "bias": self.bias}


LEARNERS: dict[str, type[Trees] | type[Linear]] = {"trees": Trees, "linear": Linear}


def _grow(booster: lightgbm.Booster, rounds: int) -> None:
    for _ in range(rounds):
        booster.update()
