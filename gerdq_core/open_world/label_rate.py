"""Telling "of a known class" from "happens to be labelled": P(labelled | x) = c(x) q(x)  (Elkan & Noto, 2008).

q = σ(scores · w) is the chance that a node is of a known class, and c = σ(covariates · u) the chance that such a node
got a label. The propensity covariates are what makes people label a node more often: its class and its degree.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, log_expit

from gerdq_core.base.arrays import BoolArray, FloatArray

_KNOWN_PRIOR = 7.0
"""As if this many more nodes had been drawn at random and found known: where labels cannot tell, none is unknown."""
_VAGUE = 10.0


@dataclass(frozen=True, eq=False)
class WeightedSample:
    """A sample of the graph, in which each row stands for `weight` nodes.

    Shapes:
        scores: [n, J] higher for more known. covariates: [n, K]. The first column of each is 1.
        labelled, weight: [n].
        covariate_deviation: [K - 1] of the normal priors, centred on 0, on the covariates' weights.
    """

    scores: FloatArray
    covariates: FloatArray
    labelled: BoolArray
    weight: FloatArray
    covariate_deviation: FloatArray


@dataclass(frozen=True, eq=False)
class LabelRate:
    """The most probable w [J] and u [K], with their covariance. `loss` is the negative log posterior there."""

    known: FloatArray
    rate: FloatArray
    covariance: FloatArray
    loss: float

    def share_deviation(self, sample: WeightedSample) -> float:
        """Compute the posterior deviation of the unlabelled nodes' mean p_unknown, by the delta method."""
        scores, covariates = sample.scores[~sample.labelled], sample.covariates[~sample.labelled]
        rate = covariates @ self.rate
        p = expit(unknown_odds(scores @ self.known, rate))
        slope = p * (1 - p) / len(p)
        gradient = np.r_[-slope @ scores, (slope * expit(rate)) @ covariates]
        return float(np.sqrt(gradient @ self.covariance @ gradient))


def unknown_odds(known_logit: FloatArray, rate_logit: FloatArray) -> FloatArray:
    """Compute log((1 - q) / (q (1 - c))): the log odds that a node without a label is unknown."""
    return -known_logit - log_expit(-rate_logit)


def fit_label_rate(sample: WeightedSample, mean: FloatArray, deviation: FloatArray) -> LabelRate:
    """Fit by Fisher scoring, under normal priors (`mean`, `deviation`) [J - 1] on the scores' weights."""
    share = sample.weight @ sample.labelled / sample.weight.sum()
    centre = np.r_[2, mean, np.log(share / (1 - share)), np.zeros_like(sample.covariate_deviation)]
    precision = np.r_[_VAGUE, deviation, _VAGUE, sample.covariate_deviation] ** -2.0

    def evaluate(theta: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        loss, gradient, information = _likelihood(sample, theta)
        pull = precision * (theta - centre)
        return loss + pull @ (theta - centre) / 2, gradient + pull, information + np.diag(precision)

    theta, length = centre, 1.0
    loss, gradient, information = evaluate(theta)
    for _ in range(100):
        step = length * np.linalg.solve(information, gradient)
        if step @ gradient < 1e-3:
            break
        if (trial := evaluate(theta - step))[0] < loss:
            theta, (loss, gradient, information), length = theta - step, trial, min(1, 2 * length)
        else:
            length /= 4
    known, rate = np.split(theta, [sample.scores.shape[1]])
    return LabelRate(known, rate, np.linalg.inv(information), loss)


def loss_when_all_known(sample: WeightedSample) -> float:
    """Compute the loss of the best fit with q = 1."""
    none = np.zeros(0)
    # A score this large makes q exactly 1, whatever the intercept's prior leaves of it.
    certain = replace(sample, scores=np.full((len(sample.weight), 1), 50.0))
    return fit_label_rate(certain, none, none).loss


def _likelihood(sample: WeightedSample, theta: FloatArray) -> tuple[float, FloatArray, FloatArray]:
    """Compute the negative log likelihood with the prior for known nodes, its gradient and Fisher information."""
    known, rate = np.split(theta, [sample.scores.shape[1]])
    q, c = np.maximum(expit(sample.scores @ known), 1e-100), expit(sample.covariates @ rate)
    p = np.clip(c * q, 1e-100, 1 - 1e-12)
    odds, known_nodes = p / (1 - p), sample.weight @ q
    loss = -sample.weight @ np.log(np.where(sample.labelled, p, 1 - p))
    loss -= _KNOWN_PRIOR * np.log(known_nodes / sample.weight.sum())
    log_p_slope = np.hstack([(1 - q)[:, None] * sample.scores, (1 - c)[:, None] * sample.covariates])
    gradient = (sample.weight * np.where(sample.labelled, -1, odds)) @ log_p_slope
    gradient[: len(known)] -= _KNOWN_PRIOR * (sample.weight * q * (1 - q)) @ sample.scores / known_nodes
    return float(loss), gradient, (log_p_slope.T * (sample.weight * odds)) @ log_p_slope
