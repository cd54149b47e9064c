"""Temperature scaling (Guo et al., 2017): softmax(Z / T)."""

from dataclasses import dataclass
from typing import Self

from scipy.special import softmax

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.calibrators.pointwise import Pointwise
from gerdq_core.metrics.temperature import fit_temperature


@dataclass(frozen=True, eq=False)
class Temperature(Pointwise):
    temperature: float

    @classmethod
    def learn(cls, logits: FloatArray, y: IntArray) -> Self:
        return cls(fit_temperature(logits, y))

    def apply(self, logits: FloatArray) -> FloatArray:
        return softmax(logits / self.temperature, axis=1)
