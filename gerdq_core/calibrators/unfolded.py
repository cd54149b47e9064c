"""Cross-fitted logits for calibrators that read a node's neighbours.

A labelled node's own row is out of fold, but its neighbours' rows come from networks that trained on its label, and
lean towards it. A calibrator would learn to trust that agreement, and cross-validation would not notice. So each
fold's nodes get a separate copy of their surroundings, scored throughout by the network that never saw them.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import IntArray
from gerdq_core.calibrators.base import Scored
from gerdq_core.data.edges import Edges
from gerdq_core.selection.crossfit import CrossFit


def unfold(scored: Scored, fit: CrossFit, hops: int) -> tuple[Scored, IntArray]:
    """Build the copies as one graph, and [N] where each held-out node lies in it (-1 for the other nodes)."""
    place = np.full(scored.edges.n_nodes, -1)
    members: list[IntArray] = []
    logits, adjacencies = [], []
    for fold, network, edges in zip(fit.folds, fit.networks, fit.edges, strict=True):
        # One more hop keeps the degrees of the outermost nodes that are read.
        near = np.flatnonzero(edges.reach(fold.held_out, hops + 1))
        place[fold.held_out] = sum(len(copy) for copy in members) + np.searchsorted(near, fold.held_out)
        members.append(near)
        logits.append(network.logits(edges)[near])
        adjacencies.append(sp.triu(edges.adjacency()[near][:, near]))
    pairs = sp.block_diag(adjacencies, format="coo")
    copies = Edges.from_pairs(pairs.shape[0], pairs.row, pairs.col, pairs.data)
    return replace(scored, logits=np.concatenate(logits), x=scored.x[np.concatenate(members)], edges=copies), place
