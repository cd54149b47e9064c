"""Labels that depend on a node's age. Outcomes take time, so new nodes lack labels without being of a new class."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.base.quoting import quoted
from gerdq_core.data.graph import Graph

_SAMPLE = 20_000
_MOST_COLUMNS = 200
_LAST_LABELS = 20
_KOLMOGOROV, _LEAST_GAP = 2.2, 0.1
"""A gap between two distribution functions counts beyond this critical value, of chance 0.0001, and this size."""
_LEAST_SHIFT = 0.8
"""In deviations of the labelled nodes."""
_LEAST_BEYOND = 0.1
"""The share of the nodes that must lie beyond a cut."""


@dataclass(frozen=True)
class AgeBias:
    """What shows that labels depend on age, and the columns that are therefore no evidence of a new class."""

    signs: tuple[str, ...]
    columns: tuple[str, ...]


def find_age_bias(graph: Graph, labelled: IntArray, unlabelled: IntArray, age_column: str | None) -> AgeBias:
    """Test the dates and `age_column` for any link with being labelled, and the other measurements for a sharp cut."""
    known_ages = (*graph.dates, *([age_column] if age_column else []))
    if min(len(labelled), len(unlabelled)) < 2 * _LAST_LABELS:
        return AgeBias((), known_ages)
    rng = np.random.default_rng(0)
    labelled, unlabelled = (rng.permutation(nodes)[:_SAMPLE] for nodes in (labelled, unlabelled))
    nodes, signs, cut = np.r_[labelled, unlabelled], [], []
    measurements = list(_measurements(graph, nodes, known_ages))
    columns = [values for _, values in measurements]
    for name, values in measurements:
        ours, others = (np.sort(part[~np.isnan(part)]) for part in np.split(values, [len(labelled)]))
        if min(len(ours), len(others)) < 2 * _LAST_LABELS:
            continue
        if name is None or name in known_ages:
            if _differ(ours, others):
                age = "the time of a node's first edge" if name is None else quoted(name)
                signs.append(f"Having a label depends on {age}, as when outcomes take time.")
        elif (beyond := _beyond_a_cut(values, len(labelled), ours, others)) is not None and not _is_another_kind(
            columns, values, len(labelled), beyond
        ):
            signs.append(f"Labels stop sharply at some value of {quoted(name)}, as when only older nodes have them.")
            cut.append(name)
    return AgeBias(tuple(signs[:1]), (*known_ages, *cut))


def youngest(graph: Graph, old: IntArray, new: IntArray) -> IntArray:
    """Choose the `old` nodes that came last, over as long a time as the `new` ones did. Without an age, keep all."""
    nodes, best, chosen = np.r_[old, new[:: 1 + len(new) // _SAMPLE]], 0.9, old
    for _, values in _measurements(graph, nodes, graph.dates):
        for age in (values, -values):
            ours, theirs = age[: len(old)], age[len(old) :]
            if np.isfinite(ours).any() and (younger := (theirs < np.nanquantile(ours, 0.01)).mean()) > best:
                span = np.ptp(np.nanquantile(theirs, [0.02, 0.98]))
                count = max(int((ours <= np.nanquantile(ours, 0.002) + span).sum()), 2 * _LAST_LABELS)
                best, chosen = younger, np.sort(old[np.argsort(ours)[:count]])
    return chosen


def _measurements(graph: Graph, nodes: IntArray, ages: tuple[str, ...]) -> Iterator[tuple[str | None, FloatArray]]:
    """Yield the nodes' first edge's time (named None), then their age columns and the fullest other columns."""
    rows = graph.features[nodes]
    filled = np.bincount(rows.indices, rows.data != 1, rows.shape[1])
    fullest = [k for k in np.argsort(-filled, kind="stable")[:_MOST_COLUMNS] if filled[k] > len(nodes) / 2]
    columns = list(dict.fromkeys([*map(graph.feature_names.index, ages), *fullest]))
    if graph.edge_dates and graph.edge_features is not None:
        times = graph.edge_features[:, [graph.edge_feature_names.index(graph.edge_dates[0])]].toarray().ravel()
        first = np.full(len(graph.node_ids), np.nan, np.float32)
        for end in (graph.source, graph.target):
            np.fmin.at(first, end, times)
        yield None, first[nodes]
    yield from zip((graph.feature_names[k] for k in columns), rows[:, columns].toarray().T, strict=True)


def _differ(ours: FloatArray, others: FloatArray) -> bool:
    """Compare two sorted samples by Kolmogorov and Smirnov's test."""
    both = np.r_[ours, others]
    gap = np.abs(
        np.searchsorted(ours, both, "right") / len(ours) - np.searchsorted(others, both, "right") / len(others)
    )
    return bool(gap.max() > max(_LEAST_GAP, _KOLMOGOROV * np.sqrt(1 / len(ours) + 1 / len(others))))


def _beyond_a_cut(values: FloatArray, labelled: int, ours: FloatArray, others: FloatArray) -> BoolArray | None:
    """Mark the nodes past the value at which labels stop, if they do. The first `labelled` of `values` have one."""
    if _stops_sharply(ours, others):
        return np.asarray(values > ours[-1 - len(ours) // 100])
    return np.asarray(values < ours[len(ours) // 100]) if _stops_sharply(-ours[::-1], -others[::-1]) else None


def _is_another_kind(columns: list[FloatArray], values: FloatArray, labelled: int, beyond: BoolArray) -> bool:
    """Tell whether the nodes past a cut differ in some other column in a way that age cannot explain.

    What changes with age does so smoothly, so the nodes just before the cut and just after it are alike.
    """
    toward = np.sign(np.nanmedian(values[beyond]) - np.nanmedian(values[:labelled]))
    past, count = np.flatnonzero(beyond), max(_LAST_LABELS, min(labelled, int(beyond.sum())) // 10)
    before = np.argsort(np.nan_to_num(-toward * values[:labelled], nan=np.inf))[:count]
    after = past[np.argsort(toward * values[past])[:count]]
    for column in (np.nan_to_num(each, nan=float(np.nanmedian(each))) for each in columns if each is not values):
        # The chance of the difference allows for there being many columns.
        chance = 4 * np.sqrt((column[before].var() + column[after].var()) / count)
        if abs(column[after].mean() - column[before].mean()) > max(_LEAST_SHIFT * column[:labelled].std(), chance):
            return True
    return False


def _stops_sharply(ours: FloatArray, others: FloatArray) -> bool:
    """Tell whether labels come at their full rate up to some value and then stop, with no gap among the nodes there.

    An unknown class thins the labels out gradually, or lies beyond a gap. Both samples are sorted.
    """
    last, window = len(ours) - 1 - len(ours) // 100, max(_LAST_LABELS, len(ours) // 20)
    start, inside = np.searchsorted(others, ours[[last - window, last]], "right")
    beyond = len(others) - inside
    if beyond < _LEAST_BEYOND * len(others) or beyond * last < 2 * _LAST_LABELS * inside:
        return False
    # The spacing of the nodes at the cut is set against the usual spacing on the sparser side.
    step = max(2, min(inside, beyond) // 8)
    spacing = others[step:] - others[:-step]
    at_cut = spacing[max(inside - step // 2 - 1, 0)]
    usual = max(np.median(side) for side in (spacing[: max(inside - step, 1)], spacing[inside:]))
    return bool((inside - start) / window <= 2 * inside / last and at_cut <= 1.5 * usual)
