"""Gradient-boosted trees, by LightGBM (Ke et al., 2017)."""

from typing import Any

import lightgbm
import numpy as np
import torch

from gerdq_core.base.arrays import FloatArray, IntArray

PARAMETERS: dict[str, Any] = {
    "learning_rate": 0.08,
    "num_leaves": 8,
    "min_data_in_leaf": 10,
    "feature_fraction": 0.2,
    "max_bin": 63,
    "lambda_l2": 5,
    "deterministic": True,
    "force_col_wise": True,
    "feature_pre_filter": False,
    "verbosity": -1,
}
_PATIENCE = 25
_LARGEST_SCORE = 10
"""LightGBM scores a class without training rows at -34, which one held-out label of it would pay in full."""


def boost(
    x: FloatArray, y: IntArray, n_classes: int, rounds: int, stop_on: IntArray | None = None, **parameters: Any
) -> lightgbm.Booster:
    """Fit on the rows of `x`, or on all but `stop_on`, whose log loss then chooses the number of rounds."""
    objective = {"objective": "binary"} if n_classes == 2 else {"objective": "multiclass", "num_class": n_classes}
    parameters = PARAMETERS | objective | {"num_threads": torch.get_num_threads()} | parameters
    if stop_on is None or not len(stop_on):
        return lightgbm.train(parameters, lightgbm.Dataset(x, y), rounds)
    fitted = lightgbm.Dataset(np.delete(x, stop_on, axis=0), np.delete(y, stop_on))
    stopping = lightgbm.early_stopping(_PATIENCE, verbose=False)
    return lightgbm.train(
        parameters, fitted, rounds, [fitted.create_valid(x[stop_on], y[stop_on])], callbacks=[stopping]
    )


def logits(booster: lightgbm.Booster, x: FloatArray) -> FloatArray:
    return as_logits(np.asarray(booster.predict(x, raw_score=True, num_threads=torch.get_num_threads())))


def as_logits(scores: FloatArray) -> FloatArray:
    """Give LightGBM's raw scores a column for each class."""
    scores = np.clip(scores, -_LARGEST_SCORE, _LARGEST_SCORE)
    return np.outer(scores, [-0.5, 0.5]) if scores.ndim == 1 else scores


def gains(booster: lightgbm.Booster) -> FloatArray:
    """Give each column's share of the drop in training loss; all 0 when no tree has a split."""
    gain = booster.feature_importance("gain")
    return gain / max(gain.sum(), 1e-30)
