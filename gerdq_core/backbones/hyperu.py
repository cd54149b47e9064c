"""HyperU-GCN (Yang et al., 2022): ST-GCN with a distribution over the hyperparameters, averaged at prediction.

sigma = softplus(M lam + m);  draw = lam + sigma * noise, one for all nodes
validation loss = CE + KL(N(lam, sigma²) || N(0, 1)) / |val|
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from gerdq_core.backbones.neural.backbone import entropy
from gerdq_core.backbones.neural.blocks import Blocks
from gerdq_core.backbones.st_gcn import StGcn, TunedModule, TuningRecipe


class HyperUModule(TunedModule):
    spread_rate = 1e-4
    noise: Tensor

    def __init__(self, n_features: int, n_classes: int, recipe: TuningRecipe) -> None:
        super().__init__(n_features, n_classes, recipe)
        self.spread["slope"] = nn.Parameter(torch.zeros(5, 5))
        # Saved with the weights, so that every prediction averages the same draws.
        self.register_buffer("noise", torch.randn(recipe.samples, 5) if recipe.samples else torch.zeros(1, 5))

    def sigma(self) -> Tensor:
        return functional.softplus(self.spread["slope"] @ self.lam + self.spread["rho"])

    def for_nodes(self, first: Tensor, count: int) -> Tensor:
        return first

    def penalty(self, n_val: int) -> Tensor:
        sigma = self.sigma()
        return 0.5 * (sigma**2 + self.lam**2 - 1 - 2 * sigma.log()).sum() / n_val

    def forward(self, h: Tensor, field: Blocks) -> Tensor:
        """Compute the log mean probabilities, raised by the draws' mean log-sum-exp so that energy survives."""
        draws = self._draws(h, field)
        return _log_mean(draws.log_softmax(-1)) + draws.logsumexp(-1, keepdim=True).mean(0)

    def uncertainty(self, h: Tensor, field: Blocks) -> Tensor:
        """Compute the hyperparameter uncertainty: the mean prediction's entropy, less the draws' mean entropy."""
        log_probs = self._draws(h, field).double().log_softmax(-1)
        return entropy(_log_mean(log_probs)) - entropy(log_probs).mean(0)

    def _draws(self, h: Tensor, field: Blocks) -> Tensor:
        entered = self.enter(h, field)
        return torch.stack([self.under(draw[None], entered, field) for draw in self.lam + self.sigma() * self.noise])


def _log_mean(log_probs: Tensor) -> Tensor:
    return log_probs.logsumexp(0) - math.log(len(log_probs))


class HyperU(StGcn):
    published = TuningRecipe(dropout=0.1, weight_decay=3e-4, samples=10)

    def build(self, recipe: TuningRecipe) -> HyperUModule:
        return HyperUModule(self.n_features, self.n_classes, recipe)
