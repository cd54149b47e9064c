"""Labels and logits. Classes keep the order of their numbers, so that column k of a result is the k-th class."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gerdq_core.base.arrays import IntArray
from gerdq_core.base.quoting import listing
from gerdq_core.data.labels import NO_LABEL, Labels, Scores, Split
from gerdq_core.data.pyg.spans import is_hetero, node_spans
from gerdq_core.data.pyg.tensors import as_array, as_vector, distinct_texts
from gerdq_core.data.single_score import other_class, paired
from gerdq_core.errors import InputError

_MASKS = {"train_mask": Split.TRAIN, "val_mask": Split.VAL, "test_mask": Split.TEST, "random_mask": Split.RANDOM}


def has_labels(data: Any) -> bool:
    return any(getattr(store, "y", None) is not None for store in (data.node_stores if is_hetero(data) else [data]))


def labels_of(data: Any, class_names: Sequence[str] | None) -> Labels:
    """Several node types may have labels only where `class_names` says that they share their classes."""
    if not has_labels(data):
        raise InputError("data has no y; give each node's class number, or -1 where it has no label.")
    if not is_hetero(data):
        return _labels(as_vector("y", data.y, data.num_nodes), _masks(data, data.num_nodes), class_names)
    spans = node_spans(data)
    labelled = [name for name, store in data.node_items() if store.get("y") is not None]
    if len(labelled) > 1 and class_names is None:
        raise InputError(
            f"The node types {listing(labelled)} each have a y. Remove all but one or, if their numbers stand for "
            "the same classes, give class_names."
        )
    numbers = np.full(max(span.stop for span in spans.values()), -1.0)
    own = {name: _masks(data[name], len(numbers[spans[name]])) for name in labelled}
    masks = {key: np.zeros(len(numbers), bool) for key in _MASKS} if any(own.values()) else {}
    for name in labelled:
        numbers[spans[name]] = as_vector(f"{name}.y", data[name].y, len(numbers[spans[name]]))
        for key, mask in (own[name] or {"train_mask": True}).items() if masks else ():
            masks[key][spans[name]] = mask
    return _labels(numbers, masks, class_names)


def node_rows(data: Any, rows: Any) -> Any:
    """Logits for every node, from those of a `HeteroData`'s labelled type or a dict by type. The others get 0."""
    if not is_hetero(data):
        return rows
    spans = node_spans(data)
    n_nodes = max(span.stop for span in spans.values())
    if not isinstance(rows, Mapping):
        if len(rows) == n_nodes:
            return rows
        rows = {name: rows for name, store in data.node_items() if store.get("y") is not None}
    if missing := [name for name, store in data.node_items() if store.get("y") is not None and name not in rows]:
        raise InputError(f"logits has nothing for the labelled node types {listing(missing)}.")
    given = {name: as_array(rows[name]) for name, store in data.node_items() if store.get("y") is not None}
    whole = np.zeros((n_nodes, *next(iter(given.values()), np.zeros(0)).shape[1:]))
    for name, values in given.items():
        if values.shape != whole[spans[name]].shape:
            raise InputError(f"logits for {name} must have shape {whole[spans[name]].shape}, not {values.shape}.")
        whole[spans[name]] = values
    return whole


def _masks(store: Any, count: int) -> dict[str, Any]:
    given = {name: mask for name in _MASKS if (mask := getattr(store, name, None)) is not None}
    return {name: as_vector(name, mask, count).astype(bool) for name, mask in given.items()}


def _labels(numbers: np.ndarray, masks: Mapping[str, Any], class_names: Sequence[str] | None) -> Labels:
    labelled = numbers >= 0
    if (numbers[labelled] % 1).any():
        raise InputError("y must hold whole class numbers, or -1 where a node has no label.")
    y = np.full(len(numbers), NO_LABEL, np.int32)
    distinct, y[labelled] = np.unique(numbers[labelled].astype(int), return_inverse=True)
    split = np.zeros(len(y), np.int8)
    for name, mask in masks.items():
        if len(twice := np.flatnonzero(mask & (split != Split.NONE))):
            raise InputError(f"Node {twice[0]} is in {name} and in another mask; keep it in one.")
        split[mask] = _MASKS[name]
    return Labels(class_names_of(distinct, class_names), y, split if masks else None)


def scores_of(logits: Any, n_nodes: int, class_names: Sequence[str] | None) -> Scores:
    values = as_array(logits).astype(np.float64)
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
    values = as_vector("logits", logits, len(labels.y)).astype(np.float64)
    both = scores_of(np.column_stack([np.zeros(len(values)), values]), len(values), None).logits
    if not isinstance(positive_class, str):
        (positive_class,) = class_names_of(np.array([positive_class], int), class_names)
    return paired(both, other_class(positive_class, labels, unknown_classes), positive_class, labels.classes)


def class_names_of(numbers: IntArray, class_names: Sequence[str] | None) -> tuple[str, ...]:
    if class_names is None:
        return tuple(map(str, numbers))
    names = distinct_texts("class_names", class_names, len(class_names))
    if len(numbers) and numbers.max() >= len(names):
        raise InputError(f"class_names has {len(names)} names, but there is a class number {numbers.max()}.")
    return tuple(names[number] for number in numbers)
