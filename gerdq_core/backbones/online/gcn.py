"""`gcn` for new nodes."""

from collections.abc import Sequence

import numpy as np

from gerdq_core.backbones.online.base import Neighbourhood, stacked
from gerdq_core.base.arrays import FloatArray, StateDict


class GcnFolds:
    """The folds' hidden layers lie side by side. Few features are summed before the first layer, and many after it."""

    def __init__(self, states: Sequence[StateDict]) -> None:
        self._w1, self._b1 = (np.hstack([state[name] for state in states]) for name in ("w1", "b1"))
        self._w2, self._b2 = stacked(states, "w2"), stacked(states, "b2")

    def logits(self, around: Neighbourhood) -> FloatArray:
        scope, adjacency, count = around.scope, around.edges.adjacency(), around.count
        x, narrow = around.inputs.x, len(self._w1) < len(self._b1)
        own = scope.joined((x if isinstance(x, np.ndarray) else x.toarray()) if narrow else x @ self._w1)
        scale = 1 / np.sqrt(scope.total(around.edges.degree) + 1)[:, None]
        sent = scale * own
        first = scale * (sent + scope.total(adjacency @ sent))
        hidden = scale * np.maximum((first @ self._w1 if narrow else first) + self._b1, 0)
        second = scale[:count] * (hidden[:count] + (adjacency @ hidden)[:count])
        return second.reshape(count, len(self._w2), -1).swapaxes(0, 1) @ self._w2 + self._b2[:, None]
