"""Flag nodes as unknown, with a bound on the share of known nodes among the flags."""

import math
from dataclasses import dataclass

import numpy as np

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.data.predictions import Predictions
from gerdq_core.guarantees.audit import UNANSWERED, Audit, eligible, require_share
from gerdq_core.guarantees.wording import counted, level


@dataclass(frozen=True, eq=False)
class UnknownFlags:
    """`nodes` are positions, the most suspect first."""

    nodes: IntArray
    certified: bool
    reason: str


def unknown_score(predictions: Predictions) -> FloatArray:
    """[N] higher for more likely unknown: `suspicion`, `p_unknown`, or 1 - confidence where that is 0 throughout."""
    if predictions.suspicion is not None:
        return predictions.suspicion
    return predictions.p_unknown if predictions.p_unknown[predictions.classified].any() else 1 - predictions.confidence


def conformal_p_values(scores: FloatArray, known: FloatArray) -> FloatArray:
    """p_i = (1 + #{j : known_j >= scores_i}) / (n + 1), against the scores of n known-class nodes."""
    return (1 + len(known) - np.searchsorted(np.sort(known), scores, side="left")) / (len(known) + 1)


def flag_unknown(
    predictions: Predictions, false_discovery_rate: float = 0.1, audit: Audit | None = None
) -> UnknownFlags:
    """Flag unlabelled nodes so that on average at most `false_discovery_rate` of the flags are of a known class.

    An audit of all unlabelled nodes proves that for the nodes outside it, by Benjamini-Hochberg on conformal
    p-values (Bates et al., 2023). Without one the rate is the model's own estimate.
    """
    require_share("false_discovery_rate", false_discovery_rate)
    rate, score, pool = false_discovery_rate, unknown_score(predictions), eligible(predictions)
    if audit is not None and audit.is_uniform:
        # Whether later stages were opened depends on the answers, so only the first is a sample of fixed size.
        audit = audit.open_stages()[0]
        pool[audit.nodes] = False
    nodes = np.flatnonzero(pool)
    nodes = nodes[np.argsort(-score[nodes], kind="stable")]
    rank = np.arange(1, len(nodes) + 1)
    if audit is None or not audit.is_uniform:
        flagged = nodes[(1 - predictions.p_unknown[nodes]).cumsum() <= rate * rank]
        reason = "This is the model's own estimate. To prove it, answer an audit drawn from all unlabelled nodes."
        return UnknownFlags(flagged, False, reason)

    # A missing answer counts against every flag.
    known = np.where(audit.y == UNANSWERED, np.inf, score[audit.nodes])[audit.y != NO_LABEL]
    flagged = nodes[: rank[conformal_p_values(score[nodes], known) * len(nodes) <= rank * rate].max(initial=0)]
    if len(flagged):
        return UnknownFlags(flagged, True, f"On average at most {level(rate)} of these nodes are of a known class.")
    reason = (
        f"No node can be flagged. With {counted(len(known), 'known-class label')} in the audit, flags come in "
        f"groups of at least {math.ceil(len(nodes) / (rate * (len(known) + 1))):,} or not at all; "
        "a larger audit, or a higher rate, finds smaller groups."
    )
    return UnknownFlags(flagged, True, reason)
