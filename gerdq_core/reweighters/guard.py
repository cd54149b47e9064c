"""How far to trust a learned policy, from held-out log losses, and how to say so.

With a few hundred labels, a gain of a few percent cannot be told from a loss of as much. So the guard seldom refuses
the policy outright. It weakens it instead: near the best weights the loss is flat, and part of the step keeps most of a
real gain and undoes most of a false one.
"""

import numpy as np

from gerdq_core.base.arrays import FloatArray
from gerdq_core.data.findings import Choice
from gerdq_core.selection.selector import Lead, Selector

SELECTOR = Selector(over_baseline={"learned": 0.5, "uniform": 2}, over_contender=2)
"""One multiplier needs more evidence: it is never weakened, and the folds judge single agents, not their mean."""
_LEADS, _STRENGTHS = (1, 3), (0.4, 1)
_EVIDENCE, _CONTRASTS = (20, 60), (0.5, 1)
_CLEAR = 2


def contrast(start: FloatArray) -> float:
    """Choose how far the policy may lead away from its uniform start, from the held-out losses there.

    Rewards come from errors. Where their losses sum to little, a handful of nodes teach all that is learned.
    """
    return float(np.interp(start.sum(), _EVIDENCE, _CONTRASTS))


def strength(learned: FloatArray, uploaded: FloatArray) -> float:
    """Choose the power to raise the learned multipliers to. It rises with their lead, in standard errors."""
    return float(np.interp(Lead.of(learned, uploaded).in_errors, _LEADS, _STRENGTHS))


def verdict(
    choice: Choice, uploaded: FloatArray, uniform: FloatArray, learned: FloatArray, multiplier: float, power: float
) -> str:
    """Say what was chosen and how sure that is. `uniform` are the losses under the best single multiplier, or none."""
    raw, flat, own = (f"{losses.mean():.3f}" for losses in (uploaded, uniform, learned))
    if choice == "none":
        return (
            f"Keep the uploaded weights: neither the learned policy (held-out log loss {own}) nor a uniform "
            f"multiplier ({flat}) clearly beat them ({raw}), so every multiplier is 1."
        )
    if choice == "uniform":
        return (
            f"Every edge was multiplied by {multiplier:g}: that takes held-out log loss from {raw} to {flat}, "
            f"and the learned policy ({own}) did not do as well."
        )
    figures = (
        f"on labels that never rewarded it, the policy has log loss {own}, "
        f"against {raw} for the uploaded weights and {flat} for the best uniform multiplier."
    )
    weakened = f" It was applied at {power:.0%} of its strength, to limit the risk." if power < 0.995 else ""
    if not Lead.of(learned, uploaded).exceeds(_CLEAR):
        return f"The downloaded weights may help, but the gain could be chance: {figures}{weakened}"
    if not Lead.of(learned, uniform).exceeds(_CLEAR):
        return f"The downloaded weights help, but not clearly more than one multiplier for all: {figures}{weakened}"
    return f"Use the downloaded weights: {figures}{weakened}"
