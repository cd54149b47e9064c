"""CaGCN (Wang et al., 2021): a small GCN reads the logits.

t = GCN(Z, Ahat);  Z' = Z * log(exp(t) + 1.1)
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from gerdq_core.backbones.neural.blocks import Blocks
from gerdq_core.backbones.neural.noise import dropout
from gerdq_core.backbones.neural.training import Recipe
from gerdq_core.base.arrays import IntArray
from gerdq_core.calibrators.base import Scored
from gerdq_core.calibrators.learned import Learned


class CaGcn(Learned):
    published = Recipe(hidden=16, weight_decay=5e-3)
    hops = 2

    def __init__(self, n_classes: int, n_features: int, recipe: Recipe) -> None:
        super().__init__(n_classes, n_features, recipe)
        self.first, self.second = nn.Linear(n_classes, recipe.hidden), nn.Linear(recipe.hidden, 1, bias=False)
        self.bias = nn.Parameter(torch.zeros(1))

    def watched(self, scored: Scored, y: IntArray, nodes: IntArray, seed: int) -> tuple[IntArray, IntArray]:
        return nodes, nodes

    def bind(self, scored: Scored, field: Blocks, z: Tensor) -> Callable[[], Tensor]:
        mixed, floor = field.blocks[0].normalised @ z, z.new_tensor(math.log(1.1))

        def multipliers() -> Tensor:
            hidden = dropout(self.first(mixed).relu(), self.recipe.dropout, self.training)
            return torch.logaddexp(field.blocks[1].normalised @ self.second(hidden) + self.bias, floor)

        return multipliers

    def loss(self, logits: Tensor, target: Tensor) -> Tensor:
        """Add a loss that widens the gap between the two likeliest classes when the first is right, else narrows it."""
        top, classes = logits.softmax(1).topk(2)
        gap = top[:, 0] - top[:, 1]
        return super().loss(logits, target) + 0.5 * torch.where(classes[:, 0] == target, 1 - gap, gap).mean()
