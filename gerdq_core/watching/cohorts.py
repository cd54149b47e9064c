"""Which predictions have outcomes that are a fair sample of them.

Chargebacks report only the bad, and come sooner than the all-clear. So a day's outcomes count only once nearly all of
its predictions are answered, or nearly all of a random sample of them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray
from gerdq_core.base.times import DAY
from gerdq_core.watching.digest import SKETCH, Digest
from gerdq_core.watching.tally import FIRST_CLASS, Sum, Tally

ANSWERED_SHARE = 0.9
_CLASS_SHARE = 0.8
_FEWEST = 20
"""Quiet days are judged together, or a day with one prediction would count whenever its outcome was reported."""
_MISSED_MEMBERS = 3
_UNHEARD_MEMBERS = 5


class Basis(Enum):
    """The rows whose outcomes count."""

    EVERYONE = auto()
    SAMPLE = auto()


@dataclass(frozen=True, eq=False)
class Cohort:
    """Rows that one model served on one day, online or in a batch. A day may have several; `key` tells them apart."""

    key: int
    model_id: str
    day: int
    is_batch: bool
    digest: Digest


@dataclass(frozen=True, eq=False)
class Counted:
    """A cohort, and the rows of it whose outcomes count, if any."""

    cohort: Cohort
    basis: Basis | None

    def among(self, digest: Digest) -> Tally:
        """The tally of those rows, from one of the cohort's digests."""
        return digest.everyone if self.basis == Basis.EVERYONE else digest.sample

    @property
    def tally(self) -> Tally:
        return self.among(self.cohort.digest)


def count(cohorts: Sequence[Cohort]) -> list[Counted]:
    """Decide each cohort's basis. The result is in the order of days."""
    streams = defaultdict(list)
    for cohort in sorted(cohorts, key=lambda cohort: cohort.day):
        streams[cohort.model_id, cohort.is_batch].append(cohort)
    counted = []
    for stream in streams.values():
        whole = _sums([cohort.digest.everyone for cohort in stream])[FIRST_CLASS:]
        unheard = (whole[:, Sum.OBSERVED] == 0) & (whole[:, Sum.ESTIMATE] >= _MISSED_MEMBERS)
        basis: Basis | None = Basis.EVERYONE
        for block, is_short in _blocks(stream):
            basis = None if is_short and basis is None else _basis(block, unheard)
            counted += [Counted(cohort, basis) for cohort in block]
    return sorted(counted, key=lambda each: each.cohort.day)


def label_delay(counted: Sequence[Counted]) -> float:
    """The usual days from a prediction to its outcome, and at least one."""
    delays = [each.cohort.digest.delay for each in counted if each.basis]
    return max(1.0, float(np.median(delays)) / DAY) if delays else 1.0


def overlap(counted: Sequence[Counted]) -> float:
    """How many rows share one outcome: the mean number that are about the same node within a label delay.

    A customer who is scored every day, for churn within 30 days, gives 30 rows but little more than one finding.
    """
    cohorts = [each.cohort for each in counted if each.basis]
    full = [cohort.digest.sketch[-1] for cohort in cohorts if len(cohort.digest.sketch) == SKETCH]
    # Below this every cohort lists all its hashes, so a node is seen on all its days or on none.
    limit = min(full, default=2**32)
    keys = np.sort([(node << 24) + cohort.day for cohort in cohorts for node in cohort.digest.sketch if node <= limit])
    if not len(keys):
        return 1.0
    reach = int(np.ceil(label_delay(counted))) - 1
    return float(np.mean(np.searchsorted(keys, keys + reach, "right") - np.searchsorted(keys, keys - reach)))


def _blocks(stream: Sequence[Cohort]) -> Iterator[tuple[list[Cohort], bool]]:
    """Runs of whole days with at least _FEWEST rows, and whether a run is the last and has fewer."""
    block: list[Cohort] = []
    rows = 0.0
    for cohort in stream:
        if rows >= _FEWEST and cohort.day != block[-1].day:
            yield block, False
            block, rows = [], 0
        block.append(cohort)
        rows += cohort.digest.everyone.events[0, 0, Sum.ROWS]
    yield block, rows < _FEWEST


def _basis(block: Sequence[Cohort], unheard: BoolArray) -> Basis | None:
    if _is_answered(_sums([cohort.digest.everyone for cohort in block]), unheard):
        return Basis.EVERYONE
    sample = _sums([cohort.digest.sample for cohort in block])
    return Basis.SAMPLE if _is_answered(sample, unheard) else None


def _is_answered(sums: FloatArray, unheard: BoolArray) -> bool:
    """Tell whether nine in ten rows are answered, and the rest do not look like one class that is reported late."""
    rows, answered = sums[0, Sum.ROWS], sums[0, Sum.ANSWERED]
    if answered == rows:
        return bool(rows)
    estimate, expected, observed = sums[FIRST_CLASS:, [Sum.ESTIMATE, Sum.EXPECTED, Sum.OBSERVED]].T
    missed = (expected < _CLASS_SHARE * estimate) & (estimate - expected >= _MISSED_MEMBERS)
    silent = unheard | ((observed == 0) & (estimate >= _UNHEARD_MEMBERS))
    return bool(answered >= ANSWERED_SHARE * rows and not (missed | silent).any())


def _sums(tallies: Sequence[Tally]) -> FloatArray:
    """[2 + C, len(Sum)] over tallies of one model that have one segment or none."""
    return np.concatenate([each.events for each in tallies]).sum(axis=0)
