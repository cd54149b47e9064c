"""ST-GCN (Zhu et al., 2021): layers that read the hyperparameters, so that validation gradients can tune them.

H' = g ((Ahat + I) H W + b) + (L U_w) * (H V) + (L U_b) * v

A row of L holds five unconstrained hyperparameters: the share of edges kept, three dropout rates, and weight decay.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gerdq_core.backbones.base import TrainingSplit
from gerdq_core.backbones.neural.backbone import GraphModule, TorchBackbone, validated
from gerdq_core.backbones.neural.blocks import Block, Blocks
from gerdq_core.backbones.neural.noise import dropout
from gerdq_core.backbones.neural.rows import Rows
from gerdq_core.backbones.neural.training import Adam, Recipe, classes_of
from gerdq_core.base.arrays import IntArray
from gerdq_core.data.edges import Edges

LOWEST = torch.tensor([0.1, 0, 0, 0, 1e-6])
HIGHEST = torch.tensor([1, 0.9, 0.9, 0.9, 1e-2])
KEEP, DECAY = 0, 4
WARM_UP = 30


@dataclass(frozen=True, kw_only=True)
class TuningRecipe(Recipe):
    """A recipe whose `keep`, `dropout` and `weight_decay` are where the tuning starts. An epoch is one step."""

    epochs: int = 400
    hidden: int = 128
    dropout: float = 0.05
    learning_rate: float = 5e-4
    keep: float = 0.3
    samples: int = 0


class TunedLayer(nn.Module):
    """A layer that hyperparameters modulate. `weight` holds W and V side by side, and `bias` b and v."""

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        bound = max(n_in, 1) ** -0.5
        self.weight = nn.Parameter(torch.empty(n_in, 2 * n_out).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(2, n_out).uniform_(-bound, bound))
        self.u_weight, self.u_bias = (nn.Parameter(0.01 * torch.randn(5, n_out)) for _ in range(2))
        self.gain = nn.Parameter(torch.ones(()))

    def forward(self, h: Tensor, block: Block, hyper: Tensor) -> Tensor:
        # Mixing comes first, because the block has fewer output rows than input rows.
        w, v = self.weight.chunk(2, dim=1)
        return self.combine(_mixed(h, block) @ w, h[: block.n_out] @ v, hyper)

    def combine(self, graph: Tensor, direct: Tensor, hyper: Tensor) -> Tensor:
        """Compute the output from (Ahat + I) H W and H V; `hyper` has a row for each node, or one for all."""
        offset = self.gain * self.bias[0] + hyper @ (self.u_bias * self.bias[1])
        return offset.addcmul(self.gain, graph).addcmul(hyper @ self.u_weight, direct)


def _mixed(h: Tensor, block: Block) -> Tensor:
    return block.normalised @ h + h[: block.n_out]


class TunedModule(GraphModule):
    """Four tuned layers. `lam` is the centre of the hyperparameters, and `spread` decides their deviation."""

    layers = 4
    spread_rate = 1e-3

    def __init__(self, n_features: int, n_classes: int, recipe: TuningRecipe) -> None:
        super().__init__()
        widths = [n_features, *[recipe.hidden] * 3, n_classes]
        self.stack = [TunedLayer(n_in, n_out) for n_in, n_out in pairwise(widths)]
        self.network = nn.ModuleList(self.stack)
        start = torch.tensor([recipe.keep, *[recipe.dropout] * 3, recipe.weight_decay])
        self.lam = nn.Parameter(((start - LOWEST) / (HIGHEST - LOWEST)).logit(1e-3))
        self.spread = nn.ParameterDict({"rho": torch.full((5,), math.log(math.expm1(0.5)))})

    def sigma(self) -> Tensor:
        return functional.softplus(self.spread["rho"])

    def draw(self, rows: int) -> Tensor:
        return self.lam + self.sigma() * torch.randn(rows, 5, device=self.lam.device)

    def for_nodes(self, first: Tensor, count: int) -> Tensor:
        """Expand L for `count` nodes, given its first row."""
        return torch.cat([first, self.draw(count - 1)])

    def penalty(self, n_val: int) -> Tensor:
        """Compute what a validation step adds to its log loss."""
        return -1e-5 * self.sigma().log().sum()

    def encode(self, x: Rows) -> Tensor:
        return x @ self.stack[0].weight

    def forward(self, h: Tensor, field: Blocks) -> Tensor:
        return self.under(self.lam[None], self.enter(h, field), field)

    def enter(self, h: Tensor, field: Blocks) -> tuple[Tensor, Tensor]:
        """Compute the first layer's two branches, which no hyperparameter affects."""
        graph, direct = h.chunk(2, dim=1)
        return _mixed(graph, field.blocks[0]), direct[: field.blocks[0].n_out]

    def under(self, hyper: Tensor, entered: tuple[Tensor, Tensor], field: Blocks) -> Tensor:
        """Compute the logits under the hyperparameters L."""
        first, *later = self.stack
        h = first.combine(*entered, hyper)
        rates = constrained(hyper)
        for k, (layer, block) in enumerate(zip(later, field.blocks[1:], strict=True), start=1):
            h = layer(dropout(h.relu(), rates[: len(h), k, None], self.training), block, hyper[: block.n_out])
        return h


def constrained(hyper: Tensor) -> Tensor:
    """Convert hyperparameters to their own units."""
    return torch.lerp(LOWEST.to(hyper.device), HIGHEST.to(hyper.device), hyper.detach().sigmoid())


def sample_edges(edges: Edges, keep: float) -> Edges:
    """Keep each edge, both directions together and with its weight, with this probability."""
    kept = edges.weight > 0
    kept[kept] = torch.rand(int(kept.sum())).numpy() < keep
    return edges.scaled(kept.astype(np.float32))


class StGcn(TorchBackbone[TunedModule, TuningRecipe]):
    published = TuningRecipe()

    def build(self, recipe: TuningRecipe) -> TunedModule:
        return TunedModule(self.n_features, self.n_classes, recipe)

    def fit(self, module: TunedModule, edges: Edges, split: TrainingSplit) -> int:
        train, val = validated(split)
        network = Adam(module.network.parameters(), self.recipe.learning_rate)
        centre, spread = Adam([module.lam], 3e-3), Adam(module.spread.parameters(), module.spread_rate)
        for step in range(self.recipe.epochs):
            tuning = step >= WARM_UP and (step - WARM_UP) % 3 == 2
            module.train(not tuning)
            loss, weight_decay = self._sampled_loss(module, edges, split.y, val if tuning else train)
            if tuning:
                gradients = torch.autograd.grad(loss + module.penalty(len(val)), centre.parameters + spread.parameters)
                centre.step(gradients[:1])
                spread.step(gradients[1:])
            else:
                network.minimise(loss, weight_decay)
        return self.recipe.epochs

    def _sampled_loss(self, module: TunedModule, edges: Edges, y: IntArray, nodes: IntArray) -> tuple[Tensor, float]:
        """Compute the log loss of `nodes` under one draw, and that draw's weight decay."""
        first = module.draw(1)
        values = constrained(first)[0].tolist()
        # The field of the sampled graph is much smaller than that of the whole one.
        field = Blocks(sample_edges(edges, values[KEEP]), nodes, module.layers, self.device)
        entered = module.enter(module.encode(self.features.rows(field.nodes)), field)
        logits = field.on_targets(module.under(module.for_nodes(first, len(entered[0])), entered, field))
        return functional.cross_entropy(logits, classes_of(y, nodes, self.device)), values[DECAY]
