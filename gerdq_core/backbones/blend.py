"""`gcn+linear`: the mean of the two backbones' logits. They are trained apart, and err on different nodes."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from gerdq_core.backbones.base import Network, TrainingSplit
from gerdq_core.backbones.gcn import Gcn
from gerdq_core.backbones.linear import Linear
from gerdq_core.base.arrays import FloatArray, IntArray, Matrix, State, nest, unnest
from gerdq_core.config import TrainingSettings
from gerdq_core.data.edges import Edges


@dataclass(frozen=True, eq=False)
class BlendNetwork:
    gcn: Network
    linear: Network

    @property
    def epochs(self) -> int:
        return self.gcn.epochs

    def logits(self, edges: Edges, nodes: IntArray | None = None) -> FloatArray:
        return (self.gcn.logits(edges, nodes) + self.linear.logits(edges, nodes)) / 2

    def state(self) -> State:
        return nest("gcn", self.gcn.state()) | nest("linear", self.linear.state())


class Blend:
    def __init__(self, x: Matrix, n_classes: int, settings: TrainingSettings, device: torch.device) -> None:
        self._gcn, self._linear = Gcn(x, n_classes, settings, device), Linear(x, n_classes, settings, device)

    def train(self, edges: Edges, lessons: Sequence[TrainingSplit]) -> list[BlendNetwork]:
        return list(map(BlendNetwork, self._gcn.train(edges, lessons), self._linear.train(edges, lessons)))

    def restore(self, state: State) -> BlendNetwork:
        return BlendNetwork(self._gcn.restore(unnest("gcn", state)), self._linear.restore(unnest("linear", state)))
