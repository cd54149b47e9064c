"""`auto`: temperature scaling, unless cross-validation clearly favours another cheap calibrator."""

import math

import numpy as np
from scipy.optimize import minimize_scalar

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.calibrators.cross_validation import cross_validate_pointwise
from gerdq_core.calibrators.ets import Ets
from gerdq_core.calibrators.pointwise import Learner
from gerdq_core.calibrators.temperature import Temperature
from gerdq_core.calibrators.vector import Vector
from gerdq_core.metrics.temperature import fit_temperature

STANDARD_ERRORS = 2
LEAST_ERRORS = 20
"""With fewer wrong predictions, the cost of over-confidence is too rarely seen for a standard error to hold."""
LABELS_FOR_EACH_CLASS = 5
MOST_CLASSES = 100
# A Student's t with three degrees of freedom on log T. A GCN trained with dropout is mostly a little under-confident.
PRIOR_CENTRE, PRIOR_SCALE = -0.2, 0.25


def cautious_temperature(logits: FloatArray, y: IntArray) -> Temperature:
    """Find the likeliest T under a weak prior.

    A handful of errors cannot fix a temperature, and the prior steadies it. Its heavy tails let the same few labels
    overrule it when the logits are far too sharp or too flat.
    """
    z = np.array(logits.T, order="C") - logits.max(axis=1)
    on_labels = z[y, np.arange(len(y))].sum()

    def cost(t: float) -> float:
        loss = np.log(np.exp(z * math.exp(-t)).sum(axis=0)).sum() - on_labels * math.exp(-t)
        return loss + 2 * math.log1p(((t - PRIOR_CENTRE) / PRIOR_SCALE) ** 2 / 3)

    fitted = math.log(fit_temperature(logits, y))
    between = minimize_scalar(cost, bounds=sorted([fitted, PRIOR_CENTRE]), options={"xatol": 1e-3}).x
    return Temperature(math.exp(min(between, fitted, key=cost)))


def choose(logits: FloatArray, y: IntArray, keep_classes: bool) -> tuple[str, Learner]:
    """Choose the name and learner of the calibrator to fit on `logits` [n, C] and `y` [n]."""
    simple: Learner = cautious_temperature
    if (logits.argmax(axis=1) != y).sum() < LEAST_ERRORS:
        return "temperature", simple
    challengers: dict[str, Learner] = {"ets": Ets.learn}
    counts = np.bincount(y, minlength=logits.shape[1])
    if not keep_classes and counts.min() >= LABELS_FOR_EACH_CLASS and len(counts) <= MOST_CLASSES:
        challengers["vector"] = Vector.learn

    def gain(probs: FloatArray, baseline: FloatArray) -> float:
        """Bound the drop in log loss that the labels vouch for."""
        on_label, before = (np.log(p[np.arange(len(y)), y] + 1e-12) for p in (probs, baseline))
        return float((on_label - before).mean() - STANDARD_ERRORS * (on_label - before).std() / np.sqrt(len(y)))

    def out_of_fold(learn: Learner) -> FloatArray:
        return cross_validate_pointwise(learn, logits, y, np.arange(len(y))).merged(logits)

    best, most = "temperature", 0.0
    fitted = simple(logits, y).apply(logits)
    for name, learn in challengers.items():
        # What does not win on the labels that it was fitted on is not worth cross-validating.
        if gain(learn(logits, y).apply(logits), fitted) > 0:
            held_out = gain(out_of_fold(learn), out_of_fold(simple))
            best, most = (name, held_out) if held_out > most else (best, most)
    return best, challengers.get(best, simple)
