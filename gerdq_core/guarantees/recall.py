"""Proving one class's recall. A missing answer counts as a positive below the threshold, and a negative above it."""

from bisect import bisect_left

import numpy as np
from scipy.special import betaln

from gerdq_core.base.arrays import BoolArray, FloatArray
from gerdq_core.base.quoting import quoted
from gerdq_core.data.predictions import Predictions
from gerdq_core.guarantees.audit import UNANSWERED, Audit
from gerdq_core.guarantees.binomial import fewest_labels, passes
from gerdq_core.guarantees.claim import Claim, Proof, Shortfall
from gerdq_core.guarantees.ranking import Ranking
from gerdq_core.guarantees.wording import counted, level

DELTA_SHARES = {"found": 0.15, "missed above the floor": 0.15, "missed below the floor": 0.7}
"""How a stratified proof divides its delta. The thinly sampled stratum has the widest bound, and gets the most."""
_LADDER = np.linspace(0.02, 2, 100)
"""The thresholds that a stratified proof tests, by the misses expected at each as a multiple of those allowed."""


def prove_recall(
    predictions: Predictions, ranking: Ranking, claim: Claim, audit: Audit, delta: float, next_delta: float
) -> Proof | Shortfall:
    score = predictions.score(claim.k)[audit.nodes]
    positive, missing = audit.y == claim.k, audit.y == UNANSWERED
    if audit.size_below:
        threshold = _by_strata(ranking, score, positive, missing, audit.min_confidence, claim.level, delta)
    else:
        threshold = _by_one_test(score, positive, missing, len(score) == len(ranking), claim.level, delta)
    found = f"{counted(int(positive.sum()), 'node')} of {quoted(claim.class_name)}"
    if threshold is not None:
        missed = int((score[positive] < threshold).sum())
        return Proof(threshold, claim.level, f"it holds {found}, and the threshold misses {missed or 'none'} of them")
    needed = fewest_labels(claim.level, next_delta)
    cause = f"The audit does not prove a recall of {level(claim.level)}: it holds {found}, and " + (
        "too many more may lie among the nodes that it did not draw."
        if audit.size_below
        else f"that takes at least {needed:,}, none of them missed."
    )
    return Shortfall(cause, int(missing.sum()), needed)


def most_positives(found: int, drawn: int, population: int, delta: float) -> int:
    """The exact upper bound on a population's positives: the largest K with HypergeometricCDF(found) > delta."""

    def is_ruled_out(positives: int) -> bool:
        k = np.arange(max(0, drawn - population + positives), found + 1)
        ways = _log_choose(positives, k) + _log_choose(population - positives, drawn - k)
        return bool(np.exp(ways - _log_choose(population, np.array(drawn))).sum() <= delta)

    return found + bisect_left(range(found + 1, population - drawn + found + 1), True, key=is_ruled_out)


def _by_one_test(
    score: FloatArray, positive: BoolArray, missing: BoolArray, whole: bool, recall: float, delta: float
) -> float | None:
    """The audit's positives are a uniform sample of all positives. Recall and its test only worsen as t rises."""
    thresholds = np.unique(score[positive])
    missed, doubtful = (np.searchsorted(np.sort(score[part]), thresholds) for part in (positive, missing))
    errors, labels = missed + doubtful, positive.sum() + doubtful
    holds = labels - errors >= recall * labels if whole else passes(errors, labels, recall, delta)
    return float(thresholds[holds][-1]) if holds.any() else None


def _by_strata(
    ranking: Ranking,
    score: FloatArray,
    positive: BoolArray,
    missing: BoolArray,
    floor: float,
    recall: float,
    delta: float,
) -> float | None:
    """Test fixed thresholds from loose to strict, with recall >= least found / (least found + most missed).

    The floor and a threshold cut the nodes into ranges of scores, in each of which the sample is uniform.
    """

    def bound(marked: BoolArray, low: float, high: float, share: str) -> tuple[int, int]:
        inside, population = (low <= score) & (score < high), int(ranking.accepted(low) - ranking.accepted(high))
        most = most_positives(int((marked & inside).sum()), int(inside.sum()), population, delta * DELTA_SHARES[share])
        return most, population

    proven = None
    for threshold in ranking.thresholds_for_recall(1 - (1 - recall) * _LADDER):
        low, high = sorted((floor, float(threshold)))
        others, population = bound(~positive, high, np.inf, "found")
        found = population - others + int((positive & (threshold <= score) & (score < floor)).sum())
        missed = bound(positive | missing, -np.inf, low, "missed below the floor")[0]
        missed += bound(positive | missing, floor, high, "missed above the floor")[0]
        if not found or found < recall * (found + missed):
            break
        proven = float(threshold)
    return proven


def _log_choose(n: int, k: np.ndarray) -> FloatArray:
    return -np.log(n + 1) - betaln(n - k + 1, k + 1)
