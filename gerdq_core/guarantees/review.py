"""The nodes most worth a person's look."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.data.predictions import Predictions
from gerdq_core.errors import InputError
from gerdq_core.guarantees.wording import percent

Reason = Literal["label_looks_wrong", "likely_unknown", "torn"]
_LABEL_DOUBTED_BELOW = 0.1
_TORN_WITHIN = 0.2


@dataclass(frozen=True)
class Doubt:
    """Why a node is worth a look. `label` is the class that the job was given for it."""

    reason: Reason
    detail: str
    predicted: str
    runner_up: str
    label: str | None
    confidence: float
    p_unknown: float


@dataclass(frozen=True)
class ReviewItem(Doubt):
    node: int


@dataclass(frozen=True)
class ReviewQueue:
    """`counts` tells how many nodes the whole queue holds for each reason."""

    items: tuple[ReviewItem, ...]
    counts: dict[Reason, int]


def review_queue(
    predictions: Predictions, limit: int = 100, offset: int = 0, reason: Reason | None = None
) -> ReviewQueue:
    """The reasons take turns, each with its strongest case first, so that a common one cannot bury a rare one."""
    if reason not in (None, *get_args(Reason)):
        raise InputError(f"reason must be one of {', '.join(get_args(Reason))}; not {reason!r}.")
    ranked = _candidates(predictions)
    turns = sorted(
        (rank, why, node)
        for why, nodes in ranked.items()
        if reason in (None, why)
        for rank, node in enumerate(nodes[: offset + limit].tolist())
    )
    items = tuple(_item(predictions, node, why) for _, why, node in turns[offset : offset + limit])
    return ReviewQueue(items, {why: len(nodes) for why, nodes in ranked.items()})


def _candidates(predictions: Predictions) -> dict[Reason, IntArray]:
    probs, p_unknown, unlabelled = predictions.probs, predictions.p_unknown, ~predictions.label_used
    of_label = probs[np.arange(len(probs)), np.maximum(predictions.given, 0)]
    second, first = np.partition(probs, -2, axis=1)[:, -2:].T
    doubted = (predictions.given != NO_LABEL) & (of_label < _LABEL_DOUBTED_BELOW) & (first > 0.5)
    unknown = unlabelled & (p_unknown >= 0.5)
    return {
        "label_looks_wrong": _ranked(doubted, -of_label),
        "likely_unknown": _ranked(unknown, p_unknown),
        # A runner-up near one half marks a real contest between two classes, not a node that is vague about all.
        "torn": _ranked(unlabelled & ~unknown & (first - second < _TORN_WITHIN), (1 - p_unknown) * second),
    }


def _ranked(chosen: BoolArray, strength: FloatArray) -> IntArray:
    nodes = np.flatnonzero(chosen)
    return nodes[np.argsort(-strength[nodes], kind="stable")]


def _item(predictions: Predictions, node: int, reason: Reason) -> ReviewItem:
    probs, classes, given = predictions.probs[node], predictions.classes, predictions.given[node]
    first, second = np.argsort(-probs, kind="stable")[:2]
    p_unknown = float(predictions.p_unknown[node])
    if reason == "likely_unknown":
        detail = f"Likely of no known class ({percent(p_unknown)})."
    elif reason == "torn":
        detail = f'Torn between "{classes[first]}" ({probs[first]:.0%}) and "{classes[second]}" ({probs[second]:.0%}).'
    else:
        detail = (
            f'Labelled "{classes[given]}" ({probs[given]:.0%}), but looks like "{classes[first]}" ({probs[first]:.0%}).'
        )
    label = None if given == NO_LABEL else classes[given]
    confidence = float(predictions.confidence[node])
    return ReviewItem(reason, detail, classes[first], classes[second], label, confidence, p_unknown, node)
