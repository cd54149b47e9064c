"""The confidence above which nodes can be accepted at a wanted precision."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import bdtr

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.data.predictions import Predictions
from gerdq_core.guarantees.audit import UNANSWERED, Audit, require_share
from gerdq_core.guarantees.planning import AuditPlan, fewest_labels, first_share, plan_audit
from gerdq_core.guarantees.ranking import Ranking, is_worth_accepting
from gerdq_core.guarantees.wording import counted, cutoff, level, percent
from gerdq_core.metrics.uncertainty import rate_lower_bound


@dataclass(frozen=True, kw_only=True)
class Threshold:
    """Accept the nodes with `confidence >= threshold`; it is null when no node is confident enough.

    `accepted` counts them among the nodes whose label the job did not use, and `coverage` is their share.
    `expected_precision` is their mean confidence. `precision_lower_bound` is proven, and null unless
    `certified`. `labels_needed` is the fewest audit labels above a threshold, in all, that could prove the
    precision given the errors found so far; `next_audit` is an audit that is likely to.
    """

    precision: float
    delta: float
    certified: bool
    threshold: float | None
    coverage: float
    accepted: int
    expected_precision: float | None
    precision_lower_bound: float | None = None
    labels_needed: int = 0
    next_audit: AuditPlan | None = None
    audit_id: str | None = None
    reason: str = ""


def find_threshold(
    predictions: Predictions, precision: float = 0.95, delta: float = 0.05, audit: Audit | None = None
) -> Threshold:
    """A threshold that `audit` proves with probability 1 - delta, or else the model's own estimate.

    Learn then Test (Angelopoulos et al., 2021): thresholds fixed without the answers are tested from strict
    to loose with p = BinomialCDF(errors; labels, 1 - precision), and the first failure ends the sequence.
    """
    require_share("precision", precision)
    require_share("delta", delta)
    ranking = Ranking.of(predictions)
    estimate = _at(ranking, ranking.estimate(precision), precision, delta)
    if audit is None:
        needed, plan = fewest_labels(precision, delta), plan_audit(ranking, precision, delta)
        cause = f"No audit has been answered; a proof takes at least {needed:,} audit labels, all of them right."
        advice = _advice(plan, ranking, needed, predictions)
        return replace(estimate, labels_needed=needed, next_audit=plan, reason=f"{cause} {advice}")

    pool, start = int(ranking.accepted(audit.min_confidence)), first_share(len(audit.nodes), precision, delta)
    ladder = ranking.thresholds(np.append(np.arange(start, 1, 0.02), 1), pool)
    if whole := len(audit.nodes) == pool:
        ladder = np.unique(ranking.confidence[ranking.accepted(ladder[0]) - 1 : pool])[::-1]
    ladder = ladder[: max(1, int(is_worth_accepting(ladder, precision).sum()))]
    labels, right = tally(predictions.confidence[audit.nodes], audit.correct(predictions), ladder)
    proof = (_prove_by_count if whole else _prove_by_test)(labels, right, precision, delta)
    if proof is None:
        return _refusal(replace(estimate, audit_id=audit.id), predictions, ranking, audit, float(ladder[0]))
    last, bound = proof
    return replace(
        _at(ranking, float(ladder[last]), precision, delta),
        certified=True,
        precision_lower_bound=max(precision, bound),
        audit_id=audit.id,
        reason=f"The audit proves a precision of at least {level(precision)} with probability {level(1 - delta)}: "
        f"{right[last]:,} of its {labels[last]:,} nodes at or above the threshold were right"
        + (", and it left no such node out." if whole else "."),
    )


def _prove_by_test(labels: IntArray, right: IntArray, precision: float, delta: float) -> tuple[int, float] | None:
    """The last threshold before the first failure, and its proven precision."""
    passes = (labels > 0) & (bdtr(labels - right, labels, 1 - precision) <= delta)
    if passes.all():
        return len(passes) - 1, min(rate_lower_bound(k, n, delta) for k, n in zip(right, labels, strict=True))
    # Where the answers chose the stopping point, only the tested level itself is proven (Hsu & Berger, 1999).
    return (int(passes.argmin()) - 1, precision) if passes[0] else None


def _prove_by_count(labels: IntArray, right: IntArray, precision: float, delta: float) -> tuple[int, float] | None:
    """An audit of every node leaves nothing to infer. A lucky handful at the top still does not count."""
    enough = np.flatnonzero((right / labels >= precision) & (labels >= fewest_labels(precision, delta)))
    return (int(enough[-1]), float(right[enough[-1]] / labels[enough[-1]])) if len(enough) else None


def tally(confidence: FloatArray, correct: BoolArray, thresholds: FloatArray) -> tuple[IntArray, IntArray]:
    """For each threshold, how many of these nodes it accepts, and how many of those are right."""
    every, right = (
        len(part) - np.searchsorted(np.sort(part), thresholds) for part in (confidence, confidence[correct])
    )
    return every, right


def _at(ranking: Ranking, threshold: float | None, precision: float, delta: float) -> Threshold:
    accepted = 0 if threshold is None else int(ranking.accepted(threshold))
    return Threshold(
        precision=precision,
        delta=delta,
        certified=False,
        threshold=threshold,
        coverage=accepted / len(ranking),
        accepted=accepted,
        expected_precision=float(ranking.precision[accepted - 1]) if accepted else None,
    )


def _refusal(
    estimate: Threshold, predictions: Predictions, ranking: Ranking, audit: Audit, strictest: float
) -> Threshold:
    precision, delta = estimate.precision, estimate.delta
    confidence = predictions.confidence[audit.nodes]
    tested = confidence >= strictest
    n, errors = int(tested.sum()), int((tested & ~audit.correct(predictions)).sum())
    missing = int((tested & (audit.y == UNANSWERED)).sum())
    needed, fewest = fewest_labels(precision, delta, errors), fewest_labels(precision, delta)
    expected_errors = (1 - confidence[tested & (audit.y != UNANSWERED)]).sum()
    plan = plan_audit(ranking, precision, delta, optimism=max(1, (errors - missing + 1) / (expected_errors + 1)))

    cause = (
        f"The audit does not prove {level(precision)}: it has {counted(n, 'label')} with a confidence of "
        f"{cutoff(strictest)} or more, and {counted(errors, 'error')} among them. "
        f"That takes at least {needed:,} labels, {needed - n:,} more"
        + (f" ({fewest:,} in all if none is wrong)." if errors and n < fewest else ".")
    )
    if missing:
        advice = f"Of those errors, {missing:,} are missing answers: answer every node of the audit first."
    else:
        advice = _advice(plan, ranking, fewest, predictions)
    if errors - missing > n * (1 - precision) and n >= fewest:
        cause += f" Only {percent(1 - errors / n)} were right, so do not rely on the estimated threshold."
    return replace(estimate, labels_needed=needed, next_audit=plan, reason=f"{cause} {advice}")


def _advice(plan: AuditPlan | None, ranking: Ranking, fewest: int, predictions: Predictions) -> str:
    if not predictions.unlabelled.any():
        return "The job used the label of every node, so none is left to audit."
    if len(ranking) < fewest:
        return f"The graph has only {counted(len(ranking), 'unlabelled node')}: ask for a lower precision."
    if plan is None:
        return (
            "Too few nodes are that reliable for an audit to be likely to succeed: "
            "ask for a lower precision, or add labels and run the job again."
        )
    source = f"with min_confidence {plan.min_confidence}" if plan.min_confidence else "from all unlabelled nodes"
    return f"Draw a new audit of {plan.size:,} nodes {source}, and label them all."
