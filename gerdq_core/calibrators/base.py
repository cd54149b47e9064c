"""What every calibrator offers."""

from dataclasses import dataclass
from typing import Protocol, Self

import torch

from gerdq_core.base.arrays import FloatArray, IntArray, Matrix, StateDict
from gerdq_core.data.edges import Edges


@dataclass(frozen=True, eq=False)
class Scored:
    """A graph with a model's logits [N, C], and the nodes whose own rows come from training on their label."""

    logits: FloatArray
    x: Matrix
    edges: Edges
    trained_on: IntArray
    device: torch.device


class Calibrator(Protocol):
    @classmethod
    def fit(cls, scored: Scored, y: IntArray, nodes: IntArray, seed: int) -> Self:
        """Fit on `nodes`. `y` [N] holds a class on them and on `scored.trained_on`, and NO_LABEL elsewhere."""

    @classmethod
    def restore(cls, state: StateDict) -> Self: ...

    def probabilities(self, scored: Scored) -> FloatArray:
        """Compute [N, C] float64, on the graph that was fitted or a newer one."""

    def state(self) -> StateDict: ...
