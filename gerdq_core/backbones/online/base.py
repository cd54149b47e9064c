"""What a backbone reads to predict new nodes, and what it offers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from gerdq_core.base.arrays import FloatArray, IntArray, StateDict
from gerdq_core.data.edges import Edges
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.features.inputs import Inputs
from gerdq_core.features.paths import Paths
from gerdq_core.features.readout import Readout
from gerdq_core.features.records import Records
from gerdq_core.features.scope import Scope
from gerdq_core.features.summaries import Summaries


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """A `graph` under reweighted `edges`, of which the first `count` nodes are to be predicted.

    `inputs` and `previous` cover the new nodes alone. `shared` holds what several members of a stack read.
    """

    graph: Graph
    edges: Edges
    scope: Scope
    count: int
    inputs: Inputs
    previous: IntArray
    readout: Readout | None
    shared: dict[bytes, FloatArray] = field(default_factory=dict)

    @cached_property
    def summaries(self) -> Summaries:
        """Read the graph as `Tables.under` does."""
        assert self.readout is not None
        graph, readout, scope, uploaded = self.graph, self.readout, self.scope, self.graph.edges
        paths = on_record = Paths(graph, readout, uploaded, scope)
        if not scope.constant(self.edges.is_multiple_of(uploaded)):
            paths, present = Paths(graph, readout, self.edges, scope), self.edges.multiplier_of(uploaded) > 0
            if not scope.constant(bool((present | (uploaded.weight == 0)).all())):
                on_record = Paths(graph, readout, uploaded.scaled(present.astype(np.float32)), scope)
        own = scope.joined(readout.own(self.inputs.graph, self.inputs.described))
        return Summaries(paths, Records.beside(own, on_record))

    @cached_property
    def rows(self) -> FloatArray:
        """[count, K] the summaries of the nodes to predict."""
        return self.summaries.compute(np.arange(self.count))

    def labels(self, told: "Told") -> IntArray:
        """Find [N, folds] the label that each fold's network may read of each node."""
        at = np.minimum(np.searchsorted(told.nodes, self.previous), len(told.nodes) - 1)
        return self.scope.joined(np.where((told.nodes[at] == self.previous)[:, None], told.classes[at], NO_LABEL))


@dataclass(frozen=True, eq=False)
class Told:
    """The sorted `nodes` of the fitted graph that some fold trained on, and their `classes` [n, folds] or NO_LABEL."""

    nodes: IntArray
    classes: IntArray

    @staticmethod
    def of(states: Sequence[StateDict]) -> "Told":
        nodes = np.unique(np.concatenate([state["told"] for state in states]))
        classes = np.full((len(nodes), len(states)), NO_LABEL, np.int32)
        for fold, state in enumerate(states):
            classes[np.searchsorted(nodes, state["told"]), fold] = state["classes"]
        return Told(nodes, classes)


class Folds(Protocol):
    """The networks of one backbone, made from each fold's `Network.state`."""

    def __init__(self, states: Sequence[StateDict]) -> None: ...

    def logits(self, around: Neighbourhood) -> FloatArray:
        """Compute [folds, around.count, C]. Every sum over a node's edges goes through `around.scope`."""


def stacked(states: Sequence[StateDict], name: str) -> FloatArray:
    return np.stack([state[name] for state in states])
