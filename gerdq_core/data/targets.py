"""Which types of node get a class. The others only pass information."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import BoolArray, IntArray
from gerdq_core.base.quoting import listing
from gerdq_core.data.feature_names import source_of
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL, Labels
from gerdq_core.errors import InputError

_EXPECTED_EDGES = 10
"""Nodes shun their own type if chance would give them this many edges among themselves, and they have a tenth."""


@dataclass(frozen=True, eq=False)
class Targets:
    """The types that get a class, those that do not, and what was assumed. Both are empty without types."""

    types: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @staticmethod
    def choose(graph: Graph, labels: Labels, named: Sequence[str]) -> "Targets":
        """Take the `named` types, or else those with labels and those that look like a category of them."""
        if absent := sorted(set(named) - set(graph.node_type_names)):
            known = f"the types are {listing(graph.node_type_names)}" if graph.node_type_names else "it has no types"
            raise InputError(f"target_types names {listing(absent)}, which no node of the graph has; {known}.")
        if graph.node_type is None:
            return Targets()
        if named:
            return Targets(tuple(named), tuple(name for name in graph.node_type_names if name not in named))
        labelled = np.unique(
            graph.node_type[labels.y != NO_LABEL if labels.timed is None else labels.timed.node[labels.timed.labelled]]
        )
        return Targets(tuple(graph.node_type_names[k] for k in labelled)).extended(graph)

    def extended(self, graph: Graph) -> "Targets":
        """Place each of the graph's types that is neither a target nor left out yet."""
        new = [name for name in graph.node_type_names if name not in (*self.types, *self.left_out)]
        if not new or not self.types or graph.node_type is None:
            return self
        known, columns = _of_types(graph, self.types), _filled_columns(graph)
        alike = [name for name in new if _is_category(graph, _of_types(graph, [name]), known, columns)]
        apart = [name for name in new if name not in alike]
        warnings = []
        if alike:
            warnings.append(
                f"Nodes of type {listing(alike)} had no labels, but have the columns and the edges of those that had. "
                "So they get a class too, and may be unknown. Set target_types to leave them out."
            )
        if apart:
            warnings.append(
                f"Nodes of type {listing(apart)} get no class: they had no labels, and differ in their columns or "
                f"edges from {listing(self.types)}. They only pass information. Set target_types to include them."
            )
        return Targets((*self.types, *alike), (*self.left_out, *apart), tuple(warnings))

    def mask(self, graph: Graph) -> BoolArray | None:
        """Mark [N] the nodes that get a class; None when all do."""
        if not self.types or (graph.node_type is None and not self.left_out):
            return None
        if graph.node_type is None:
            raise InputError(
                f"The model gives a class only to nodes of type {listing(self.types)}, but this graph has no node "
                "types. Upload it with the same columns and options as before."
            )
        if not (target := _of_types(graph, self.types)).any():
            raise InputError(
                f"The model gives a class to nodes of type {listing(self.types)}, "
                f"but this graph has only {listing(graph.node_type_names)}."
            )
        return None if target.all() else target


def on_targets(labels: Labels, target: BoolArray | None) -> tuple[Labels, tuple[str, ...]]:
    """Drop the labels of nodes that get no class, with a warning."""
    if target is None or not (count := int((labels.y[~target] != NO_LABEL).sum())):
        return labels, ()
    warning = f"{count:,} labelled nodes are of a type that gets no class, and their labels were not used."
    return replace(labels, y=np.where(target, labels.y, NO_LABEL)), (warning,)


def _of_types(graph: Graph, names: Sequence[str]) -> BoolArray:
    assert graph.node_type is not None
    return np.isin(graph.node_type, [k for k, name in enumerate(graph.node_type_names) if name in names])


def _filled_columns(graph: Graph) -> sp.csr_array:
    """Mark [N, uploaded columns] where a node has a value other than 0."""
    sources, source = np.unique([source_of(name) for name in graph.feature_names], return_inverse=True)
    features = graph.features
    present = (~np.isnan(features.data) & (features.data != 0)).astype(np.float32)
    filled = sp.csr_array(
        (present, source[features.indices], features.indptr.copy()), (features.shape[0], len(sources))
    )
    filled.sum_duplicates()
    return filled.sign()


def _is_category(graph: Graph, nodes: BoolArray, known: BoolArray, columns: sp.csr_array) -> bool:
    """Tell whether `nodes` are the same sort of thing as the `known` ones, by their columns and their edges."""
    if not known.any():
        return False
    own, theirs = (group.astype(np.float32) @ columns / group.sum() for group in (nodes, known))
    # A column that most nodes of one group fill, and next to none of the other, belongs to another table.
    if ((np.maximum(own, theirs) > 0.5) & (np.minimum(own, theirs) < 0.01)).any():
        return False
    rows, known_rows = (group[graph.source] | group[graph.target] for group in (nodes, known))
    if graph.edge_type is not None and rows.any():
        usual = np.isin(graph.edge_type, graph.edge_type[known_rows & ~rows])
        if usual[rows].mean() < 0.5:
            return False
    ends = graph.edges.low, graph.edges.high
    if _shuns_itself(nodes, *ends) or _shuns_itself(known, *ends):
        # Buyers of two categories both link to shops alone. A shop links to the buyers.
        return not ((nodes[ends[0]] & known[ends[1]]) | (known[ends[0]] & nodes[ends[1]])).any()
    return True


def _shuns_itself(nodes: BoolArray, low: IntArray, high: IntArray) -> bool:
    expected = float(nodes[low].sum() + nodes[high].sum()) ** 2 / max(4 * len(low), 1)
    return bool(expected >= _EXPECTED_EDGES and (nodes[low] & nodes[high]).sum() < expected / 10)
