"""Out-of-fold predictions, which keep the rule that no node is scored by something that saw its label."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_softmax

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.metrics.temperature import fit_temperature
from gerdq_core.selection.folds import Fold


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """For each fold, the `rows` [held out, C] of a model that was fitted on that fold's split alone."""

    folds: Sequence[Fold]
    rows: Sequence[FloatArray]

    def merged(self, everywhere: FloatArray) -> FloatArray:
        """Copy a model's rows [N, C], with the out-of-fold row in place of each labelled node's own."""
        merged = everywhere.copy()
        for fold, rows in zip(self.folds, self.rows, strict=True):
            merged[fold.held_out] = rows
        return merged

    @cached_property
    def y(self) -> IntArray:
        """The held-out classes, fold after fold."""
        return np.concatenate([fold.y for fold in self.folds])

    @cached_property
    def temperature(self) -> float:
        """The best temperature for the rows, taken as logits."""
        return fit_temperature(np.concatenate(self.rows), self.y)

    @cached_property
    def losses(self) -> FloatArray:
        """The log loss of each held-out node at that temperature, fold after fold."""
        logits = np.concatenate(self.rows).astype(np.float64)
        return -log_softmax(logits / self.temperature, axis=1)[np.arange(len(self.y)), self.y]

    def others(self, fold: int) -> BoolArray:
        """Mark the `losses` that belong to the other folds."""
        return np.concatenate([np.full(len(one.y), number != fold) for number, one in enumerate(self.folds)])
