"""Proving a precision by Learn then Test (Angelopoulos et al., 2021).

Thresholds fixed without the answers are tested from strict to loose, and the first failure ends the sequence.
"""

import numpy as np
from scipy.special import ndtri

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.data.predictions import Predictions
from gerdq_core.guarantees.audit import UNANSWERED, Audit
from gerdq_core.guarantees.binomial import fewest_labels, passes, tally
from gerdq_core.guarantees.claim import Claim, Proof, Shortfall
from gerdq_core.guarantees.ranking import Ranking, is_worth_accepting
from gerdq_core.guarantees.wording import counted, cutoff, level, percent
from gerdq_core.metrics.uncertainty import rate_lower_bound

_GROWTH = 1.04
_AMPLE_MARGIN = 4
"""Standard errors beyond the test's own, past which a first test gains nothing from more labels."""


def prove_precision(
    predictions: Predictions, ranking: Ranking, claim: Claim, audit: Audit, delta: float, next_delta: float
) -> Proof | Shortfall:
    score = predictions.score(claim.k)
    audit = audit.only(score[audit.nodes] >= audit.min_confidence)
    pool = int(ranking.accepted(audit.min_confidence))
    start = first_share(ranking, claim, len(audit.nodes), pool, delta)
    # A rare class fills a small share of the pool, so its steps grow with what is accepted.
    steps = np.arange(start, 1, 0.02) if claim.k is None else np.exp(np.arange(np.log(start), 0, np.log(_GROWTH)))
    ladder = ranking.thresholds(np.append(steps, 1), pool)
    if whole := len(audit.nodes) == pool:
        ladder = np.unique(ranking.confidence[ranking.accepted(ladder[0]) - 1 : pool])[::-1]
    ladder = ladder[: max(1, int(is_worth_accepting(ladder, claim.level).sum()))]
    labels, right = tally(score[audit.nodes], claim.hits(predictions, audit.nodes, audit.y), ladder)
    proof = (_prove_by_count if whole else _prove_by_test)(labels, right, claim.level, delta)
    if proof is None:
        missing = int(((score[audit.nodes] >= ladder[0]) & (audit.y == UNANSWERED)).sum())
        return _shortfall(claim, next_delta, float(ladder[0]), int(labels[0]), int(labels[0] - right[0]), missing)
    last, bound = proof
    counts = f"{right[last]:,} of its {labels[last]:,} nodes at or above the threshold were right"
    return Proof(float(ladder[last]), max(claim.level, bound), counts + (", and it left no such node out" * whole))


def first_share(ranking: Ranking, claim: Claim, size: int, pool: int, delta: float) -> float:
    """The share of an audit's pool that the first test accepts. It depends on no answer.

    A stricter start would hold too few labels to pass, and one failure ends the sequence. For one class, it is
    where the model expects the clearest pass, since most of the pool may be of other classes.
    """
    ratio = fewest_labels(claim.level, delta) / size
    if claim.k is None:
        return min(1, max(1.3 * ratio, min(0.45, 3 * ratio), 0.1))
    shares: FloatArray = np.geomspace(min(1, 1.5 * ratio), 1, 60)
    expected = ranking.precision[np.ceil(shares * pool - 1e-9).astype(int).clip(1, pool) - 1]
    margin = (expected - claim.level) * np.sqrt(shares * size / (claim.level * (1 - claim.level)))
    return float(shares[np.argmax(margin >= min(margin.max(), _AMPLE_MARGIN - ndtri(delta)))])


def _prove_by_test(labels: IntArray, right: IntArray, precision: float, delta: float) -> tuple[int, float] | None:
    """The last threshold before the first failure, and its proven precision."""
    passed = passes(labels - right, labels, precision, delta)
    if passed.all():
        return len(passed) - 1, min(rate_lower_bound(k, n, delta) for k, n in zip(right, labels, strict=True))
    # Where the answers chose the stopping point, only the tested level itself is proven (Hsu & Berger, 1999).
    return (int(passed.argmin()) - 1, precision) if passed[0] else None


def _prove_by_count(labels: IntArray, right: IntArray, precision: float, delta: float) -> tuple[int, float] | None:
    """An audit of every node leaves nothing to infer. A lucky handful at the top still does not count."""
    enough = np.flatnonzero((right / labels >= precision) & (labels >= fewest_labels(precision, delta)))
    return (int(enough[-1]), float(right[enough[-1]] / labels[enough[-1]])) if len(enough) else None


def _shortfall(claim: Claim, delta: float, strictest: float, n: int, errors: int, missing: int) -> Shortfall:
    needed, fewest = fewest_labels(claim.level, delta, errors), fewest_labels(claim.level, delta)
    cause = (
        f"The audit does not prove {level(claim.level)}: it has {counted(n, 'label')} with {claim.score_name} of "
        f"{cutoff(strictest)} or more, and {counted(errors, 'error')} among them. "
        f"That takes at least {needed:,} labels, {needed - n:,} more"
        + (f" ({fewest:,} in all if none is wrong)." if errors and n < fewest else ".")
    )
    if errors - missing > n * (1 - claim.level) and n >= fewest:
        cause += f" Only {percent(1 - (errors - missing) / (n - missing))} of those answered were right."
    return Shortfall(cause, missing, needed)
