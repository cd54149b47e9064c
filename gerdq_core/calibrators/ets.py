"""Ensemble temperature scaling (Zhang et al., 2020): m1 softmax(Z / T) + m2 softmax(Z) + m3 / C."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.calibrators.pointwise import Pointwise
from gerdq_core.metrics.temperature import fit_temperature


@dataclass(frozen=True, eq=False)
class Ets(Pointwise):
    temperature: float
    mix: FloatArray

    @classmethod
    def learn(cls, logits: FloatArray, y: IntArray) -> Self:
        """Fit T, then m on the simplex."""
        temperature = fit_temperature(logits, y)
        start = np.array([1.0, 0, 0])
        # Without a wrong label, all weight would go to whichever part is sharpest.
        if (logits.argmax(axis=1) == y).all():
            return cls(temperature, start)
        on_label = np.array([cls(temperature, part).apply(logits)[np.arange(len(y)), y] for part in np.eye(3)])

        def loss(mix: FloatArray) -> tuple[float, FloatArray]:
            likelihood = mix @ on_label + 1e-6
            return -np.log(likelihood).mean(), -(on_label / likelihood).mean(axis=1)

        simplex = {"type": "eq", "fun": lambda mix: mix.sum() - 1, "jac": np.ones_like}
        found = minimize(loss, start, jac=True, method="SLSQP", bounds=[(0, 1)] * 3, constraints=simplex, tol=1e-9)
        # The floor on m1 keeps the classes in their order.
        mix = np.maximum(found.x if found.fun <= loss(start)[0] else start, [1e-6, 0, 0])
        return cls(temperature, mix / mix.sum())

    def apply(self, logits: FloatArray) -> FloatArray:
        scaled, plain, uniform = self.mix
        mixed = scaled * softmax(logits / self.temperature, axis=1) + plain * softmax(logits, axis=1)
        return mixed + uniform / logits.shape[1]
