"""A weighted graph as one sparse matrix for each direction and kind of edge."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray, Matrix
from gerdq_core.data.edges import Edges
from gerdq_core.data.graph import Graph
from gerdq_core.features.readout import Readout
from gerdq_core.features.scope import WHOLE, Scope

_FAINT = 0.1
"""A minimum or a maximum cannot weigh its terms, so it skips edges whose multiplier is below this share of the mean."""


@dataclass(frozen=True, eq=False)
class Paths:
    """Row i of a matrix holds node i's neighbours. Self-loops are left out.

    Weights are relative: an uploaded weight to its mean in the fitted graph, and a multiplier to the mean of those
    above 0 on its path. So an ordinary edge counts as 1, one multiplier for all edges changes nothing, and a kind of
    edge that is lowered among the others is still heard on its own path. A small `scope` gets dense directions.
    """

    graph: Graph
    readout: Readout
    edges: Edges
    scope: Scope = WHOLE

    @cached_property
    def multiplier(self) -> FloatArray:
        """[R], and 0 for a row that counts for nothing."""
        given = self.graph.per_row(self.edges.multiplier_of(self.graph.edges))
        return np.where((self.graph.edge_of_row >= 0) & (self.graph.weight > 0), given, 0).astype(
            np.float32, copy=False
        )

    @cached_property
    def both(self) -> sp.csr_array:
        """Each neighbour once, whichever way its rows run."""
        matrix = self.edges.adjacency()
        matrix.data *= 1 / np.float32(self.readout.weight * self._usual(self.multiplier))
        return matrix

    def strong(self, nodes: IntArray) -> sp.csr_array:
        """Mark the neighbours of `nodes` whose edge has not been lowered to next to nothing."""
        rows = self.edges.rows(nodes)
        rows.data = self._is_strong[rows.data]
        rows.eliminate_zeros()
        return rows

    @cached_property
    def _is_strong(self) -> BoolArray:
        return self.edges.weight > self.graph.edges.weight * np.float32(_FAINT * self._usual(self.multiplier))

    @cached_property
    def directions(self) -> list[Matrix]:
        """Outgoing and incoming, or nothing where the rows' direction says nothing."""
        return self._of(self.multiplier > 0) if self.readout.directed else []

    @cached_property
    def types(self) -> list[list[Matrix]]:
        """For each type, its directions."""
        return [self._of(kind.rows) for kind in self.readout.kinds.of_type(self.graph)]

    @cached_property
    def values(self) -> list[tuple[str, list[Matrix]]]:
        """For each kind that an edge column marks out, that column and the kind's directions."""
        return [(kind.column, self._of(kind.rows)) for kind in self.readout.kinds.of_value(self.raw, self.scores)]

    @cached_property
    def raw(self) -> FloatArray:
        """[R, K] the edge columns."""
        return self.readout.kinds.raw(self.graph)

    @cached_property
    def scores(self) -> FloatArray:
        return self.readout.kinds.columns.scores(self.raw)

    def _of(self, marked: BoolArray) -> list[Matrix]:
        graph, rows = self.graph, marked & (self.multiplier > 0)
        weight = graph.weight[rows] / self.readout.weight * self.multiplier[rows] / self._usual(self.multiplier[rows])
        ends, shape = (graph.source[rows], graph.target[rows]), (self.edges.n_nodes, self.edges.n_nodes)
        if self.scope.is_small:
            dense = np.zeros(shape, np.float32)
            np.add.at(dense, ends, weight)
            return [dense, dense.T] if self.readout.directed else [np.maximum(dense, dense.T)]
        outgoing = sp.csr_array((weight.astype(np.float32), ends), shape)
        return [outgoing, outgoing.T.tocsr()] if self.readout.directed else [outgoing.maximum(outgoing.T).tocsr()]

    def _usual(self, multiplier: FloatArray) -> float:
        usual = float(multiplier.sum(dtype=np.float64) / np.count_nonzero(multiplier)) if multiplier.any() else 1.0
        return self.scope.constant(usual)
