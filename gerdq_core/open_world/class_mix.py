"""Correcting for labels whose class mix is not the graph's, by offsets on the log probabilities."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import chdtrc, log_softmax

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.data.labels import Supervision

_SIGNIFICANCE = 1e-3
EM_STEPS = 5
"""A good model needs one step and a weak one several. With a very weak one, many steps run off to a single class."""
_DEVIATIONS = (0.1, 0.4, 1.6)
"""The priors on the offsets that a random sample chooses among. That on the log of the scale is a third as wide."""
_ROWS = 200_000


def adjust_to_class_mix(
    probs: FloatArray, p_unknown: FloatArray, supervision: Supervision, steps: int = 1
) -> FloatArray:
    """Find [C] offsets for the log probabilities; zeros unless the labels' mix clearly is not the graph's.

    Each step of the EM of Saerens et al. (2002) sets offset = log(mean probs of the graph's known nodes / mean probs
    of the labelled nodes). The first must pass a G-test.
    """
    labelled, offsets = supervision.labelled, np.zeros(probs.shape[1])
    if not len(labelled):
        return offsets
    trained = probs[labelled].mean(axis=0) + 1e-9
    for step in range(steps):
        found = np.log(_mix(probs, 1 - p_unknown, offsets) / trained)
        if not step and chdtrc(len(found) - 1, -2 * len(labelled) * trained @ found) >= _SIGNIFICANCE:
            break
        offsets = found
    return offsets


def match_prior(probs: FloatArray, weight: FloatArray, prior: FloatArray) -> FloatArray:
    """Find the [C] offsets under which the mean probabilities, weighted by `weight` [N], equal the `prior` [C]."""
    rows = np.flatnonzero(weight)
    rows = np.random.default_rng(0).permutation(rows)[:_ROWS]
    log_probs, share = np.log(probs[rows] + 1e-12), weight[rows] / weight[rows].sum()

    def dual(offsets: FloatArray) -> tuple[float, FloatArray]:
        moved = log_softmax(log_probs + offsets, axis=1)
        return share @ (log_probs + offsets - moved)[:, 0] - prior @ offsets, share @ np.exp(moved) - prior

    return minimize(dual, np.zeros(len(prior)), jac=True, method="L-BFGS-B", tol=1e-12).x


def fit_to_sample(probs: FloatArray, y: IntArray) -> tuple[FloatArray, float]:
    """Fit [C] offsets and a scale of the log probabilities to a random sample's out-of-fold `probs` [n, C].

    Both are shrunk towards no change, under whichever normal prior gives the sample the most evidence. So a small
    sample that agrees with the other labels adds little noise, and one that contradicts them prevails.
    """
    log_probs, onehot = np.log(probs + 1e-12), np.eye(probs.shape[1])[y]

    def fit(deviation: float) -> tuple[float, FloatArray]:
        precision = np.append(np.full(probs.shape[1], deviation**-2), (deviation / 3) ** -2)

        def cost(theta: FloatArray) -> tuple[float, FloatArray]:
            scaled = np.exp(theta[-1]) * log_probs
            moved = log_softmax(scaled + theta[:-1], axis=1)
            residual = np.exp(moved) - onehot
            gradient = np.append(residual.sum(axis=0), (residual * scaled).sum())
            return precision @ theta**2 / 2 - (onehot * moved).sum(), precision * theta + gradient

        bounds = [(None, None)] * probs.shape[1] + [(-3, 3)]
        found = minimize(cost, np.zeros(len(precision)), jac=True, method="L-BFGS-B", bounds=bounds)
        hessian = np.array([cost(found.x + 1e-4 * axis)[1] - found.jac for axis in np.eye(len(precision))]) / 1e-4
        # Laplace's approximation: a wider prior pays for the room that it leaves unused.
        return found.fun + (np.linalg.slogdet(hessian)[1] - np.log(precision).sum()) / 2, found.x

    theta = min(map(fit, _DEVIATIONS), key=lambda fitted: fitted[0])[1]
    return theta[:-1], float(np.exp(theta[-1]))


def shifted(probs: FloatArray, offsets: FloatArray, scale: float = 1) -> FloatArray:
    """Multiply the log of `probs` [N, C] by `scale`, add `offsets` [C], and normalise."""
    scaled = probs**scale * np.exp(offsets)
    return scaled / scaled.sum(axis=1, keepdims=True)


def _mix(probs: FloatArray, weight: FloatArray, offsets: FloatArray) -> FloatArray:
    return weight @ shifted(probs, offsets) / weight.sum() + 1e-9
