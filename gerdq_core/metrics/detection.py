"""How well a score tells unknown nodes from known ones."""

from typing import NamedTuple

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray


class Detection(NamedTuple):
    """Unknown is positive. `aupr` is average precision.

    `fpr95` is the share of known nodes flagged at the strictest threshold that catches 95% of the unknown ones.
    """

    auroc: float
    aupr: float
    fpr95: float


def detection(score: FloatArray, unknown: BoolArray) -> Detection | None:
    """None when either group is empty. Shapes: score [N], higher for unknown; unknown [N]."""
    if unknown.all() or not unknown.any():
        return None
    _, level = np.unique(-score, return_inverse=True)
    caught, flagged = np.bincount(level, unknown).cumsum(), np.bincount(level).cumsum()
    recall, false_alarms = caught / caught[-1], (flagged - caught) / (flagged[-1] - caught[-1])
    return Detection(
        auroc=float(np.trapezoid(np.append(0, recall), np.append(0, false_alarms))),
        aupr=float(np.diff(recall, prepend=0) @ (caught / flagged)),
        fpr95=float(false_alarms[np.argmax(recall >= 0.95)]),
    )
