"""An audit that is likely to prove a recall: a uniform one, or one in two strata where that takes fewer labels."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import betaincinv

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.guarantees.binomial import passes
from gerdq_core.guarantees.claim import Claim
from gerdq_core.guarantees.planning import LARGEST_AUDIT, POWER, AuditPlan, round_down
from gerdq_core.guarantees.ranking import Ranking
from gerdq_core.guarantees.recall import DELTA_SHARES

_DRAWS = 400
_SAVING = 0.8
"""A uniform audit proves more besides, so two strata must need at most this share of its labels."""


def plan_for_recall(
    ranking: Ranking, claim: Claim, delta: float, stratify: bool = True
) -> tuple[AuditPlan, float] | None:
    """The smallest audit that proves the recall four times in five, with its chance; None without one.

    A threshold that accepts nearly everything is cheap to prove and of no use. So the audit must pass at one where
    the model expects a third of the misses that are allowed. If the model misses more, a looser one is proven.
    """
    goal = (2 + claim.level) / 3
    if not ranking.positives:
        return None
    accepted = int(ranking.accepted(ranking.thresholds_for_recall(np.array([goal])))[0])
    best = None
    if uniform := _smallest(partial(_uniform_chance, ranking, accepted, claim.level, delta), len(ranking)):
        best = AuditPlan(uniform[0], 0.0), uniform[1]
    limit = int(_SAVING * uniform[0]) if uniform else len(ranking)
    for cut in ranking.thresholds_for_recall(goal + (1 - goal) * np.array([0, 0.5, 0.8])) if stratify else ():
        floor = round_down(float(cut))
        top = int(ranking.accepted(floor))
        for top_share in (0.15, 0.3, 0.5) if top < len(ranking) else ():
            divide = partial(_divide, top, len(ranking) - top, top_share)
            chance = partial(_stratified_chance, ranking, accepted, top, divide, claim.level, delta)
            if found := _smallest(chance, limit):
                above, below = divide(found[0])
                best, limit = (AuditPlan(above, floor, claim.class_name, below), found[1]), found[0] - 1
    return best


def _smallest(chance: Callable[[int], float], limit: int) -> tuple[int, float] | None:
    """Shrink the size by a tenth at a time, for as long as it is likely to pass."""
    size, found = min(limit, LARGEST_AUDIT), None
    while size >= 10 and (value := chance(size)) >= POWER:
        found, size = (size, value), int(0.9 * size)
    return found


def _divide(top: int, bottom: int, top_share: float, size: int) -> tuple[int, int]:
    above = min(top, max(1, int(top_share * size), size - bottom))
    return above, min(bottom, size - above)


def _uniform_chance(ranking: Ranking, accepted: int, recall: float, delta: float, size: int) -> float:
    if size == len(ranking):
        return 1.0
    rng, above = np.random.default_rng(0), ranking.positives_among(accepted)
    missed = rng.poisson((ranking.positives - above) * size / len(ranking), _DRAWS)
    found = rng.binomial(size, min(1, above / len(ranking)), _DRAWS)
    return float(passes(missed, found + missed, recall, delta).mean())


def _stratified_chance(
    ranking: Ranking,
    accepted: int,
    top: int,
    divide: Callable[[int], tuple[int, int]],
    recall: float,
    delta: float,
    size: int,
) -> float:
    rng, (above, below) = np.random.default_rng(0), divide(size)

    def most(start: int, end: int, rate: float, share: str) -> FloatArray:
        """The upper bound in each draw: on the misses of a range of ranks, or on the others among the accepted."""
        population = end - start
        density = (ranking.positives_among(end) - ranking.positives_among(start)) / max(population, 1)
        chance = np.clip(density if start else 1 - density, 0, 1)
        drawn = round(rate * population)
        return population * _upper_rate(rng.binomial(drawn, chance, _DRAWS), drawn, rate, delta * DELTA_SHARES[share])

    found = accepted - most(0, accepted, above / top, "found")
    missed = most(accepted, top, above / top, "missed above the floor")
    missed += most(top, len(ranking), below / (len(ranking) - top), "missed below the floor")
    return float(np.mean((found > 0) & (found >= recall * (found + missed))))


def _upper_rate(hits: IntArray, drawn: int, sampled_share: float, delta: float) -> FloatArray:
    """Clopper and Pearson's bound with the finite-population correction: near the exact one, and far quicker."""
    counts, position = np.unique(hits, return_inverse=True)
    bound = np.where(counts < drawn, betaincinv(counts + 1, np.maximum(drawn - counts, 1), 1 - delta), 1)[position]
    rate = hits / max(drawn, 1)
    return rate + (bound - rate) * np.sqrt(1 - sampled_share)
