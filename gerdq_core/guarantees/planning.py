"""How many labels a proof takes, and where to draw them."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, bdtrin

from gerdq_core.guarantees.ranking import Ranking
from gerdq_core.guarantees.wording import leading_nines

_POWER = 0.8
_SIZES = (1, 1.7, 2.5, 3.5, 5, 7, 10, 15)


@dataclass(frozen=True)
class AuditPlan:
    """An audit with about four chances in five, or more, of proving the precision."""

    size: int
    min_confidence: float


def fewest_labels(precision: float, delta: float, errors: int = 0) -> int:
    """The smallest n with BinomialCDF(errors; n, 1 - precision) <= delta: 59 without errors at 0.95 and 0.05."""
    if not errors:
        return math.ceil(math.log(delta) / math.log(precision))
    return math.ceil(bdtrin(errors, delta, 1 - precision))


def first_share(n: int, precision: float, delta: float) -> float:
    """The share of the audited nodes that the first test accepts. It depends on no answer.

    A stricter start would hold too few labels to pass, and one failure ends the sequence.
    """
    ratio = fewest_labels(precision, delta) / n
    return min(1, max(1.3 * ratio, min(0.45, 3 * ratio), 0.1))


def plan_audit(ranking: Ranking, precision: float, delta: float, optimism: float = 1.0) -> AuditPlan | None:
    """The widest audit, and then the smallest, whose first test is likely to pass; None when there is none.

    `optimism` is how many times more errors an earlier audit found than the model expected.
    """
    sizes = [math.ceil(times * fewest_labels(precision, delta)) for times in _SIZES]
    for margin in (1, 2, 4):
        threshold = ranking.estimate(1 - (1 - precision) / (margin * optimism))
        if threshold is None:
            break
        floor = 0.0 if threshold == ranking.confidence[-1] else _round_down(threshold)
        pool = int(ranking.accepted(floor))
        for size in sorted({min(size, pool) for size in sizes}):
            start = ranking.thresholds(np.array([first_share(size, precision, delta)]), pool)
            accepted = int(ranking.accepted(start)[0])
            error_rate = min(1, max(0, optimism * (1 - ranking.precision[accepted - 1])))
            n = size * accepted // pool
            allowed = int(n * (1 - precision)) if size == pool else _errors_allowed(n, precision, delta)
            if n >= sizes[0] and allowed >= 0 and bdtr(allowed, n, error_rate) >= _POWER:
                return AuditPlan(size, floor)
    return None


def _round_down(confidence: float) -> float:
    """To two digits after the leading nines: 0.8765 gives 0.87, and 0.99876 gives 0.9987."""
    scale = 10 ** (2 + leading_nines(confidence))
    # The product may round up to a whole number, as 0.9199999999999999 * 100 does.
    return min(confidence, math.floor(confidence * scale) / scale)


def _errors_allowed(n: int, precision: float, delta: float) -> int:
    """The most errors among n labels that still pass; -1 when even none would fail."""
    return int(np.count_nonzero(bdtr(np.arange(math.ceil(n * (1 - precision))), n, 1 - precision) <= delta)) - 1
