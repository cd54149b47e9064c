"""Every figure for one set of predictions, and the paired difference between two."""

from dataclasses import dataclass, replace

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.metrics.calibration import (
    BINS,
    bin_index,
    classwise_ece,
    equal_mass_errors,
    expected_calibration_error,
    smooth_ece,
)
from gerdq_core.metrics.uncertainty import (
    Interval,
    ece_difference_interval,
    ece_floor,
    ece_interval,
    mean_interval,
    rate_interval,
)


@dataclass(frozen=True)
class Bin:
    """The nodes with a confidence in (lower, upper]. `interval` is the exact 95% interval of `accuracy`."""

    lower: float
    upper: float
    n: int
    confidence: float
    accuracy: float
    interval: Interval


@dataclass(frozen=True, kw_only=True)
class Metrics:
    """`ece` is the top-label error over 10 equal-width bins, of which `bins` lists those that hold a node.

    `ece_floor` and `ece_floor_95` are the mean and 95th percentile of the ECE that a perfectly calibrated
    model would show on this many nodes. Intervals are at 95%. `confidence` is the mean confidence.
    """

    n: int
    accuracy: float
    accuracy_interval: Interval
    confidence: float
    ece: float
    ece_interval: Interval
    ece_floor: float
    ece_floor_95: float
    equal_mass_ece: float
    debiased_ece: float
    smooth_ece: float
    classwise_ece: float | None
    nll: float
    brier: float
    bins: tuple[Bin, ...]


@dataclass(frozen=True)
class Gain:
    """How much better than a control, on the same nodes, with paired 95% intervals. Positive is better in each."""

    nll: float
    nll_interval: Interval
    ece: float
    ece_interval: Interval
    accuracy: float
    accuracy_interval: Interval


def log_loss(chance: FloatArray) -> FloatArray:
    """-log p for the chance that was given to what happened, with p floored at 1e-12."""
    return -np.log(np.clip(chance, 1e-12, 1))


def score_confidence(confidence: FloatArray, correct: BoolArray) -> Metrics:
    """Score the stated chance of being right; `nll` and `brier` are those of that one event. Shapes: [N], N > 0."""
    confidence = np.clip(confidence.astype(np.float64), 0, 1)
    ece = expected_calibration_error(confidence, correct)
    floor, floor_95 = ece_floor(confidence)
    equal_mass, debiased = equal_mass_errors(confidence, correct)
    return Metrics(
        n=len(correct),
        accuracy=float(correct.mean()),
        accuracy_interval=rate_interval(int(correct.sum()), len(correct)),
        confidence=float(confidence.mean()),
        ece=ece,
        ece_interval=ece_interval(confidence, correct),
        ece_floor=floor,
        ece_floor_95=floor_95,
        equal_mass_ece=equal_mass,
        debiased_ece=debiased,
        smooth_ece=smooth_ece(confidence, correct),
        classwise_ece=None,
        nll=float(log_loss(np.where(correct, confidence, 1 - confidence)).mean()),
        brier=float(np.mean((confidence - correct) ** 2)),
        bins=reliability_bins(confidence, correct),
    )


def score_classes(probs: FloatArray, y: IntArray, predicted: IntArray | None = None) -> Metrics:
    """Score class probabilities. Brier is mean sum_k (p_k - [y = k])^2.

    Shapes: probs [N, C], N > 0; y [N]; predicted [N], or None for each node's likeliest class.
    """
    probs = probs.astype(np.float64, copy=False)
    confidence, correct, of_label = _outcomes(probs, y, predicted)
    return replace(
        score_confidence(confidence, correct),
        classwise_ece=classwise_ece(probs, y),
        nll=float(log_loss(of_label).mean()),
        brier=float(np.mean(np.einsum("nk,nk->n", probs, probs) - 2 * of_label + 1)),
    )


def paired_gain(probs: FloatArray, control: FloatArray, y: IntArray, predicted: IntArray | None = None) -> Gain:
    """Compare two sets of probabilities. Shapes: probs, control [N, C], N > 1; y [N]; predicted [N], for both."""
    confidence, correct, of_label = _outcomes(probs, y, predicted)
    control_confidence, control_correct, control_of_label = _outcomes(control, y, predicted)
    ours, theirs = (confidence, correct), (control_confidence, control_correct)
    nll = log_loss(control_of_label) - log_loss(of_label)
    accuracy: FloatArray = correct - control_correct.astype(np.float64)
    return Gain(
        nll=float(nll.mean()),
        nll_interval=mean_interval(nll),
        ece=expected_calibration_error(*theirs) - expected_calibration_error(*ours),
        ece_interval=ece_difference_interval(theirs, ours),
        accuracy=float(accuracy.mean()),
        accuracy_interval=mean_interval(accuracy),
    )


def _outcomes(probs: FloatArray, y: IntArray, predicted: IntArray | None) -> tuple[FloatArray, BoolArray, FloatArray]:
    """The probability of each node's predicted class, whether that is its label, and the probability of its label."""
    rows, predicted = np.arange(len(y)), probs.argmax(axis=1) if predicted is None else predicted
    return probs[rows, predicted].astype(np.float64), predicted == y, probs[rows, y].astype(np.float64)


def reliability_bins(confidence: FloatArray, correct: BoolArray) -> tuple[Bin, ...]:
    index = bin_index(confidence)
    counts, hits, stated = (np.bincount(index, weights).tolist() for weights in (None, correct, confidence))
    return tuple(
        Bin(b / BINS, (b + 1) / BINS, n, stated[b] / n, hits[b] / n, rate_interval(int(hits[b]), n))
        for b, n in enumerate(counts)
        if n
    )
