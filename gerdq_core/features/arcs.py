"""What gets one multiplier: an edge, or on a directed graph each direction in which an edge has rows."""

from dataclasses import dataclass

import numpy as np

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.data.edges import Edges
from gerdq_core.data.graph import Graph


@dataclass(frozen=True, eq=False)
class Arcs:
    """Shapes:
    edge: [A] each arc's position in the graph's edges.
    side: [A] 0 from `low` to `high`, and 1 the other way. None when the arcs are the edges.
    """

    edge: IntArray
    side: IntArray | None = None

    @staticmethod
    def undirected(edges: Edges) -> "Arcs":
        return Arcs(np.arange(len(edges), dtype=np.int32))

    @staticmethod
    def directed(graph: Graph) -> "Arcs":
        edge, side = np.divmod(np.unique(_keys(graph)[graph.edge_of_row >= 0]), 2)
        return Arcs(edge, side)

    def __len__(self) -> int:
        return len(self.edge)

    def of_rows(self, graph: Graph) -> IntArray:
        """Find [R] each row's arc, or -1 for a self-loop."""
        if self.side is None:
            return graph.edge_of_row
        return np.where(graph.edge_of_row >= 0, np.searchsorted(2 * self.edge + self.side, _keys(graph)), -1)

    def on(self, edges: IntArray) -> IntArray:
        """List the arcs of these edges."""
        return edges if self.side is None else np.flatnonzero(np.isin(self.edge, edges))

    def multiplier(self, values: FloatArray) -> FloatArray:
        """Arrange [A] values for `Edges.scaled`. A direction without rows takes the other's value."""
        if self.side is None:
            return values
        both = np.empty((2, self.edge.max(initial=-1) + 1), np.float32)
        both[1 - self.side, self.edge] = values
        both[self.side, self.edge] = values
        return both

    def shares(self, edges: Edges, arcs: IntArray) -> FloatArray | float:
        """Compute the part of its edge's weight that each of `arcs` carries."""
        if self.side is None or edges.onward is None:
            return 1.0
        edge, side = self.edge[arcs], self.side[arcs]
        uploaded = np.where(side, 1 - edges.onward[edge], edges.onward[edge])
        return uploaded if edges.tilt is None else uploaded * edges.tilt[side, edge]


def _keys(graph: Graph) -> IntArray:
    return 2 * graph.edge_of_row.astype(np.int64) + (graph.source > graph.target)
