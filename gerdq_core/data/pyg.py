"""Reading a PyG `Data`. Classes keep the order of their numbers, so that column k of a result is the k-th class."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from gerdq_core.base.arrays import IntArray
from gerdq_core.data.edges import WEIGHT_RULE, first_bad_weight
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL, Labels, Scores, Split
from gerdq_core.data.single_score import other_class, paired
from gerdq_core.errors import InputError

_MASKS = {"train_mask": Split.TRAIN, "val_mask": Split.VAL, "test_mask": Split.TEST, "random_mask": Split.RANDOM}


def graph_of(data: Any, expected_names: Sequence[str] = ()) -> Graph:
    """Unnamed columns take `expected_names` when there are as many of them."""
    if getattr(data, "edge_index", None) is None:
        raise InputError("data has no edge_index; pass a homogeneous torch_geometric.data.Data.")
    n_nodes, ends = data.num_nodes, _array(data.edge_index)
    if ends.ndim != 2 or len(ends) != 2 or ends.dtype.kind not in "iu":
        raise InputError(f"edge_index must be whole numbers of shape [2, E], not {ends.dtype} {list(ends.shape)}.")
    if (outside := (ends < 0) | (ends >= n_nodes)).any():
        raise InputError(f"edge_index names node {ends[outside][0]}, but there are {n_nodes} nodes.")
    given = getattr(data, "edge_weight", None)
    weight = np.ones(ends.shape[1]) if given is None else _vector("edge_weight", given, ends.shape[1]).astype(float)
    if (bad := first_bad_weight(weight)) is not None:
        raise InputError(f"edge_weight[{bad}] is {weight[bad]}; weights must be {WEIGHT_RULE}.")
    features = _features(getattr(data, "x", None), n_nodes)
    width = features.shape[1]
    unnamed = expected_names if len(expected_names) == width else [f"features[{k}]" for k in range(width)]
    names = _distinct("feature_names", getattr(data, "feature_names", unnamed), width)
    ids = _distinct("node_ids", getattr(data, "node_ids", range(n_nodes)), n_nodes)
    return Graph(np.array(ids, object), ends[0].astype(np.int32), ends[1].astype(np.int32), weight, features, names)


def labels_of(data: Any, class_names: Sequence[str] | None) -> Labels:
    if getattr(data, "y", None) is None:
        raise InputError("data has no y; give each node's class number, or -1 where it has no label.")
    numbers = _vector("y", data.y, data.num_nodes)
    labelled = numbers >= 0
    if (numbers[labelled] % 1).any():
        raise InputError("y must hold whole class numbers, or -1 where a node has no label.")
    y = np.full(len(numbers), NO_LABEL, np.int32)
    distinct, y[labelled] = np.unique(numbers[labelled].astype(int), return_inverse=True)
    masks = {name: mask for name in _MASKS if (mask := getattr(data, name, None)) is not None}
    split = np.zeros(len(y), np.int8)
    for name, given in masks.items():
        mask = _vector(name, given, len(y)).astype(bool)
        if len(twice := np.flatnonzero(mask & (split != Split.NONE))):
            raise InputError(f"Node {twice[0]} is in {name} and in another mask; keep it in one.")
        split[mask] = _MASKS[name]
    return Labels(class_names_of(distinct, class_names), y, split if masks else None)


def scores_of(logits: Any, n_nodes: int, class_names: Sequence[str] | None) -> Scores:
    values = _array(logits).astype(np.float64)
    if values.ndim != 2 or len(values) != n_nodes or values.shape[1] < 2:
        raise InputError(f"logits must have {n_nodes} rows and at least 2 columns, not shape {list(values.shape)}.")
    if len(bad := np.flatnonzero(~np.isfinite(values).all(axis=1))):
        raise InputError(f"logits[{bad[0]}] is not finite; clamp probabilities before taking their logarithm.")
    return Scores(class_names_of(np.arange(values.shape[1]), class_names), values)


def single_score_of(
    logits: Any,
    labels: Labels,
    positive_class: str | int,
    class_names: Sequence[str] | None,
    unknown_classes: Sequence[str] = (),
) -> Scores:
    """Scores from one logit for each node: that of `positive_class`, a name or a class number."""
    values = _vector("logits", logits, len(labels.y)).astype(np.float64)
    both = scores_of(np.column_stack([np.zeros(len(values)), values]), len(values), None).logits
    if not isinstance(positive_class, str):
        (positive_class,) = class_names_of(np.array([positive_class], int), class_names)
    return paired(both, other_class(positive_class, labels, unknown_classes), positive_class, labels.classes)


def class_names_of(numbers: IntArray, class_names: Sequence[str] | None) -> tuple[str, ...]:
    if class_names is None:
        return tuple(map(str, numbers))
    names = _distinct("class_names", class_names, len(class_names))
    if len(numbers) and numbers.max() >= len(names):
        raise InputError(f"class_names has {len(names)} names, but there is a class number {numbers.max()}.")
    return tuple(names[number] for number in numbers)


def _array(values: Any) -> np.ndarray:
    if not isinstance(values, torch.Tensor):
        return np.asarray(values)
    return (values.float() if values.dtype == torch.bfloat16 else values).numpy(force=True)


def _vector(name: str, values: Any, length: int) -> np.ndarray:
    array = _array(values)
    if array.shape not in ((length,), (length, 1)):
        raise InputError(f"{name} must have shape [{length}], not {list(array.shape)}; pass one column.")
    return array.ravel()


def _distinct(name: str, values: Any, length: int) -> tuple[str, ...]:
    texts = tuple(map(str, values.tolist() if hasattr(values, "tolist") else values))
    if not len(texts) == len(set(texts)) == length:
        raise InputError(f"{name} must hold {length} distinct values; it has {len(set(texts))} among {len(texts)}.")
    return texts


def _features(x: Any, n_nodes: int) -> sp.csr_array:
    if x is None:
        return sp.csr_array((n_nodes, 0), dtype=np.float32)
    if len(x.shape) != 2 or x.shape[0] != n_nodes:
        raise InputError(f"x must have shape [{n_nodes}, features], not {list(x.shape)}.")
    if isinstance(x, torch.Tensor) and x.layout != torch.strided:
        entries = x.to_sparse_coo().coalesce()
        x = sp.coo_array((_array(entries.values().float()), tuple(_array(entries.indices()))), shape=x.shape)
    features = sp.csr_array(x if sp.issparse(x) else _array(x).astype(np.float32, copy=False), dtype=np.float32)
    if np.isinf(features.data).any():
        raise InputError("x holds an infinite value; use NaN for a missing one.")
    return features
