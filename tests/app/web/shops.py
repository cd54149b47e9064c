"""A generated graph whose true classes the tests know."""

import numpy as np

from tests.graphs import planted
from tests.uploads import table

KINDS = ("books", "games", "music", "counterfeit")
LIGHT = {"backbone": "gcn", "reweighter": "none", "controls": False, "training": {"epochs": 40, "folds": 3}}
"""Job settings that still find the unknown kind."""


def kind_of(node, kinds=KINDS):
    return kinds[int(node.rpartition("-")[2]) % len(kinds)]


def key_of(node):
    """The key for a node's class, where the last kind is no class."""
    return str((KINDS.index(kind_of(node)) + 1) % len(KINDS))


def shops(is_labelled, nodes=800, kinds=KINDS, prefix="shop"):
    """Files of a graph whose kinds take turns. `is_labelled(y, x)` picks the nodes that say theirs."""
    graph, y = planted(nodes, len(kinds), features=12, signal=1.2, seed=5)
    x, ids = graph.features.toarray().round(2), np.array([f"{prefix}-{k}" for k in range(nodes)])
    labels = np.where(is_labelled(y, x), np.array(kinds)[y], "")
    rows = ([ids[k], labels[k], f"town {k % 7}", *map(str, x[k])] for k in range(nodes))
    return {
        "nodes": ("nodes.csv", table(["id", "label", "town", *graph.feature_names], rows)),
        "edges": ("edges.csv", table(["source", "target"], zip(ids[graph.source], ids[graph.target], strict=True))),
    }


def at_random(y, _):
    """A fifth of the nodes, and none of the last kind."""
    return (np.random.default_rng(0).random(len(y)) < 0.2) & (y < y.max())
