"""How wrong a model may be about its own error rate, for planning an audit. No proof rests on this."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv, softmax, xlog1py, xlogy

from gerdq_core.base.arrays import BoolArray, FloatArray
from gerdq_core.data.predictions import Predictions
from gerdq_core.guarantees.audit import Audit
from gerdq_core.guarantees.claim import Claim

QUANTILES = (np.arange(21) + 0.5) / 21
_PRIOR_ERRORS = 6
"""Unchecked, the model's error rate is trusted as if this many errors had borne it out: to about 40%."""
_HIDDEN_SHARE = 0.015
"""On average this share of the unknown nodes passes for a known class with any confidence. No label shows them."""


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """Shapes:
    optimism: equally likely values of how many times the odds of an error exceed the model's.
    hidden: equally likely values of an error rate on top of that, the same at every score.
    audited, wrong: [n] the scores of an earlier audit's answered nodes, and which of them were errors.
    """

    optimism: FloatArray
    hidden: FloatArray
    audited: FloatArray
    wrong: BoolArray

    @staticmethod
    def of(predictions: Predictions, claim: Claim, threshold: float, earlier: Audit | None) -> "ErrorModel":
        """Learn from the held-out labels and `earlier` at or above `threshold`, by a gamma-Poisson posterior."""
        score, nodes = predictions.score(claim.k), np.flatnonzero(predictions.held_out)
        stated = predictions.probs[nodes, predictions.predicted[nodes] if claim.k is None else claim.k]
        mistaken = ~claim.hits(predictions, nodes, predictions.given[nodes])
        # Held-out labels check only the part of the expected errors that lies among the known classes.
        accepted = predictions.served & (score >= threshold)
        known_part = 1 - predictions.p_unknown[accepted].sum() / max((1 - score[accepted]).sum(), 1e-12)
        found, expected = known_part**2 * _totals(stated, mistaken, threshold)

        answered = earlier.answered() if earlier else Audit(nodes[:0], nodes[:0])
        audited, wrong = score[answered.nodes], ~claim.hits(predictions, answered.nodes, answered.y)
        seen, foreseen = _totals(audited, wrong, threshold)
        optimism = gammaincinv(_PRIOR_ERRORS + found + seen, QUANTILES) / (_PRIOR_ERRORS + expected + foreseen)
        # Errors that an audit found beyond the expected ones may lie among the surest nodes too.
        excess = max(0, seen - foreseen) / max(1, (audited >= threshold).sum())
        unknown = min(float(predictions.p_unknown[predictions.served].mean()), 0.9)
        hidden = -np.log(QUANTILES[1::3]) * (_HIDDEN_SHARE * unknown / (1 - unknown) + excess / 2)
        return ErrorModel(optimism, hidden.clip(max=1), audited, wrong)

    def rates(self, threshold: float, expected_precision: float) -> tuple[FloatArray, FloatArray]:
        """Possible error rates at or above a threshold, and their probabilities given the audit's errors there."""
        odds = self.optimism * (1 - expected_precision)
        rates = (1 - np.outer(1 - odds / (odds + expected_precision), 1 - self.hidden)).ravel().clip(1e-12, 1 - 1e-12)
        wrong = self.wrong[self.audited >= threshold]
        return rates, softmax(xlogy(wrong.sum(), rates) + xlog1py((~wrong).sum(), -rates))


def _totals(stated: FloatArray, wrong: BoolArray, threshold: float) -> FloatArray:
    """The errors found, and those expected, at or above the threshold."""
    above = stated >= threshold
    return np.array([wrong[above].sum(), (1 - stated[above]).sum()])
