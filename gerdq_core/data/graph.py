"""A graph as the user gave it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import FloatArray, IntArray, TextArray
from gerdq_core.data.edges import Edges, merge_rows


@dataclass(frozen=True)
class GraphSize:
    """The counts that decide what a job costs; known without loading the graph."""

    nodes: int
    edge_rows: int
    features: int
    feature_values: int


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes in the node table's order, and edge rows in the uploaded order.

    Features are raw: numbers as given (NaN where missing), 1 for a category, counts for words. Scaling,
    TF-IDF and imputation belong to the fitted model, which finds its columns in a newer graph by name.

    Shapes:
        node_ids: [N] distinct strings.
        source, target: [R] int32 positions in `node_ids`. Repeated pairs and self-loops stay.
        weight: [R] float64, finite and not negative.
        features: [N, F] float32 CSR; F is 0 for a graph without features.
        feature_names: F distinct names, such as `age`, `country=NO`, `title:graph` or `features[17]`.
    """

    node_ids: TextArray
    source: IntArray
    target: IntArray
    weight: FloatArray
    features: sp.csr_array
    feature_names: tuple[str, ...]

    @property
    def size(self) -> GraphSize:
        return GraphSize(len(self.node_ids), len(self.source), self.features.shape[1], self.features.nnz)

    @cached_property
    def _merged(self) -> tuple[Edges, IntArray]:
        return merge_rows(len(self.node_ids), self.source, self.target, self.weight)

    @property
    def edges(self) -> Edges:
        """The distinct undirected edges without self-loops, each with the mean weight of its rows."""
        return self._merged[0]

    def per_row(self, multiplier: FloatArray) -> FloatArray:
        """Spread one multiplier for each of `edges` over the uploaded rows; self-loop rows get 1."""
        return np.append(multiplier, np.float32(1))[self._merged[1]]
