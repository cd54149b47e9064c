"""The Q function: a two-layer MLP."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch

from gerdq_core.base.arrays import IntArray, StateDict

PARAMETERS = ("w1", "b1", "w2", "b2")
_CHUNK = 1 << 15


class States(Protocol):
    """States by integer key. They only ever meet the first layer, so they need never be written out."""

    @property
    def width(self) -> int: ...

    def times(self, keys: IntArray, weight: torch.Tensor) -> torch.Tensor:
        """Compute states[keys] @ weight, [len(keys), H], differentiable in `weight`."""


@dataclass(frozen=True, eq=False)
class QNetwork:
    """Q(s, ·) = relu(s·w1 + b1)·w2 + b2."""

    parameters: list[torch.Tensor]

    @staticmethod
    def start(inputs: int, hidden: int, actions: int, rng: np.random.Generator, device: torch.device) -> "QNetwork":
        """Draw weights uniformly within one over the root of the fan-in, as `torch.nn.Linear` starts."""
        shapes: list[tuple[tuple[int, ...], int]]
        shapes = [((inputs, hidden), inputs), ((hidden,), inputs), ((hidden, actions), hidden), ((actions,), hidden)]
        arrays = [rng.uniform(-1, 1, shape) / np.sqrt(fan_in) for shape, fan_in in shapes]
        return QNetwork.restore(dict(zip(PARAMETERS, arrays, strict=True)), device)

    @staticmethod
    def restore(state: StateDict, device: torch.device) -> "QNetwork":
        return QNetwork([torch.tensor(state[name], dtype=torch.float32, device=device) for name in PARAMETERS])

    def copy(self) -> "QNetwork":
        return QNetwork([part.detach().clone() for part in self.parameters])

    def state(self) -> StateDict:
        return {
            name: part.detach().cpu().numpy().copy() for name, part in zip(PARAMETERS, self.parameters, strict=True)
        }

    def __call__(self, states: States, keys: IntArray) -> torch.Tensor:
        w1, b1, w2, b2 = self.parameters
        return torch.addmm(b2, states.times(keys, w1).add_(b1).relu_(), w2)

    @torch.no_grad()
    def greedy(self, states: States, keys: IntArray) -> IntArray:
        """Pick the action of the highest value, for any number of keys."""
        starts = range(0, max(len(keys), 1), _CHUNK)
        return torch.cat([self(states, keys[k : k + _CHUNK]).max(dim=1).indices for k in starts]).cpu().numpy()
