"""The nodes and edges of a PyG `Data` or `HeteroData`."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.data.edges import WEIGHT_RULE, first_bad_weight
from gerdq_core.data.graph import Graph
from gerdq_core.data.pyg.spans import edge_type_name, is_hetero, node_spans
from gerdq_core.data.pyg.tensors import as_array, as_features, as_vector, distinct_texts
from gerdq_core.errors import InputError


def graph_of(data: Any, expected_names: Sequence[str] = (), directed: bool = False) -> Graph:
    """A `Data` or a `HeteroData`. Unnamed columns take `expected_names` when there are as many of them."""
    if is_hetero(data):
        return replace(_with_type_flags(_joined(data)), directed=directed)
    n_nodes = data.num_nodes if getattr(data, "edge_index", None) is not None else 0
    ends, weight = _edge_rows(data, "", n_nodes, n_nodes)
    node_type, node_type_names = _types(data, "node_type", n_nodes)
    edge_type, edge_type_names = _types(data, "edge_type", len(weight))
    # A server makes features of the types. Here `x` stays as it is, unless a model from there asks for them.
    flags = [name for name in map(_flag, node_type_names) if name in expected_names]
    expected = [name for name in expected_names if name not in flags]
    features = as_features(getattr(data, "x", None), n_nodes)
    width = features.shape[1]
    unnamed = expected if len(expected) == width else [f"features[{k}]" for k in range(width)]
    edge_features, edge_names = _edge_features(data, "edge_attr", len(weight))
    graph = Graph(
        np.array(distinct_texts("node_ids", getattr(data, "node_ids", range(n_nodes)), n_nodes), object),
        ends[0],
        ends[1],
        weight,
        features,
        distinct_texts("feature_names", getattr(data, "feature_names", unnamed), width),
        node_type=node_type,
        node_type_names=node_type_names,
        edge_type=edge_type,
        edge_type_names=edge_type_names,
        edge_features=edge_features if edge_names else None,
        edge_feature_names=edge_names,
        directed=directed,
    )
    return _with_type_flags(graph) if flags and not set(flags) & set(graph.feature_names) else graph


def _joined(data: Any) -> Graph:
    """Each type has columns of its own, which are 0 on the others. A node's id is `type:number`, or its own."""
    spans = node_spans(data)
    sizes = {name: span.stop - span.start for name, span in spans.items()}
    stores = {name: data[name] if name in data.node_types else None for name in spans}
    blocks = [as_features(getattr(stores[name], "x", None), size, f"{name}.x") for name, size in sizes.items()]
    ids: list[str] = []
    names: list[str] = []
    for (name, store), block in zip(stores.items(), blocks, strict=True):
        size, width = block.shape
        ids += distinct_texts(
            f"{name}.node_ids", getattr(store, "node_ids", (f"{name}:{k}" for k in range(size))), size
        )
        own = getattr(store, "feature_names", None)
        suffixes = [f"[{k}]" for k in range(width)] if own is None else [f".{column}" for column in own]
        names += distinct_texts(f"{name}.feature_names", [name + suffix for suffix in suffixes], width)
    if not data.edge_types:
        raise InputError("data has no edge types; give at least one an edge_index.")
    ends, weights, edge_blocks = [], [], []
    edge_names: list[str] = []
    for (first, relation, second), store in data.edge_items():
        name = edge_type_name((first, relation, second))
        pairs, weight = _edge_rows(store, f"{name}.", sizes[first], sizes[second])
        block, columns = _edge_features(store, name.casefold(), len(weight))
        ends.append(pairs + np.array([[spans[first].start], [spans[second].start]], np.int32))
        weights.append(weight)
        edge_blocks.append(block)
        edge_names += columns
    node_type, node_type_names = _runs(list(sizes), list(sizes.values()))
    edge_type, edge_type_names = _runs(list(map(edge_type_name, data.edge_types)), list(map(len, weights)))
    source, target = np.concatenate(ends, axis=1)
    return Graph(
        np.array(distinct_texts("node_ids, over all types,", ids, len(ids)), object),
        source,
        target,
        np.concatenate(weights),
        sp.csr_array(sp.block_diag(blocks, format="csr"), dtype=np.float32),
        tuple(names),
        node_type=node_type,
        node_type_names=node_type_names,
        edge_type=edge_type,
        edge_type_names=edge_type_names,
        edge_features=sp.csr_array(sp.block_diag(edge_blocks, format="csr"), dtype=np.float32) if edge_names else None,
        edge_feature_names=tuple(edge_names),
    )


def _edge_rows(store: Any, prefix: str, n_sources: int, n_targets: int) -> tuple[IntArray, FloatArray]:
    if getattr(store, "edge_index", None) is None:
        raise InputError(f"data has no {prefix}edge_index; pass a torch_geometric Data or HeteroData that has one.")
    ends = as_array(store.edge_index)
    if ends.ndim != 2 or len(ends) != 2 or ends.dtype.kind not in "iu":
        raise InputError(
            f"{prefix}edge_index must be whole numbers of shape [2, E], not {ends.dtype} {list(ends.shape)}."
        )
    for end, count in zip(ends, (n_sources, n_targets), strict=True):
        if (outside := (end < 0) | (end >= count)).any():
            raise InputError(f"{prefix}edge_index names node {end[outside][0]}, but there are {count} nodes.")
    given, name = getattr(store, "edge_weight", None), f"{prefix}edge_weight"
    weight = np.ones(ends.shape[1]) if given is None else as_vector(name, given, ends.shape[1]).astype(float)
    if (bad := first_bad_weight(weight)) is not None:
        raise InputError(f"{name}[{bad}] is {weight[bad]}; weights must be {WEIGHT_RULE}.")
    return ends.astype(np.int32), weight


def _edge_features(store: Any, name: str, n_rows: int) -> tuple[sp.csr_array, tuple[str, ...]]:
    """`edge_attr`, in which what is infinite counts as missing."""
    given = _optional(store, "edge_attr", n_rows, "biuf")
    values = np.zeros((n_rows, 0)) if given is None or not given.size else given.reshape(n_rows, -1)
    with np.errstate(over="ignore"):
        values = values.astype(np.float32)
    values[np.isinf(values)] = np.nan
    return sp.csr_array(values), tuple(f"{name}[{k}]" for k in range(values.shape[1]))


def _types(data: Any, key: str, count: int) -> tuple[IntArray | None, tuple[str, ...]]:
    """`to_homogeneous` leaves the types' numbers under `key`, and their names beside it."""
    given = _optional(data, key, count, "biuUO")
    if given is None or given.size != count:
        return None, ()
    distinct, codes = np.unique(
        given.ravel().astype(str) if given.dtype == object else given.ravel(), return_inverse=True
    )
    known = dict(enumerate(getattr(data, f"_{key}_names", None) or ()))
    written = [known.get(value, value) for value in distinct.tolist()]
    names, order = np.unique(
        [edge_type_name(n) if isinstance(n, tuple) else str(n) for n in written], return_inverse=True
    )
    return order[codes].astype(np.int32), tuple(names.tolist())


def _optional(store: Any, key: str, count: int, kinds: str) -> np.ndarray | None:
    """An attribute that a job can do without. One that does not fit is left out, with a warning."""
    if (given := getattr(store, key, None)) is None:
        return None
    values = as_array(given.to_dense() if isinstance(given, torch.Tensor) else given)
    if values.shape[:1] != (count,) or values.dtype.kind not in kinds:
        message = f"{key} is {values.dtype} of shape {list(values.shape)}, and was left out; it needs {count} rows."
        warnings.warn(message, stacklevel=2)
        return None
    return values


def _runs(names: Sequence[str], lengths: Sequence[int]) -> tuple[IntArray, tuple[str, ...]]:
    order = sorted(name for name, length in zip(names, lengths, strict=True) if length)
    return np.repeat([order.index(name) if name in order else 0 for name in names], lengths).astype(np.int32), (*order,)


def _flag(node_type: str) -> str:
    return f"type={node_type.casefold()}"


def _with_type_flags(graph: Graph) -> Graph:
    """A feature for each node type, as a table's column `type` gives."""
    if graph.node_type is None or len(graph.node_type_names) < 2:
        return graph
    flags = sp.eye_array(len(graph.node_type_names), dtype=np.float32, format="csr")[graph.node_type]
    names = (*map(_flag, graph.node_type_names), *graph.feature_names)
    return replace(graph, features=sp.hstack([flags, graph.features], format="csr"), feature_names=names)
