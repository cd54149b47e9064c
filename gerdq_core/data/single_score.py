"""The output of a model of two classes that gives one score: that of the positive class."""

from collections.abc import Sequence

import numpy as np

from gerdq_core.base.arrays import FloatArray
from gerdq_core.base.quoting import listing, quoted
from gerdq_core.data.labels import NO_LABEL, NONE_OF_THESE, Labels, Scores, Split
from gerdq_core.errors import InputError


def other_class(positive_class: str, labels: Labels | None, unknown_classes: Sequence[str] = ()) -> str:
    """The labels' one class beside the positive one. Test labels name no class."""
    if labels is None or not labels.count:
        raise InputError("positive_class needs the labels, which name the other class; add them first.")
    if positive_class not in labels.classes:
        raise InputError(f"positive_class is {quoted(positive_class)}, but the labels are {listing(labels.classes)}.")
    fitted = (labels.y != NO_LABEL) & (True if labels.split is None else labels.split != Split.TEST)
    named = (labels.classes[k] for k in np.unique(labels.y[fitted]))
    others = [name for name in named if name != positive_class and name not in (*unknown_classes, NONE_OF_THESE)]
    if len(others) != 1:
        raise InputError(
            f"One column of scores is for two classes, but beside {quoted(positive_class)} the labels have "
            f"{listing(others)}; give a column for each of the model's classes, and leave out positive_class."
        )
    return others[0]


def paired(logits: FloatArray, other: str, positive_class: str, order: Sequence[str]) -> Scores:
    """Scores from `logits` [N, 2] of the other and the positive class, with the classes in `order`.

    The positive class wins above a probability of 0.5, and the other at exactly 0.5.
    """
    logits = logits.copy()
    logits[logits[:, 0] == logits[:, 1], 1] -= 1e-9
    if order.index(other) < order.index(positive_class):
        return Scores((other, positive_class), logits)
    return Scores((positive_class, other), logits[:, ::-1].copy())
