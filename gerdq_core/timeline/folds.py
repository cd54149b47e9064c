"""Folds that run forward: each fits on the labels known by a cut, and holds out the rows from that cut to the next."""

from dataclasses import dataclass

import numpy as np

from gerdq_core.backbones.base import make_split
from gerdq_core.base.arrays import IntArray
from gerdq_core.base.times import NO_TIME, Times, written
from gerdq_core.data.timed_labels import TimedLabels
from gerdq_core.errors import InputError
from gerdq_core.selection.folds import Fold

_CUTS = (0.55, 0.7, 0.85)
"""As shares of the rows, in order of time."""
_FEWEST = 20


@dataclass(frozen=True, eq=False)
class ForwardFolds:
    cuts: list[int]
    folds: list[Fold]

    @staticmethod
    def of(rows: TimedLabels, horizon: int, seed: int) -> "ForwardFolds":
        """A label without `known_at` is taken to be known one `horizon` after its time."""
        known, ordered = known_times(rows, horizon), np.sort(rows.time)

        def can_fit(cut: int) -> bool:
            return (known <= cut).sum() >= _FEWEST and len(np.unique(rows.y[known <= cut])) > 1

        cuts = sorted(filter(can_fit, {int(ordered[int(share * len(rows))]) for share in _CUTS}))
        last = int(ordered[max(len(rows) - _FEWEST, 0)])
        if not cuts and not can_fit(last):
            raise InputError(
                f"The labels cover too few periods to test forward: they run from {written(ordered[0])} to "
                f"{written(ordered[-1])}, and {(known <= last).sum():,} were known before the last ones. That takes "
                f"at least {_FEWEST}, of two classes. Add labels from earlier times, or leave out their time to fit "
                "one snapshot."
            )
        cuts, folds = cuts or [last], []
        for number, (cut, end) in enumerate(zip(cuts, [*cuts[1:], np.iinfo(np.int64).max], strict=True)):
            held_out = np.flatnonzero((rows.time >= cut) & (rows.time < end))
            folds.append(
                Fold(make_split(rows.y, np.flatnonzero(known <= cut), seed + number), held_out, rows.y[held_out])
            )
        return ForwardFolds(cuts, folds)

    @property
    def held_out(self) -> IntArray:
        return np.concatenate([fold.held_out for fold in self.folds])


def known_times(rows: TimedLabels, horizon: int) -> Times:
    """When each label could first train a model: never at its own time."""
    return np.maximum(np.where(rows.known_at == NO_TIME, rows.time + horizon, rows.known_at), rows.time + 1)
