"""The kinds of edge that a graph's types and edge columns mark out. A row can be of several."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import BoolArray, FloatArray, StateDict, nest, unnest
from gerdq_core.base.quoting import listing
from gerdq_core.data.feature_names import source_of
from gerdq_core.data.graph import Graph
from gerdq_core.errors import InputError
from gerdq_core.features.columns import Columns, by_name

WEIGHT = "uploaded weight"
_MOST_TYPES = 8
_MOST_MEASUREMENTS = 8
_MOST_FLAGS = 8
_MOST_DIVIDED = 3
"""So many columns also divide the rows into kinds."""
_TAIL = 0.84
"""The normal score beyond which a fifth of the values lie."""


class Kind(NamedTuple):
    """`rows` [R] marks the kind, and `column` is the feature that tells it."""

    name: str
    column: str
    rows: BoolArray


@dataclass(frozen=True, eq=False)
class EdgeKinds:
    """The commonest types, and the columns of the edge table. An uploaded weight that varies is one of them.

    `seen` holds all types and edge features of the fitted graph.
    """

    types: tuple[str, ...]
    columns: Columns
    seen: tuple[str, ...]

    @staticmethod
    def fit(graph: Graph) -> "EdgeKinds":
        types: tuple[str, ...] = ()
        if graph.edge_type is not None and len(graph.edge_type_names) > 1:
            common = np.argsort(-np.bincount(graph.edge_type), kind="stable")[:_MOST_TYPES]
            types = tuple(graph.edge_type_names[k] for k in np.sort(common))
        varies = len(graph.weight) > 0 and np.ptp(graph.weight) > 0
        values, names = _with_weight(graph) if varies else (graph.edge_features, graph.edge_feature_names)
        return EdgeKinds(types, Columns.fit(values, names, _MOST_MEASUREMENTS, _MOST_FLAGS), _described(graph))

    def check(self, graph: Graph) -> tuple[str, ...]:
        """Refuse a newer graph that lacks an edge column or the types. Warn about those that are new."""
        sources = {*map(source_of, graph.edge_feature_names), WEIGHT}
        # A category that no row has any more is a column of zeros.
        absent = sorted({source_of(name) for name in self.columns.names} - sources)
        absent += ["type"] if self.types and graph.edge_type is None else []
        if absent and len(graph.source):
            raise InputError(
                f"The edges lack columns that the model was fitted on: {listing(absent)}. "
                "Upload them with the same columns and options as before."
            )
        if new := sorted(set(_described(graph)) - set(self.seen)):
            return (f"The model never saw these on edges, and read such edges by the rest: {listing(new)}.",)
        return ()

    def raw(self, graph: Graph) -> FloatArray:
        """[R, K] the values of `columns`."""
        weighed = WEIGHT in self.columns.names
        values, names = _with_weight(graph) if weighed else (graph.edge_features, graph.edge_feature_names)
        return by_name(values, names, self.columns.names, len(graph.source))

    def of_type(self, graph: Graph) -> list[Kind]:
        """Mark the rows of each of `types`. A row of another type is in none."""
        code = {name: k for k, name in enumerate(graph.edge_type_names)}
        given = np.full(len(graph.source), -1) if graph.edge_type is None else graph.edge_type
        return [Kind(_named(name), "type", given == code.get(name, -2)) for name in self.types]

    def of_value(self, raw: FloatArray, scores: FloatArray, most: int | None = _MOST_DIVIDED) -> list[Kind]:
        """Mark the rows of each flag, and each measurement's highest fifth, and its lowest or its negative values."""
        kinds = []
        limits = self.columns.scores(self.columns.quantiles[:, [0, -1]].T)
        for k in np.argsort(self.columns.is_flag, kind="stable")[:most]:
            name = self.columns.names[k]
            if self.columns.is_flag[k]:
                kinds.append(Kind(name, name, scores[:, k] > 0))
                continue
            if self.is_signed(k):
                kinds.append(Kind(f"negative {name}", name, raw[:, k] < 0))
            elif limits[0, k] < -_TAIL:
                kinds.append(Kind(f"low {name}", name, scores[:, k] < -_TAIL))
            if limits[1, k] > _TAIL:
                kinds.append(Kind(f"high {name}", name, scores[:, k] > _TAIL))
        return kinds

    def is_signed(self, column: int) -> bool:
        """Tell whether a column has negative values, and others."""
        quantiles = self.columns.quantiles[column]
        return bool(quantiles[0] < 0 <= quantiles[-1])

    def state(self) -> StateDict:
        return {"types": np.array(self.types, str), "seen": np.array(self.seen, str)} | nest(
            "columns", self.columns.state()
        )

    @staticmethod
    def restore(state: StateDict) -> "EdgeKinds":
        types, seen = (tuple(state[name].tolist()) for name in ("types", "seen"))
        return EdgeKinds(types, Columns.restore(unnest("columns", state)), seen)


def _named(edge_type: str) -> str:
    return f"type {edge_type}" if edge_type else "no type"


def _described(graph: Graph) -> tuple[str, ...]:
    return (*map(_named, graph.edge_type_names), *graph.edge_feature_names)


def _with_weight(graph: Graph) -> tuple[sp.csr_array, tuple[str, ...]]:
    blocks = [graph.edge_features, sp.csr_array(graph.weight[:, None].astype(np.float32))]
    return sp.hstack([block for block in blocks if block is not None], "csr"), (*graph.edge_feature_names, WEIGHT)
