"""No calibration: the model's own softmax."""

from typing import Self

import numpy as np
from scipy.special import softmax

from gerdq_core.arrays import FloatArray, IntArray, State
from gerdq_core.calibrators.base import Scored


class Identity:
    @classmethod
    def fit(cls, scored: Scored, y: IntArray, nodes: IntArray, seed: int) -> Self:
        return cls()

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls()

    def probabilities(self, scored: Scored) -> FloatArray:
        return softmax(scored.logits.astype(np.float64), axis=1)

    def state(self) -> State:
        return {}
