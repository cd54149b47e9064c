"""No calibration: the model's own softmax."""

from dataclasses import dataclass
from typing import Self

from scipy.special import softmax

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.calibrators.pointwise import Pointwise


@dataclass(frozen=True, eq=False)
class Identity(Pointwise):
    @classmethod
    def learn(cls, logits: FloatArray, y: IntArray) -> Self:
        return cls()

    def apply(self, logits: FloatArray) -> FloatArray:
        return softmax(logits, axis=1)
