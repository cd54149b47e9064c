"""How good one class's probability is. Top-label figures hide it, because the errors of two classes cancel."""

from dataclasses import dataclass

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray
from gerdq_core.metrics.calibration import BINS, expected_calibration_error
from gerdq_core.metrics.detection import detection
from gerdq_core.metrics.summary import Bin, reliability_bins
from gerdq_core.metrics.uncertainty import Interval, rate_interval

_RECALLS = np.arange(1, 21) / 20
_LARGE_RATIO = 1.25
_LARGE_GAP = 0.1
_LARGE_PART = 0.1


@dataclass(frozen=True)
class Miss:
    """Among `n` nodes, all or those with a probability in `band`, the class was `stated` and `found` at these rates."""

    n: int
    stated: float
    found: float
    interval: Interval
    band: Interval | None = None


@dataclass(frozen=True, kw_only=True)
class ClassFigures:
    """Figures of one class's probability on `n` nodes, a `share` of which are of the class.

    `curve` holds (recall, precision) from the strictest threshold on. `miss` is where the probability is clearly off.
    """

    n: int = 0
    ece: float | None = None
    auroc: float | None = None
    average_precision: float | None = None
    mean_probability: float | None = None
    share: float | None = None
    bins: tuple[Bin, ...] = ()
    curve: tuple[tuple[float, float], ...] = ()
    miss: Miss | None = None


def score_class(probability: FloatArray, member: BoolArray, delta: float) -> ClassFigures:
    """`delta` bounds the chance of a `miss` when the probability is right. Shapes: probability, member [n]."""
    if not len(member):
        return ClassFigures()
    ranked, bins = detection(probability, member), reliability_bins(probability, member)
    return ClassFigures(
        n=len(member),
        ece=expected_calibration_error(probability, member),
        auroc=ranked and ranked.auroc,
        average_precision=ranked and ranked.aupr,
        mean_probability=float(probability.mean()),
        share=float(member.mean()),
        bins=bins,
        curve=_curve(probability, member),
        miss=_miss_overall(probability, member, delta / 2) or _miss_in_a_bin(bins, delta / (2 * BINS)),
    )


def _curve(probability: FloatArray, member: BoolArray) -> tuple[tuple[float, float], ...]:
    if not member.any():
        return ()
    own = np.sort(probability[member])
    thresholds = np.unique(own[len(own) - np.ceil(_RECALLS * len(own) - 1e-9).astype(int)])[::-1]
    found, taken = (len(part) - np.searchsorted(part, thresholds) for part in (own, np.sort(probability)))
    return tuple(zip((found / len(own)).tolist(), (found / taken).tolist(), strict=True))


def _miss_overall(probability: FloatArray, member: BoolArray, delta: float) -> Miss | None:
    n, hits, stated = len(member), int(member.sum()), float(probability.mean())
    low, high = rate_interval(hits, n, delta)
    if low <= stated <= high or max(stated, hits / n) < _LARGE_RATIO * min(stated, hits / n):
        return None
    return Miss(n, stated, hits / n, rate_interval(hits, n))


def _miss_in_a_bin(bins: tuple[Bin, ...], delta: float) -> Miss | None:
    """The worst bin, among those that misplace a tenth or more of the class."""
    positives = sum(part.n * part.accuracy for part in bins)
    for part in sorted(bins, key=lambda part: -part.n * abs(part.confidence - part.accuracy)):
        gap = abs(part.confidence - part.accuracy)
        low, high = rate_interval(round(part.accuracy * part.n), part.n, delta)
        if gap > _LARGE_GAP and part.n * gap >= _LARGE_PART * positives and not low <= part.confidence <= high:
            return Miss(part.n, part.confidence, part.accuracy, part.interval, (part.lower, part.upper))
    return None
