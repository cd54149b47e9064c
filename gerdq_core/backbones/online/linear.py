"""`linear` for new nodes."""

from collections.abc import Sequence

import numpy as np

from gerdq_core.backbones.linear import views_of
from gerdq_core.backbones.online.base import Neighbourhood, stacked
from gerdq_core.base.arrays import FloatArray, StateDict, unnest
from gerdq_core.features.embedding import Projection


class LinearFolds:
    """No label shapes the projection, so all folds have the same."""

    def __init__(self, states: Sequence[StateDict]) -> None:
        self._projection = Projection(**unnest("projection", states[0]))
        self._weights, self._bias = stacked(states, "weights"), stacked(states, "bias")

    def logits(self, around: Neighbourhood) -> FloatArray:
        views = views_of(self._projection.transform(around.inputs.x), around.edges, around.inputs.device, around.scope)
        return (np.stack([view[: around.count] for view in views]) @ self._weights).sum(axis=1) + self._bias[:, None]
