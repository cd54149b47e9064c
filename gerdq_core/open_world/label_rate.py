"""Telling "of a known class" from "happens to be labelled": P(labelled | x) = c(x) q(x)  (Elkan & Noto, 2008).

q = σ(scores · w) is the chance that a node is of a known class, and c = σ(habits · u) the chance that such a node
got a label. Habits are what makes people label a node more often: its class and its degree.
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
        scores: [n, J] higher for more known. habits: [n, K]. The first column of each is 1.
        labelled, weight: [n].
        habit_deviation: [K - 1] of the normal priors, centred on 0, on the habits' weights.
    """

    scores: FloatArray
    habits: FloatArray
    labelled: BoolArray
    weight: FloatArray
    habit_deviation: FloatArray


@dataclass(frozen=True, eq=False)
class LabelRate:
    """The most probable w [J] and u [K], with their covariance. `loss` is the negative log posterior there."""

    known: FloatArray
    rate: FloatArray
    covariance: FloatArray
    loss: float

    def share_deviation(self, census: WeightedSample) -> float:
        """The posterior deviation of the unlabelled nodes' mean p_unknown, by the delta method."""
        scores, habits = census.scores[~census.labelled], census.habits[~census.labelled]
        rate = habits @ self.rate
        p = expit(unknown_odds(scores @ self.known, rate))
        slope = p * (1 - p) / len(p)
        gradient = np.r_[-slope @ scores, (slope * expit(rate)) @ habits]
        return float(np.sqrt(gradient @ self.covariance @ gradient))


def unknown_odds(known_logit: FloatArray, rate_logit: FloatArray) -> FloatArray:
    """log((1 - q) / (q (1 - c))): the log odds that a node without a label is unknown."""
    return -known_logit - log_expit(-rate_logit)


def fit_label_rate(census: WeightedSample, mean: FloatArray, deviation: FloatArray) -> LabelRate:
    """Fisher scoring, under normal priors with this `mean` and `deviation` [J - 1] on the scores' weights."""
    share = census.weight @ census.labelled / census.weight.sum()
    centre = np.r_[2, mean, np.log(share / (1 - share)), np.zeros_like(census.habit_deviation)]
    precision = np.r_[_VAGUE, deviation, _VAGUE, census.habit_deviation] ** -2.0

    def evaluate(theta: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        loss, gradient, information = _likelihood(census, theta)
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
    known, rate = np.split(theta, [census.scores.shape[1]])
    return LabelRate(known, rate, np.linalg.inv(information), loss)


def loss_when_all_known(census: WeightedSample) -> float:
    """The loss of the best fit with q = 1."""
    none = np.zeros(0)
    # A score this large makes q exactly 1, whatever the intercept's prior leaves of it.
    certain = replace(census, scores=np.full((len(census.weight), 1), 50.0))
    return fit_label_rate(certain, none, none).loss


def _likelihood(census: WeightedSample, theta: FloatArray) -> tuple[float, FloatArray, FloatArray]:
    """The negative log likelihood with the preference for known nodes, its gradient and the Fisher information."""
    known, rate = np.split(theta, [census.scores.shape[1]])
    q, c = np.maximum(expit(census.scores @ known), 1e-100), expit(census.habits @ rate)
    p = np.clip(c * q, 1e-100, 1 - 1e-12)
    odds, known_nodes = p / (1 - p), census.weight @ q
    loss = -census.weight @ np.log(np.where(census.labelled, p, 1 - p))
    loss -= _KNOWN_PRIOR * np.log(known_nodes / census.weight.sum())
    log_p_slope = np.hstack([(1 - q)[:, None] * census.scores, (1 - c)[:, None] * census.habits])
    gradient = (census.weight * np.where(census.labelled, -1, odds)) @ log_p_slope
    gradient[: len(known)] -= _KNOWN_PRIOR * (census.weight * q * (1 - q)) @ census.scores / known_nodes
    return float(loss), gradient, (log_p_slope.T * (census.weight * odds)) @ log_p_slope
