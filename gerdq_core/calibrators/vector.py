"""Vector scaling (Guo et al., 2017): softmax(Z * v + b), with a scale and an offset for each class."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag
from scipy.special import log_softmax, softmax

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.calibrators.pointwise import Pointwise
from gerdq_core.metrics.temperature import fit_temperature


@dataclass(frozen=True, eq=False)
class Vector(Pointwise):
    scale: FloatArray
    offset: FloatArray

    @classmethod
    def learn(cls, logits: FloatArray, y: IntArray, one_scale: bool = False) -> Self:
        """Run Newton's method on the convex log loss, from plain temperature scaling.

        The targets hold one label's worth of that starting point. Without it there is no optimum when a class has
        no label, or none that is wrong.
        """
        n, n_classes = logits.shape
        temperature = fit_temperature(logits, y)
        z = logits / temperature
        targets = softmax(z, axis=1) / (n + 1)
        targets[np.arange(n), y] += n / (n + 1)

        def loss(theta: FloatArray) -> float:
            return -(targets * log_softmax(z * theta[0] + theta[1], axis=1)).sum()

        theta = np.array([np.ones(n_classes), np.zeros(n_classes)])
        least = loss(theta)
        for _ in range(50):
            step = _newton_step(z, softmax(z * theta[0] + theta[1], axis=1), targets, one_scale)
            while (reached := loss(theta - step)) > least:
                step /= 2
            theta, gain, least = theta - step, least - reached, reached
            if gain < 1e-9 * n:
                break
        return cls(theta[0] / temperature, theta[1])

    def apply(self, logits: FloatArray) -> FloatArray:
        return softmax(logits * self.scale + self.offset, axis=1)


def with_offsets(logits: FloatArray, y: IntArray) -> Vector:
    """Fit one temperature and an offset for each class (Alexandari et al., 2020)."""
    return Vector.learn(logits, y, one_scale=True)


def _newton_step(z: FloatArray, p: FloatArray, targets: FloatArray, one_scale: bool) -> FloatArray:
    """Solve H^-1 g for the scales and the offsets, [2, C]."""
    gradient = np.concatenate([((p - targets) * z).sum(axis=0), (p - targets).sum(axis=0)])
    weighted = np.hstack([p * z, p])
    square, cross, plain = (np.diag((p * z**power).sum(axis=0)) for power in (2, 1, 0))
    hessian = np.block([[square, cross], [cross, plain]]) - weighted.T @ weighted
    # Adding one constant to every offset changes nothing, so H alone is singular.
    hessian += 1e-10 * (square.max() + len(z)) * np.eye(len(hessian))
    free = block_diag(np.ones((z.shape[1], 1)), np.eye(z.shape[1])) if one_scale else np.eye(len(hessian))
    return (free @ np.linalg.solve(free.T @ hessian @ free, gradient @ free)).reshape(2, -1)
