"""The monitor's figures for a period, a segment or a whole ledger. They describe the probabilities as served."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np
from scipy.special import ndtri

from gerdq_core.base.arrays import FloatArray
from gerdq_core.base.times import date_of
from gerdq_core.watching.cohorts import ANSWERED_SHARE, Cohort, Counted
from gerdq_core.watching.digest import Digest
from gerdq_core.watching.tally import (
    CONFIDENCE,
    EVERYONE,
    FIRST_CLASS,
    HEADLINE,
    RIGHT,
    UNKNOWN,
    Segment,
    Sum,
    Tally,
    total,
)

PeriodLength = Literal["day", "week", "month"]
_RISK = 0.05


@dataclass(frozen=True)
class Count:
    """A number of nodes, or the sum of their values.

    `estimate` is what the model expects among all predictions, and needs no outcomes. The others are about the
    predictions whose outcomes count, and None without any. If the model is calibrated, `observed` lies between
    `low` and `high` 19 times in 20.
    """

    estimate: float
    expected: float | None
    observed: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Bin:
    """`rows` predictions with a mean probability of `expected`, of which the share `observed` came true."""

    rows: int
    expected: float
    observed: float


@dataclass(frozen=True, kw_only=True)
class Figures:
    """Of `predictions`, `answered` have an outcome, and `counted` have one that is part of a fair sample.

    `accuracy`, `ece` (of the confidence, in ten bins) and `class_ece` (of the headline class's probability) are
    measured on those counted. `missing` says what keeps the rest from counting. `value` is None without a value column.
    """

    predictions: int
    answered: int
    counted: int
    missing: str | None
    estimated_accuracy: float
    accuracy: float | None
    ece: float | None
    class_ece: float | None
    classes: dict[str, Count]
    unknown: Count
    value: dict[str, Count] | None


@dataclass(frozen=True, kw_only=True)
class Period(Figures):
    """Periods are in UTC, and a week starts on Monday."""

    start: date


@dataclass(frozen=True, kw_only=True)
class SegmentFigures(Figures):
    """`is_off` when the segment misses its expected counts by more than chance explains, given all the segments."""

    segment: dict[str, str]
    is_off: bool


@dataclass(frozen=True, eq=False)
class Reading:
    """The cohorts of a ledger, with the `digest` of each that holds the segments of interest."""

    counted: Sequence[Counted]
    digest: Callable[[Cohort], Digest]
    overlap: float

    def whole(self, segment: Segment = EVERYONE) -> Figures:
        return self._figures(self._totals(self.counted, [segment]), 0)

    def reliability(self, segment: Segment = EVERYONE) -> list[Bin]:
        """The bins of the headline class's probability or, without such a class, of the confidence."""
        bins = self._totals(self.counted, [segment])[1].bins[0]
        curve = bins[HEADLINE if bins[HEADLINE].any() else CONFIDENCE]
        return [Bin(round(rows), said / rows, seen / rows) for rows, said, seen in curve.tolist() if rows]

    def periods(self, length: PeriodLength, segment: Segment = EVERYONE) -> list[Period]:
        groups = defaultdict(list)
        for each in self.counted:
            groups[_start(each.cohort.day, length)].append(each)
        found = {start: self._figures(self._totals(group, [segment]), 0) for start, group in groups.items()}
        return [Period(start=start, **vars(figures)) for start, figures in found.items() if figures.predictions]

    def segments(self, column: str | None = None) -> list[SegmentFigures]:
        """The values of this column, or of all. Those that are off come first, the worst leading; then the largest."""
        seen = {segment for each in self.counted for segment in self.digest(each.cohort).everyone.segments}
        segments = sorted(segment for segment in seen if column in (None, segment[0]))
        totals = self._totals(self.counted, segments)
        rows, expected, variance, observed = np.moveaxis(totals[1].events[:, :, Sum.ANSWERED : Sum.OBSERVED + 1], -1, 0)
        # Bernstein's bound holds for small counts too, where the normal one would name segments for a single node.
        level = np.log(2 * max(1, rows.size) / _RISK) * self.overlap
        beyond = np.abs(observed - expected) - level / 3 - np.sqrt(level**2 / 9 + 2 * level * variance)
        worst = np.maximum(0, beyond / np.maximum(rows, 1)).max(axis=1)
        order = np.lexsort((-totals[0].events[:, 0, Sum.ROWS], -worst))
        return [
            SegmentFigures(segment=dict([segments[k]]), is_off=bool(worst[k]), **vars(self._figures(totals, k)))
            for k in order
        ]

    def _totals(self, group: Sequence[Counted], segments: Sequence[Segment]) -> tuple[Tally, Tally, Tally]:
        """The tallies of all rows, of the rows that count, and of the cohorts that do not."""
        digests = [(each, self.digest(each.cohort)) for each in group]
        classes = sorted({name for _, digest in digests for name in digest.everyone.classes})
        return (
            total((digest.everyone for _, digest in digests), classes, segments),
            total((each.among(digest) for each, digest in digests if each.basis), classes, segments),
            total((digest.everyone for each, digest in digests if not each.basis), classes, segments),
        )

    def _figures(self, totals: tuple[Tally, Tally, Tally], k: int) -> Figures:
        everyone, counted, waiting = (each.events[k].tolist() for each in totals)
        rows, measured = everyone[RIGHT][Sum.ROWS], counted[RIGHT][Sum.ANSWERED]
        z = float(ndtri(1 - _RISK / 2))

        def count(event: int, estimate: Sum = Sum.ESTIMATE, first: Sum = Sum.EXPECTED) -> Count:
            if not measured:
                return Count(everyone[event][estimate], None, None, None, None)
            expected, variance, observed = counted[event][first : first + 3]
            reach = z * (max(variance, 0) * self.overlap) ** 0.5
            low, high = expected - reach, expected + reach
            if first == Sum.EXPECTED:
                low, high = max(0, low // 1), min(measured, -(-high // 1))
            return Count(everyone[event][estimate], expected, observed, low, high)

        classes = dict(enumerate(totals[0].classes, FIRST_CLASS))
        value = {name: count(event, Sum.VALUE_ESTIMATE, Sum.VALUE_EXPECTED) for event, name in classes.items()}
        return Figures(
            predictions=round(rows),
            answered=round(everyone[RIGHT][Sum.ANSWERED]),
            counted=round(measured),
            missing=_missing(round(waiting[RIGHT][Sum.ROWS]), round(waiting[RIGHT][Sum.ANSWERED])),
            estimated_accuracy=everyone[RIGHT][Sum.ESTIMATE] / max(rows, 1),
            accuracy=counted[RIGHT][Sum.OBSERVED] / measured if measured else None,
            ece=_ece(totals[1].bins[k, CONFIDENCE]),
            class_ece=_ece(totals[1].bins[k, HEADLINE]),
            classes={name: count(event) for event, name in classes.items()},
            unknown=count(UNKNOWN),
            value=value if any(each.estimate for each in value.values()) else None,
        )


def _ece(bins: FloatArray) -> float | None:
    rows = bins[:, 0].sum()
    return float(np.abs(bins[:, 1] - bins[:, 2]).sum() / rows) if rows else None


def _missing(rows: int, answered: int) -> str | None:
    if not rows:
        return None
    if answered < ANSWERED_SHARE * rows:
        return (
            f"{rows:,} predictions do not count yet: {answered:,} of them have an outcome, and a day counts once nine "
            "in ten do, or nine in ten of a random sample."
        )
    return (
        f"{rows:,} predictions do not count yet: the outcomes that are missing on or around their days may be mostly "
        "of one class."
    )


def _start(day: int, length: PeriodLength) -> date:
    when = date_of(day)
    return {"day": when, "week": date_of(day - when.weekday()), "month": when.replace(day=1)}[length]
