"""GraphSAGE (Hamilton et al., 2017) with a weighted mean: H' = H W_self + P H W_nbr + b."""

import torch
from torch import Tensor, nn

from gerdq_core.backbones.neural.backbone import GraphModule, TorchBackbone
from gerdq_core.backbones.neural.blocks import Block, Blocks
from gerdq_core.backbones.neural.noise import dropout, glorot
from gerdq_core.backbones.neural.rows import Rows
from gerdq_core.backbones.neural.training import Recipe


class SageModule(GraphModule):
    """Each weight holds W_self and W_nbr side by side."""

    def __init__(self, n_features: int, n_classes: int, recipe: Recipe) -> None:
        super().__init__()
        self.rate = recipe.dropout
        self.weight1, self.weight2 = glorot(n_features, 2 * recipe.hidden), glorot(recipe.hidden, 2 * n_classes)
        self.bias1, self.bias2 = nn.Parameter(torch.zeros(recipe.hidden)), nn.Parameter(torch.zeros(n_classes))

    def encode(self, x: Rows) -> Tensor:
        return x @ self.weight1

    def forward(self, h: Tensor, field: Blocks) -> Tensor:
        h = dropout((_combine(h, field.blocks[0]) + self.bias1).relu(), self.rate, self.training)
        return _combine(h @ self.weight2, field.blocks[1]) + self.bias2


def _combine(h: Tensor, block: Block) -> Tensor:
    own, neighbours = h.chunk(2, dim=1)
    return own[: block.n_out] + block.mean @ neighbours


class Sage(TorchBackbone[SageModule, Recipe]):
    published = Recipe()

    def build(self, recipe: Recipe) -> SageModule:
        return SageModule(self.n_features, self.n_classes, recipe)
