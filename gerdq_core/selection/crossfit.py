"""Cross-fitting: every label trains, and every labelled node is still predicted by a network that never saw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from gerdq_core.backbones.base import Backbone, Network
from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.data.edges import Edges
from gerdq_core.selection.folds import Fold
from gerdq_core.selection.out_of_fold import OutOfFold


@dataclass(frozen=True, eq=False)
class CrossFit:
    """One network for each fold, and the weighted edges that it reads. `rows` are the held-out logits, if known."""

    folds: Sequence[Fold]
    networks: Sequence[Network]
    edges: Sequence[Edges]
    rows: Sequence[FloatArray] | None = None

    @staticmethod
    def train(backbone: Backbone, edges: Edges, folds: Sequence[Fold]) -> "CrossFit":
        return CrossFit(folds, backbone.train(edges, [fold.split for fold in folds]), [edges] * len(folds))

    @staticmethod
    def train_apart(backbone: Backbone, edges: Sequence[Edges], folds: Sequence[Fold]) -> "CrossFit":
        """Train each fold on weights of its own."""
        return CrossFit(folds, backbone.train_apart(edges, [fold.split for fold in folds]), edges)

    @cached_property
    def out_of_fold(self) -> OutOfFold:
        """The held-out nodes' logits, computed without a pass over the whole graph."""
        if self.rows is not None:
            return OutOfFold(self.folds, self.rows)
        members = zip(self.folds, self.networks, self.edges, strict=True)
        return OutOfFold(self.folds, [network.logits(edges, fold.held_out) for fold, network, edges in members])

    def logits(self, nodes: IntArray | None = None) -> FloatArray:
        """Predict [N, C]: the mean over the folds, but out of fold on held-out nodes.

        With `nodes`, the other rows that are not held out are left at 0.
        """
        if nodes is None:
            return self.out_of_fold.merged(mean_logits(self.networks, self.edges))
        logits = np.zeros((self.edges[0].n_nodes, self.out_of_fold.rows[0].shape[1]), np.float32)
        if len(nodes):
            logits[nodes] = mean_logits(self.networks, self.edges, nodes)
        return self.out_of_fold.merged(logits)


def mean_logits(networks: Sequence[Network], edges: Sequence[Edges], nodes: IntArray | None = None) -> FloatArray:
    each = (network.logits(weighted, nodes) for network, weighted in zip(networks, edges, strict=True))
    return reduce(np.add, each) / len(networks)
