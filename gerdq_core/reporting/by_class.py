"""The report's row for each class."""

import numpy as np

from gerdq_core.data.labels import NO_LABEL, Supervision, Truth
from gerdq_core.data.predictions import Predictions
from gerdq_core.metrics.one_class import ClassFigures, score_class
from gerdq_core.reporting.report import ClassRow

_FALSE_ALARMS = 0.02
"""The chance that any class of a calibrated job is called off."""


def class_rows(predictions: Predictions, scored: Truth, supervision: Supervision | None = None) -> tuple[ClassRow, ...]:
    def count(classes: np.ndarray) -> list[int]:
        return np.bincount(classes[classes != NO_LABEL], minlength=len(predictions.classes)).tolist()

    predicted, given = predictions.predicted, predictions.given
    labelled, chosen = count(given), count(predicted[predictions.classified])
    n, right = count(scored.y), count(scored.y[predicted[scored.nodes] == scored.y])
    found = count(predicted[predictions.unlabelled & (predictions.confidence >= 0.5)])
    # Answers to an audit that was drawn with the review may name the new class too.
    later = np.union1d(supervision.selected, supervision.random) if supervision else np.arange(0)
    reviewed, recent = count(given[supervision.selected if supervision else later]), count(given[later])
    held_out, recognised = (count(given[predictions.held_out & part]) for part in (True, predicted == given))
    rows = []
    for k, (name, figures) in enumerate(zip(predictions.classes, class_figures(predictions, scored), strict=True)):
        added = reviewed[k] > 0 and recent[k] == labelled[k]
        recall = recognised[k] / held_out[k] if held_out[k] else None
        rows.append(
            ClassRow(
                name=name,
                labelled=labelled[k],
                predicted=chosen[k],
                scored=n[k],
                accuracy=right[k] / n[k] if n[k] else None,
                **vars(figures),
                found=found[k],
                added=added,
                held_out_recall=recall,
                learned=found[k] > 0 and (recall is None or recall >= 0.5) if added else None,
            )
        )
    return tuple(rows)


def unsampled_new_classes(supervision: Supervision) -> list[str]:
    """The classes that only a review named, where the random sample has answers of no known class.

    Those answers may be older than the name, so they do not count the nodes that are unknown now.
    """
    y = supervision.y
    if not (y[supervision.random] == NO_LABEL).any():
        return []
    older = np.setdiff1d(supervision.labelled, supervision.selected)
    return [supervision.classes[k] for k in np.setdiff1d(y[supervision.labelled], y[older])]


def class_figures(predictions: Predictions, sample: Truth) -> list[ClassFigures]:
    """Score each `prob_` column on the sample's nodes of known classes."""
    known = sample.y != NO_LABEL
    probs, y = predictions.probs[sample.nodes[known]], sample.y[known]
    return [score_class(probs[:, k], y == k, _FALSE_ALARMS / probs.shape[1]) for k in range(probs.shape[1])]
