"""A random sample of nodes, labelled by the user: the only evidence that proves anything."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from gerdq_core.base.arrays import BoolArray, IntArray
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.data.predictions import Predictions
from gerdq_core.errors import InputError
from gerdq_core.guarantees.wording import counted

UNANSWERED = -2
LEAST_SHARE = 1e-6
# Keeps the draw apart from any other use of the same seed, such as the one that chose the labels.
_STREAM = 0xA0D17


@dataclass(frozen=True, eq=False)
class Audit:
    """Shapes:
    nodes: [n] positions, in the order drawn.
    y: [n] the answers: a position in the job's classes, NO_LABEL for any other label, or UNANSWERED.
    """

    nodes: IntArray
    y: IntArray
    min_confidence: float = 0.0
    id: str | None = None

    def correct(self, predictions: Predictions) -> BoolArray:
        """[n] An unknown node and a missing answer are both errors."""
        return predictions.predicted[self.nodes] == self.y


def eligible(predictions: Predictions, min_confidence: float = 0.0) -> BoolArray:
    """[N] the nodes that an audit draws from and speaks for."""
    return predictions.unlabelled & (predictions.confidence >= min_confidence)


def draw_audit(predictions: Predictions, size: int, min_confidence: float = 0.0, seed: int = 0) -> Audit:
    """Draw uniformly from the nodes whose label the job did not use; all of them when there are at most `size`.

    With the same seed and `min_confidence`, a larger audit begins with the nodes of a smaller one.
    """
    if size < 1:
        raise InputError(f"size must be at least 1, not {size}.")
    pool = eligible(predictions, min_confidence)
    if not predictions.unlabelled.any():
        raise InputError("The job used the label of every node, so none is left to audit.")
    if not pool.any():
        highest = predictions.confidence[predictions.unlabelled].max()
        raise InputError(
            f"No unlabelled node has a confidence of {min_confidence} or more; "
            f"the highest is {highest}. Lower min_confidence."
        )
    order = np.random.default_rng([seed, _STREAM]).permutation(len(pool))
    nodes = order[pool[order]][:size]
    return Audit(nodes, np.full(len(nodes), UNANSWERED), min_confidence)


def answer_audit(predictions: Predictions, audit: Audit, labels: ArrayLike | Sequence[str | None]) -> Audit:
    """The audit with these answers, one for each of `audit.nodes`, in place of any earlier ones.

    None, NaN or a blank is a missing answer. Any label outside the job's classes means unknown.
    """
    given = np.asarray(labels, object)
    if given.shape != audit.nodes.shape:
        raise InputError(f"Give one label for each of the audit's {len(audit.nodes):,} nodes, not shape {given.shape}.")
    position = {name: k for k, name in enumerate(predictions.classes)} | {"": UNANSWERED}
    return replace(audit, y=np.array([position.get(_as_text(label), NO_LABEL) for label in given]))


def answer_warnings(classes: Sequence[str], labels: Sequence[str | None]) -> list[str]:
    """What may be a slip in an audit's answers, since each slip counts as an error."""
    warnings = []
    if missing := sum(not label for label in labels):
        warnings.append(f"No answer was given for {counted(missing, 'node')}; each counts as an error.")
    alike = {_loosely(name): name for name in classes}
    for label in sorted({label for label in labels if label} - set(classes)):
        if _loosely(label) in alike:
            warnings.append(f'"{label}" counts as unknown; if you meant "{alike[_loosely(label)]}", answer again.')
    return warnings


def require_share(name: str, value: float) -> None:
    if not LEAST_SHARE <= value <= 1 - LEAST_SHARE:
        raise InputError(f"{name} must lie between 0.000001 and 0.999999, such as 0.9 for 90%; {value} does not.")


def _as_text(label: object) -> str:
    # A column of class numbers with a gap in it holds floats.
    if isinstance(label, float):
        return "" if np.isnan(label) else str(label).removesuffix(".0")
    return "" if label is None else str(label)


def _loosely(label: str) -> str:
    return label.strip().casefold().removesuffix(".0").lstrip("0")
