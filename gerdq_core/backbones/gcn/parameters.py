"""A GCN's parameters and its training schedule, shared by the CPU and GPU trainers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gerdq_core.base.arrays import FloatArray
from gerdq_core.config import PAPER_GCN, TrainingSettings

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
"""Adam's constants, as in torch."""


class Parameters(NamedTuple):
    """A GCN's weights: w1 [F, H], b1 [H], w2 [H, C], b2 [C]."""

    w1: FloatArray
    b1: FloatArray
    w2: FloatArray
    b2: FloatArray

    @staticmethod
    def glorot(features: int, hidden: int, classes: int, seed: int) -> "Parameters":
        rng = np.random.default_rng(seed)
        w1, w2 = (
            (2 * rng.random(shape, np.float32) - 1) * np.float32(np.sqrt(6 / sum(shape)))
            for shape in ((features, hidden), (hidden, classes))
        )
        return Parameters(w1, np.zeros(hidden, np.float32), w2, np.zeros(classes, np.float32))


@dataclass(frozen=True)
class Schedule:
    epochs: int
    hidden: int
    dropout: float
    learning_rate: float
    weight_decay: float

    @staticmethod
    def of(settings: TrainingSettings) -> "Schedule":
        chosen = {name: value for name in PAPER_GCN if (value := getattr(settings, name)) is not None}
        return Schedule(**PAPER_GCN | chosen)
