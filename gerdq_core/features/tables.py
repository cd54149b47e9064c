"""A graph as the tabular backbones read it, under any weights."""

from dataclasses import replace

import numpy as np
from cachetools import LRUCache

from gerdq_core.base.arrays import IntArray, Matrix
from gerdq_core.data.edges import Edges
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.features.paths import Paths
from gerdq_core.features.readout import Readout
from gerdq_core.features.records import Records
from gerdq_core.features.summaries import Summaries

_KEPT_ROWS = 6_000_000
"""Summaries under several weights are kept while their node and edge rows come to no more than this."""


class Tables:
    """Several backbones and their folds read the same weights in turn, so they share the summaries."""

    def __init__(self, graph: Graph, x: Matrix, readout: Readout, previous: IntArray | None = None) -> None:
        """`previous` [N] is each node's position in the fitted graph, or -1; None when this is that graph."""
        self._previous = np.arange(len(graph.node_ids)) if previous is None else previous
        self.graph, self.readout, self._x = graph, readout, x
        room = _KEPT_ROWS // (10 * len(graph.node_ids) + len(graph.source))
        self._kept: LRUCache[Edges, Summaries] = LRUCache(int(np.clip(room, 1, 8)))
        self._records: Records | None = None

    def labels(self, nodes: IntArray, classes: IntArray) -> IntArray:
        """Find the labels of the fitted graph's sorted `nodes` in this one: [N], with NO_LABEL elsewhere."""
        at = np.minimum(np.searchsorted(nodes, self._previous), len(nodes) - 1)
        return np.where(nodes[at] == self._previous, classes[at], NO_LABEL)

    def under(self, edges: Edges) -> Summaries:
        """Summarise the graph with these weights, which are those of `graph.edges` times a multiplier."""
        if edges not in self._kept and edges.is_multiple_of(self.graph.edges):
            edges = self.graph.edges
        if edges not in self._kept:
            if len(self._kept) == self._kept.maxsize:
                self._kept.popitem()  # Freed before the next are made.
            paths = Paths(self.graph, self.readout, edges)
            self._kept[edges] = Summaries(paths, self._records_along(paths))
        return self._kept[edges]

    def forget(self) -> None:
        """Free the records and summaries. They are made again when next needed."""
        self._kept.clear()
        self._records = None

    def _records_along(self, paths: Paths) -> Records:
        """Read the records, less the edges whose multiplier is 0."""
        uploaded = self.graph.edges
        present = paths.edges.multiplier_of(uploaded) > 0
        if not (present | (uploaded.weight == 0)).all():
            return Records.of(replace(paths, edges=uploaded.scaled(present.astype(np.float32))), self._x)
        if self._records is None:
            self._records = Records.of(paths if paths.edges is uploaded else replace(paths, edges=uploaded), self._x)
        return self._records
