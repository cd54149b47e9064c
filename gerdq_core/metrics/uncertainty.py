"""Intervals and noise floors. They resample bin counts, never nodes, so their cost does not grow with N."""

from typing import TypeAlias

import numpy as np
from scipy.special import betaincinv, stdtrit

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.metrics.calibration import BINS, bin_index

Interval: TypeAlias = tuple[float, float]
DRAWS = 1000


def rate_lower_bound(hits: int, n: int, delta: float) -> float:
    """The rate is at least this with probability 1 - delta (Clopper & Pearson, 1934)."""
    return float(betaincinv(hits, n - hits + 1, delta)) if hits else 0.0


def rate_interval(hits: int, n: int, delta: float = 0.05) -> Interval:
    """The exact two-sided interval for a rate."""
    return rate_lower_bound(hits, n, delta / 2), 1 - rate_lower_bound(n - hits, n, delta / 2)


def mean_interval(values: FloatArray) -> Interval:
    """Student's 95% interval for the mean of at least two values."""
    half = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - half), float(values.mean() + half)


def ece_floor(confidence: FloatArray) -> tuple[float, float]:
    """The mean and 95th percentile of the ECE that perfect calibration would show (Broecker & Smith, 2007).

    Each draw resamples the confidences, and draws each outcome from its own confidence.
    """
    rng, n = np.random.default_rng(0), len(confidence)
    counts, (stated, variance) = _bin_means(confidence, confidence, confidence * (1 - confidence))
    drawn = rng.multinomial(n, counts / n, DRAWS)
    # One binomial at a bin's mean varies a little more than its nodes do together.
    shrink = np.sqrt(variance / np.maximum(stated * (1 - stated), 1e-300))
    errors = np.abs(rng.binomial(drawn, stated) - drawn * stated) @ shrink / n
    return float(errors.mean()), float(np.quantile(errors, 0.95))


def ece_interval(confidence: FloatArray, correct: BoolArray) -> Interval:
    """A 95% interval for the ECE of the population that these nodes were drawn from.

    With g_b the signed gap of bin b and e_b its sampling error, the measured ECE exceeds the true one by at
    most sum |e_b|, and falls short by at most a signed sum of the e_b. A plain bootstrap would never reach
    0, and would claim certainty when a few labels hold no error. The e_b come from Jeffreys' posterior.
    """
    rng, n = np.random.default_rng(0), len(confidence)
    counts, (stated, accuracy) = _bin_means(confidence, confidence, correct)
    gaps = counts / n * (accuracy - stated)
    drawn = rng.beta(counts * accuracy + 0.5, counts * (1 - accuracy) + 0.5, (DRAWS, len(counts)))
    errors = rng.dirichlet(counts, DRAWS) * (drawn - stated) - gaps
    ece = np.abs(gaps).sum()
    excess, shortfall = np.quantile([np.abs(errors).sum(axis=1), np.abs(errors @ np.where(gaps < 0, -1, 1))], 0.96, 1)
    return float(max(0, ece - excess)), float(min(1, ece + shortfall))


def ece_difference_interval(first: tuple[FloatArray, BoolArray], second: tuple[FloatArray, BoolArray]) -> Interval:
    """A paired 95% bootstrap interval for ECE(first) - ECE(second); each is (confidence, correct) on the same nodes.

    Nodes that share both bins and both outcomes form a cell, and the cells' counts are resampled.
    """
    n, states = len(first[0]), 2 * BINS
    state = [2 * bin_index(confidence) + correct for confidence, correct in (first, second)]
    cell = state[0] * states + state[1]
    counts = np.bincount(cell)
    used = np.flatnonzero(counts)
    drawn = np.random.default_rng(0).multinomial(n, counts[used] / n, DRAWS)
    errors = []
    for (confidence, correct), own in zip((first, second), np.divmod(used, states), strict=True):
        gap = np.bincount(cell, correct - confidence)[used] / counts[used]
        errors.append(np.abs((drawn * gap) @ np.eye(BINS)[own // 2]).sum(axis=1) / n)
    low, high = np.quantile(errors[0] - errors[1], [0.025, 0.975])
    return float(low), float(high)


def _bin_means(confidence: FloatArray, *values: FloatArray | BoolArray) -> tuple[IntArray, list[FloatArray]]:
    bins = bin_index(confidence)
    counts = np.bincount(bins)
    used = counts > 0
    return counts[used], [np.bincount(bins, column)[used] / counts[used] for column in values]
