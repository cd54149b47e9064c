"""Node columns that were written with the label, or after it.

A model that reads one looks perfect on its labels, and finds every other node strange. Strength alone is no sign:
a column stays unless it is the label under other names, or tells the labelled nodes from the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from scipy.special import bdtr

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.data.feature_names import source_of
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Supervision

_CHANCE = 1e-6
"""How seldom an ordinary column may pass a test by luck. A table can have thousands."""
_STRAYS = 0.02
"""The share of exceptions that a pattern may have, as from labels that were corrected later."""
_MOSTLY, _SELDOM = 0.9, 0.2
_FEWEST_NODES, _FEWEST_OUTSIDE_COMMONEST = 20, 10
_READ_VALUES, _FEWEST_READ, _MOST_READ = 4_000_000, 2_000, 100_000

_REPEATS = "it repeats the label"
_ON_LABELLED = "it is filled in on the labelled nodes, and seldom or never on the others"
_ON_OTHERS = "it is filled in on the other nodes, and not on the labelled ones"
_MARKS = "it marks the labelled nodes of a class, and no node without a label"


def leaking_columns(
    graph: Graph, supervision: Supervision, tested: IntArray, target: BoolArray | None, keep: str | None = None
) -> dict[str, str]:
    """Find the columns to leave out, other than `keep`, each with the reason. Of the `tested` nodes only the columns
    are read.

    A column may belong to one type of node, so nodes are compared within their type.
    """
    unread = np.ones(len(graph.node_ids), bool) if target is None else target.copy()
    unread[supervision.labelled] = unread[supervision.unknown] = False
    # Test nodes have labels too, and so may have the column. They stand in only where there are no others.
    if unread.sum() - len(tested) >= _FEWEST_NODES:
        unread[tested] = False
    types = np.zeros(len(unread), int) if graph.node_type is None else graph.node_type
    most = int(np.clip(_READ_VALUES * len(unread) / max(graph.features.nnz, 1), _FEWEST_READ, _MOST_READ))
    rng, found = np.random.default_rng(0), dict[str, str]()
    for kind in np.unique(types[supervision.labelled]):
        labelled = supervision.labelled[types[supervision.labelled] == kind]
        labelled, others = (
            rng.permutation(nodes)[:most] for nodes in (labelled, np.flatnonzero(unread & (types == kind)))
        )
        rows = graph.features[np.concatenate([labelled, others])].tocsc()
        found |= _leaks(graph, rows, np.unique(supervision.y[labelled], return_inverse=True)[1])
    return {name: reason for name, reason in found.items() if name != keep}


def without(graph: Graph, names: Sequence[str]) -> Graph:
    """Drop these features, and all the categories, words or entries of these columns."""
    dropped = set(names)
    if not dropped:
        return graph
    kept = [k for k, name in enumerate(graph.feature_names) if dropped.isdisjoint((name, source_of(name)))]
    # A sentence encoder would still read a word that was dropped.
    unreadable = dropped | {source_of(name) for name in dropped}
    return replace(
        graph,
        features=graph.features[:, kept],
        feature_names=tuple(graph.feature_names[k] for k in kept),
        dates=tuple(name for name in graph.dates if name not in dropped),
        texts={name: text for name, text in graph.texts.items() if name not in unreadable},
        upload_schema=None,
    )


def _leaks(graph: Graph, rows: sp.csc_array, y: IntArray) -> Iterator[tuple[str, str]]:
    """Yield each leak's name and reason. The first `len(y)` of the `rows` are labelled, with classes from 0."""
    names, columns = graph.feature_names, dict[str, list[int]]()
    for k, name in enumerate(names):
        columns.setdefault(source_of(name), []).append(k)
    present = sp.csc_array((np.nan_to_num(rows.data) != 0, rows.indices, rows.indptr), rows.shape, dtype=np.float32)
    marks = _marks_a_class(present, y)
    for column, members in columns.items():
        if names[members[0]] == column:
            values = rows[:, members[:1]].toarray()[:, 0]
            reason = _judge(np.where(np.isnan(values), np.inf, values), y, is_date=column in graph.dates)
        elif names[members[0]].startswith(f"{column}="):
            level = present[:, members] @ np.arange(1.0, len(members) + 1)
            reason = _judge(np.where(level > 0, level, np.inf), y) or (_MARKS if marks[members].any() else None)
        else:
            filled = present[:, members].sum(axis=1) > 0
            reason = _judge(np.where(filled, 1, np.inf), y)
            yield from ((names[k], _MARKS) for k in members if marks[k] and not reason)
        if reason:
            yield column, reason


def _judge(values: FloatArray, y: IntArray, is_date: bool = False) -> str | None:
    """Say why a column must go, if it must. Shapes: values [n + m], infinite where blank; y [n]."""
    own, others = values[: len(y)], values[len(y) :]
    if _repeats(own, y):
        return _REPEATS
    if min(len(own), len(others)) < _FEWEST_NODES:
        return None
    # A default such as 0 or "open" is as good as a blank. But labels that are older than the rest are no leak.
    default, own_default = (np.inf, np.inf) if is_date else (np.median(others), np.median(own))
    if _only_on(own != default, others != default) or _seldom_elsewhere(np.isfinite(own), np.isfinite(others), y):
        return _ON_LABELLED
    # A few nodes with values of their own may be of an unknown class, which is what the job must find.
    if (others != own_default).mean() >= _MOSTLY and _only_on(others != own_default, own != own_default):
        return _ON_OTHERS
    return None


def _repeats(values: FloatArray, y: IntArray) -> bool:
    """Whether each class has one value of its own, or, of two classes, one has a single value that the other lacks."""
    outside_commonest = len(y) - np.bincount(y).max()
    if outside_commonest < _FEWEST_OUTSIDE_COMMONEST:
        return False
    usual = np.array([np.quantile(values[y == k], 0.5, method="lower") for k in range(y.max() + 1)])
    errors = [(values != usual[y]).sum()] if len(np.unique(usual)) == len(usual) else []
    errors += [((values == usual[k]) != (y == k)).sum() for k in range(2) if len(usual) == 2]
    return min(errors, default=len(y)) <= _STRAYS * outside_commonest


def _only_on(here: BoolArray, elsewhere: BoolArray) -> bool:
    return bool(_is_confined(here.sum(), len(here), elsewhere.sum(), len(elsewhere)))


def _is_confined(hits: IntArray, n: int, hits_elsewhere: IntArray, n_elsewhere: int) -> BoolArray:
    """Whether nearly all hits lie among the first `n` nodes, by count and by rate, beyond what chance explains."""
    rare = hits_elsewhere <= _STRAYS * hits * min(1, n_elsewhere / n)
    return rare & (bdtr(hits_elsewhere, hits + hits_elsewhere, n_elsewhere / (n + n_elsewhere)) < _CHANCE)


def _seldom_elsewhere(filled: BoolArray, filled_elsewhere: BoolArray, y: IntArray) -> bool:
    """Whether every class has the column and few other nodes do, which no difference in class mix explains."""
    in_every_class = (np.bincount(y, filled) / np.bincount(y)).min() >= _MOSTLY
    return bool(in_every_class and filled_elsewhere.mean() <= _SELDOM)


def _marks_a_class(present: sp.csc_array, y: IntArray) -> BoolArray:
    """[F] the features that nearly all the labelled nodes of some class have, and the other nodes lack."""
    n, sizes = len(y), np.bincount(y)
    by_class = (sp.csr_array((np.ones(n, np.float32), (y, np.arange(n)))) @ present[:n]).toarray()
    covers = ((by_class >= _MOSTLY * sizes[:, None]) & (sizes[:, None] >= _FEWEST_OUTSIDE_COMMONEST)).any(axis=0)
    hits, hits_elsewhere = by_class.sum(axis=0).astype(int), present[n:].sum(axis=0).astype(int)
    return covers & _is_confined(hits, n, hits_elsewhere, present.shape[0] - n)
