"""`gcn+linear`: the mean of several backbones' logits. They are trained apart, and err on different nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from gerdq_core.backbones import create
from gerdq_core.backbones.base import Backbone, Network, TrainingSplit
from gerdq_core.base.arrays import FloatArray, IntArray, Matrix, State, nest, unnest
from gerdq_core.config import TrainingSettings
from gerdq_core.data.edges import Edges
from gerdq_core.methods import BACKBONES


@dataclass(frozen=True, eq=False)
class BlendNetwork:
    members: Mapping[str, Network]

    @staticmethod
    def by_fold(networks: Mapping[str, Sequence[Network]]) -> list["BlendNetwork"]:
        """Blend each member's first network, each member's second, and so on."""
        return [BlendNetwork(dict(zip(networks, fold, strict=True))) for fold in zip(*networks.values(), strict=True)]

    @property
    def epochs(self) -> int:
        return next(iter(self.members.values())).epochs

    def logits(self, edges: Edges, nodes: IntArray | None = None) -> FloatArray:
        return np.mean([network.logits(edges, nodes) for network in self.members.values()], axis=0)

    def state(self) -> State:
        return {key: array for name, each in self.members.items() for key, array in nest(name, each.state()).items()}


class Blend(Backbone):
    def __init__(self, x: Matrix, n_classes: int, settings: TrainingSettings, device: torch.device) -> None:
        self._members = {name: create(name, x, n_classes, settings, device) for name in BACKBONES["gcn+linear"].members}

    def train(self, edges: Edges, splits: Sequence[TrainingSplit]) -> list[BlendNetwork]:
        return BlendNetwork.by_fold({name: member.train(edges, splits) for name, member in self._members.items()})

    def restore(self, state: State) -> BlendNetwork:
        return BlendNetwork({name: member.restore(unnest(name, state)) for name, member in self._members.items()})
