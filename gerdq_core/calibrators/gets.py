"""GETS (Zhuang et al., 2025): a sparse mixture of GCN experts gives each node a multiplier for each class.

Z' = Z * softplus(sum_e G[:, e] expert_e), where each expert reads a subset of logits, features and degree.
"""

from collections.abc import Callable
from itertools import product

import torch
from torch import Tensor, nn
from torch.nn import functional

from gerdq_core.backbones.neural.blocks import Blocks
from gerdq_core.backbones.neural.noise import dropout, glorot
from gerdq_core.backbones.neural.rows import Features
from gerdq_core.backbones.neural.training import Recipe
from gerdq_core.calibrators.base import Scored
from gerdq_core.calibrators.learned import Learned

READS = [subset for subset in product([False, True], repeat=3) if any(subset)]
"""For each expert, whether it reads the logits, the features and the degree."""
CHOSEN = 2
DEGREES = 256


class Gets(Learned):
    published = Recipe(epochs=1000, patience=50, hidden=16, learning_rate=1e-3, weight_decay=0)
    hops = 2

    def __init__(self, n_classes: int, n_features: int, recipe: Recipe) -> None:
        super().__init__(n_classes, n_features, recipe)
        width = recipe.hidden
        n_featured, n_degreed = (sum(reads[part] for reads in READS) for part in (1, 2))
        # The experts' own projections and embeddings lie side by side, so that one product serves all.
        self.projections = glorot(n_features, n_featured * width)
        self.embeddings = nn.Parameter(torch.randn(DEGREES, n_degreed * width))
        self.first = nn.ParameterList(glorot(z * n_classes + (x + d) * width, width) for z, x, d in READS)
        self.second = nn.ParameterList(glorot(width, n_classes) for _ in READS)
        self.bias1 = nn.Parameter(torch.zeros(len(READS) * width))
        self.bias2 = nn.Parameter(torch.zeros(len(READS), n_classes))
        self.gate_projection = glorot(n_features, width)
        self.gate_weight, self.noise_weight = (nn.Parameter(torch.zeros(width + n_classes, len(READS))) for _ in "gn")
        self.imbalance: Tensor | float = 0

    def bind(self, scored: Scored, field: Blocks, z: Tensor) -> Callable[[], Tensor]:
        first, second = field.blocks
        features = Features(scored.x, field.device)
        x, degree = features.rows(field.nodes), first.degree.round().clamp_max(DEGREES - 1).long()
        outputs = torch.as_tensor(field.nodes[: second.n_out], device=field.device)
        all_z = self.cooled(scored.logits)

        def multipliers() -> Tensor:
            h = self._enter(z, x @ self.projections, self.embeddings.index_select(0, degree))
            h = dropout((first.normalised @ h + self.bias1).relu(), self.recipe.dropout, self.training)
            experts = (second.normalised @ h).unflatten(1, (len(READS), -1))
            experts = torch.einsum("neh,ehc->nec", experts, torch.stack(list(self.second))) + self.bias2
            # The experts' loads are balanced over the whole graph.
            gates = self.gates(torch.cat([features.whole @ self.gate_projection, all_z], dim=1))
            return functional.softplus((gates.index_select(0, outputs)[:, :, None] * experts).sum(1))

        return multipliers

    def gates(self, inputs: Tensor) -> Tensor:
        """Compute G [n, experts], a softmax over each row's top two scores. In training it also sets `imbalance`."""
        clean = inputs @ self.gate_weight
        if not self.training:
            return _top_softmax(clean)[0]
        deviation = functional.softplus(inputs @ self.noise_weight) + 0.01
        noisy = clean + deviation * torch.randn_like(clean)
        gates, top = _top_softmax(noisy)
        last_in, first_out = top[:, CHOSEN - 1, None], top[:, CHOSEN, None]
        load = torch.special.ndtr((clean - torch.where(noisy > first_out, first_out, last_in)) / deviation)
        self.imbalance = _squared_variation(gates.sum(0)) + _squared_variation(load.sum(0))
        return gates

    def loss(self, logits: Tensor, target: Tensor) -> Tensor:
        imbalance, self.imbalance = self.imbalance, 0
        return super().loss(logits, target) + imbalance

    def _enter(self, z: Tensor, projected: Tensor, embedded: Tensor) -> Tensor:
        """Multiply every expert's own inputs by its first weight, side by side."""
        sources = [iter([z] * len(READS)), *(iter(part.split(self.recipe.hidden, 1)) for part in (projected, embedded))]
        inputs = ([next(source) for source, read in zip(sources, reads, strict=True) if read] for reads in READS)
        return torch.cat([torch.cat(own, 1) @ weight for own, weight in zip(inputs, self.first, strict=True)], 1)


def _top_softmax(scores: Tensor) -> tuple[Tensor, Tensor]:
    """Compute the gates, and each row's CHOSEN + 1 top scores. A stable sort breaks ties alike on every device."""
    top, experts = scores.sort(dim=1, descending=True, stable=True)
    return torch.zeros_like(scores).scatter(1, experts[:, :CHOSEN], top[:, :CHOSEN].softmax(1)), top[:, : CHOSEN + 1]


def _squared_variation(totals: Tensor) -> Tensor:
    return totals.var() / (totals.mean() ** 2 + 1e-10)
