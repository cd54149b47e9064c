"""An audit that is likely to prove a precision: how many labels it takes, and where to draw them."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, gammaincinv, ndtri

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.data.predictions import Predictions
from gerdq_core.guarantees.audit import Audit
from gerdq_core.guarantees.binomial import errors_allowed, fewest_labels
from gerdq_core.guarantees.claim import Claim
from gerdq_core.guarantees.precision import first_share
from gerdq_core.guarantees.ranking import Ranking
from gerdq_core.guarantees.wording import leading_nines

POWER = 0.8
_WORTH_TRYING = 0.6
LARGEST_AUDIT = 100_000
_SIZES = np.geomspace(1, 15, 16)
_FEWEST_FOR_A_CLASS = 60
_PRIOR_ERRORS = 6
"""Unchecked, the model's error rate is trusted as if this many errors had borne it out: to about 40%."""
_HIDDEN_SHARE = 0.015
"""On average this share of the unknown nodes passes for a known class with any confidence. No label shows them."""
_QUANTILES = (np.arange(21) + 0.5) / 21


@dataclass(frozen=True)
class AuditPlan:
    """An audit to draw. Its fields are the arguments of `draw_audit`, and of the request that draws one."""

    size: int
    min_confidence: float
    class_name: str | None = None
    size_below: int = 0
    extend_to: tuple[int, ...] = ()


def plan_for_precision(
    predictions: Predictions, ranking: Ranking, claim: Claim, delta: float, earlier: Audit | None = None
) -> tuple[AuditPlan, float] | None:
    """The widest audit, and then the smallest, that passes four times in five, with its chance.

    Failing that, one whose chance is nearly the best there is; None when even that is poor.
    The chance allows for the model being wrong about its own error rate, as far as `earlier` and the labels leave open.
    """
    fewest = fewest_labels(claim.level, delta)
    sizes = np.ceil(_SIZES * (fewest if claim.k is None else max(fewest, _FEWEST_FOR_A_CLASS))).astype(int)
    if (loosest := ranking.estimate(claim.level)) is None:
        return None
    optimism = _optimism(predictions, claim, loosest, earlier)
    hidden = _hidden_errors(predictions, earlier)
    lesser = []
    for margin in (1, 2, 4):
        threshold = ranking.estimate(1 - (1 - claim.level) / (margin * max(1, float(np.median(optimism)))))
        if threshold is None:
            break
        floor = 0.0 if threshold == ranking.confidence[-1] else round_down(threshold)
        pool = int(ranking.accepted(floor))
        for size in np.unique(sizes.clip(max=min(pool, LARGEST_AUDIT))).tolist():
            if (chance := _chance(ranking, claim, delta, size, pool, optimism, hidden)) >= POWER:
                return AuditPlan(size, floor, claim.class_name), chance
            if chance >= _WORTH_TRYING:
                lesser.append((AuditPlan(size, floor, claim.class_name), chance))
    best = max((chance for _, chance in lesser), default=0)
    return next((each for each in lesser if each[1] >= best - 0.05), None)


def round_down(confidence: float) -> float:
    """To two digits after the leading nines or zeros: 0.8765 gives 0.87, 0.99876 gives 0.9987, 0.00123 gives 0.0012."""
    scale = 10 ** (2 + leading_nines(confidence) + leading_nines(1 - confidence))
    # The product may round up to a whole number, as 0.9199999999999999 * 100 does.
    return min(confidence, math.floor(confidence * scale) / scale)


def _optimism(predictions: Predictions, claim: Claim, threshold: float, earlier: Audit | None) -> FloatArray:
    """Quantiles of how many times more errors there are than the model expects, from a gamma-Poisson posterior.

    An audit checks all errors at or above the threshold. Held-out labels check only those among known classes.
    """
    score = predictions.score(claim.k)

    def errors(nodes: IntArray, y: IntArray, stated: FloatArray) -> tuple[float, float]:
        above = stated >= threshold
        return float((above & ~claim.hits(predictions, nodes, y)).sum()), float((1 - stated[above]).sum())

    nodes = np.flatnonzero(predictions.held_out)
    stated = predictions.probs[nodes, predictions.predicted[nodes] if claim.k is None else claim.k]
    accepted = predictions.served & (score >= threshold)
    known_part = 1 - predictions.p_unknown[accepted].sum() / max((1 - score[accepted]).sum(), 1e-12)
    found, expected = known_part**2 * np.array(errors(nodes, predictions.given[nodes], stated))
    if earlier is not None:
        answered = earlier.answered()
        found, expected = np.add((found, expected), errors(answered.nodes, answered.y, score[answered.nodes]))
    return gammaincinv(_PRIOR_ERRORS + found, _QUANTILES) / (_PRIOR_ERRORS + expected)


def _hidden_errors(predictions: Predictions, earlier: Audit | None) -> FloatArray:
    """Quantiles of the error rate that unknown nodes add unseen. An earlier audit has seen them, as far as it went."""
    unknown = min(float(predictions.p_unknown[predictions.served].mean()), 0.9)
    mean = _HIDDEN_SHARE * unknown / (1 - unknown)
    return -np.log(_QUANTILES[1::3]) * mean / (1 + mean * (len(earlier.answered().y) if earlier else 0))


def _chance(
    ranking: Ranking, claim: Claim, delta: float, size: int, pool: int, optimism: FloatArray, hidden: FloatArray
) -> float:
    """The chance of passing the first test, over the number of labels that it gets and the true error rate."""
    start = ranking.thresholds(np.array([first_share(ranking, claim, size, pool, delta)]), pool)
    accepted = int(ranking.accepted(start)[0])
    share = accepted / pool
    spread = math.sqrt(size * share * (1 - share) * (1 - size / pool))
    labels = np.rint(size * share + spread * ndtri(_QUANTILES)).astype(int).clip(0)[:, None]
    allowed = errors_allowed(labels, claim.level, delta)
    if size == pool:
        allowed = np.where(allowed < 0, -1, (labels * (1 - claim.level)).astype(int))
    # Scaling the odds of an error keeps its rate below 1.
    expected = min(1.0, float(ranking.precision[accepted - 1]))
    error_rate = optimism * (1 - expected) / (optimism * (1 - expected) + expected)
    error_rate = (1 - np.outer(1 - error_rate, 1 - hidden)).ravel()
    return float(np.mean((allowed >= 0) * bdtr(allowed.clip(0), labels, error_rate)))
