"""A timeline's held-out rows, period by period."""

import numpy as np

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.base.times import Times, moment_of
from gerdq_core.metrics.calibration import expected_calibration_error
from gerdq_core.metrics.detection import detection
from gerdq_core.metrics.uncertainty import rate_interval
from gerdq_core.reporting.report import Backtest, BacktestPeriod

_MOST_PERIODS, _FEWEST_ROWS = 12, 100


def backtest(classes: tuple[str, ...], probs: FloatArray, y: IntArray, times: Times) -> Backtest:
    """Cut the rows into periods of about equal size. The class that matters is the rarest that occurs."""
    counts = np.bincount(y, minlength=len(classes))
    k, ordered = int(np.where(counts, counts, len(y) + 1).argmin()), np.sort(times)
    count = int(np.clip(len(y) // _FEWEST_ROWS, 1, _MOST_PERIODS))
    period = np.searchsorted(np.unique(ordered[np.arange(count) * len(y) // count]), times, "right")
    periods = []
    for rows in (np.flatnonzero(period == number) for number in np.unique(period)):
        own, right, hit = probs[rows], probs[rows].argmax(axis=1) == y[rows], y[rows] == k
        periods.append(
            BacktestPeriod(
                moment_of(times[rows].min()).isoformat(),
                moment_of(times[rows].max()).isoformat(),
                len(rows),
                float(right.mean()),
                expected_calibration_error(own.max(axis=1), right, 10),
                float(-np.log(np.maximum(own[np.arange(len(rows)), y[rows]], 1e-12)).mean()),
                float(own[:, k].mean()),
                float(hit.mean()),
                rate_interval(int(hit.sum()), len(rows), 0.05),
                ranked.auroc if (ranked := detection(own[:, k], hit)) else None,
            )
        )
    return Backtest(classes[k], tuple(periods))
