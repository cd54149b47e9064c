"""The backbones' forward passes for nodes that the graph has never held, with all folds in one pass."""

from collections.abc import Sequence
from pkgutil import resolve_name

import numpy as np

from gerdq_core.backbones.online.base import Folds, Neighbourhood
from gerdq_core.base.arrays import FloatArray, StateDict, unnest
from gerdq_core.methods import BACKBONES, members_of


class Ensemble:
    """A trained backbone, or a stack of them, from the `states` of its folds' networks."""

    def __init__(self, backbone: str, states: Sequence[StateDict]) -> None:
        names = members_of(backbone)
        self._members: list[Folds] = [
            resolve_name(f"{__name__}.{BACKBONES[name].online}")(
                [unnest(name, state) for state in states] if len(names) > 1 else states
            )
            for name in names
        ]
        even = np.ones(len(names))
        weights = np.array([state.get("weights", even) if len(names) > 1 else even for state in states])
        self._shares = weights / weights.sum(axis=1, keepdims=True) / len(states)

    def logits(self, around: Neighbourhood) -> FloatArray:
        """Compute [around.count, C], the mean over the folds."""
        each = [member.logits(around) for member in self._members]
        return np.einsum("fm,mfnc->nc", self._shares, each).astype(np.float32)
