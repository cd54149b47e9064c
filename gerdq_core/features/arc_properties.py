"""The default policy's state: the properties of an edge, and those that its rows' types, columns and direction add."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch

from gerdq_core.base.arrays import FloatArray, Matrix, StateDict, nest, unnest
from gerdq_core.data.graph import Graph
from gerdq_core.features.aggregation import weighted_means
from gerdq_core.features.arcs import Arcs
from gerdq_core.features.edge_kinds import WEIGHT, EdgeKinds
from gerdq_core.features.edge_properties import PROPERTIES, describe, describe_as_saved
from gerdq_core.features.scope import WHOLE, Scope

_MOST_DEVIATIONS = 3


@dataclass(frozen=True, eq=False)
class ArcProperties:
    """`values` [A, len(names)] are standard scores. `state` describes a newer graph's arcs alike."""

    arcs: Arcs
    names: tuple[str, ...]
    values: FloatArray
    state: StateDict

    @staticmethod
    def fit(graph: Graph, x: Matrix, seed: int, device: torch.device) -> "ArcProperties":
        plain, state = describe(graph.edges, x, seed, device)
        kinds = EdgeKinds.fit(graph)
        if kinds.types or set(kinds.columns.names) - {WEIGHT} or graph.directed:
            state |= nest("kinds", kinds.state()) | {"directed": np.array(graph.directed)}
        return _extended(graph, plain, state)

    @staticmethod
    def as_saved(
        graph: Graph, x: Matrix, state: StateDict, device: torch.device, scope: Scope = WHOLE
    ) -> "ArcProperties":
        return _extended(graph, *describe_as_saved(graph.edges, x, state, device, scope), scope)


def saved_kinds(state: StateDict) -> EdgeKinds | None:
    """Read the kinds of edge that a description has, if any."""
    return EdgeKinds.restore(saved) if (saved := unnest("kinds", state)) else None


def _extended(graph: Graph, plain: FloatArray, state: StateDict, scope: Scope = WHOLE) -> ArcProperties:
    if (kinds := saved_kinds(state)) is None:
        return ArcProperties(Arcs.undirected(graph.edges), PROPERTIES, plain, state)
    arcs = Arcs.directed(graph) if state["directed"] else Arcs.undirected(graph.edges)
    names, columns = zip(*_of_rows(graph, arcs, kinds), *_of_direction(graph, arcs, scope), strict=True)
    added = np.ma.masked_invalid(np.column_stack(columns))
    if "added" not in state:
        deviation = added.std(axis=0).filled(0)
        state = state | {
            "added": np.array([added.mean(axis=0).filled(0), np.where(deviation > 1e-5, deviation, np.inf)])
        }
    mean, deviation = state["added"]
    scores = np.clip(((added.filled(np.nan) - mean) / deviation), -_MOST_DEVIATIONS, _MOST_DEVIATIONS)
    values = np.hstack([plain[arcs.edge], np.nan_to_num(scores)], dtype=np.float32)
    return ArcProperties(arcs, (*PROPERTIES, *names), values, state)


def _of_rows(graph: Graph, arcs: Arcs, kinds: EdgeKinds) -> Iterator[tuple[str, FloatArray]]:
    """Yield each type's share of an arc's rows, each column's mean score, and the share of its negative values."""
    arc = arcs.of_rows(graph)
    rows = np.flatnonzero(arc >= 0)
    members = sp.csr_array((np.ones(len(rows), np.float32), (arc[rows], rows)), (len(arcs), len(arc)))
    raw = kinds.raw(graph)
    scores = kinds.columns.scores(raw)
    columns: list[tuple[str, np.ndarray]] = [(kind.name, kind.rows) for kind in kinds.of_type(graph)]
    for k, name in enumerate(kinds.columns.names):
        columns += [(name, scores[:, k])] if name != WEIGHT else []
        columns += [(f"negative {name}", raw[:, k] < 0)] if kinds.is_signed(k) else []
    for name, values in columns:
        yield name, weighted_means(members, values[:, None].astype(np.float32))[:, 0]


def _of_direction(graph: Graph, arcs: Arcs, scope: Scope) -> Iterator[tuple[str, FloatArray]]:
    if arcs.side is None:
        return
    low, high = graph.edges.low[arcs.edge], graph.edges.high[arcs.edge]
    source, target = np.where(arcs.side, high, low), np.where(arcs.side, low, high)
    sent, received = (
        np.log1p(scope.total(np.bincount(end, minlength=graph.edges.n_nodes))) for end in (source, target)
    )
    yield "out-degree of the source", sent[source]
    yield "in-degree of the target", received[target]
    yield "has a reverse", np.bincount(arcs.edge)[arcs.edge] - 1.0
