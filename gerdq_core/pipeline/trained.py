"""What training and reweighting hand to calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gerdq_core.backbones.base import Network
from gerdq_core.base.arrays import FloatArray, IntArray, State
from gerdq_core.config import JobConfig
from gerdq_core.data.findings import BackboneChoice, Reweighting
from gerdq_core.selection.crossfit import CrossFit


@dataclass(frozen=True, eq=False)
class Trained:
    """Shapes:
    logits: [N, C]. The rows of `held_out` come from networks that never saw their label, those of `seen` do not.
    controls: [N, C] logits of `raw`, `uniform`, `shuffled` and `gerdq`, where measured.
    multiplier: [E], or None for the user's own scores.
    policy: the saved Q networks, when the multipliers were learned.
    source: the cross-fit that held out `held_out`; None when one model gave every row.
    backbone: what `auto` chose, if it had a choice.
    """

    logits: FloatArray
    held_out: IntArray
    seen: IntArray
    controls: dict[str, FloatArray]
    networks: Sequence[Network] = ()
    multiplier: FloatArray | None = None
    reweighting: Reweighting | None = None
    policy: State = field(default_factory=dict)
    source: CrossFit | None = None
    backbone: BackboneChoice | None = None


def fixed_multipliers(config: JobConfig, count: int) -> tuple[FloatArray, Reweighting]:
    """The multipliers of the reweighters that learn nothing, which `gerdq` also falls back on without edges."""
    if config.reweighter == "uniform":
        low = config.gerdq.low_weight
        verdict = f"Every edge was multiplied by {low:g}, as requested."
        return np.full(count, low, np.float32), Reweighting(low < 1, "uniform", float(low < 1), verdict, low)
    if config.reweighter == "random":
        multiplier = 1 - np.random.default_rng(config.seed).random(count, np.float32)
        return multiplier, Reweighting(True, "random", 1.0, "Every edge got a random multiplier, as requested.")
    reason = "as requested" if config.reweighter == "none" else "since no labelled node has an edge to learn from"
    return np.ones(count, np.float32), Reweighting(False, "none", 0.0, f"The uploaded weights were kept, {reason}.")


def can_learn(config: JobConfig, degree: FloatArray) -> bool:
    """Whether the agent runs, given the weighted degrees of the labelled nodes."""
    return config.reweighter == "gerdq" and bool(degree.any())
