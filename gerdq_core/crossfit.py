"""Cross-fitting: every label trains, and every labelled node is still predicted by a network that never saw it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gerdq_core.arrays import FloatArray, IntArray
from gerdq_core.backbones.base import Backbone, Lesson, Network
from gerdq_core.edges import Edges
from gerdq_core.labels import NO_LABEL


@dataclass(frozen=True, eq=False)
class Fold:
    lesson: Lesson
    held_out: IntArray


def make_folds(y: IntArray, nodes: IntArray, count: int, seed: int) -> list[Fold]:
    """Deal `nodes` class by class into at most `count` folds, so that each has about the same class mix."""
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(nodes)
    dealt = shuffled[np.argsort(y[shuffled], kind="stable")]
    count = min(count, len(nodes))
    parts = [np.sort(dealt[k::count]) for k in range(count)]
    return [Fold(make_lesson(y, np.setdiff1d(nodes, part), int(rng.integers(2**31))), part) for part in parts]


def make_lesson(y: IntArray, train: IntArray, seed: int, val: IntArray | None = None) -> Lesson:
    """A lesson that holds no label but those of `train` and `val`."""
    val = train[:0] if val is None else val
    visible = np.full(len(y), NO_LABEL, np.int32)
    visible[train], visible[val] = y[train], y[val]
    return Lesson(visible, train, val, seed)


@dataclass(frozen=True, eq=False)
class CrossFit:
    """One network for each fold, trained on `edges`."""

    folds: Sequence[Fold]
    networks: Sequence[Network]
    edges: Edges

    @staticmethod
    def train(backbone: Backbone, edges: Edges, folds: Sequence[Fold]) -> "CrossFit":
        return CrossFit(folds, backbone.train(edges, [fold.lesson for fold in folds]), edges)

    @property
    def nodes(self) -> IntArray:
        """The held-out nodes, fold after fold."""
        return np.concatenate([fold.held_out for fold in self.folds])

    def held_out_logits(self) -> FloatArray:
        """[len(nodes), C], without a pass over the whole graph."""
        pairs = zip(self.folds, self.networks, strict=True)
        return np.concatenate([network.logits(self.edges, fold.held_out) for fold, network in pairs])

    def logits(self) -> FloatArray:
        """[N, C]: out of fold on the held-out nodes, and the mean over the folds elsewhere."""
        logits = mean_logits(self.networks, self.edges)
        logits[self.nodes] = self.held_out_logits()
        return logits


def mean_logits(networks: Sequence[Network], edges: Edges) -> FloatArray:
    total = networks[0].logits(edges).copy()
    for network in networks[1:]:
        total += network.logits(edges)
    return total / len(networks)
