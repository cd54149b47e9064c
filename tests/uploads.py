"""Multipart files for a small generated graph."""

import csv
import io

from tests.graphs import planted

QUICK = {"reweighter": "uniform", "open_world": False, "controls": False, "training": {"epochs": 10, "folds": 2}}
"""Job settings that compute for a moment."""
ENDLESS = {"preset": "paper", "controls": False, "gerdq": {"episodes": 10_000}}
"""Job settings that outlast any test."""


def table(header, rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue().encode()


def small_graph(nodes=300, labelled=120, seed=0):
    """Nodes `n0`, `n1`, …; node k is of class `c{k % 3}`, and the first `labelled` say so."""
    graph, y = planted(nodes, 3, features=8, signal=1, seed=seed)
    x, ids = graph.features.toarray().round(3), graph.node_ids
    rows = ([ids[k], f"c{y[k]}" if k < labelled else "", *map(str, x[k])] for k in range(nodes))
    return {
        "nodes": ("nodes.csv", table(["id", "label", *graph.feature_names], rows)),
        "edges": ("edges.csv", table(["source", "target"], zip(ids[graph.source], ids[graph.target], strict=True))),
    }
