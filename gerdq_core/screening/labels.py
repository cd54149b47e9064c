"""Labelled nodes that differ from the others in a way that no calibration can mend."""

import numpy as np
from scipy.special import softmax

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.data.labels import Supervision
from gerdq_core.errors import InputError

_FEWEST = 20
_STANDARD_ERRORS = 4
_LEAST_LEAD = 0.1
"""By this much the rank of the labelled nodes' confidence must lie above the middle of the other nodes'."""


def check_edges_alike(counts: IntArray, labelled: IntArray, others: IntArray) -> None:
    """Refuse labels that show nothing of what edges do. `counts` [N] are the nodes' edges."""
    if min(len(labelled), len(others)) < _FEWEST:
        return
    own, theirs = (float((counts[nodes] > 0).mean()) for nodes in (labelled, others))
    if own <= 0.05 and theirs >= 0.5:
        raise InputError(
            f"Only {own:.0%} of the labelled nodes have an edge, but {theirs:.0%} of the others do, so the labels "
            "cannot "
            "show how to read edges. Add the labelled nodes' edges, or label some nodes that have edges."
        )


def check_unseen(logits: FloatArray, supervision: Supervision, others: IntArray) -> None:
    """Refuse scores without a split if their model has trained on the labels.

    It is then surer of the labelled nodes than of the others in the same class, and still right more often than that.
    """
    labelled = supervision.labelled
    if supervision.has_masks or min(len(labelled), len(others)) < _FEWEST:
        return
    own, theirs = (
        softmax(logits[nodes].astype(np.float64), axis=1) for nodes in (labelled, others[:: 1 + len(others) // 10**5])
    )
    ranks = []
    for k in np.intersect1d(own.argmax(axis=1), theirs.argmax(axis=1)):
        top, rivals = own[own.argmax(axis=1) == k, k], np.sort(theirs[theirs.argmax(axis=1) == k, k])
        ranks += [(np.searchsorted(rivals, top, "left") + np.searchsorted(rivals, top, "right")) / (2 * len(rivals))]
    rank = np.concatenate(ranks) if ranks else np.full(1, 0.5)
    error = np.sqrt((1 / len(rank) + 1 / len(theirs)) / 12)
    accuracy = float((own.argmax(axis=1) == supervision.y[labelled]).mean())
    flawless = accuracy >= max(0.98, own.max(axis=1).mean() - 0.02)
    if rank.mean() - 0.5 > max(_LEAST_LEAD / (1 + flawless), _STANDARD_ERRORS * error) and (
        flawless or accuracy > own.max(axis=1).mean()
    ):
        raise InputError(
            f"Your model seems to have trained on these labels: it gets {accuracy:.0%} of them right, and is surer of "
            f"them ({own.max(axis=1).mean():.0%}) than of the other nodes ({theirs.max(axis=1).mean():.0%}). Give the "
            "labels a column split, with train for those that it saw and val for those that it never did."
        )
