"""The exact binomial test that every proof from a uniform sample rests on."""

import math

import numpy as np
from scipy.special import bdtr, bdtrik, bdtrin

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray


def passes(errors: IntArray, labels: IntArray, level: float, delta: float) -> BoolArray:
    """Whether BinomialCDF(errors; labels, 1 - level) <= delta."""
    return (labels > 0) & (bdtr(errors, labels, 1 - level) <= delta)


def fewest_labels(level: float, delta: float, errors: int = 0) -> int:
    """The smallest number of labels that passes: 59 without errors at 0.95 and 0.05."""
    if not errors:
        return math.ceil(math.log(delta) / math.log(level))
    return math.ceil(bdtrin(errors, delta, 1 - level))


def errors_allowed(labels: IntArray, level: float, delta: float) -> IntArray:
    """The most errors that still pass; -1 where even none would fail."""
    near = np.clip(np.nan_to_num(bdtrik(delta, labels, 1 - level)), 0, labels).astype(int)
    return np.where(passes(near, labels, level, delta), near, near - 1)


def tally(score: FloatArray, correct: BoolArray, thresholds: FloatArray) -> tuple[IntArray, IntArray]:
    """For each threshold, how many of these nodes it accepts, and how many of those are right."""
    every, right = (len(part) - np.searchsorted(np.sort(part), thresholds) for part in (score, score[correct]))
    return every, right
