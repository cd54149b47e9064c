"""A random sample of nodes, labelled by the user: the only evidence that proves anything."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gerdq_core.arrays import BoolArray, IntArray
from gerdq_core.errors import InputError
from gerdq_core.labels import NO_LABEL
from gerdq_core.predictions import Predictions

UNANSWERED = -2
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
    return ~predictions.label_used & (predictions.confidence >= min_confidence)


def draw_audit(predictions: Predictions, size: int, min_confidence: float = 0.0, seed: int = 0) -> Audit:
    """Draw uniformly from the nodes whose label the job did not use; all of them when there are at most `size`.

    With the same seed and `min_confidence`, a larger audit begins with the nodes of a smaller one.
    """
    if size < 1:
        raise InputError(f"size must be at least 1, not {size}.")
    pool = eligible(predictions, min_confidence)
    if predictions.label_used.all():
        raise InputError("The job used the label of every node, so none is left to audit.")
    if not pool.any():
        highest = predictions.confidence[~predictions.label_used].max()
        raise InputError(
            f"No unlabelled node has a confidence of {min_confidence} or more; "
            f"the highest is {highest}. Lower min_confidence."
        )
    order = np.random.default_rng([seed, _STREAM]).permutation(len(pool))
    nodes = order[pool[order]][:size]
    return Audit(nodes, np.full(len(nodes), UNANSWERED), min_confidence)


def answer_audit(predictions: Predictions, audit: Audit, labels: Sequence[str | None] | Mapping[int, str]) -> Audit:
    """The audit with these answers in place of any earlier ones.

    `labels` holds one class name for each of `audit.nodes`, or maps node positions to names. None or a blank
    is a missing answer. Any label outside the job's classes means unknown.
    """
    given = [labels.get(node) for node in audit.nodes.tolist()] if isinstance(labels, Mapping) else labels
    if len(given) != len(audit.nodes):
        raise InputError(f"The audit has {len(audit.nodes):,} nodes, but {len(given):,} labels were given.")
    position = {name: k for k, name in enumerate(predictions.classes)} | {"": UNANSWERED}
    y = [UNANSWERED if label is None else position.get(str(label), NO_LABEL) for label in given]
    return replace(audit, y=np.array(y))


def require_share(name: str, value: float) -> None:
    if not 0 < value < 1:
        raise InputError(f"{name} must lie between 0 and 1, such as 0.9 for 90%; {value} does not.")
