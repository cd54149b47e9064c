"""The score above which nodes can be accepted at a wanted precision or recall."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from gerdq_core.base.arrays import BoolArray
from gerdq_core.data.predictions import Predictions
from gerdq_core.errors import InputError
from gerdq_core.guarantees.audit import MOST_STAGES, UNANSWERED, Audit, class_index, eligible, require_share
from gerdq_core.guarantees.binomial import fewest_labels
from gerdq_core.guarantees.claim import Claim, Proof, Shortfall
from gerdq_core.guarantees.evidence import Evidence
from gerdq_core.guarantees.planning import LARGEST_AUDIT, AuditPlan, plan_for_precision
from gerdq_core.guarantees.precision import prove_precision
from gerdq_core.guarantees.ranking import Ranking
from gerdq_core.guarantees.recall import prove_recall
from gerdq_core.guarantees.recall_planning import plan_for_recall
from gerdq_core.guarantees.wording import Tone, certainty, counted, cutoff, level

Basis = Literal["proven", "estimated", "doubtful", "contradicted", "none"]
DEFAULT_PRECISION = 0.95
_SHOWN: dict[Basis, tuple[Tone, str]] = {
    "proven": ("good", "Proven"),
    "estimated": ("neutral", "Estimated, not proven"),
    "doubtful": ("warn", "A doubtful estimate"),
    "contradicted": ("bad", "Contradicted by measurement"),
    "none": ("warn", "No node is confident enough"),
}


@dataclass(frozen=True, kw_only=True)
class Threshold:
    """Accept the nodes with a score of `threshold` or more; it is null when no node is confident enough.

    The score is `confidence`, or with `class_name` it is (1 - p_unknown) prob_<class>. `precision` is 0 when a
    `recall` was asked for. `accepted` counts among the nodes whose label the job did not use, and `coverage` is
    their share. The expected figures are the model's own, and the measured ones the audit's. A lower bound is proven,
    and null unless `certified`.

    `labels_needed` is the fewest audit labels above a threshold (for a recall: of the class), in all, that could
    prove it given the errors found so far. `next_audit` is an audit that does so with `next_audit_chance`, which
    is null where it would rest on doubtful estimates alone.
    Of the `attempts` audits that have tried this claim, deleted ones included, those in `proven_by` prove it, and
    `total_delta` bounds the chance that any of them does so wrongly. Attempt k may take a risk of `delta` / k², so
    that stays below 1.65 `delta` however many try.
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
    class_name: str | None = None
    recall: float | None = None
    expected_recall: float | None = None
    recall_lower_bound: float | None = None
    basis: Basis = "estimated"
    tone: Tone = "neutral"
    headline: str = ""
    rule: str = ""
    contradiction: str = ""
    next_audit_chance: float | None = None
    can_extend: bool = False
    attempts: int = 0
    total_delta: float = 0.0
    proven_by: tuple[str, ...] = ()
    measured_precision: float | None = None
    measured_recall: float | None = None


def find_threshold(
    predictions: Predictions,
    precision: float = DEFAULT_PRECISION,
    delta: float = 0.05,
    audit: Audit | None = None,
    *,
    class_name: str | None = None,
    recall: float | None = None,
    stages: int = 1,
    evidence: Evidence | None = None,
) -> Threshold:
    """A threshold that `audit` proves with probability 1 - delta, or else the model's own estimate.

    Args:
        class_name: threshold this class's score, for its precision or else its `recall`.
        stages: plan `next_audit` with this many stages.
        evidence: the job's audits and test labels. Without `audit`, the one that counts is the newest that is
            finished, unless only an unfinished one has tried.
    """
    claim, evidence = _claim(predictions, precision, recall, class_name), evidence or Evidence()
    require_share("delta", delta)
    if not 1 <= stages <= MOST_STAGES:
        raise InputError(f"stages must lie between 1 and {MOST_STAGES}, not {stages}.")
    if audit is not None and audit not in evidence.audits:
        evidence = replace(evidence, audits=(*evidence.audits, audit))
    ranking = Ranking.of(predictions, claim.k)
    attempts = evidence.attempts(claim)
    risks = [delta / turn**2 for turn in range(1, len(attempts) + 2)]
    outcomes = {
        each: _prove(predictions, ranking, claim, each, risks[attempts.index(each)], risks[-1])
        for each in evidence.audits
        if each in attempts
    }
    finished = [each for each, result in outcomes.items() if isinstance(result, Proof) or not result.missing]
    audit = audit or next(reversed(finished or outcomes or evidence.audits), None)
    outcome, total = outcomes.get(audit) if audit else None, min(1.0, round(sum(risks[:-1]), 12))
    if isinstance(outcome, Proof):
        found = _proven(ranking, claim, total, outcome)
    else:
        found = _unproven(predictions, ranking, claim, risks[-1], stages, audit, outcome, bool(evidence.doubt))
    found = replace(
        found,
        delta=delta,
        audit_id=audit.id if audit and outcome else None,
        attempts=len(attempts),
        total_delta=total,
        proven_by=tuple(each.id for each, result in outcomes.items() if each.id and isinstance(result, Proof)),
        contradiction="" if found.threshold is None else evidence.contradiction(predictions, claim, found.threshold),
    )
    if audit and audit in finished and found.threshold is not None:
        found = replace(found, **_measured(predictions, audit.answered(), claim, found.threshold))
    return _judged(found, evidence.doubt)


def _measured(predictions: Predictions, audit: Audit, claim: Claim, threshold: float) -> dict[str, Any]:
    """Find an audit's precision and recall at a threshold. Its nodes above and below its floor stand for their own."""
    in_frame = eligible(predictions, audit.min_confidence, audit.class_name)
    above = in_frame[audit.nodes]
    sizes = in_frame.sum() / max(above.sum(), 1), (predictions.unlabelled & ~in_frame).sum() / max((~above).sum(), 1)
    weight, taken = np.where(above, *sizes), predictions.score(claim.k)[audit.nodes] >= threshold
    hit = audit.correct(predictions) if claim.k is None else audit.y == claim.k
    is_whole = audit.is_uniform or not above.all()

    def share(among: BoolArray) -> float | None:
        return float(weight[taken & hit].sum() / weight[among].sum()) if among.any() else None

    return {
        "measured_precision": share(taken) if is_whole or threshold >= audit.min_confidence else None,
        "measured_recall": share(hit) if is_whole and claim.k is not None else None,
    }


def accepted_nodes(predictions: Predictions, found: Threshold, allow: Basis | None = None) -> BoolArray:
    """[N] the nodes that `found.accepted` counts. A doubtful or contradicted basis must be named in `allow`."""
    if found.accepted and found.basis in ("doubtful", "contradicted") and found.basis != allow:
        raise InputError(
            f"No node is accepted on a {found.basis} estimate. {found.reason} "
            f"To get those nodes all the same, give allow={found.basis}."
        )
    score = predictions.score(class_index(predictions, found.class_name))
    return predictions.served & (score >= (np.inf if found.threshold is None else found.threshold))


def _claim(predictions: Predictions, precision: float, recall: float | None, class_name: str | None) -> Claim:
    k = class_index(predictions, class_name)
    if recall is None:
        require_share("precision", precision)
        return Claim("precision", precision, class_name, k)
    require_share("recall", recall)
    if k is None or precision != DEFAULT_PRECISION:
        raise InputError("A recall is that of one class: name the class, and ask for no precision with it.")
    return Claim("recall", recall, class_name, k)


def _prove(
    predictions: Predictions, ranking: Ranking, claim: Claim, audit: Audit, delta: float, next_delta: float
) -> Proof | Shortfall:
    """Each stage has its own share of delta, so the most useful of their proofs may be taken.

    The labels that are lacking are counted for `next_delta` if only a further audit can bring them.
    """
    prove = prove_precision if claim.measure == "precision" else prove_recall
    share = delta / max(1, len(audit.stages))
    later = share if len(audit.reserve) or (audit.y == UNANSWERED).any() else next_delta
    outcomes = [prove(predictions, ranking, claim, stage, share, later) for stage in audit.open_stages()]
    proofs = sorted((each for each in outcomes if isinstance(each, Proof)), key=lambda proof: proof.threshold)
    return proofs[0 if claim.measure == "precision" else -1] if proofs else outcomes[-1]


def _at(ranking: Ranking, threshold: float | None, claim: Claim, delta: float) -> Threshold:
    accepted = 0 if threshold is None else int(ranking.accepted(threshold))
    of_a_class = claim.k is not None and ranking.positives > 0
    return Threshold(
        precision=claim.level if claim.measure == "precision" else 0.0,
        recall=claim.level if claim.measure == "recall" else None,
        class_name=claim.class_name,
        delta=delta,
        certified=False,
        threshold=threshold,
        coverage=accepted / len(ranking),
        accepted=accepted,
        expected_precision=float(ranking.precision[accepted - 1]) if accepted else None,
        expected_recall=ranking.positives_among(accepted) / ranking.positives if of_a_class else None,
        rule="" if threshold is None else f"{claim.score_name} of about {cutoff(threshold)} or more",
    )


def _proven(ranking: Ranking, claim: Claim, delta: float, proof: Proof) -> Threshold:
    return replace(
        _at(ranking, proof.threshold, claim, delta),
        certified=True,
        precision_lower_bound=proof.bound if claim.measure == "precision" else None,
        recall_lower_bound=proof.bound if claim.measure == "recall" else None,
        reason=f"The audit proves a {claim.measure} of at least {level(claim.level)} "
        f"with probability {certainty(delta)}: {proof.counts}.",
    )


def _unproven(
    predictions: Predictions,
    ranking: Ranking,
    claim: Claim,
    delta: float,
    stages: int,
    audit: Audit | None,
    shortfall: Shortfall | None,
    doubtful: bool,
) -> Threshold:
    fewest = fewest_labels(claim.level, delta)
    if claim.measure == "precision":
        estimate = ranking.estimate(claim.level)
        planned = plan_for_precision(predictions, ranking, claim, delta / stages, audit if shortfall else None)
    else:
        estimate = float(ranking.thresholds_for_recall(np.array([claim.level]))[0]) if ranking.positives else None
        planned = plan_for_recall(ranking, claim, delta / stages, stratify=stages == 1)
    plan, chance = planned if planned and predictions.unlabelled.any() else (None, None)
    if doubtful and shortfall is None:
        chance = None
    if plan:
        later = {min(plan.size * 2**stage, LARGEST_AUDIT) for stage in range(1, stages)}
        plan = replace(plan, extend_to=tuple(sorted(later - {plan.size})))

    kind = "all of them right" if claim.measure == "precision" else "of nodes in the class"
    cause = f"No audit has been answered; a proof takes at least {fewest:,} audit labels, {kind}."
    if audit:
        cause = shortfall.cause if shortfall else claim.why_not(audit)
    can_extend = bool(shortfall and audit and len(audit.reserve))
    if shortfall and shortfall.missing:
        advice = f"Answers that are missing count against it ({shortfall.missing:,}): answer every node first."
    elif can_extend:
        advice = "Extend the audit to its next stage, and label the new nodes."
    else:
        advice = _advice(plan, claim, fewest, predictions)
        roughly = "about" if claim.measure == "precision" else "at least about"
        advice += f" Its chance of passing is {roughly} {min(round(20 * chance), 19) / 20:.0%}." if chance else ""
    return replace(
        _at(ranking, estimate, claim, delta),
        labels_needed=shortfall.labels_needed if shortfall else fewest,
        next_audit=plan,
        next_audit_chance=chance,
        can_extend=can_extend,
        reason=f"{cause} {advice}",
    )


def _advice(plan: AuditPlan | None, claim: Claim, fewest: int, predictions: Predictions) -> str:
    if not (unlabelled := int(predictions.unlabelled.sum())):
        return "The job used the label of every node, so none is left to audit."
    if unlabelled < fewest and plan is None:
        return f"The graph has only {counted(unlabelled, 'unlabelled node')}: ask for a lower {claim.measure}."
    if plan is None:
        return (
            "Too few nodes are that reliable for an audit to be likely to succeed: "
            f"ask for a lower {claim.measure}, or add labels and run the job again."
        )
    source = f"with {claim.score_name} of {plan.min_confidence} or more"
    below = f", and {plan.size_below:,} with less" if plan.size_below else ""
    source = source + below if plan.min_confidence else "from all unlabelled nodes"
    return f"Draw a new audit of {plan.size:,} nodes {source}, and label them all."


def _judged(found: Threshold, doubt: str) -> Threshold:
    """Add the basis, and what qualifies it: a measurement that disagrees, doubt about the model, repeated attempts."""
    basis: Basis = "doubtful" if doubt else "none" if found.threshold is None else "estimated"
    basis = "proven" if found.certified else "contradicted" if found.contradiction else basis
    tone, headline = _SHOWN[basis]
    lines = [found.reason]
    if found.contradiction and found.certified:
        tone, headline = "warn", "Proven, but contradicted elsewhere"
        lines.append(f"But outside this audit, {found.contradiction}.")
    elif found.contradiction:
        lines.insert(0, f"Do not rely on the estimated threshold, since {found.contradiction}.")
    elif basis == "doubtful":
        lines.insert(0, doubt)
    if found.certified and found.attempts > 1:
        lines.append(f"That probability counts all {found.attempts} audits that have tried this claim.")
    elif found.proven_by and not found.certified:
        lines.append("Another audit of this job does prove it, and can be chosen.")
    return replace(found, basis=basis, tone=tone, headline=headline, reason=" ".join(lines))
