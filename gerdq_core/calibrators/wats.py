"""WATS (Li et al., 2026): temperatures from the graph's structure alone, through heat-kernel wavelets of degree.

T = softplus(MLP(H)), where H holds the wavelets of a node, divided by their L1 norm.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ive
from torch import Tensor, nn
from torch.nn import functional

from gerdq_core.backbones.neural.blocks import Blocks
from gerdq_core.backbones.neural.noise import dropout
from gerdq_core.backbones.neural.training import Recipe
from gerdq_core.base.arrays import FloatArray
from gerdq_core.calibrators.base import Scored
from gerdq_core.calibrators.learned import Learned
from gerdq_core.data.edges import Edges
from gerdq_core.metrics.temperature import LOWEST

ORDER = 3
SCALE = 2


def wavelets(edges: Edges, order: int) -> FloatArray:
    """Give the Chebyshev terms [N, order + 1] of expm(-s (I + B)) x0, with B = -D^-1/2 A D^-1/2 and x0 = log(2d + 3).

    B has -1 on the diagonal of an isolated node.
    """
    degree, adjacency = edges.degree.astype(np.float64), edges.adjacency()
    alone = degree == 0
    scale = (degree + alone) ** -0.5

    def times_b(x: FloatArray) -> FloatArray:
        return -scale * (adjacency @ (scale * x)) - alone * x

    terms = [np.log(2 * degree + 3)]
    terms.append(times_b(terms[0]))
    while len(terms) <= order:
        terms.append(2 * times_b(terms[-1]) - terms[-2])
    k = np.arange(order + 1)
    return np.column_stack(terms) * np.where(k, 2, 1) * (-1) ** k * ive(k, SCALE)


class Wats(Learned):
    published = Recipe(epochs=1000, patience=50, hidden=32, dropout=0.3, weight_decay=0)
    hops = 0
    can_overfit = False

    def __init__(self, n_classes: int, n_features: int, recipe: Recipe) -> None:
        super().__init__(n_classes, n_features, recipe)
        self.first, self.second = nn.Linear(ORDER + 1, recipe.hidden), nn.Linear(recipe.hidden, 1)

    def bind(self, scored: Scored, field: Blocks, z: Tensor) -> Callable[[], Tensor]:
        h = functional.normalize(z.new_tensor(wavelets(scored.edges, ORDER)[field.nodes]), p=1)

        def multipliers() -> Tensor:
            hidden = dropout(self.first(h).relu(), self.recipe.dropout, self.training)
            return 1 / functional.softplus(self.second(hidden)).clamp_min(LOWEST)

        return multipliers
