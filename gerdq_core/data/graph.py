"""A graph as the user gave it."""

from dataclasses import dataclass, field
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
        node_type: [N] int32 position in the sorted `node_type_names`; None without types. Nodes that lack a type
            where others have one are of the type "".
        edge_type: [R] likewise, in `edge_type_names`.
        edge_features: [R, K] float32 CSR, raw and named as `features` are; None when K is 0. The type and the weight
            are not among them.
        dates, edge_dates: the names, among the features and the edge features, of those that hold days since 1970.
        directed: whether a pair's two directions may get different multipliers. Rows keep their direction either way.
        texts: [N] strings for each text column, by the name that stands before `:` in the names of its words.
    """

    node_ids: TextArray
    source: IntArray
    target: IntArray
    weight: FloatArray
    features: sp.csr_array
    feature_names: tuple[str, ...]
    node_type: IntArray | None = None
    node_type_names: tuple[str, ...] = ()
    edge_type: IntArray | None = None
    edge_type_names: tuple[str, ...] = ()
    edge_features: sp.csr_array | None = None
    edge_feature_names: tuple[str, ...] = ()
    dates: tuple[str, ...] = ()
    edge_dates: tuple[str, ...] = ()
    directed: bool = False
    texts: dict[str, TextArray] = field(default_factory=dict)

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

    @property
    def edge_of_row(self) -> IntArray:
        """[R] each row's position in `edges`, or -1 for a self-loop."""
        return self._merged[1]

    def per_row(self, multiplier: FloatArray) -> FloatArray:
        """Spread multipliers over the uploaded rows; self-loop rows get 1.

        Shapes:
            multiplier: [E], one for each of `edges`; or [2, E], from `low` to `high` and then from `high` to `low`.
        """
        if multiplier.ndim == 2:
            return np.where(self.source < self.target, *map(self.per_row, multiplier))
        return np.append(multiplier, np.float32(1))[self.edge_of_row]
