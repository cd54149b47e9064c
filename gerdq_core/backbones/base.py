"""What every backbone offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import torch

from gerdq_core.base.arrays import FloatArray, IntArray, Matrix, State
from gerdq_core.config import TrainingSettings
from gerdq_core.data.edges import Edges


@dataclass(frozen=True, eq=False)
class TrainingSplit:
    """The labels of one training.

    `y` [N] holds a class on `train` and `val` and NO_LABEL elsewhere. Under cross-fitting `val` is empty:
    a backbone that needs validation labels then sets some of `train` aside.
    """

    y: IntArray
    train: IntArray
    val: IntArray
    seed: int


class Network(Protocol):
    """A trained, frozen backbone on one graph's features."""

    @property
    def epochs(self) -> int:
        """How long it trained."""

    def logits(self, edges: Edges, nodes: IntArray | None = None) -> FloatArray:
        """Raw logits [len(nodes), C] under these weights, for all nodes by default. The same on every call."""

    def state(self) -> State:
        """What `Backbone.restore` needs."""


class Backbone(Protocol):
    """A way to train networks on one graph's features."""

    def train(self, edges: Edges, lessons: Sequence[TrainingSplit]) -> Sequence[Network]:
        """One freshly started network for each lesson."""

    def restore(self, state: State) -> Network:
        """A saved network, on this backbone's features, which may be those of a newer graph."""


class BackboneFactory(Protocol):
    def __call__(self, x: Matrix, n_classes: int, settings: TrainingSettings, device: torch.device) -> Backbone: ...
