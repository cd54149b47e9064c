"""A graph as layers: a first upload, and what each version changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gerdq_core.base.arrays import IntArray
from gerdq_core.data.graph import Graph


@dataclass(frozen=True, eq=False)
class Descent:
    """How a graph comes from an ancestor, which had `nodes` nodes and `rows` edge rows.

    What is left after the removals comes first, in order, and what was added follows.

    Shapes:
        removed_nodes, removed_rows: sorted positions in the ancestor.
        replaced: sorted positions, after the removals, of the ancestor's nodes whose columns changed.
    """

    nodes: int
    rows: int
    removed_nodes: IntArray
    removed_rows: IntArray
    replaced: IntArray

    @property
    def kept_nodes(self) -> int:
        return self.nodes - len(self.removed_nodes)

    @property
    def kept_rows(self) -> int:
        return self.rows - len(self.removed_rows)

    def own_nodes(self, count: int) -> IntArray:
        """List the nodes that the ancestor cannot supply, of the `count` that the graph has."""
        return np.r_[self.replaced, self.kept_nodes : count]

    def then(self, later: "Descent") -> "Descent":
        """Compose it with the descent of a later graph from this one's."""

        def removed(count: int, first: IntArray, second: IntArray) -> IntArray:
            second = second[second < count - len(first)]
            return np.union1d(first, second + np.searchsorted(first - np.arange(len(first)), second, "right"))

        nodes = removed(self.nodes, self.removed_nodes, later.removed_nodes)
        still = np.setdiff1d(self.replaced, later.removed_nodes)
        replaced = np.union1d(still - np.searchsorted(later.removed_nodes, still), later.replaced)
        rows = removed(self.rows, self.removed_rows, later.removed_rows)
        return Descent(self.nodes, self.rows, nodes, rows, replaced[replaced < self.nodes - len(nodes)])


def layer_of(graph: Graph, descent: Descent) -> Graph:
    """Take what the ancestor cannot supply. The edges' ends stay positions in the whole `graph`."""
    return graph.with_nodes(descent.own_nodes(len(graph.node_ids))).with_rows(slice(descent.kept_rows, None))


@dataclass(frozen=True, eq=False)
class Strata:
    """Where each of a graph's `nodes` and edge `rows` lies when its layers are put end to end.

    `places` gives, for each layer, the final position of each node that its edges name; None where nothing moved.
    """

    nodes: IntArray | slice
    rows: IntArray | slice
    places: list[IntArray | None]

    @staticmethod
    def of(descents: Sequence[Descent], sizes: Sequence[tuple[int, int]]) -> "Strata":
        """`sizes` are the nodes and rows in each layer. The first layer is whole, and the others have `descents`."""
        nodes: IntArray | slice = slice(None)
        if any(len(each.removed_nodes) or len(each.replaced) for each in descents):
            nodes, start = np.arange(sizes[0][0]), sizes[0][0]
            for each, (count, _) in zip(descents, sizes[1:], strict=True):
                own, start = np.arange(start, start + count), start + count
                nodes = np.append(np.delete(nodes, each.removed_nodes), own[len(each.replaced) :])
                nodes[each.replaced] = own[: len(each.replaced)]
        rows: IntArray | slice = slice(None)
        if any(len(each.removed_rows) for each in descents):
            rows, start = np.arange(sizes[0][1]), sizes[0][1]
            for each, (_, count) in zip(descents, sizes[1:], strict=True):
                rows, start = np.r_[np.delete(rows, each.removed_rows), start : start + count], start + count
        places: list[IntArray | None] = [None]
        for each in reversed(descents):
            later = places[0]
            if len(each.removed_nodes):
                kept = np.arange(each.kept_nodes, dtype=np.int32) if later is None else later[: each.kept_nodes]
                later = np.insert(kept, each.removed_nodes - np.arange(len(each.removed_nodes)), -1)
            places.insert(0, later)
        return Strata(nodes, rows, places)


def merged(layers: Sequence[Graph], strata: Strata) -> Graph:
    """Put a graph together. The last layer has its names and its schema."""
    top = layers[-1]
    if len(layers) == 1:
        return top

    def joined(name: str) -> Any:
        return None if getattr(top, name) is None else np.concatenate([getattr(each, name) for each in layers])

    def ends(name: str) -> IntArray:
        parts = zip((getattr(each, name) for each in layers), strata.places, strict=True)
        return np.concatenate([end if place is None else place[end] for end, place in parts])

    def types(name: str) -> Any:
        if getattr(top, name) is None:
            return None
        places = (_places(getattr(each, f"{name}_names"), getattr(top, f"{name}_names")) for each in layers)
        return np.concatenate([place[getattr(each, name)] for place, each in zip(places, layers, strict=True)])

    def features(name: str, names: str) -> Any:
        if getattr(top, name) is None:
            return None
        blocks = [_under(getattr(each, name), getattr(each, names), getattr(top, names)) for each in layers]
        return sp.vstack(blocks, format="csr")

    stacked = replace(
        top,
        **{name: joined(name) for name in ("node_ids", "weight", "node_time", "edge_time")},
        source=ends("source"),
        target=ends("target"),
        node_type=types("node_type"),
        edge_type=types("edge_type"),
        features=features("features", "feature_names"),
        edge_features=features("edge_features", "edge_feature_names"),
        texts={name: np.concatenate([each.texts[name] for each in layers]) for name in top.texts},
        times={name: np.concatenate([each.times[name] for each in layers]) for name in top.times},
    )
    return stacked.with_nodes(strata.nodes).with_rows(strata.rows)


def _places(names: Sequence[str], among: Sequence[str]) -> NDArray[np.int32]:
    """A type that only removed rows had is not `among` the last ones, and gets any place."""
    place = {name: k for k, name in enumerate(among)}
    return np.array([place.get(name, 0) for name in names], np.int32)


def _under(values: sp.csr_array, names: tuple[str, ...], wider: tuple[str, ...]) -> sp.csr_array:
    if names == wider:
        return values
    return sp.csr_array(
        (values.data, _places(names, wider)[values.indices], values.indptr), (values.shape[0], len(wider))
    )
