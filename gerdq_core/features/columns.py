"""The columns of a node or edge table that are read one by one, on a common scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.special import ndtri

from gerdq_core.base.arrays import BoolArray, FloatArray, StateDict, blocks
from gerdq_core.data.feature_names import source_of

_KNOTS = 256
_FITTED_ROWS = 50_000
_MOST_WORDS, _LONGEST_LIST = 64, 256
"""More columns than this from one text, or one list, are a vocabulary or an embedding, and mean little alone."""
_SPARSE = 0.1
"""A measurement that fewer rows have takes the place of a flag."""
_RAREST_FLAG = 0.005


def by_name(values: sp.csr_array | None, names: Sequence[str], wanted: Sequence[str], rows: int) -> FloatArray:
    """[rows, len(wanted)] dense. A column that `names` lacks is all zeros."""
    position = {name: k for k, name in enumerate(names)}
    found = [k for k, name in enumerate(wanted) if name in position]
    dense = np.zeros((rows, len(wanted)), np.float32)
    if values is not None and found:
        columns = [position[wanted[k]] for k in found]
        for block in blocks(rows):
            dense[block, found] = (values if block == slice(0, rows) else values[block])[:, columns].toarray()
    return dense


@dataclass(frozen=True, eq=False)
class Columns:
    """Measurements become the normal scores of their ranks, which tames heavy tails. Flags stay 0 and 1.

    Shapes:
        names: K features.
        is_flag: [K].
        quantiles: [K, Q] of each column's values, ascending.
    """

    names: tuple[str, ...]
    is_flag: BoolArray
    quantiles: FloatArray

    @staticmethod
    def fit(values: sp.csr_array | None, names: Sequence[str], measurements: int, flags: int) -> "Columns":
        """Keep at most that many measurements and flags, the most often filled ones, and no part of a wide block."""
        if values is None or not len(names) or not values.shape[0]:
            return Columns((), np.zeros(0, bool), np.zeros((0, _KNOTS), np.float32))
        sample = values[:: -(-values.shape[0] // _FITTED_ROWS)]
        filled, graded = (
            np.bincount(sample.indices, term, len(names)) for term in (np.abs(sample.data) > 0, sample.data != 1)
        )
        is_flag, share = graded == 0, filled / sample.shape[0]
        useful = stands_alone(names) & (share > 0) & ~(is_flag & ((share < _RAREST_FLAG) | (share == 1)))
        order, rare = np.argsort(-share, kind="stable"), is_flag | (share < _SPARSE)
        chosen = [order[(useful & kind)[order]][:most] for kind, most in ((~rare, measurements), (rare, flags))]
        kept = np.sort(np.concatenate(chosen))
        levels = (np.arange(_KNOTS) + 0.5) / _KNOTS
        quantiles = np.zeros((len(kept), _KNOTS), np.float32)
        for k, column in enumerate(sample[:, kept].toarray().T):
            quantiles[k] = np.nanquantile(column, levels, method="nearest")
            quantiles[k, [0, -1]] = np.nanmin(column), np.nanmax(column)
        return Columns(tuple(names[k] for k in kept), is_flag[kept], quantiles)

    def scores(self, raw: FloatArray) -> FloatArray:
        """[rows, K] from the raw values of `names`. Ties share their middle rank, and NaN stays."""
        scores = raw.copy()
        for block in blocks(len(raw)):
            for k, knots, normal in self._curves:
                scores[block, k] = np.interp(raw[block, k], knots, normal)
        scores[np.isnan(raw)] = np.nan
        return scores

    @cached_property
    def _curves(self) -> list[tuple[int, FloatArray, FloatArray]]:
        """Each measurement's position, its distinct quantiles, and their scores."""
        curves = []
        for k in np.flatnonzero(~self.is_flag).tolist():
            knots, first, count = np.unique(self.quantiles[k], return_index=True, return_counts=True)
            curves.append((k, knots, ndtri((first + count / 2) / _KNOTS)))
        return curves

    def state(self) -> StateDict:
        return {"names": np.array(self.names, str), "is_flag": self.is_flag, "quantiles": self.quantiles}

    @staticmethod
    def restore(state: StateDict) -> "Columns":
        return Columns(tuple(state["names"].tolist()), state["is_flag"], state["quantiles"])


def stands_alone(names: Sequence[str]) -> BoolArray:
    """Plain columns and categories do, and so do the parts of a short list or a small vocabulary."""
    sources = list(map(source_of, names))
    _, source, width = np.unique(sources, return_inverse=True, return_counts=True)
    marks = np.array([name[len(column) : len(column) + 1] for name, column in zip(names, sources, strict=True)])
    return (marks == "=") | (width[source] <= np.where(marks == ":", _MOST_WORDS, _LONGEST_LIST))
