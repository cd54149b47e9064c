"""A generated graph to try the product on."""

import csv
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import IntArray
from gerdq_core.data.graph import Graph

_KINDS = ("books", "games", "music", "counterfeit")
_LABELS = 240


def planted(
    nodes: int = 400,
    classes: int = 4,
    *,
    degree: float = 8,
    homophily: float = 0.85,
    features: int = 16,
    signal: float = 0.5,
    words: bool = False,
    seed: int = 0,
) -> tuple[Graph, IntArray]:
    """A graph of equally large classes, and each node's class.

    An edge stays within its class with chance `homophily`, and otherwise goes to any node. Features are unit
    Gaussian noise around class centres of deviation `signal`; with `words`, the largest tenth become 1, the rest 0.
    """
    rng = np.random.default_rng(seed)
    y = np.arange(nodes) % classes
    source = rng.integers(nodes, size=round(nodes * degree / 2))
    alike = rng.integers(nodes // classes, size=len(source)) * classes + y[source]
    target = np.where(rng.random(len(source)) < homophily, alike, rng.integers(nodes, size=len(source)))
    source, target = source[source != target].astype(np.int32), target[source != target].astype(np.int32)
    x = signal * rng.standard_normal((classes, features))[y] + rng.standard_normal((nodes, features))
    matrix = sp.csr_array((x > np.quantile(x, 0.9) if words else x).astype(np.float32))
    ids = np.array([f"n{k}" for k in range(nodes)], object)
    return Graph(ids, source, target, np.ones(len(source)), matrix, tuple(f"f{k}" for k in range(features))), y


def write_example(folder: Path) -> None:
    """Write nodes.csv and edges.csv: 2,000 products, many noisy links, and one kind that nobody labelled."""
    graph, y = planted(2000, len(_KINDS), degree=10, homophily=0.55, features=24, signal=0.4)
    labelled = set(np.random.default_rng(0).choice(np.flatnonzero(y < len(_KINDS) - 1), _LABELS, replace=False))
    x = graph.features.toarray()
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "nodes.csv").open("w", newline="") as file:
        rows = (
            [name, _KINDS[y[k]] if k in labelled else "", *(f"{value:.3f}" for value in x[k])]
            for k, name in enumerate(graph.node_ids)
        )
        csv.writer(file).writerows([["id", "label", *graph.feature_names], *rows])
    with (folder / "edges.csv").open("w", newline="") as file:
        pairs = zip(graph.node_ids[graph.source], graph.node_ids[graph.target], strict=True)
        csv.writer(file).writerows([("source", "target"), *pairs])
