"""The default policy walks each edge down or up a ladder of multipliers, one rung in each move."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from gerdq_core.arrays import FloatArray, IntArray
from gerdq_core.reweighters.q_network import QNetwork

RUNGS = 9
"""Rung k multiplies by 2^-k: 1, 1/2, ... 1/256."""
MOVES = np.array([0, 1, -1], np.int8)
"""By action: keep, lower, raise."""


def multiplier_at(rungs: IntArray | FloatArray | int) -> FloatArray:
    return np.exp2(-np.asarray(rungs, np.float32))


@dataclass(frozen=True, eq=False)
class EdgeStates:
    """The state of an edge in a fold: its properties and its rung.

    Shapes:
        shared: [E, P] the properties that need no labels.
        by_fold: [folds, E, Q] those that rest on a fold's training labels.
    """

    shared: FloatArray
    by_fold: FloatArray
    rungs: int = RUNGS

    @property
    def width(self) -> int:
        return self.shared.shape[1] + self.by_fold.shape[2] + 1

    def keys(self, fold: IntArray | int, edge: IntArray, rung: IntArray) -> IntArray:
        return (fold * len(self.shared) + edge.astype(np.int64)) * self.rungs + rung

    def split(self, keys: IntArray) -> tuple[IntArray, IntArray, IntArray]:
        """The fold, edge and rung of each key."""
        rest, rung = np.divmod(keys, self.rungs)
        return *np.divmod(rest, len(self.shared)), rung

    def times(self, keys: IntArray, weight: torch.Tensor) -> torch.Tensor:
        _, edge, rung = self.split(keys)
        labelled = self.by_fold.reshape(-1, self.by_fold.shape[2]).take(keys // self.rungs, axis=0)
        columns = [self.shared.take(edge, axis=0), labelled, (rung[:, None] - RUNGS // 2) / 2]
        return torch.as_tensor(np.concatenate(columns, axis=1, dtype=np.float32), device=weight.device) @ weight

    def after(self, rungs: IntArray, actions: IntArray) -> IntArray:
        return np.clip(rungs + MOVES[actions], 0, self.rungs - 1)

    def move(self, network: QNetwork, fold: int, rungs: IntArray) -> IntArray:
        """Every edge's rung after one greedy move."""
        return self.after(rungs, network.greedy(self, self.keys(fold, np.arange(len(rungs)), rungs)))


@dataclass(frozen=True, eq=False)
class Walk:
    """One fold's policy: the rung that all edges start on, and the Q network as it stood at each move."""

    start: int
    networks: Sequence[QNetwork]

    def rungs(self, states: EdgeStates, fold: int) -> IntArray:
        rungs: IntArray = np.full(len(states.shared), self.start, np.int8)
        for network in self.networks:
            rungs = states.move(network, fold, rungs)
        return rungs


def pooled(rungs_by_fold: Sequence[IntArray]) -> FloatArray:
    """[E] the geometric mean of the folds' multipliers."""
    return multiplier_at(np.stack(rungs_by_fold).mean(axis=0, dtype=np.float32))
