"""Multinomial logistic regression with a ridge penalty."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from gerdq_core.base.arrays import FloatArray, IntArray


def fit_logistic(
    x: FloatArray, y: IntArray, prior: FloatArray, ridge: float, iterations: int, weight: FloatArray | None = None
) -> tuple[FloatArray, FloatArray, int]:
    """Minimise the summed log loss plus ridge / 2 times the squares of W and of b - log(prior), by L-BFGS.

    Returns W [K, C], b [C] and the number of iterations.
    """
    centre, on_label = x.mean(axis=0), (np.arange(len(y)), y)
    rows, offset = np.hstack([x - centre, np.ones((len(y), 1), x.dtype)]), np.log(prior)
    # Dividing by the root of each column's curvature lets L-BFGS converge in a few dozen iterations.
    step = 1 / np.sqrt(ridge + 0.1 * (rows**2).sum(axis=0, dtype=np.float64))[:, None]

    def loss_and_gradient(flat: FloatArray) -> tuple[float, FloatArray]:
        weights = step * flat.reshape(-1, len(prior))
        log_probs = log_softmax(rows @ weights.astype(x.dtype) + offset, axis=1)
        residual = np.exp(log_probs)
        residual[on_label] -= 1
        losses = log_probs[on_label]
        if weight is not None:
            residual, losses = residual * weight[:, None], losses * weight
        gradient = ridge * weights + rows.T @ residual.astype(x.dtype)
        return ridge / 2 * (weights**2).sum() - losses.sum(), (step * gradient).ravel()

    start = np.zeros(rows.shape[1] * len(prior))
    found = minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": iterations, "ftol": 1e-6}
    )
    fitted = step * found.x.reshape(-1, len(prior))
    return fitted[:-1].astype(np.float32), (offset + fitted[-1] - centre @ fitted[:-1]).astype(np.float32), found.nit
