"""Counting unknown nodes in a sample, and whether that overrules the job's estimate."""

from collections.abc import Sequence
from typing import Literal

from gerdq_core.base.arrays import BoolArray, IntArray
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.data.predictions import Predictions
from gerdq_core.guarantees.audit import Audit, eligible
from gerdq_core.metrics.uncertainty import rate_interval
from gerdq_core.reporting.report import OpenWorldReport, UnknownCount

_SLIGHT = 0.005
_LARGE = 0.02


def count_unknown(
    predictions: Predictions, y: IntArray, frame: BoolArray, source: Literal["audit", "random"], floor: float = 0.0
) -> UnknownCount | None:
    """Shapes: y [n], the answers of a uniform sample of `frame` [N]."""
    if not len(y) or not frame.any():
        return None
    unknown, expected = int((y == NO_LABEL).sum()), float(predictions.p_unknown[frame].mean())
    low, high = rate_interval(unknown, len(y))
    contradicts = expected < low or expected > high + _SLIGHT
    covers = float(frame.sum() / predictions.unlabelled.sum())
    return UnknownCount(source, len(y), unknown, unknown / len(y), (low, high), expected, covers, floor, contradicts)


def most_telling(predictions: Predictions, found: OpenWorldReport, audits: Sequence[Audit]) -> UnknownCount | None:
    """The sample that the headline follows: none while all of them agree with an estimate that can be trusted.

    A later, smaller audit does not undo what a larger one showed.
    """
    counts = [
        count_unknown(predictions, each.answered().y, eligible(predictions, floor), "audit", floor)
        for each in reversed(audits)
        for floor in [each.min_confidence]
    ]
    by_size = sorted(filter(None, [*counts, found.sample]), key=lambda count: -count.n)
    whole = [count for count in by_size if count.covers == 1][:1]
    for count in whole:
        is_open = not found.estimated or found.is_unsupported or found.is_vague
        if count.contradicts or is_open or (count.unknown and not found.detected):
            return count
    parts = (count for count in by_size if count.covers < 1)
    return next((count for count in parts if count.contradicts or (count.unknown and not found.detected)), None)


def is_far_off(count: UnknownCount | None) -> bool:
    return count is not None and count.contradicts and abs(count.share - count.expected) > _LARGE


def doubt(found: OpenWorldReport) -> str:
    """Why the model's own estimates cannot be relied on; empty when nothing says so."""
    if is_far_off(found.measured):
        return "The model's estimates are doubtful: its share of unknown nodes is not the measured one."
    if found.is_unsupported:
        return "The model's estimates are doubtful: its labels do not look like a random sample."
    if found.test_unknown and not found.detected and found.measured is None:
        return "The model's estimates are doubtful: the test labels hold unknown nodes, which it does not allow for."
    return ""
