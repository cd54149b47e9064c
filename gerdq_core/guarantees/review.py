"""The nodes most worth a person's look."""

from dataclasses import dataclass, field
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
_SUSPECT_SHARE = 0.1
"""Where `p_unknown` is withheld, this share of the unlabelled nodes, the most suspect, is offered for review."""
_STREAM = 0x5B2EAD


@dataclass(frozen=True)
class Doubt:
    """Why a node is worth a look. `label` is the class that the job was given for it.

    `cluster` is a likely-unknown node's position in the report's clusters.
    """

    reason: Reason
    detail: str
    predicted: str
    runner_up: str
    label: str | None
    confidence: float
    p_unknown: float
    cluster: int | None = field(default=None, kw_only=True)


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
    """List the nodes to look at. The reasons take turns, so that a common one cannot bury a rare one.

    Likely-unknown nodes are spread over the suspects and their clusters. The other reasons run from the strongest case.
    """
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


def is_queued(predictions: Predictions, node: int) -> bool:
    return any(node in nodes for nodes in _candidates(predictions).values())


def _candidates(predictions: Predictions) -> dict[Reason, IntArray]:
    probs, p_unknown, unlabelled = predictions.probs, predictions.p_unknown, predictions.unlabelled
    of_label = probs[np.arange(len(probs)), np.maximum(predictions.given, 0)]
    second, first = np.partition(probs, -2, axis=1)[:, -2:].T
    doubted = (predictions.given != NO_LABEL) & (of_label < _LABEL_DOUBTED_BELOW) & (first > 0.5)
    unknown = _suspects(predictions)
    return {
        "label_looks_wrong": _ranked(doubted & predictions.classified, -of_label),
        "likely_unknown": _spread(predictions, np.flatnonzero(unknown)),
        # A runner-up near one half marks a real contest between two classes, not a node that is vague about all.
        "torn": _ranked(unlabelled & ~unknown & (first - second < _TORN_WITHIN), (1 - p_unknown) * second),
    }


def _suspects(predictions: Predictions) -> BoolArray:
    unlabelled, suspicion = predictions.unlabelled, predictions.suspicion
    suspects = predictions.p_unknown >= 0.5
    if suspicion is not None and unlabelled.any():
        suspects |= suspicion > np.quantile(suspicion[unlabelled], 1 - _SUSPECT_SHARE)
    if predictions.cluster is not None:
        suspects |= predictions.cluster >= 0
    return suspects & unlabelled


def _spread(predictions: Predictions, suspects: IntArray) -> IntArray:
    """Order the suspects so that every first page is a sample of them all.

    The strongest cases lie in one tight spot, from which a model would learn only that spot. So each cluster
    opens with its strongest case, and then takes turns in proportion to its size, in a seeded random order that
    leans to the stronger cases (Efraimidis & Spirakis, 2006).
    """
    strength = (predictions.p_unknown if predictions.suspicion is None else predictions.suspicion)[suspects]
    weight = np.maximum(predictions.p_unknown[suspects], 0.5) ** 2
    lot = np.random.default_rng(_STREAM).exponential(size=len(suspects)) / weight
    cluster = np.zeros(len(suspects), int) if predictions.cluster is None else predictions.cluster[suspects]
    turn = np.empty(len(suspects))
    for k in np.unique(cluster):
        members = np.flatnonzero(cluster == k)
        lot[members[strength[members].argmax()]] = -1
        turn[members[np.argsort(lot[members])]] = np.arange(len(members)) / len(members)
    return suspects[np.lexsort((-strength, turn))]


def _ranked(chosen: BoolArray, strength: FloatArray) -> IntArray:
    nodes = np.flatnonzero(chosen)
    return nodes[np.argsort(-strength[nodes], kind="stable")]


def _item(predictions: Predictions, node: int, reason: Reason) -> ReviewItem:
    probs, classes, given = predictions.probs[node], predictions.classes, predictions.given[node]
    first, order = predictions.predicted[node], np.argsort(-probs, kind="stable")
    likeliest, second = order[0], order[order != first][0]
    p_unknown = float(predictions.p_unknown[node])
    if reason == "likely_unknown" and p_unknown < 0.5:
        detail = "Unlike the labelled nodes: it may be of no known class, or of a kind that nobody has labelled."
    elif reason == "likely_unknown":
        detail = f"Likely of no known class ({percent(p_unknown)})."
    elif reason == "torn":
        detail = f'Torn between "{classes[first]}" ({probs[first]:.0%}) and "{classes[second]}" ({probs[second]:.0%}).'
    else:
        looks = f'"{classes[likeliest]}" ({probs[likeliest]:.0%})'
        detail = f'Labelled "{classes[given]}" ({probs[given]:.0%}), but looks like {looks}.'
    label = None if given == NO_LABEL else classes[given]
    confidence = float(predictions.confidence[node])
    cluster = None if predictions.cluster is None or predictions.cluster[node] < 0 else int(predictions.cluster[node])
    return ReviewItem(
        reason, detail, classes[first], classes[second], label, confidence, p_unknown, node, cluster=cluster
    )
