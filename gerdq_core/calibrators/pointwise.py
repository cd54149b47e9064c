"""Calibrators that read a node's logits and nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Self, TypeAlias

import numpy as np

from gerdq_core.base.arrays import FloatArray, IntArray, StateDict
from gerdq_core.calibrators.base import Scored


@dataclass(frozen=True, eq=False)
class Pointwise(ABC):
    """A subclass's fields are its state."""

    @classmethod
    @abstractmethod
    def learn(cls, logits: FloatArray, y: IntArray) -> Self:
        """Fit on `logits` [n, C] in float64 and their classes `y` [n]."""

    @abstractmethod
    def apply(self, logits: FloatArray) -> FloatArray:
        """Compute probabilities [n, C] from `logits` [n, C] in float64."""

    @classmethod
    def fit(cls, scored: Scored, y: IntArray, nodes: IntArray, seed: int) -> Self:
        return cls.learn(scored.logits[nodes].astype(np.float64), y[nodes])

    @classmethod
    def restore(cls, state: StateDict) -> Self:
        return cls(**{name: array[()] for name, array in state.items()})

    def probabilities(self, scored: Scored) -> FloatArray:
        return self.apply(scored.logits.astype(np.float64))

    def state(self) -> StateDict:
        return {name: np.asarray(value) for name, value in asdict(self).items()}


Learner: TypeAlias = Callable[[FloatArray, IntArray], Pointwise]
