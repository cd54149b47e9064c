"""Small graphs for the tests of backbones and calibrators."""

from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
import torch

from gerdq_core.backbones.base import make_split
from gerdq_core.backbones.neural.blocks import Blocks
from gerdq_core.backbones.neural.rows import Rows
from gerdq_core.calibrators.base import Scored
from gerdq_core.data.edges import Edges
from tests.graphs import planted

CPU = torch.device("cpu")
NOBODY = np.arange(0)
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@cache
def small(nodes=150, seed=0):
    """Dense features, edges and the three classes of an easy graph."""
    graph, y = planted(nodes, 3, degree=4, features=12, signal=0.8, seed=seed)
    return graph.features.toarray(), graph.edges, y


def split_on(y, seed=0):
    return make_split(y, np.arange(30), seed, np.arange(30, 60))


def path(nodes, weight=None):
    return Edges.from_pairs(nodes, np.arange(nodes - 1), np.arange(1, nodes), weight)


def uneven(edges):
    return edges.scaled(np.random.default_rng(0).uniform(0.1, 1, len(edges)))


def zeroed_and_deleted(edges):
    """The same graph twice: every third edge with weight 0, and without those edges."""
    kept = np.arange(len(edges)) % 3 > 0
    deleted = Edges.from_pairs(edges.n_nodes, edges.low[kept], edges.high[kept], edges.weight[kept])
    return edges.scaled(kept), deleted


def halved_at_hub(edges):
    """The best-connected node, and the graph with one of its edges at half weight."""
    hub = int(edges.degree.argmax())
    return hub, edges.scaled(np.where(np.arange(len(edges)) == edges.edge[edges.indptr[hub]], 0.5, 1))


def grown(x, edges):
    """The graph beside a second, unconnected one of 40 nodes."""
    more_x, more, _ = small(40, seed=1)
    n = edges.n_nodes
    low, high = np.r_[edges.low, more.low + n], np.r_[edges.high, more.high + n]
    return np.vstack([x, more_x]), Edges.from_pairs(n + 40, low, high, np.r_[edges.weight, more.weight])


def dense_ahat(edges):
    looped = edges.adjacency().toarray() + np.eye(edges.n_nodes)
    return looped / np.sqrt(np.outer(looped.sum(1), looped.sum(1)))


def edge_index_of(edges):
    return torch.tensor(np.array([np.r_[edges.low, edges.high], np.r_[edges.high, edges.low]]), dtype=torch.int64)


def on_whole_graph(module, x, edges):
    """The arguments of a backbone module's `forward`."""
    return module.encode(Rows.of(sp.csr_array(x), CPU)), Blocks(edges, None, module.layers, CPU)


def sampled(probs, seed=0):
    """A class drawn from each row."""
    return (np.random.default_rng(seed).random((len(probs), 1)) > probs.cumsum(1)[:, :-1]).sum(1)


def noisy_scores(scale=1.0, trained_on=NOBODY, nodes=150):
    """A graph with logits that are right for about four nodes in five, and calibrated at scale 1."""
    x, edges, y = small(nodes)
    logits = 1.6 * (1.6 * np.eye(3)[y] + np.random.default_rng(0).standard_normal((nodes, 3)))
    return Scored((scale * logits).astype(np.float32), x, edges, trained_on, CPU), y


def scores_alone(logits):
    """Logits on a graph without edges or features."""
    n = len(logits)
    return Scored(np.asarray(logits), np.zeros((n, 1), np.float32), Edges.from_pairs(n, NOBODY, NOBODY), NOBODY, CPU)


def log_loss(probs, y):
    return -np.log(probs[np.arange(len(y)), y]).mean()
