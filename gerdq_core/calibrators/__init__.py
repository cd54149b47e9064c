"""The maps from a frozen model's logits to class probabilities. Each is imported only when it is asked for."""

from dataclasses import dataclass
from pkgutil import resolve_name

import numpy as np

from gerdq_core.base.arrays import FloatArray, IntArray, StateDict
from gerdq_core.calibrators import auto, cross_validation
from gerdq_core.calibrators.base import Calibrator, Scored
from gerdq_core.calibrators.pointwise import Pointwise
from gerdq_core.calibrators.unfolded import unfold
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.errors import InputError
from gerdq_core.methods import CALIBRATORS
from gerdq_core.selection.crossfit import CrossFit
from gerdq_core.selection.folds import Fold

_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Calibration:
    """A fit's `probs` [N, C] float64, and what `restore(name, state)` needs. `name` is never `auto`."""

    name: str
    probs: FloatArray
    state: StateDict


def calibrate(
    name: str,
    scored: Scored,
    y: IntArray,
    nodes: IntArray,
    seed: int,
    cross_validate: bool,
    source: CrossFit | None = None,
) -> Calibration:
    """Fit the calibrator of this name on the labels of `nodes`.

    With `cross_validate`, the rows of `nodes` come from calibrators that were not fitted on them.
    `source` is the cross-fit that held out `nodes`, if their logits come from one.
    """
    if name != "none" and not len(nodes):
        raise InputError(f'Calibrator "{name}" has no label to fit on; add validation labels, or choose "none".')
    nodes, cross_validate = np.sort(nodes), cross_validate and len(nodes) > 1
    logits, labels = scored.logits[nodes].astype(np.float64), y[nodes]
    if name == "auto":
        name, learn = auto.choose(logits, labels)
    elif issubclass(kind := kind_of(name), Pointwise):
        learn = kind.learn
    else:
        return _calibrate_on_graph(name, scored, y, nodes, seed, cross_validate, source)
    fitted = learn(logits, labels)
    probs = fitted.probabilities(scored)
    if cross_validate:
        probs = cross_validation.cross_validate_pointwise(learn, scored.logits, y, nodes).merged(probs)
    return Calibration(name, probs, fitted.state())


def restore(name: str, state: StateDict) -> Calibrator:
    """Rebuild the calibrator that `calibrate` fitted."""
    return kind_of(name).restore(state)


def _calibrate_on_graph(
    name: str, scored: Scored, y: IntArray, nodes: IntArray, seed: int, cross_validate: bool, source: CrossFit | None
) -> Calibration:
    kind, seen, visible = kind_of(name), scored, y
    place: IntArray = np.arange(len(y))
    if source and (hops := getattr(kind, "hops", 0)):
        seen, place = unfold(scored, source, hops)
        visible = np.full(len(seen.logits), NO_LABEL)
        visible[place[nodes]] = y[nodes]

    def predict(fold: Fold) -> FloatArray:
        held_out, rest = place[fold.held_out], visible.copy()
        rest[held_out] = NO_LABEL
        return kind.fit(seen, rest, place[fold.split.train], seed).probabilities(seen)[held_out]

    fitted = kind.fit(seen, visible, place[nodes], seed)
    probs = fitted.probabilities(scored)
    if cross_validate:
        probs = cross_validation.cross_validate(seen.logits[place[nodes]], y, nodes, _FOLDS, predict).merged(probs)
    return Calibration(name, probs, fitted.state())


def kind_of(name: str) -> type[Calibrator]:
    if name not in CALIBRATORS:
        raise InputError(f"calibrator must be one of auto, {', '.join(CALIBRATORS)}, not {name!r}.")
    return resolve_name(f"{__name__}.{CALIBRATORS[name]}")
