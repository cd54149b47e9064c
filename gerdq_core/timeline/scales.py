"""Normal scores for the columns of records, fitted on the training rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from gerdq_core.base.arrays import FloatArray

_KNOTS = 64
_SAMPLE = 20_000


@dataclass(frozen=True, eq=False)
class Scales:
    """`quantiles` [W, Q] of each column.

    A value scores by its rank, so no wild one counts for much; a missing one 0.
    """

    quantiles: FloatArray

    @staticmethod
    def fit(rows: FloatArray) -> "Scales":
        ordered = np.sort(rows[:: 1 + len(rows) // _SAMPLE], axis=0)
        places = (np.arange(_KNOTS)[:, None] + 0.5) / _KNOTS * (~np.isnan(ordered)).sum(axis=0)
        return Scales(np.nan_to_num(np.take_along_axis(ordered, places.astype(int), axis=0).T))

    def scores(self, rows: FloatArray) -> FloatArray:
        scores = np.empty(rows.shape[::-1], np.float32)
        for k, (knots, normal) in enumerate(self._curves):
            scores[k] = np.interp(rows[:, k], knots, normal)
        return np.where(np.isnan(rows), np.float32(0), scores.T)

    @cached_property
    def _curves(self) -> list[tuple[FloatArray, FloatArray]]:
        tied = (np.unique(column, return_index=True, return_counts=True) for column in self.quantiles)
        return [(knots, ndtri((first + count / 2) / _KNOTS)) for knots, first, count in tied]
