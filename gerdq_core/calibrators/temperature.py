"""Temperature scaling (Guo et al., 2017): softmax(Z / T)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from gerdq_core.arrays import FloatArray, IntArray, State
from gerdq_core.calibrators.base import Scored


def fit_temperature(logits: FloatArray, y: IntArray) -> float:
    """The T of least log loss."""
    z = logits.astype(np.float64)
    target = z[np.arange(len(y)), y]
    if (target >= z.max(axis=1)).all():
        target = target + (z.mean(axis=1) - target) / (len(y) + 1)
    low, high = np.log(1e-3), np.log(1e6)
    for _ in range(30):
        middle = (low + high) / 2
        if (softmax(z / np.exp(middle), axis=1) * z).sum() > target.sum():
            low = middle
        else:
            high = middle
    return float(np.exp(middle))


@dataclass(frozen=True)
class Temperature:
    temperature: float

    @classmethod
    def fit(cls, scored: Scored, y: IntArray, nodes: IntArray, seed: int) -> Self:
        return cls(fit_temperature(scored.logits[nodes], y[nodes]))

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(float(state["temperature"]))

    def probabilities(self, scored: Scored) -> FloatArray:
        return softmax(scored.logits.astype(np.float64) / self.temperature, axis=1)

    def state(self) -> State:
        return {"temperature": np.array(self.temperature)}
