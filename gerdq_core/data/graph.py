"""A graph as the user gave it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import FloatArray, IntArray, TextArray
from gerdq_core.base.times import Times
from gerdq_core.data.edges import Edges, merge_rows
from gerdq_core.data.feature_names import respelt
from gerdq_core.data.schema import Schema, fields_of, with_ranges
from gerdq_core.data.spelling import respell


@dataclass(frozen=True)
class GraphSize:
    """The counts that decide what a job costs; known without loading the graph."""

    nodes: int
    edge_rows: int
    features: int
    feature_values: int


@dataclass(frozen=True, eq=False, repr=False)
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
        times: [N] the whole time of each of `dates`, whose features hold it only to a few minutes.
        node_time, edge_time: [N] when a node came to be, and [R] when an edge happened; None without such a column.
        upload_schema: how its tables were read; None for a graph that was given as arrays. Read `schema`.
        cautions: those of the upload's warnings that bear on a job's result.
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
    times: dict[str, Times] = field(default_factory=dict)
    node_time: Times | None = None
    edge_time: Times | None = None
    upload_schema: Schema | None = None
    cautions: tuple[str, ...] = ()

    @cached_property
    def schema(self) -> Schema:
        """The upload's schema, or else the one that the features' names and values imply."""
        if self.upload_schema:
            return self.upload_schema
        nodes, edges = (
            with_ranges(fields_of(names, dates, values), names, values)
            for names, dates, values in (
                (self.feature_names, self.dates, self.features),
                (self.edge_feature_names, self.edge_dates, self.edge_features),
            )
        )
        return Schema(nodes, edges, (), (), self.node_type_names, self.edge_type_names, {"directed": self.directed})

    def spelt_as(self, schema: Schema) -> "Graph":
        """Name the categories and types as an earlier schema does, where that only writes them another way."""
        changes: dict[str, Any] = {
            "feature_names": respelt(self.feature_names, schema.nodes),
            "edge_feature_names": respelt(self.edge_feature_names, schema.edges),
            "node_type_names": tuple(respell(self.node_type_names, schema.node_types)),
            "edge_type_names": tuple(respell(self.edge_type_names, schema.edge_types)),
        }
        changes = {key: own for key, own in changes.items() if own != getattr(self, key) and len({*own}) == len(own)}
        return replace(self, **changes) if changes else self

    def with_rows(self, rows: IntArray | slice) -> "Graph":
        """Keep these edge rows."""
        return self._taking(rows, ("source", "target", "weight", "edge_type", "edge_features", "edge_time"))

    def with_nodes(self, nodes: IntArray | slice) -> "Graph":
        """Keep these nodes' ids and columns. The edge rows are left as they are."""
        texts = {name: text[nodes] for name, text in self.texts.items()}
        times = {name: each[nodes] for name, each in self.times.items()}
        return replace(
            self._taking(nodes, ("node_ids", "features", "node_type", "node_time")), texts=texts, times=times
        )

    def _taking(self, chosen: IntArray | slice, names: tuple[str, ...]) -> "Graph":
        if isinstance(chosen, slice) and chosen == slice(None):
            return self
        return replace(self, **{name: values[chosen] for name in names if (values := getattr(self, name)) is not None})

    def __repr__(self) -> str:
        return (
            f"<Graph: {len(self.node_ids):,} nodes, {len(self.source):,} edge rows, {len(self.feature_names):,} "
            "features>"
        )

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
