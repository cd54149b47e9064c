"""Calibrators in which a small network reads the graph, and gives each node a multiplier of its logits."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, Self

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn import functional

from gerdq_core.backbones.neural.blocks import Blocks
from gerdq_core.backbones.neural.noise import seeded
from gerdq_core.backbones.neural.training import (
    Recipe,
    classes_of,
    descend,
    learning,
    load_weights,
    set_aside,
    weights_of,
)
from gerdq_core.base.arrays import FloatArray, IntArray, StateDict, nest, unnest
from gerdq_core.calibrators.base import Scored
from gerdq_core.metrics.temperature import fit_temperature


class Learned(nn.Module, ABC):
    """A node's multiplier depends on the graph within `hops` of it.

    These methods were made for the under-confident logits of a GCN, and from sharper ones they stop early at a poor
    fit. Over-confident logits are therefore first divided by their best single temperature, `cooling`.
    """

    published: ClassVar[Recipe]
    hops: ClassVar[int]
    can_overfit: ClassVar[bool] = True
    cooling: Tensor

    def __init__(self, n_classes: int, n_features: int, recipe: Recipe) -> None:
        super().__init__()
        self.sizes, self.recipe = (n_classes, n_features), recipe
        self.register_buffer("cooling", torch.ones(()))

    @abstractmethod
    def bind(self, scored: Scored, field: Blocks, z: Tensor) -> Callable[[], Tensor]:
        """Make a function for the multipliers [n_out, 1 or C]; `z` holds the cooled logits of `field.nodes`.

        Whatever no parameter affects is computed here, once.
        """

    def loss(self, logits: Tensor, target: Tensor) -> Tensor:
        return functional.cross_entropy(logits, target)

    def watched(self, scored: Scored, y: IntArray, nodes: IntArray, seed: int) -> tuple[IntArray, IntArray]:
        """Pick the nodes to fit on, and those whose log loss chooses the epoch.

        The published choice is the backbone's training nodes. It gets nearly all of them right, so they can only
        favour sharper logits: where the logits needed cooling, `nodes` are watched in their place.
        """
        if len(scored.trained_on) and self.cooling == 1:
            return nodes, scored.trained_on
        return set_aside(y, nodes, seed) if self.can_overfit else (nodes, nodes)

    @classmethod
    def fit(cls, scored: Scored, y: IntArray, nodes: IntArray, seed: int, recipe: Recipe | None = None) -> Self:
        with learning(scored.edges, seed, scored.device):
            fitted = cls(scored.logits.shape[1], scored.x.shape[1], recipe or cls.published).to(scored.device)
            fitted.cooling.fill_(max(1, fit_temperature(scored.logits[nodes], y[nodes])))
            parts = fitted.watched(scored, y, nodes, seed)
            fit_y, watch_y = (classes_of(y, part, scored.device) for part in parts)
            fit_logits, watch_logits = (fitted._calibrated(scored, part) for part in parts)
            descend(
                fitted,
                fitted.recipe,
                lambda _: fitted.loss(fit_logits(), fit_y),
                lambda: functional.cross_entropy(watch_logits(), watch_y),
            )
        return fitted

    @classmethod
    def restore(cls, state: StateDict) -> Self:
        n_classes, n_features, hidden = state["sizes"].tolist()
        with seeded(0, torch.device("cpu")):
            restored = cls(n_classes, n_features, Recipe(hidden=hidden))
        load_weights(restored, unnest("weights", state))
        return restored

    def state(self) -> StateDict:
        return nest("weights", weights_of(self)) | {"sizes": np.array([*self.sizes, self.recipe.hidden])}

    def multipliers(self, scored: Scored) -> FloatArray:
        """Compute each node's multiplier of its logits, [N, 1 or C]."""
        self.to(scored.device).eval()
        field = Blocks(scored.edges, None, self.hops, scored.device)
        with torch.no_grad():
            return (self.bind(scored, field, self.cooled(scored.logits))() / self.cooling).cpu().numpy()

    def probabilities(self, scored: Scored) -> FloatArray:
        return softmax(scored.logits.astype(np.float64) * self.multipliers(scored), axis=1)

    def cooled(self, logits: FloatArray) -> Tensor:
        return self.cooling.new_tensor(logits) / self.cooling

    def _calibrated(self, scored: Scored, nodes: IntArray) -> Callable[[], Tensor]:
        field = Blocks(scored.edges, nodes, self.hops, scored.device)
        z = self.cooled(scored.logits[field.nodes])
        multipliers, own = self.bind(scored, field, z), field.on_targets(z)
        return lambda: own * field.on_targets(multipliers())
