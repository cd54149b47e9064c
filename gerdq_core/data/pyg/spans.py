"""Where the types of a PyG `HeteroData` lie in a `Graph`: one after another, in the order in which PyG lists them."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

Rows = TypeVar("Rows")
EdgeType = tuple[str, str, str]


def is_hetero(data: Any) -> bool:
    return hasattr(type(data), "node_types")


def edge_type_name(edge_type: EdgeType) -> str:
    """`user__pays__shop`, as PyG writes it."""
    return "__".join(edge_type)


def node_spans(data: Any) -> dict[str, slice]:
    """A type that gives no count of its own has as many nodes as its edges show."""
    counts = {name: data[name].num_nodes or 0 if len(data[name]) else 0 for name in data.node_types}
    unsized = {name for edge_type in data.edge_types for name in edge_type[::2] if not counts.get(name)}
    for edge_type, store in data.edge_items():
        for name, end in zip(edge_type[::2], store.get("edge_index", ()), strict=False):
            if name in unsized:
                counts[name] = max(counts.get(name, 0), int(end.max()) + 1 if len(end) else 0)
    return _spans(counts)


def by_node_type(data: Any, rows: Rows) -> dict[str, Rows]:
    """Divide an array or tensor with a row for each of the graph's nodes."""
    return {name: rows[span] for name, span in node_spans(data).items()}  # type: ignore[index]


def by_edge_type(data: Any, rows: Rows) -> dict[EdgeType, Rows]:
    """Divide one with a row for each edge row, so that each part lines up with that type's `edge_index`."""
    counts = {name: store.edge_index.shape[1] for name, store in data.edge_items()}
    return {name: rows[span] for name, span in _spans(counts).items()}  # type: ignore[index]


def _spans(counts: Mapping[Any, int]) -> dict[Any, slice]:
    ends = np.cumsum([0, *counts.values()]).tolist()
    return {name: slice(ends[k], ends[k + 1]) for k, name in enumerate(counts)}
