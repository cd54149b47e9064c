"""Calibration within each value of a category column."""

from collections.abc import Mapping

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.data.node_columns import Category
from gerdq_core.metrics.uncertainty import rate_interval
from gerdq_core.reporting.report import SegmentRow

_RISK, _LEAST_GAP = 0.05, 0.02


def segments(
    columns: Mapping[str, Category],
    nodes: IntArray,
    chance: FloatArray,
    happened: BoolArray,
    value: FloatArray | None = None,
) -> list[SegmentRow]:
    """Compare the `chance` that each of `nodes` was given with what `happened`. The worst come first, then the largest.

    A segment is off when it misses by more than chance explains, given how many segments there are.
    """
    groups = [
        (name, each.values[code], each.codes[nodes] == code)
        for name, each in columns.items()
        for code in np.unique(each.codes[nodes])
    ]
    rows = []
    for name, level, inside in groups:
        n, expected, observed = int(inside.sum()), float(chance[inside].sum()), int(happened[inside].sum())
        low, high = rate_interval(observed, n, _RISK / len(groups))
        is_off = not low <= expected / n <= high and abs(expected - observed) > _LEAST_GAP * min(
            n, 10 * max(expected, observed)
        )
        worth = (
            [None, None] if value is None else [float(np.nansum((value * each)[inside])) for each in (chance, happened)]
        )
        rows.append(SegmentRow(name, level, n, expected, observed, rate_interval(observed, n), is_off, *worth))
    return sorted(rows, key=lambda row: (-row.is_off * abs(row.expected - row.observed) / row.n**0.5, -row.n))


def stated(probs: FloatArray, y: IntArray, class_index: int | None) -> tuple[FloatArray, BoolArray]:
    """Give the chance of the class that matters, or without one of being right, and whether that came true."""
    if class_index is None:
        return probs.max(axis=1), probs.argmax(axis=1) == y
    return probs[:, class_index], y == class_index


def class_that_matters(y: IntArray, n_classes: int) -> int | None:
    """The rarer of two classes."""
    return int(np.bincount(y[y >= 0], minlength=2).argmin()) if n_classes == 2 else None
