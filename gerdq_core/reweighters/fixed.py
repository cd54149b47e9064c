"""The reweighters that learn nothing, which `gerdq` also falls back on when no labelled node has an edge."""

from collections.abc import Callable

import numpy as np

from gerdq_core.base.arrays import FloatArray
from gerdq_core.config import JobConfig
from gerdq_core.data.edges import Edges
from gerdq_core.data.findings import Reweighting
from gerdq_core.reweighters.outcome import Reweighted
from gerdq_core.selection.trained import CrossFitted, Holdout


def reweight(edges: Edges, train: Callable[[Edges], CrossFitted | Holdout], config: JobConfig) -> Reweighted:
    """Train on the requested multipliers, and on the uploaded weights as a control."""
    multiplier, summary = multipliers(config, len(edges))
    trained = train(edges.scaled(multiplier))
    controls = {} if summary.applied else {"raw": trained.logits}
    if summary.applied and config.controls:
        controls["raw"] = train(edges).logits
    return Reweighted(multiplier, summary, trained, controls)


def multipliers(config: JobConfig, count: int) -> tuple[FloatArray, Reweighting]:
    if config.reweighter == "uniform":
        low = config.gerdq.low_weight
        verdict = f"Every edge was multiplied by {low:g}, as requested."
        return np.full(count, low, np.float32), Reweighting(low < 1, "uniform", float(low < 1), verdict, low)
    if config.reweighter == "random":
        multiplier = 1 - np.random.default_rng(config.seed).random(count, np.float32)
        return multiplier, Reweighting(True, "random", 1.0, "Every edge got a random multiplier, as requested.")
    reason = "as requested" if config.reweighter == "none" else "since no labelled node has an edge to learn from"
    return np.ones(count, np.float32), Reweighting(False, "none", 0.0, f"The uploaded weights were kept, {reason}.")
