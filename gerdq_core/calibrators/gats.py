"""GATS (Hsu et al., 2022): a node's temperature is an attention average over the neighbours that agree with it.

tau = sort(minmax(Z)) Theta;  g_i = g0 on training nodes, g1 next to them, otherwise 1
e_ij = LeakyReLU(z_i . z_j / (g_i g_j));  delta_i = sum_j w_ij (c_i - c_j) / (d_i + 1)
T_i = T0 + mean over heads of softplus(sum_j alpha_ij g_j tau_j + omega delta_i)
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from gerdq_core.backbones.neural.blocks import Blocks
from gerdq_core.backbones.neural.noise import glorot
from gerdq_core.backbones.neural.training import Recipe
from gerdq_core.calibrators.base import Scored
from gerdq_core.calibrators.learned import Learned
from gerdq_core.compute.sparse import Sparse
from gerdq_core.metrics.temperature import LOWEST


class Gats(Learned):
    published = Recipe(hidden=8, weight_decay=5e-3)
    hops = 1

    def __init__(self, n_classes: int, n_features: int, recipe: Recipe) -> None:
        super().__init__(n_classes, n_features, recipe)
        self.theta = glorot(n_classes, recipe.hidden)
        self.g = nn.Parameter(torch.ones(2))
        self.base, self.omega = nn.Parameter(torch.ones(())), nn.Parameter(torch.zeros(()))

    def bind(self, scored: Scored, field: Blocks, z: Tensor) -> Callable[[], Tensor]:
        (block,) = field.blocks
        ranked = z.sort(1).values
        ranked = (ranked - ranked[:, :1]) / (ranked[:, -1:] - ranked[:, :1]).clamp_min(1e-12)
        distance = 2 - sum(scored.edges.reach(scored.trained_on, hops)[field.nodes].astype(int) for hops in (0, 1))
        ring = torch.as_tensor(distance, device=field.device)
        # One class at a time, so that memory does not grow with edges × classes.
        agreement = sum(torch.mul(*block.ends(column[None], column[None])) for column in z.T.contiguous())
        confidence = z.softmax(1).amax(1, keepdim=True)
        around = Sparse(block.pattern, block.weight) @ confidence
        delta = confidence[: block.n_out] - around / (block.degree[: block.n_out, None] + 1)

        def multipliers() -> Tensor:
            g = functional.pad(self.g.clamp_min(LOWEST), (0, 1), value=1).index_select(0, ring)
            alpha = block.attention(functional.leaky_relu(agreement / torch.mul(*block.ends(g[None], g[None])), 0.2))
            heads = Sparse(block.pattern, alpha[0]) @ (g[:, None] * (ranked @ self.theta))
            temperature = self.base + functional.softplus(heads + self.omega * delta).mean(1, keepdim=True)
            return 1 / temperature.clamp_min(LOWEST)

        return multipliers
