"""`auto`: temperature scaling, unless the labels clearly favour class offsets or another cheap calibrator."""

import math
from functools import cache

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import chdtrc

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.calibrators.cross_validation import cross_validate_pointwise
from gerdq_core.calibrators.ets import Ets
from gerdq_core.calibrators.pointwise import Learner
from gerdq_core.calibrators.temperature import Temperature
from gerdq_core.calibrators.vector import Vector, with_offsets
from gerdq_core.metrics.temperature import fit_temperature

STANDARD_ERRORS = 2
LEAST_ERRORS = 20
"""With fewer wrong predictions, the cost of over-confidence is too rarely seen for a standard error to hold."""
OFFSETS_SIGNIFICANCE = 0.01
"""Of the likelihood ratio test for an offset for each class."""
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


def choose(logits: FloatArray, y: IntArray) -> tuple[str, Learner]:
    """Choose the name and learner of the calibrator to fit on `logits` [n, C] and `y` [n]."""
    counts, on_label = np.bincount(y, minlength=logits.shape[1]), (np.arange(len(y)), y)
    by_class = counts.min() >= LABELS_FOR_EACH_CLASS and len(counts) <= MOST_CLASSES

    @cache
    def log_likelihoods(learn: Learner, out_of_fold: bool) -> FloatArray:
        if out_of_fold:
            return np.log(cross_validate_pointwise(learn, logits, y, on_label[0]).merged(logits)[on_label] + 1e-12)
        return np.log(learn(logits, y).apply(logits)[on_label] + 1e-12)

    best: tuple[str, Learner] = "temperature", cautious_temperature
    if by_class:
        # A class-weighted model is off for each class in its own way, which no temperature mends.
        ratio = (log_likelihoods(with_offsets, False) - log_likelihoods(Temperature.learn, False)).sum()
        best = ("vector", with_offsets) if chdtrc(len(counts) - 1, 2 * max(ratio, 0)) < OFFSETS_SIGNIFICANCE else best
    if (logits.argmax(axis=1) != y).sum() < LEAST_ERRORS:
        return best

    def gain(learn: Learner, out_of_fold: bool) -> float:
        """Bound the drop in log loss that the labels vouch for."""
        drops = log_likelihoods(learn, out_of_fold) - log_likelihoods(best[1], out_of_fold)
        return float(drops.mean() - STANDARD_ERRORS * drops.std() / np.sqrt(len(y)))

    challengers: dict[str, Learner] = {"ets": Ets.learn, "vector": Vector.learn} if by_class else {"ets": Ets.learn}
    # What does not win on the labels that it was fitted on is not worth cross-validating.
    gains = {name: gain(learn, True) for name, learn in challengers.items() if gain(learn, False) > 0}
    winner = max(gains, key=gains.__getitem__, default=None)
    return (winner, challengers[winner]) if winner and gains[winner] > 0 else best
