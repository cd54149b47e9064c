"""Generated graphs and label sets."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from gerdq_core.data.example import planted
from gerdq_core.data.labels import NO_LABEL, Labels, Split

__all__ = ["circles_and_strangers", "draw_labels", "planted", "split_labels"]


def names(y):
    return tuple(f"c{k}" for k in range(y.max() + 1))


def draw_labels(y, count, known=None, seed=0):
    """`count` labels, drawn uniformly from the classes below `known`, without masks."""
    nodes = np.random.default_rng(seed).choice(np.flatnonzero(y < (known or y.max() + 1)), count, replace=False)
    given = np.full(len(y), NO_LABEL, np.int32)
    given[nodes] = y[nodes]
    return Labels(names(given), given)


def split_labels(y, train, val, seed=0):
    """Every node labelled: this many in `train` and `val`, and the rest in `test`."""
    order = np.random.default_rng(seed).permutation(len(y))
    split = np.full(len(y), Split.TEST, np.int8)
    split[order[:train]], split[order[train : train + val]] = Split.TRAIN, Split.VAL
    return Labels(names(y), y.astype(np.int32), split)


def circles_and_strangers(seed, nodes=1500):
    """Each node is in a circle of five of its class, and has twice as many edges again to random nodes."""
    (graph, y), rng = planted(nodes, 4, signal=0.3), np.random.default_rng(seed)
    circles = np.concatenate([rng.permutation(np.flatnonzero(y == k)) for k in range(4)]).reshape(-1, 5)
    pairs = np.concatenate(
        [*(circles[:, pair] for pair in combinations(range(5), 2)), rng.integers(nodes, size=(4 * nodes, 2))]
    )
    source, target = pairs.T.astype(np.int32)
    return replace(graph, source=source, target=target, weight=np.ones(len(pairs))), y
