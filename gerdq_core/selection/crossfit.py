"""Cross-fitting: every label trains, and every labelled node is still predicted by a network that never saw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.special import log_softmax

from gerdq_core.backbones.base import Backbone, Network, TrainingSplit
from gerdq_core.backbones.gcn import Gcn
from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.calibrators.temperature import fit_temperature
from gerdq_core.data.edges import Edges
from gerdq_core.data.labels import NO_LABEL


@dataclass(frozen=True, eq=False)
class Fold:
    lesson: TrainingSplit
    held_out: IntArray
    y: IntArray
    """The classes of `held_out`."""


def make_folds(y: IntArray, nodes: IntArray, count: int, seed: int) -> list[Fold]:
    """Deal `nodes` class by class into at most `count` folds, so that each has about the same class mix."""
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(nodes)
    dealt = shuffled[np.argsort(y[shuffled], kind="stable")]
    count = min(count, len(nodes))
    parts = [np.sort(dealt[k::count]) for k in range(count)]
    return [Fold(make_split(y, np.setdiff1d(nodes, part), int(rng.integers(2**31))), part, y[part]) for part in parts]


def make_split(y: IntArray, train: IntArray, seed: int, val: IntArray | None = None) -> TrainingSplit:
    """A lesson that holds no label but those of `train` and `val`."""
    val = train[:0] if val is None else val
    visible = np.full(len(y), NO_LABEL, np.int32)
    visible[train], visible[val] = y[train], y[val]
    return TrainingSplit(visible, train, val, seed)


@dataclass(frozen=True, eq=False)
class CrossFit:
    """One network for each fold, and the weighted edges that it reads."""

    folds: Sequence[Fold]
    networks: Sequence[Network]
    edges: Sequence[Edges]

    @staticmethod
    def train(backbone: Backbone, edges: Edges, folds: Sequence[Fold]) -> "CrossFit":
        return CrossFit(folds, backbone.train(edges, [fold.lesson for fold in folds]), [edges] * len(folds))

    @staticmethod
    def train_apart(backbone: Backbone, edges: Sequence[Edges], folds: Sequence[Fold]) -> "CrossFit":
        """Each fold on weights of its own."""
        if isinstance(backbone, Gcn):
            return CrossFit(folds, backbone.train_apart(edges, [fold.lesson for fold in folds]), edges)
        return CrossFit(folds, [backbone.train(e, [f.lesson])[0] for e, f in zip(edges, folds, strict=True)], edges)

    @cached_property
    def held_out_logits(self) -> list[FloatArray]:
        """For each fold, without a pass over the whole graph."""
        members = zip(self.folds, self.networks, self.edges, strict=True)
        return [network.logits(edges, fold.held_out) for fold, network, edges in members]

    @cached_property
    def temperature(self) -> float:
        return fit_temperature(np.concatenate(self.held_out_logits), np.concatenate([fold.y for fold in self.folds]))

    @cached_property
    def losses(self) -> FloatArray:
        """The log loss of each held-out node at the best temperature, fold after fold."""
        y = np.concatenate([fold.y for fold in self.folds])
        logits = np.concatenate(self.held_out_logits).astype(np.float64)
        return -log_softmax(logits / self.temperature, axis=1)[np.arange(len(y)), y]

    def others(self, fold: int) -> BoolArray:
        """Which of `losses` belong to the other folds."""
        return np.concatenate([np.full(len(one.y), number != fold) for number, one in enumerate(self.folds)])

    def logits(self, nodes: IntArray | None = None, held_out_from: "CrossFit | None" = None) -> FloatArray:
        """[N, C]: the mean over the folds, but out of fold on held-out nodes, whose rows another fit may give.

        With `nodes`, the other rows that are not held out are left at 0.
        """
        if nodes is None:
            logits = mean_logits(self.networks, self.edges)
        else:
            logits = np.zeros((self.edges[0].n_nodes, self.held_out_logits[0].shape[1]), np.float32)
            if len(nodes):
                logits[nodes] = mean_logits(self.networks, self.edges, nodes)
        for fold, rows in zip(self.folds, (held_out_from or self).held_out_logits, strict=True):
            logits[fold.held_out] = rows
        return logits


def mean_logits(networks: Sequence[Network], edges: Sequence[Edges], nodes: IntArray | None = None) -> FloatArray:
    each = (network.logits(weighted, nodes) for network, weighted in zip(networks, edges, strict=True))
    return reduce(np.add, each) / len(networks)
