"""Folds of the labelled nodes, for cross-fitting."""

from dataclasses import dataclass

import numpy as np

from gerdq_core.backbones.base import TrainingSplit, make_split
from gerdq_core.base.arrays import IntArray
from gerdq_core.data.labels import NO_LABEL


@dataclass(frozen=True, eq=False)
class Fold:
    """Nodes that are held out, their classes `y`, and a training split that lacks those labels."""

    split: TrainingSplit
    held_out: IntArray
    y: IntArray

    def __post_init__(self) -> None:
        if (self.split.y[self.held_out] != NO_LABEL).any():
            raise ValueError("A fold's training split holds labels of its held-out nodes.")

    @staticmethod
    def holding_out(held_out: IntArray, y: IntArray, nodes: IntArray, seed: int) -> "Fold":
        """Make the fold that trains on the rest of `nodes`."""
        return Fold(make_split(y, np.setdiff1d(nodes, held_out), seed), held_out, y[held_out])


def make_folds(y: IntArray, nodes: IntArray, count: int, seed: int) -> list[Fold]:
    """Deal `nodes` class by class into at most `count` folds, so that each has about the same class mix."""
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(nodes)
    dealt = shuffled[np.argsort(y[shuffled], kind="stable")]
    count = min(count, len(nodes))
    return [Fold.holding_out(np.sort(dealt[k::count]), y, nodes, int(rng.integers(2**31))) for k in range(count)]
