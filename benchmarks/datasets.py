"""Public graphs from a folder of .npz files (CSR `adj_*` and `attr_*`, `labels`), and ways to spoil them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import BoolArray, IntArray
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL, Labels

KNOWN = {"cora": 4, "citeseer": 3, "pubmed": 2, "photo": 4, "computers": 5, "physics": 3}
KNOWN |= {"actor": 3, "blogcatalog": 4, "tolokers": 2, "acm": 2}


@dataclass(frozen=True, eq=False)
class Case:
    """`y` is every node's true class, or -1. Classes from `known` up are unknown."""

    name: str
    graph: Graph
    y: IntArray
    known: int

    @property
    def is_known(self) -> BoolArray:
        return (self.y >= 0) & (self.y < self.known)

    def labels(self, nodes: IntArray) -> Labels:
        y = np.full(len(self.y), NO_LABEL, np.int32)
        y[nodes] = self.y[nodes]
        return Labels(tuple(f"c{k:02}" for k in range(self.known)), y)

    def draw(self, rng: np.random.Generator, count: int = 400) -> IntArray:
        return np.sort(rng.choice(np.flatnonzero(self.is_known), count, replace=False))

    def with_noise(self, rng: np.random.Generator) -> "Case":
        """Twice the edges: the new ones join random nodes."""
        source, target = rng.integers(len(self.y), size=(2, len(self.graph.source)))
        return self._with_edges(source, target, suffix="noise")

    def with_spam(self, rng: np.random.Generator) -> "Case":
        """Every unknown node gains the mean degree's worth of edges to random known nodes."""
        spammers = np.repeat(np.flatnonzero(self.y >= self.known), round(2 * len(self.graph.source) / len(self.y)))
        return self._with_edges(spammers, rng.choice(np.flatnonzero(self.is_known), len(spammers)), suffix="spam")

    def _with_edges(self, source: IntArray, target: IntArray, suffix: str) -> "Case":
        source, target = (
            np.r_[self.graph.source, source].astype(np.int32),
            np.r_[self.graph.target, target].astype(np.int32),
        )
        graph = replace(self.graph, source=source, target=target, weight=np.ones(len(source)))
        return replace(self, name=f"{self.name}+{suffix}", graph=graph)


def load(folder: Path, name: str) -> Case:
    with np.load(folder / f"{name}.npz") as file:
        adjacency, features = (
            sp.csr_array(tuple(file[f"{key}_{part}"] for part in ("data", "indices", "indptr")), file[f"{key}_shape"])
            for key in ("adj", "attr")
        )
        y = file["labels"]
    source, target = sp.triu(adjacency, 1).nonzero()
    ids = np.array([str(k) for k in range(len(y))], object)
    names = tuple(f"features[{k}]" for k in range(features.shape[1]))
    return Case(name, Graph(ids, source, target, np.ones(len(source)), features, names), y, KNOWN[name])
