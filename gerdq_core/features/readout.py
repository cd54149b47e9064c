"""What the tabular backbones read of a graph, fixed when they are fitted so that a newer graph is read alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gerdq_core.base.arrays import FloatArray, IntArray, Matrix, StateDict, nest, unnest
from gerdq_core.compute.sparse import product
from gerdq_core.data.feature_names import source_of
from gerdq_core.data.graph import Graph
from gerdq_core.features.columns import Columns, by_name
from gerdq_core.features.edge_kinds import EdgeKinds
from gerdq_core.features.embedding import Projection

_MOST_MEASUREMENTS = 256
_MOST_FLAGS = 64
_DIRECTIONS = 16


@dataclass(frozen=True, eq=False)
class Readout:
    """The node columns that are read one by one, the leading directions of all the others, and the kinds of edge.

    Shapes:
        axes: [F, K] over the encoded features, 0 on those that are in `columns`. K is 0 when all are.
        pooled: the uploaded columns behind `axes`, as one name.
        directed: whether the rows' direction is read.
        weight: the mean positive weight of the rows, which counts as one edge.
    """

    columns: Columns
    axes: FloatArray
    pooled: str
    kinds: EdgeKinds
    directed: bool
    weight: float

    @staticmethod
    def fit(graph: Graph, x: Matrix, names: tuple[str, ...], seed: int) -> "Readout":
        """Choose what to read. `x` [N, F] holds the encoded features, and `names` those of its columns, if any."""
        columns = Columns.fit(graph.features, graph.feature_names, _MOST_MEASUREMENTS, _MOST_FLAGS)
        rest: IntArray = np.flatnonzero(~np.isin(names, columns.names))
        axes = np.zeros((x.shape[1], min(len(rest), _DIRECTIONS)), np.float32)
        if len(rest):
            axes[rest] = Projection.fit(x if len(rest) == len(names) else x[:, rest], seed, _DIRECTIONS).axes
            axes /= max(float(product(x, axes).std(axis=0).mean()), 1e-12)
        sources, counts = np.unique([source_of(names[k]) for k in rest], return_counts=True)
        pooled = ", ".join(sources[counts >= counts.sum() / 10]) or "other columns"
        positive = graph.weight[graph.weight > 0]
        weight = float(positive.mean()) if len(positive) else 1.0
        return Readout(columns, axes, pooled, EdgeKinds.fit(graph), _has_direction(graph), weight)

    def check(self, graph: Graph) -> tuple[str, ...]:
        """Refuse a newer graph whose edges lack what the model reads. Warn about what it will not read."""
        warnings = self.kinds.check(graph)
        if self.directed and len(graph.edges) and not _has_direction(graph):
            warnings += (
                "The model reads the edges' direction, but this graph's rows seem to have none: each has its reverse, "
                "or all follow the order of the nodes. Export them as for the fitted graph.",
            )
        return warnings

    def own(self, graph: Graph, x: Matrix) -> FloatArray:
        """[N, len(names)] each node's scores. A node without any pooled value has NaN for the directions."""
        scores = self.columns.scores(by_name(graph.features, graph.feature_names, self.columns.names, x.shape[0]))
        if not self.axes.shape[1]:
            return scores
        directions = product(x, self.axes)
        directions[~directions.any(axis=1)] = np.nan
        return np.hstack([scores, directions])

    @cached_property
    def names(self) -> list[str]:
        """The uploaded column behind each column of `own`."""
        return [*map(source_of, self.columns.names), *[self.pooled] * self.axes.shape[1]]

    def state(self) -> StateDict:
        state: StateDict = {name: np.asarray(getattr(self, name)) for name in ("axes", "pooled", "directed", "weight")}
        return state | nest("columns", self.columns.state()) | nest("kinds", self.kinds.state())

    @staticmethod
    def restore(state: StateDict) -> "Readout":
        columns, kinds = Columns.restore(unnest("columns", state)), EdgeKinds.restore(unnest("kinds", state))
        pooled, directed, weight = (state[name].item() for name in ("pooled", "directed", "weight"))
        return Readout(columns, state["axes"], pooled, kinds, directed, weight)


def _has_direction(graph: Graph) -> bool:
    """Tell whether the rows' direction can mean something.

    It cannot when every row has its reverse. Nor does it when all rows follow the order of the nodes, which is how an
    undirected graph is often written: a model would learn that order, and misread every node that is added later.
    """
    if graph.directed:
        return True
    proper = graph.edge_of_row >= 0
    onward = np.where(graph.source < graph.target, 1, -1)[proper]
    return bool(np.bincount(graph.edge_of_row[proper], onward).any() and onward.min() != onward.max())
