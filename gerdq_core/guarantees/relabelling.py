"""Answers from a review or an audit, added to a job's labels for the next job."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gerdq_core.data.label_changes import extend
from gerdq_core.data.labels import NO_LABEL, NONE_OF_THESE, Labels, Split
from gerdq_core.data.predictions import Predictions
from gerdq_core.errors import InputError
from gerdq_core.guarantees.audit import UNANSWERED, Audit, eligible

_MOST_SKIPPED = 0.1


def add_answers(
    labels: Labels,
    predictions: Predictions,
    *,
    review: Mapping[int, str] | None = None,
    audit: Audit | None = None,
    audit_labels: Sequence[str | None] = (),
    own_scores: bool = False,
) -> Labels:
    """A job's `labels` with answers added. A job that learns from them needs a new audit to prove anything.

    A review's answers count as selected, and any text in them names a class. An audit's answers become the
    `random` labels; those outside the classes count as "none of these".

    Args:
        review: each node's label, by position.
        audit_labels: the text of the audit's answers, so that those naming a class from `review` can count as it.
        own_scores: the labels are for calibrating the user's own model, which has seen none of the answers.
    """
    review = review or {}
    if audit is not None:
        names = (*predictions.classes, NONE_OF_THESE)
        texts = dict(zip(audit.nodes.tolist(), audit_labels, strict=False))
        named, answered = set(review.values()), audit.answered()
        answers = {
            node: str(texts[node]) if k == NO_LABEL and texts.get(node) in named else names[k]
            for node, k in zip(answered.nodes.tolist(), answered.y.tolist(), strict=True)
        }
        has_sample = labels.split is not None and bool((labels.split == Split.RANDOM).any())
        covers_all = labels.frame is None or bool(labels.frame[predictions.unlabelled].all())
        # A sample of one class's likely nodes, or of a part of what an earlier sample covered, anchors nothing.
        if audit.is_for_one_class or (has_sample and covers_all and not audit.is_uniform):
            labels = _extended(labels, answers, Split.NONE, own_scores)
        else:
            _require_random(audit)
            labels = _extended(replace(labels, frame=None) if covers_all else labels, answers, Split.RANDOM, own_scores)
            labels = replace(labels, frame=None if audit.is_uniform else eligible(predictions, audit.min_confidence))
    return _extended(labels, review, Split.NONE, own_scores) if review else labels


def _require_random(audit: Audit) -> None:
    """The first answers of an audit are a random sample too. Those left after skipping the hard ones are not."""
    given = np.flatnonzero(audit.y != UNANSWERED)
    if not len(given):
        raise InputError("The audit has no answers yet; answer it first.")
    if (skipped := int(given[-1] + 1 - len(given))) > _MOST_SKIPPED * (given[-1] + 1):
        raise InputError(
            f"{skipped:,} of the audit's first {given[-1] + 1:,} nodes have no answer, so the rest are no random "
            f'sample. Answer them first; "{NONE_OF_THESE}" is an answer too.'
        )


def _extended(base: Labels, answers: Mapping[int, str], part: Split, own_scores: bool) -> Labels:
    classes, nodes = sorted(set(answers.values())), list(answers)
    y, split = np.full(len(base.y), NO_LABEL, np.int32), np.zeros(len(base.y), np.int8)
    y[nodes], split[nodes] = [classes.index(name) for name in answers.values()], part
    labels = extend(base, Labels(tuple(classes), y, split if part else None))[0]
    if not own_scores or labels.split is None:
        return labels
    # `train` means that the user's model learned from a label, which only those marked so before can be.
    unseen = (labels.split == Split.TRAIN) & (True if base.split is None else base.split != Split.TRAIN)
    return replace(labels, split=np.where(unseen, Split.VAL, labels.split).astype(np.int8))
