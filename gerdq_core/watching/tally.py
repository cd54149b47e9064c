"""Sums over a ledger's rows, from which every figure of the monitor and every alert follows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow.compute as pc
import scipy.sparse as sp

from gerdq_core.base.arrays import BoolArray, FloatArray
from gerdq_core.watching.entries import UNANSWERED, Entries, Forecast

Segment = tuple[str, str]
"""A category column and one of its values."""
EVERYONE: Segment = ("", "")

RIGHT, UNKNOWN, FIRST_CLASS = range(3)
"""The events that a prediction gives a chance for: it is right, the node is unknown, the node is of each class."""
CONFIDENCE, HEADLINE = range(2)
BINS = 10


class Sum(IntEnum):
    """What is summed for each event. Those from ANSWERED on run over the rows with an outcome."""

    ROWS = 0
    ESTIMATE = 1
    VALUE_ESTIMATE = 2
    ANSWERED = 3
    EXPECTED = 4
    VARIANCE = 5
    OBSERVED = 6
    VALUE_EXPECTED = 7
    VALUE_VARIANCE = 8
    VALUE_OBSERVED = 9
    UNCORRECTED_EXPECTED = 10
    UNCORRECTED_VARIANCE = 11
    UNCORRECTED_OBSERVED = 12


@dataclass(frozen=True, eq=False)
class Tally:
    """Shapes, for K `segments` and C `classes`:
    events: [K, 2 + C, len(Sum)].
    bins: [K, 2, BINS, 3], for the confidence and for the headline class's chance: the answered rows in each
        right-closed bin, the sum of their chances, and how many came true.
    """

    classes: tuple[str, ...]
    segments: tuple[Segment, ...]
    events: FloatArray
    bins: FloatArray

    @staticmethod
    def zeros(classes: Sequence[str], segments: Sequence[Segment]) -> "Tally":
        events = np.zeros((len(segments), FIRST_CLASS + len(classes), len(Sum)))
        return Tally(tuple(classes), tuple(segments), events, np.zeros((len(segments), 2, BINS, 3)))

    def only(self, segments: Sequence[Segment]) -> "Tally":
        """Keep these segments, in this order. One without rows has zeros."""
        return total([self], self.classes, segments)


def tally(entries: Entries, headline: str | None, by_segment: bool) -> Tally:
    """Sum the rows, as a whole or for each value of each category column."""
    segments, members = _members(entries, by_segment)
    answered, served = entries.y != UNANSWERED, entries.served
    value = np.nan_to_num(entries.column("value"))[:, None]
    chance, happened = _events(served, entries)
    first_chance, first_happened = _events(entries.uncorrected, entries)
    heard = chance * answered[:, None]
    terms = {
        Sum.ROWS: np.ones_like(chance),
        Sum.ESTIMATE: chance,
        Sum.VALUE_ESTIMATE: value * chance,
        Sum.ANSWERED: np.broadcast_to(answered[:, None], chance.shape),
        Sum.EXPECTED: heard,
        Sum.VARIANCE: heard * (1 - chance),
        Sum.OBSERVED: happened,
        Sum.VALUE_EXPECTED: value * heard,
        Sum.VALUE_VARIANCE: value**2 * heard * (1 - chance),
        Sum.VALUE_OBSERVED: value * happened,
        Sum.UNCORRECTED_EXPECTED: answered[:, None] * first_chance,
        Sum.UNCORRECTED_VARIANCE: answered[:, None] * first_chance * (1 - first_chance),
        Sum.UNCORRECTED_OBSERVED: first_happened,
    }
    found = Tally.zeros(entries.classes, segments)
    for which, term in terms.items():
        found.events[:, :, which] = members @ term.astype(np.float64)
    binned = {CONFIDENCE: RIGHT}
    if headline in entries.classes:
        binned[HEADLINE] = FIRST_CLASS + entries.classes.index(headline)
    for curve, event in binned.items():
        place = np.searchsorted(np.arange(1, BINS) / BINS, chance[:, event], side="left")
        for k, term in enumerate((answered, heard[:, event], happened[:, event])):
            spread = sp.csr_array((term.astype(np.float64), place, np.arange(len(place) + 1)), (len(place), BINS))
            found.bins[:, curve, :, k] = (members @ spread).toarray()
    return found


def total(tallies: Iterable[Tally], classes: Sequence[str], segments: Sequence[Segment]) -> Tally:
    """Add tallies up. `classes` must hold all of theirs; other segments than `segments` are left out."""
    found = Tally.zeros(classes, segments)
    row = {segment: k for k, segment in enumerate(segments)}
    for each in tallies:
        if (each.classes, each.segments) == (found.classes, found.segments):
            found.events[:] += each.events
            found.bins[:] += each.bins
            continue
        kept = [k for k, segment in enumerate(each.segments) if segment in row]
        rows = [row[each.segments[k]] for k in kept]
        events = [RIGHT, UNKNOWN, *(FIRST_CLASS + classes.index(name) for name in each.classes)]
        found.events[np.ix_(rows, events)] += each.events[kept]
        found.bins[rows] += each.bins[kept]
    return found


def _events(forecast: Forecast, entries: Entries) -> tuple[FloatArray, BoolArray]:
    """[N, 2 + C] each event's chance, and whether it is known to have happened."""
    y, count = entries.y[:, None], len(entries.classes)
    chance = np.c_[forecast.confidence, forecast.p_unknown, forecast.chances]
    return chance, np.c_[y == forecast.predicted[:, None], y == count, y == np.arange(count)]


def _members(entries: Entries, by_segment: bool) -> tuple[list[Segment], sp.csr_array]:
    """The segments, and [K, N] ones where a row belongs to one. A blank is the value ""."""
    count = len(entries)
    if not by_segment:
        return [EVERYONE], sp.csr_array(np.ones((1, count)))
    segments: list[Segment] = []
    places = [np.zeros(0, np.int64)]
    for name, cells in entries.categories.items():
        coded = pc.dictionary_encode(cells.fill_null("").combine_chunks())
        places.append(len(segments) + coded.indices.to_numpy())
        segments += [(name, value) for value in coded.dictionary.to_pylist()]
    place = np.concatenate(places)
    rows = np.tile(np.arange(count), len(places) - 1)
    return segments, sp.csr_array((np.ones(len(place)), (place, rows)), (len(segments), count))
