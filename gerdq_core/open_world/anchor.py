"""The odds of being unknown as a random sample shows them, whatever way the other labels were drawn."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from gerdq_core.base.arrays import BoolArray, FloatArray

FEWEST_RANDOM = 20
"""A smaller random sample anchors nothing."""
_MEAN, _DEVIATION = np.array([1.5, 1.5, 0.4]), np.array([1.0, 1.0, 0.5])
"""Normal priors on the weights of the three standardised detection scores. The intercept has none."""
_MARKS_FOR_HALF_WEIGHT = 5


@dataclass(frozen=True, eq=False)
class Anchor:
    """A logistic regression on the detection scores: log odds = bias - scores · weights."""

    weights: FloatArray
    bias: FloatArray

    @staticmethod
    def fit(scores: FloatArray, is_unknown: BoolArray, population: FloatArray) -> "Anchor":
        """Fit on the sample's `scores` [n, 3], standardised as the `population`'s are.

        Half an answer of each kind is added, spread over the sample, so that no sample claims a share of 0 or 1.
        """
        centre, scale = population.mean(axis=0), population.std(axis=0) + 1e-6
        design = np.column_stack([(centre - scores) / scale, np.ones(len(scores))])
        target = (len(scores) * is_unknown + 0.5) / (len(scores) + 1)
        # The density of a handful of unknown nodes is mostly noise.
        trust = np.array([1, is_unknown.sum() / (is_unknown.sum() + _MARKS_FOR_HALF_WEIGHT) + 1e-6, 1])
        mean, precision = np.append(trust * _MEAN, 0), np.append((trust * _DEVIATION) ** -2.0, 1e-6)
        theta = mean.copy()
        for _ in range(100):
            p = expit(design @ theta)
            information = (design.T * (p * (1 - p))) @ design + np.diag(precision)
            step = np.linalg.solve(information, (target - p) @ design - precision * (theta - mean))
            theta += step / max(1, np.abs(step).max())
            if np.abs(step).max() < 1e-6:
                break
        weights = theta[:-1] / scale
        return Anchor(weights, np.array(theta[-1] + centre @ weights))

    def log_odds(self, scores: FloatArray) -> FloatArray:
        return self.bias - scores @ self.weights


def share_interval(share: float, p_sample: FloatArray, is_unknown: BoolArray) -> tuple[float, float]:
    """Bound the share at about 95%, by Wilson's interval at the sample's effective size.

    The scores explain part of the answers' variance, which makes the sample count for more.
    """
    explained = np.clip(np.mean((is_unknown - p_sample) ** 2) / max(is_unknown.var(), 1e-9), 0.25, 1)
    pull = 1.96**2 * explained / len(p_sample)
    centre, margin = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return float((centre - margin) / (1 + pull) * is_unknown.any()), float((centre + margin) / (1 + pull))
