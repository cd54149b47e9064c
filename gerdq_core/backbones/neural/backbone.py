"""A backbone made from a torch module."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gerdq_core.backbones.base import Backbone, TrainingSplit
from gerdq_core.backbones.neural.blocks import Blocks
from gerdq_core.backbones.neural.noise import seeded
from gerdq_core.backbones.neural.rows import Features, Rows
from gerdq_core.backbones.neural.training import (
    Recipe,
    classes_of,
    descend,
    learning,
    load_weights,
    set_aside,
    threads_for,
    weights_of,
)
from gerdq_core.base.arrays import FloatArray, IntArray, Matrix, StateDict, nest, unnest
from gerdq_core.config import TrainingSettings
from gerdq_core.data.edges import Edges


class GraphModule(nn.Module, ABC):
    """A network in two parts, so that the first, which no edge affects, is computed once when it is frozen."""

    layers: ClassVar[int | None] = 2

    @abstractmethod
    def encode(self, x: Rows) -> Tensor:
        """Encode each row of features."""

    @abstractmethod
    def forward(self, h: Tensor, field: Blocks) -> Tensor:
        """Compute the logits of the last block's output nodes, from the encoded rows of `field.nodes`."""

    def uncertainty(self, h: Tensor, field: Blocks) -> Tensor:
        """Compute the method's own measure of doubt; unless it has one, the entropy of its prediction."""
        return entropy(self(h, field).log_softmax(-1))


def entropy(log_probs: Tensor) -> Tensor:
    return -(log_probs.exp() * log_probs).sum(-1)


@dataclass(eq=False)
class TorchNetwork:
    module: GraphModule
    features: Features
    recipe: Recipe
    epochs: int

    def __post_init__(self) -> None:
        self.module.eval().requires_grad_(False)

    @cached_property
    def _encoded(self) -> Tensor:
        return self.module.encode(self.features.whole)

    def logits(self, edges: Edges, nodes: IntArray | None = None) -> FloatArray:
        return self._run(self.module, edges, nodes)

    def uncertainty(self, edges: Edges) -> FloatArray:
        """Score [N] how far out of distribution each node looks to this method."""
        return self._run(self.module.uncertainty, edges, None)

    def state(self) -> StateDict:
        recipe: StateDict = {name: np.array(value) for name, value in asdict(self.recipe).items()}
        return nest("weights", weights_of(self.module)) | nest("recipe", recipe) | {"epochs": np.array(self.epochs)}

    def _run(self, function: Callable[[Tensor, Blocks], Tensor], edges: Edges, nodes: IntArray | None) -> FloatArray:
        device = self.features.device
        with threads_for(edges):
            field = Blocks(edges, nodes, self.module.layers, device)
            h = self._encoded.index_select(0, torch.as_tensor(field.nodes, device=device))
            return field.on_targets(function(h, field)).cpu().numpy()


M = TypeVar("M", bound=GraphModule)
R = TypeVar("R", bound=Recipe)


class TorchBackbone(Backbone, Generic[M, R]):
    """Trains a torch module. A subclass gives `published` and `build`, and `fit` unless cross-entropy trains it.

    `changes` replace parts of the recipe, and the user's settings replace both.
    """

    published: R

    def __init__(
        self, x: Matrix, n_classes: int, settings: TrainingSettings, device: torch.device, **changes: Any
    ) -> None:
        self.features, self.n_features, self.n_classes, self.device = Features(x, device), x.shape[1], n_classes, device
        chosen = {name: v for name, v in settings.to_dict().items() if v is not None and hasattr(self.published, name)}
        self.recipe = replace(self.published, **changes | chosen)

    @abstractmethod
    def build(self, recipe: R) -> M:
        """Make an untrained module."""

    def train(self, edges: Edges, splits: Sequence[TrainingSplit]) -> list[TorchNetwork]:
        networks = []
        for split in splits:
            with learning(edges, split.seed, self.device):
                module = self.build(self.recipe).to(self.device)
                networks.append(TorchNetwork(module, self.features, self.recipe, self.fit(module, edges, split)))
        return networks

    def restore(self, state: StateDict) -> TorchNetwork:
        recipe = replace(self.published, **{name: value.item() for name, value in unnest("recipe", state).items()})
        with seeded(0, self.device):
            module = self.build(recipe).to(self.device)
        load_weights(module, unnest("weights", state))
        return TorchNetwork(module, self.features, recipe, int(state["epochs"]))

    def fit(self, module: M, edges: Edges, split: TrainingSplit) -> int:
        """Train the module, and return the number of epochs run."""
        train, val = validated(split) if self.recipe.patience else (split.train, split.train)
        train_loss, val_loss = (self._log_loss(module, edges, split.y, nodes) for nodes in (train, val))
        return descend(module, self.recipe, lambda _: train_loss(), val_loss)

    def _log_loss(self, module: M, edges: Edges, y: IntArray, nodes: IntArray) -> Callable[[], Tensor]:
        """Make a function for the module's present loss on `nodes`, from their receptive field alone."""
        field = Blocks(edges, nodes, module.layers, self.device)
        x, target = self.features.rows(field.nodes), classes_of(y, nodes, self.device)
        return lambda: functional.cross_entropy(field.on_targets(module(module.encode(x), field)), target)


def validated(split: TrainingSplit) -> tuple[IntArray, IntArray]:
    """Give the split's training and validation nodes; without the latter, a fifth of the former stands in."""
    return (split.train, split.val) if len(split.val) else set_aside(split.y, split.train, split.seed)
