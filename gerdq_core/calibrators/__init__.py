"""The maps from a frozen model's logits to class probabilities. Each is imported only when it is asked for."""

from dataclasses import dataclass
from pkgutil import resolve_name

import numpy as np

from gerdq_core.arrays import FloatArray, IntArray, State
from gerdq_core.calibrators.base import Calibrator, Scored
from gerdq_core.errors import InputError

_CALIBRATORS = {
    "none": "identity:Identity",
    "temperature": "temperature:Temperature",
}


@dataclass(frozen=True, eq=False)
class Calibration:
    """`probs` [N, C] float64, and what `restore(name, state)` needs. `name` is never `auto`."""

    name: str
    probs: FloatArray
    state: State


def calibrate(
    name: str, scored: Scored, y: IntArray, nodes: IntArray, seed: int, cross_validate: bool, keep_classes: bool = False
) -> Calibration:
    """Fit the calibrator of this name on the labels of `nodes`."""
    name = "temperature" if name == "auto" else name
    kind = _kind(name)
    fitted = kind.fit(scored, y, nodes, seed)
    probs = fitted.probabilities(scored)
    if cross_validate and len(nodes) >= 5:
        for fold in range(5):
            held = nodes[fold::5]
            probs[held] = kind.fit(scored, y, np.setdiff1d(nodes, held), seed).probabilities(scored)[held]
    return Calibration(name, probs, fitted.state())


def restore(name: str, state: State) -> Calibrator:
    """The calibrator that `calibrate` fitted."""
    return _kind(name).restore(state)


def _kind(name: str) -> type[Calibrator]:
    if name not in _CALIBRATORS:
        raise InputError(f"calibrator must be one of auto, {', '.join(_CALIBRATORS)}, not {name!r}.")
    return resolve_name(f"{__name__}.{_CALIBRATORS[name]}")
