"""Warnings about a graph that was read correctly, but may not be what its owner meant to send."""

import re
from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import IntArray
from gerdq_core.base.quoting import listing
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL, Labels

NO_LABELS = "No node has a label; to train, set the option label_column or upload labels."
_SAMPLE = 2000
_FEWEST_LABELS = 6


def _missing(graph: Graph) -> IntArray:
    """List the column of each missing number. A column that a type of node never has is not missing there."""
    features, is_blank = graph.features, np.isnan(graph.features.data)
    if graph.node_type is None or not is_blank.any():
        return features.indices[is_blank]
    types = graph.node_type[np.searchsorted(features.indptr, np.flatnonzero(is_blank), "right") - 1]
    pairs, counts = np.unique(
        types.astype(np.int64) * features.shape[1] + features.indices[is_blank], return_counts=True
    )
    is_partial = counts < np.bincount(graph.node_type)[pairs // features.shape[1]]
    return np.repeat(pairs % features.shape[1], counts * is_partial)


def review(graph: Graph, labels: Labels) -> Iterator[str]:
    if not graph.feature_names:
        yield "The graph has no features, so structural ones (a spectral embedding of its edges) will be used."
    if (missing := _missing(graph)).size:
        columns = list(dict.fromkeys(re.sub(r"\[\d+\]$", "", graph.feature_names[k]) for k in np.unique(missing)))
        yield f"Numbers are missing in {listing(columns)} ({len(missing):,} in all), and will be imputed."
    if not labels.count:
        yield NO_LABELS
    elif labels.timed is None and (giveaways := _giveaways(graph, labels)):
        yield (
            f"The label can be read off {listing(giveaways)}. If that is not known for unlabelled nodes, "
            "accuracy will be overstated; leave it out with ignore_columns."
        )


def _giveaways(graph: Graph, labels: Labels) -> list[str]:
    """The columns whose few values each stand for one class."""
    nodes = np.flatnonzero(labels.y != NO_LABEL)
    nodes = np.random.default_rng(0).permutation(nodes)[:_SAMPLE]
    y = labels.y[nodes]
    errors_of_guessing = len(y) - np.bincount(y).max()
    if len(y) < _FEWEST_LABELS or not errors_of_guessing:
        return []
    sample = sp.csc_array(graph.features[nodes])
    # A number that stands for the class is 0 on one class at most.
    filled = np.diff(sample.indptr) >= 0.95 * errors_of_guessing
    columns: dict[str, list[int]] = {}
    for k, name in enumerate(graph.feature_names):
        if "=" in name or filled[k]:
            columns.setdefault(name.partition("=")[0], []).append(k)
    return [name for name, part in columns.items() if _errors(sample[:, part], y) <= 0.05 * errors_of_guessing]


def _errors(column: sp.csc_array, y: IntArray) -> int:
    """The errors of guessing each value's commonest class; all, for values too many to tell anything."""
    values, codes = np.unique(column @ np.sqrt(np.arange(1, column.shape[1] + 1)), return_inverse=True)
    if len(values) > max(len(y) / 3, min(len(y) / 2, len(np.unique(y)))):
        return len(y)
    return len(y) - int(sp.csr_array((np.ones(len(y)), (codes, y))).max(axis=1).sum())
