"""An audit that is likely to prove a precision: how many labels it takes, and where to draw them."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, ndtri

from gerdq_core.data.predictions import Predictions
from gerdq_core.guarantees.audit import Audit
from gerdq_core.guarantees.binomial import errors_allowed, fewest_labels
from gerdq_core.guarantees.claim import Claim
from gerdq_core.guarantees.error_model import QUANTILES, ErrorModel
from gerdq_core.guarantees.precision import first_share
from gerdq_core.guarantees.ranking import Ranking
from gerdq_core.guarantees.wording import leading_nines

POWER = 0.8
_WORTH_TRYING = 0.6
LARGEST_AUDIT = 100_000
_SIZES = np.geomspace(1, 15, 16)
_FEWEST_FOR_A_CLASS = 60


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
    errors = ErrorModel.of(predictions, claim, loosest, earlier)
    lesser = []
    for margin in (1, 2, 4):
        threshold = ranking.estimate(1 - (1 - claim.level) / (margin * max(1, float(np.median(errors.optimism)))))
        if threshold is None:
            break
        floor = 0.0 if threshold == ranking.confidence[-1] else round_down(threshold)
        pool = int(ranking.accepted(floor))
        for size in np.unique(sizes.clip(max=min(pool, LARGEST_AUDIT))).tolist():
            if (chance := _chance(ranking, claim, delta, size, pool, errors)) >= POWER:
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


def _chance(ranking: Ranking, claim: Claim, delta: float, size: int, pool: int, errors: ErrorModel) -> float:
    """The chance of passing the first test, over the number of labels that it gets and the true error rate."""
    start = ranking.thresholds(np.array([first_share(ranking, claim, size, pool, delta)]), pool)
    accepted = int(ranking.accepted(start)[0])
    share = accepted / pool
    spread = math.sqrt(size * share * (1 - share) * (1 - size / pool))
    labels = np.rint(size * share + spread * ndtri(QUANTILES)).astype(int).clip(0)[:, None]
    allowed = errors_allowed(labels, claim.level, delta)
    if size == pool:
        allowed = np.where(allowed < 0, -1, (labels * (1 - claim.level)).astype(int))
    rates, weights = errors.rates(float(start[0]), min(1.0, float(ranking.precision[accepted - 1])))
    return float(np.mean((allowed >= 0) * bdtr(allowed.clip(0), labels, rates), axis=0) @ weights)
