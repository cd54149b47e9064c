"""Graph attention (Velickovic et al., 2018), with edge weights inside the softmax.

e_ij = LeakyReLU(a . Wh_i + a' . Wh_j);  h'_i = sum_j alpha_ij W h_j
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from gerdq_core.backbones.neural.backbone import GraphModule, TorchBackbone
from gerdq_core.backbones.neural.blocks import Block, Blocks
from gerdq_core.backbones.neural.noise import dropout, glorot
from gerdq_core.backbones.neural.rows import Rows
from gerdq_core.backbones.neural.training import Recipe

HEADS = 8


class GatLayer(nn.Module):
    def __init__(self, n_in: int, heads: int, width: int, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.weight = glorot(n_in, heads * width)
        self.own, self.other = glorot(heads, width), glorot(heads, width)
        self.bias = nn.Parameter(torch.zeros(heads * width))

    def forward(self, h: Tensor, block: Block) -> Tensor:
        """Attend over the block's entries. `h` [n_in, heads × width] is already multiplied by `weight`."""
        own, other = block.ends(*(torch.block_diag(*a) @ h.T for a in (self.own, self.other)))
        alpha = dropout(block.attention(functional.leaky_relu(own + other, 0.2)), self.rate, self.training)
        return block.mix(alpha, h.unflatten(1, self.own.shape)).flatten(1) + self.bias


class GatModule(GraphModule):
    def __init__(self, n_features: int, n_classes: int, recipe: Recipe) -> None:
        super().__init__()
        self.rate, width = recipe.dropout, math.ceil(recipe.hidden / HEADS)
        self.first = GatLayer(n_features, HEADS, width, self.rate)
        self.second = GatLayer(HEADS * width, 1, n_classes, self.rate)

    def encode(self, x: Rows) -> Tensor:
        return x.dropout(self.rate, self.training) @ self.first.weight

    def forward(self, h: Tensor, field: Blocks) -> Tensor:
        h = dropout(functional.elu(self.first(h, field.blocks[0])), self.rate, self.training)
        return self.second(h @ self.second.weight, field.blocks[1])


class Gat(TorchBackbone[GatModule, Recipe]):
    published = Recipe()

    def build(self, recipe: Recipe) -> GatModule:
        return GatModule(self.n_features, self.n_classes, recipe)
