"""Checking that a newer graph's ids name the same nodes, before the fitted labels are attached to them.

Ids that are row numbers match in any two graphs. A backbone that reads its neighbours' labels would then read those of
strangers, and be sure of itself.
"""

from dataclasses import dataclass

import numpy as np

from gerdq_core.base.arrays import FloatArray, IntArray, StateDict
from gerdq_core.features.inputs import Inputs

_MOST, _FEWEST = 500, 20
_LEAST_CORRELATION = 0.5
_LEAST_KEPT = 0.2
STRANGERS = (
    "This graph shares ids with the fitted one, but those nodes have other columns and other neighbours. So the "
    "training labels were not read as theirs. Give each node an id that lasts, not its row number."
)


@dataclass(frozen=True, eq=False)
class Witnesses:
    """Some labelled `nodes` of the fitted graph, each with a `neighbour` (or -1) and a `signature` of its columns."""

    nodes: IntArray
    neighbour: IntArray
    signature: FloatArray

    @staticmethod
    def fit(inputs: Inputs, labelled: IntArray) -> "Witnesses":
        nodes, edges = labelled[:: -(-len(labelled) // _MOST)], inputs.graph.edges
        linked = edges.indptr[nodes] < edges.indptr[nodes + 1]
        neighbour = np.full(len(nodes), -1)
        neighbour[linked] = edges.neighbour[edges.indptr[nodes[linked] + 1] - 1]
        return Witnesses(nodes, neighbour, _signature(inputs, nodes))

    def contradict(self, inputs: Inputs, previous: IntArray) -> bool:
        """Tell whether enough of them are back, with neither their columns nor their edges.

        `previous` [N] is each node's position in the fitted graph, or -1.
        """
        now = np.full(max(previous.max(), self.nodes.max(), self.neighbour.max()) + 2, -1)
        now[previous[previous >= 0]] = np.flatnonzero(previous >= 0)
        back = now[self.nodes] >= 0
        nodes, neighbour, before = now[self.nodes[back]], now[self.neighbour[back]], self.signature[back]
        if len(nodes) < _FEWEST:
            return False
        after = _signature(inputs, nodes)
        if min(np.ptp(before), np.ptp(after)) > 0 and np.corrcoef(before, after)[0, 1] > _LEAST_CORRELATION:
            return False
        if not (paired := neighbour >= 0).any():
            return bool(np.ptp(before) > 0)
        return bool((inputs.graph.edges.adjacency()[nodes[paired], neighbour[paired]] > 0).mean() < _LEAST_KEPT)

    def state(self) -> StateDict:
        return vars(self)


def _signature(inputs: Inputs, nodes: IntArray) -> FloatArray:
    """Project the encoded columns on one fixed direction. A spectral embedding goes by id, and so proves nothing."""
    if inputs.encoder is None:
        return np.zeros(len(nodes))
    return inputs.described[nodes] @ np.sin(np.arange(1, inputs.described.shape[1] + 1) ** 2.0)
