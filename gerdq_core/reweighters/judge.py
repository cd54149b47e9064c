"""Choosing among the uploaded weights, one multiplier and the learned ones, by held-out log loss."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gerdq_core.base.arrays import FloatArray
from gerdq_core.data.findings import Choice

_TO_REWEIGHT = 1.5
"""Standard errors by which any change must beat the uploaded weights, which are the safe choice."""
_TO_TRUST = 2.5
"""A smaller lead comes by chance on about one clean graph in five."""
_TO_LEARN = 0.5
"""Standard errors by which the policy must then beat one multiplier. Both have passed the first test."""


class Lead(NamedTuple):
    """A paired drop in log loss."""

    mean: float
    error: float

    @staticmethod
    def of(new: FloatArray, old: FloatArray) -> "Lead":
        drops = old - new
        return Lead(float(drops.mean()), float(drops.std(ddof=1) / np.sqrt(len(drops))) if len(drops) > 1 else np.inf)

    def exceeds(self, errors: float) -> bool:
        return self.mean > errors * self.error + 1e-6


def strength(learned: FloatArray, uploaded: FloatArray) -> float:
    """The power to raise the learned multipliers to: a half after a narrow win.

    Near the best weights the loss is flat, so half the step keeps most of a real gain and undoes most of a false one.
    """
    lead = Lead.of(learned, uploaded)
    return 0.5 if lead.exceeds(_TO_REWEIGHT) and not lead.exceeds(_TO_TRUST) else 1.0


def choose(losses: Mapping[Choice, FloatArray]) -> Choice:
    """The simplest choice that is not clearly beaten, given each node's loss under each."""
    uniform, learned = (Lead.of(losses[name], losses["none"]).exceeds(_TO_REWEIGHT) for name in ("uniform", "learned"))
    if learned and (not uniform or Lead.of(losses["learned"], losses["uniform"]).exceeds(_TO_LEARN)):
        return "learned"
    return "uniform" if uniform else "none"


def verdict(choice: Choice, losses: Mapping[Choice, FloatArray], uniform: float) -> str:
    raw, flat, learned = (losses[name].mean() for name in ("none", "uniform", "learned"))
    if choice == "learned":
        return (
            f"Use the downloaded weights: on labels that never rewarded it, the policy has log loss {learned:.3f}, "
            f"against {raw:.3f} for the uploaded weights and {flat:.3f} for the best uniform multiplier."
        )
    if choice == "uniform":
        return (
            f"Every edge was multiplied by {uniform:g}: that takes held-out log loss from {raw:.3f} to {flat:.3f}, "
            f"and the learned policy ({learned:.3f}) did not clearly do better."
        )
    return (
        f"Keep the uploaded weights: neither the learned policy (held-out log loss {learned:.3f}) nor a uniform "
        f"multiplier ({flat:.3f}) clearly beat them ({raw:.3f}), so every multiplier is 1."
    )
