"""A correction of a model's probabilities that follows its recent outcomes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.data.predictions import Predictions
from gerdq_core.watching.cohorts import Basis, Cohort, Counted, label_delay, overlap
from gerdq_core.watching.entries import UNANSWERED, Entries, Forecast
from gerdq_core.watching.tally import Sum

Correct = Callable[[Predictions], Predictions]

_SLOPE_RIDGE, _OFFSET_RIDGE = 20.0, 10.0
_SLOPES = (0.05, 5.0)
_SMALLEST = 1e-9
_HALF_LIVES = 8
_MOST_ROWS = 250_000


@dataclass(frozen=True)
class Correction:
    """probs' = softmax(slope * log(probs) + offsets), and 1 - p_unknown' = (1 - unknown_floor) (1 - u),
    where u has `unknown_odds` times the odds of p_unknown.

    It rests on `outcomes` rows, whose weight halves with every `half_life_days` of their age.
    """

    slope: float
    offsets: dict[str, float]
    unknown_odds: float
    unknown_floor: float
    outcomes: int
    half_life_days: float

    def apply(self, forecast: Forecast, classes: Sequence[str], keep_decisions: bool = False) -> Forecast:
        offsets = np.array([self.offsets[name] for name in classes])
        probs = softmax(self.slope * _log(forecast.probs) + offsets, axis=1)
        p_unknown = _unknown(forecast.p_unknown, self.unknown_odds, self.unknown_floor)
        return Forecast(probs, p_unknown, forecast.predicted if keep_decisions else probs.argmax(axis=1))

    def corrected(self, predictions: Predictions) -> Predictions:
        """A user's own model keeps its decisions, as it does under the calibrator."""
        found = self.apply(Forecast.of(predictions), predictions.classes)
        return replace(predictions, probs=found.probs, p_unknown=found.p_unknown * predictions.classified)


def follow(counted: Sequence[Counted], load: Callable[[Cohort], Entries]) -> Correction | None:
    """Fit the correction to the outcomes that count, if there are any. All of `counted` are of one model."""
    usable = [each for each in counted if each.basis and _answered(each)]
    if not usable:
        return None
    half_life, newest = label_delay(usable), usable[-1].cohort.day
    recent = [each for each in usable if newest - each.cohort.day <= _HALF_LIVES * half_life]
    step = int(np.ceil(sum(map(_answered, recent)) / _MOST_ROWS))
    parts, weights, shared = [], [], overlap(recent)
    for each in recent[::-step]:
        entries = load(each.cohort)
        parts.append(
            entries.take((entries.y != UNANSWERED) & ((each.basis == Basis.EVERYONE) | entries.column("sampled")))
        )
        weights.append(np.full(len(parts[-1]), step * 0.5 ** ((newest - each.cohort.day) / half_life) / shared))
    rows, weight = Entries.joined(parts), np.concatenate(weights)
    known = rows.y < len(rows.classes)
    slope, offsets = _fit_classes(_log(rows.uncorrected.probs[known]), rows.y[known], weight[known])
    odds, floor = _fit_unknown(rows.uncorrected.p_unknown, ~known, weight)
    return Correction(slope, dict(zip(rows.classes, offsets.tolist(), strict=True)), odds, floor, len(rows), half_life)


def _fit_classes(log_probs: FloatArray, y: IntArray, weight: FloatArray) -> tuple[float, FloatArray]:
    """Minimise the weighted log loss, plus ridge penalties that pull toward no change."""
    rows = np.arange(len(y))

    def loss(parameters: FloatArray) -> tuple[float, FloatArray]:
        slope, offsets = parameters[0], parameters[1:]
        log_corrected = log_softmax(slope * log_probs + offsets, axis=1) if len(y) else log_probs
        errors = np.exp(log_corrected)
        errors[rows, y] -= 1
        errors *= weight[:, None]
        penalty = _SLOPE_RIDGE * (slope - 1) ** 2 / 2 + _OFFSET_RIDGE * (offsets**2).sum() / 2
        gradient = np.r_[
            (errors * log_probs).sum() + _SLOPE_RIDGE * (slope - 1), errors.sum(0) + _OFFSET_RIDGE * offsets
        ]
        return penalty - weight @ log_corrected[rows, y], gradient

    count = log_probs.shape[1]
    best = _minimum(loss, np.r_[1.0, np.zeros(count)], [_SLOPES, *[(None, None)] * count])
    return float(best[0]), best[1:]


def _fit_unknown(p_unknown: FloatArray, is_unknown: BoolArray, weight: FloatArray) -> tuple[float, float]:
    """Fit the odds' factor, and the floor that lets a model which said 0 learn of unknown nodes."""
    p_unknown = np.minimum(p_unknown, 1 - _SMALLEST)

    def loss(parameters: FloatArray) -> tuple[float, FloatArray]:
        shift, floor = parameters
        scaled = _unknown(p_unknown, np.exp(shift), 0)
        p = np.clip(floor + (1 - floor) * scaled, _SMALLEST, 1 - _SMALLEST)
        slopes = weight * np.where(is_unknown, -1 / p, 1 / (1 - p))
        # The floor's penalty is that of _SLOPE_RIDGE more outcomes of known classes.
        penalty = _OFFSET_RIDGE * shift**2 / 2 - _SLOPE_RIDGE * np.log1p(-floor)
        gradient = (
            (1 - floor) * slopes @ (scaled * (1 - scaled)) + _OFFSET_RIDGE * shift,
            slopes @ (1 - scaled) + _SLOPE_RIDGE / (1 - floor),
        )
        return penalty - weight @ np.log(np.where(is_unknown, p, 1 - p)), np.array(gradient)

    share = weight @ is_unknown / (weight.sum() + _SLOPE_RIDGE)
    # Where the model gave an unknown node no chance, the loss is infinite at a floor of 0.
    shift, floor = _minimum(loss, np.array([0, share]), [(-10, 10), (share / 1000, share)])
    return float(np.exp(shift)), float(floor)


def _minimum(loss: Callable[[FloatArray], tuple[float, FloatArray]], start: FloatArray, bounds: Any) -> FloatArray:
    return np.asarray(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-12}).x)


def _unknown(p_unknown: FloatArray, odds: float, floor: float) -> FloatArray:
    return floor + (1 - floor) * odds * p_unknown / (odds * p_unknown + 1 - p_unknown)


def _log(probs: FloatArray) -> FloatArray:
    return np.log(np.maximum(probs, _SMALLEST))


def _answered(counted: Counted) -> float:
    return float(counted.tally.events[:, 0, Sum.ANSWERED].sum())
