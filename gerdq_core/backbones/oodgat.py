"""OODGAT (Song & Wang, 2022): every node learns an OOD score, and attends to neighbours with a similar one.

r = h . q;  e_ij = 1 - |sigmoid(r_i) - sigmoid(r_j)|;  h'_i = sum_j alpha_ij h_j
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from gerdq_core.backbones.base import TrainingSplit
from gerdq_core.backbones.neural.backbone import GraphModule, TorchBackbone, entropy, validated
from gerdq_core.backbones.neural.blocks import Block, Blocks
from gerdq_core.backbones.neural.noise import dropout, glorot
from gerdq_core.backbones.neural.rows import Rows
from gerdq_core.backbones.neural.training import Recipe, classes_of, descend
from gerdq_core.data.edges import Edges

HEADS = 4
ATTENTION_DROPOUT = 0.6
CHECK_EVERY = 10


@dataclass(frozen=True, kw_only=True)
class OodGatRecipe(Recipe):
    epochs: int = 1000
    patience: int = 21 * CHECK_EVERY
    hidden: int = 128
    weight_decay: float = 0
    consistency: float = 2
    flatness: float = 0.05
    margin: float = 0.6


def attend_to_similar(block: Block, r: Tensor) -> Tensor:
    """Compute attention [heads, M] from the nodes' raw scores r [heads, n_in]."""
    score = r.sigmoid()
    own, other = block.ends(score, score)
    return block.attention(1 - (own - other).abs())


class OodGatLayer(nn.Module):
    def __init__(self, n_in: int, width: int) -> None:
        super().__init__()
        self.weight, self.query = glorot(n_in, HEADS * width), glorot(HEADS, width)

    def forward(self, h: Tensor, block: Block) -> tuple[Tensor, Tensor]:
        """Give the mixed heads [n_out, heads, width] and the heads' mean score [n_in], from `h` times `weight`."""
        r = torch.block_diag(*self.query) @ h.T
        alpha = dropout(attend_to_similar(block, r), ATTENTION_DROPOUT, self.training)
        return block.mix(alpha, h.unflatten(1, self.query.shape)), r.mean(0)


class OodGatModule(GraphModule):
    def __init__(self, n_features: int, n_classes: int, recipe: Recipe) -> None:
        super().__init__()
        self.rate, width = recipe.dropout, math.ceil(recipe.hidden / HEADS)
        self.first, self.second = OodGatLayer(n_features, width), OodGatLayer(HEADS * width, n_classes)
        self.bias1, self.bias2 = nn.Parameter(torch.zeros(HEADS * width)), nn.Parameter(torch.zeros(n_classes))

    def encode(self, x: Rows) -> Tensor:
        return x.dropout(self.rate, self.training) @ self.first.weight

    def forward(self, h: Tensor, field: Blocks) -> Tensor:
        return self.with_scores(h, field)[0]

    def with_scores(self, h: Tensor, field: Blocks) -> tuple[Tensor, Tensor, Tensor]:
        """Compute the logits, and each layer's raw scores."""
        h, r1 = self.first(h, field.blocks[0])
        h = dropout(functional.elu(h.flatten(1) + self.bias1), self.rate, self.training)
        h, r2 = self.second(h @ self.second.weight, field.blocks[1])
        return h.mean(1) + self.bias2, r1, r2

    def uncertainty(self, h: Tensor, field: Blocks) -> Tensor:
        return _ood_score(*self.with_scores(h, field)[1:])


def _ood_score(r1: Tensor, r2: Tensor) -> Tensor:
    return ((r1 + r2) / 2).sigmoid()


def regulariser(logits: Tensor, r1: Tensor, r2: Tensor, recipe: OodGatRecipe) -> Tensor:
    """Penalise scores that stray from the entropy or each other, and high scorers that predict a class."""
    log_p = logits.log_softmax(1)
    doubt = entropy(log_p)
    u = ((doubt - doubt.mean()) / (doubt.var() + 1e-12).sqrt()).sigmoid()
    consistency = -sum(functional.cosine_similarity(r.sigmoid(), u, dim=0) for r in (r1, r2)) / 2
    outlying = _ood_score(r1, r2) >= recipe.margin
    flatness = -(log_p.mean(1) * outlying).sum() / outlying.sum().clamp_min(1)
    agreement = functional.cosine_similarity(r1, r2, dim=0)
    return recipe.consistency * consistency + recipe.flatness * flatness - 0.005 * agreement


class OodGat(TorchBackbone[OodGatModule, OodGatRecipe]):
    published = OodGatRecipe()

    def build(self, recipe: OodGatRecipe) -> OodGatModule:
        return OodGatModule(self.n_features, self.n_classes, recipe)

    def fit(self, module: OodGatModule, edges: Edges, split: TrainingSplit) -> int:
        train, val = validated(split)
        field = Blocks(edges, None, module.layers, self.device)
        train_rows, train_y = torch.as_tensor(train, device=self.device), classes_of(split.y, train, self.device)
        val_loss = self._log_loss(module, edges, split.y, val)

        def loss(epoch: int) -> Tensor:
            logits, r1, r2 = module.with_scores(module.encode(self.features.whole), field)
            fading = 0.9 ** (epoch / 100)
            return functional.cross_entropy(logits[train_rows], train_y) + fading * regulariser(
                logits, r1, r2, self.recipe
            )

        return descend(module, self.recipe, loss, val_loss, CHECK_EVERY)
