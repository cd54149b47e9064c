"""Alerts that stay valid however often they are looked at.

For each event, the observed count is compared with what the model expected before its correction. Evidence that they
differ by more than a tolerance is an e-value, from Bennett's bound on the moment generating function of a sum of
Bernoulli variables. A Shiryaev-Roberts e-detector (Shin, Ramdas and Rinaldo, 2023) sums the products of those from
every possible starting day, each day with weight 1/365. For a model within the tolerance that sum's expectation grows
by at most 1 a year, so it reaches 1/alpha within a year with probability at most alpha. Half of alpha goes to all
rows together, and the segments share the other half.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from scipy.special import logsumexp

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.base.quoting import quoted
from gerdq_core.base.times import date_of
from gerdq_core.watching.tally import EVERYONE, FIRST_CLASS, RIGHT, UNKNOWN, Segment, Sum, Tally

FALSE_ALERTS_A_YEAR = 0.05
TOLERANCE = 0.2
"""A gap in log odds up to this does not matter: 10% for a true 12%, or 50% for 55%."""
_SMALLEST_GAP = {RIGHT: 0.01, UNKNOWN: 0.01, FIRST_CLASS: 0.0005}
"""Nor does a gap of up to this share of the rows, which decides where the model is nearly certain."""
_BETS = np.array([0.05, 0.12, 0.25, 0.5, 1, 2])
_SIGNS = np.array([1, -1])
_LOG_CAP, _LOG_CLEARED = 6.0, -3.0
"""Relative to the level. The cap lets an alert end soon after its cause, and the margin keeps it from flickering."""
_MOST_ALERTS = 20
_JUDGED = [Sum.ANSWERED, Sum.UNCORRECTED_EXPECTED, Sum.UNCORRECTED_VARIANCE, Sum.UNCORRECTED_OBSERVED]


@dataclass(frozen=True)
class Gap:
    """A lasting difference between what the model `expected` and what was `observed`, in `outcomes` rows `since` a day.

    `about` is "class" (with `class_name`), "unknown" or "accuracy". `segment` is None for all rows together.
    """

    sentence: str
    action: str
    segment: dict[str, str] | None
    about: str
    class_name: str | None
    since: date
    outcomes: int
    expected: float
    observed: int


class Detector:
    """The e-detectors of one model, for K segments of which the first is EVERYONE, E events and two directions."""

    def __init__(self, classes: Sequence[str], segments: Sequence[Segment], overlap: float) -> None:
        self._classes, self._segments, self._overlap = classes, segments, overlap
        shape = len(segments), FIRST_CLASS + len(classes), len(_SIGNS)
        self._floor = np.array([_SMALLEST_GAP[min(event, FIRST_CLASS)] for event in range(shape[1])])
        shares = np.r_[1, np.full(len(segments) - 1, len(segments) - 1)]
        self._level = np.log(2 * shares * shape[1] * shape[2] * len(_BETS) / FALSE_ALERTS_A_YEAR)[:, None, None]
        self._log_sums = np.full((*shape, len(_BETS)), -np.inf)
        self._excess, self._since = np.zeros(shape), np.zeros(shape, np.int64)
        self._run = np.zeros((*shape, len(_JUDGED)))
        self._is_raised = np.zeros(shape, bool)
        self._day: int | None = None

    def see(self, day: int, tally: Tally) -> None:
        """Take in the outcomes that count among the next day's predictions."""
        sums = tally.events[:, :, _JUDGED]
        rows, expected, variance, observed = np.moveaxis(sums, -1, 0)
        tolerated = np.maximum(TOLERANCE * variance, self._floor * rows)
        excess = (observed - expected)[..., None] * _SIGNS - tolerated[..., None]
        spread = (variance + tolerated)[..., None, None] * (np.expm1(_BETS) - _BETS)
        weight = min(365, 1 if self._day is None else day - self._day) / 365
        grown = np.logaddexp(self._log_sums, np.log(weight)) + (excess[..., None] * _BETS - spread) / self._overlap
        self._log_sums, self._day = np.minimum(grown, self._level[..., None] + _LOG_CAP), day

        starts = self._excess == 0
        self._since[starts], self._run[starts] = day, 0
        self._run += sums[:, :, None]
        self._excess = np.maximum(0, self._excess + excess)
        evidence = logsumexp(self._log_sums, axis=-1) - self._level
        ended = self._is_raised & (evidence < _LOG_CLEARED)
        self._excess[ended] = 0
        self._is_raised = (self._is_raised | (evidence >= 0)) & (self._excess > 0)

    def gaps(self, headline: str | None) -> list[Gap]:
        """One alert for each segment that is off, the one for all rows first and then the largest."""
        found = []
        for k in np.flatnonzero(self._is_raised.any(axis=(1, 2))).tolist():
            raised = [each for each in np.argwhere(self._is_raised[k]) if k == 0 or self._stands_out(k, *each)]
            if raised:
                event, sign = max(raised, key=lambda each: self._rank(k, each, headline))
                found.append(self._gap(k, event, sign))
        return sorted(found, key=lambda gap: (gap.segment is not None, -abs(gap.observed - gap.expected)))[
            :_MOST_ALERTS
        ]

    def _stands_out(self, k: int, event: int, sign: int) -> bool:
        """Tell whether the segment is off by clearly more than all rows are. Otherwise their alert covers it."""
        if not self._is_raised[0, event, sign]:
            return True
        (own, error), (common, _) = (_log_odds_gap(self._run[row, event, sign]) for row in (k, 0))
        return bool(_SIGNS[sign] * (own - common) > TOLERANCE + 3 * error * np.sqrt(self._overlap))

    def _rank(self, k: int, which: IntArray, headline: str | None) -> tuple[bool, bool, float]:
        event, sign = which
        is_headline = event >= FIRST_CLASS and self._classes[event - FIRST_CLASS] == headline
        return event == UNKNOWN and sign == 0, is_headline, self._excess[k, event, sign]

    def _gap(self, k: int, event: int, sign: int) -> Gap:
        rows, expected, _, observed = self._run[k, event, sign]
        since, (column, value) = date_of(self._since[k, event, sign]), self._segments[k]
        name = self._classes[event - FIRST_CLASS] if event >= FIRST_CLASS else None
        what = {RIGHT: "were right", UNKNOWN: "were of a class that the model lacks"}.get(event)
        where = f" where {quoted(column)} is {quoted(value) if value else 'blank'}" if k else ""
        sentence = (
            f"Of {rows:,.0f} predictions since {since}{where}, {_share(observed / rows)} "
            f"{what or f'turned out {quoted(name or str())}'}. The model expected {_share(expected / rows)}."
        )
        if event == UNKNOWN and sign == 0:
            action = "Make the outcomes into labels and retrain, so that the model learns the new classes."
        elif k:
            action = (
                "Do not rely on this segment's probabilities: the correction treats all segments alike. "
                "Check whether its data have changed, then retrain on the outcomes."
            )
        else:
            action = (
                "Check whether the data or the outcomes are recorded in another way. If not, retrain on the outcomes."
            )
        about = {RIGHT: "accuracy", UNKNOWN: "unknown"}.get(event, "class")
        segment = {column: value} if k else None
        return Gap(sentence, action, segment, about, name, since, round(rows), float(expected), round(observed))


def find_gaps(
    days: Iterable[tuple[int, Tally]],
    classes: Sequence[str],
    segments: Sequence[Segment],
    overlap: float,
    headline: str | None,
) -> list[Gap]:
    """The alerts that stand after these days, in order. Each tally has EVERYONE and then `segments`."""
    detector = Detector(classes, [EVERYONE, *segments], overlap)
    for day, tally in days:
        detector.see(day, tally)
    return detector.gaps(headline)


def _log_odds_gap(run: FloatArray) -> tuple[float, float]:
    """The observed share's log odds less the expected share's, and its standard error."""
    rows, expected, _, observed = run
    seen, said = (np.log((count + 0.5) / (rows - count + 0.5)) for count in (observed, expected))
    return seen - said, np.sqrt(1 / (observed + 0.5) + 1 / (rows - observed + 0.5))


def _share(share: float) -> str:
    return f"{share:.1%}" if share >= 0.01 else f"{share:.2%}"
