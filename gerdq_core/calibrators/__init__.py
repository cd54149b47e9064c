"""The maps from a frozen model's logits to class probabilities. Each is imported only when it is asked for."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np

from gerdq_core.base.arrays import FloatArray, IntArray, State
from gerdq_core.calibrators import auto
from gerdq_core.calibrators.base import Calibrator, Scored
from gerdq_core.calibrators.cross_validation import held_out_rows, pointwise_rows
from gerdq_core.calibrators.pointwise import Pointwise
from gerdq_core.calibrators.unfolded import unfold
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.errors import InputError

if TYPE_CHECKING:
    from gerdq_core.selection.crossfit import CrossFit

_CALIBRATORS = {
    "none": "identity:Identity",
    "temperature": "temperature:Temperature",
    "vector": "vector:Vector",
    "ets": "ets:Ets",
    "cagcn": "cagcn:CaGcn",
    "cagcn-st": "cagcn_st:CaGcnSt",
    "gats": "gats:Gats",
    "gets": "gets:Gets",
    "wats": "wats:Wats",
}
_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Calibration:
    """`probs` [N, C] float64, and what `restore(name, state)` needs. `name` is never `auto`."""

    name: str
    probs: FloatArray
    state: State


def calibrate(
    name: str,
    scored: Scored,
    y: IntArray,
    nodes: IntArray,
    seed: int,
    cross_validate: bool,
    keep_classes: bool = False,
    source: "CrossFit | None" = None,
) -> Calibration:
    """Fit the calibrator of this name on the labels of `nodes`.

    With `cross_validate`, the rows of `nodes` come from calibrators that were not fitted on them.
    `keep_classes` bars `auto` from changing a predicted class. `source` is the cross-fit that held out `nodes`,
    if their logits come from one.
    """
    if name != "none" and not len(nodes):
        raise InputError(f'Calibrator "{name}" has no label to fit on; add validation labels, or choose "none".')
    nodes, cross_validate = np.sort(nodes), cross_validate and len(nodes) > 1
    logits, labels = scored.logits[nodes].astype(np.float64), y[nodes]
    if name == "auto":
        name, learn = auto.choose(logits, labels, keep_classes)
    elif issubclass(kind := kind_of(name), Pointwise):
        learn = kind.learn
    else:
        return _calibrate_on_graph(name, scored, y, nodes, seed, cross_validate, source)
    fitted = learn(logits, labels)
    probs = fitted.probabilities(scored)
    if cross_validate:
        probs[nodes] = pointwise_rows(learn, logits, labels)
    return Calibration(name, probs, fitted.state())


def restore(name: str, state: State) -> Calibrator:
    """The calibrator that `calibrate` fitted."""
    return kind_of(name).restore(state)


def _calibrate_on_graph(
    name: str, scored: Scored, y: IntArray, nodes: IntArray, seed: int, cross_validate: bool, source: "CrossFit | None"
) -> Calibration:
    kind, seen, rows = kind_of(name), scored, nodes
    if source and (hops := getattr(kind, "hops", 0)):
        seen, place = unfold(scored, source, hops)
        rows, labels = place[nodes], y[nodes]
        y = np.full(len(seen.logits), NO_LABEL)
        y[rows] = labels

    def predict(rest: IntArray, held: IntArray) -> FloatArray:
        visible = y.copy()
        visible[rows[held]] = NO_LABEL
        return kind.fit(seen, visible, rows[rest], seed).probabilities(seen)[rows[held]]

    fitted = kind.fit(seen, y, rows, seed)
    probs = fitted.probabilities(scored)
    if cross_validate:
        probs[nodes] = held_out_rows(seen.logits[rows], y[rows], _FOLDS, predict)
    return Calibration(name, probs, fitted.state())


def kind_of(name: str) -> type[Calibrator]:
    if name not in _CALIBRATORS:
        raise InputError(f"calibrator must be one of auto, {', '.join(_CALIBRATORS)}, not {name!r}.")
    return resolve_name(f"{__name__}.{_CALIBRATORS[name]}")
