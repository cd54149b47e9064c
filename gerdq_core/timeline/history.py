"""Dated rows of nodes. This module alone decides what can be read as of a time: the rows dated up to it, inclusive.

Running sums start afresh for each node, so not even their rounding depends on a later row.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.base.times import DAY, NO_TIME, Times
from gerdq_core.features.pairs import entries_of


@dataclass(frozen=True, eq=False)
class Events:
    """Rows in any order. `other` is the node at an edge's other end and `row` the edge row; for a label, both -1."""

    node: IntArray
    time: Times
    other: IntArray
    row: IntArray
    values: FloatArray


@dataclass(frozen=True, eq=False)
class History:
    """Events sorted by node and time, so that any window of any node is two binary searches.

    Shapes:
        nodes: [n] sorted, those that have events. Their events lie between two entries of `starts` [n + 1].
        sums: [R, V] of a node's values up to and with each row.
        counts: [R, V + 2] likewise of the values that are present, the distinct times and the distinct partners.
    """

    nodes: IntArray
    starts: IntArray
    time: Times
    other: IntArray
    row: IntArray
    values: FloatArray
    sums: FloatArray
    counts: IntArray

    @staticmethod
    def of(events: Events) -> "History":
        order = np.argsort(events.time, kind="stable")
        nodes, starts, order = _by_node(events.node.astype(np.int64), order)
        time, other = events.time[order], events.other[order].astype(np.int32)
        values = np.ascontiguousarray(events.values[order], np.float32)
        return History(nodes, starts, time, other, events.row[order], values, *_running(starts, time, other, values))

    def with_more(self, events: Events) -> "History":
        """The whole history of just the nodes that these `events` add to."""
        own = np.searchsorted(self.nodes, events.node)
        own = np.unique(own[own < np.searchsorted(self.nodes, events.node, "right")])
        place, entry = entries_of(self.starts, own)
        earlier = self.nodes[own][place], self.time[entry], self.other[entry], self.row[entry], self.values[entry]
        both: list[Any] = [np.concatenate(pair) for pair in zip(earlier, vars(events).values(), strict=True)]
        return History.of(Events(*both))

    def holds(self, nodes: IntArray) -> BoolArray:
        return np.isin(nodes, self.nodes)

    def span(self, nodes: IntArray, times: Times) -> tuple[IntArray, IntArray]:
        """Find each node's first row, and the end of those that it has as of its time."""
        return _spans(self.nodes, self.starts, self.time, nodes.astype(np.int64), times)

    def summary(self, nodes: IntArray, times: Times, windows: Times) -> FloatArray:
        """Summarise as of the times: [len(nodes), width(V, len(windows))], laid out as `statistics` says."""
        out = np.empty((len(nodes), len(statistics(self.values.shape[1], len(windows)))), np.float32)
        _summarise(*self.span(nodes, times), times, windows, self.time, self.values, self.sums, self.counts, out)
        return out


def statistics(n_values: int, n_windows: int) -> list[tuple[str, int, int]]:
    """Name each column of a summary by its statistic, its value column and its window; -1 where it has none.

    The window after the last is all time.
    """
    found = [(name, -1, -1) for name in ("since first", "since last", "usual gap", "overdue")]
    found += [("latest", value, -1) for value in range(n_values)]
    for window in range(n_windows + 1):
        found += [(name, -1, window) for name in ("count", "occasions", "new partners")]
        found += [("mean", value, window) for value in range(n_values)]
    return found


@njit(cache=True, nogil=True)
def _by_node(node: IntArray, order: IntArray) -> tuple[IntArray, IntArray, IntArray]:
    """Sort `order` by node and keep it within each, in linear time unless the nodes are few and far between."""
    if not len(node) or node.max() > 8 * len(node):
        order = order[np.argsort(node[order], kind="mergesort")]
    else:
        free = np.zeros(node.max() + 2, np.int64)
        free[1:] = np.cumsum(np.bincount(node))
        placed = np.empty_like(order)
        for row in order:
            placed[free[node[row]]] = row
            free[node[row]] += 1
        order = placed
    is_start = np.ones(len(node) + 1, np.bool_)
    ordered = node[order]
    is_start[1:-1] = ordered[1:] != ordered[:-1]
    starts = np.flatnonzero(is_start)
    return ordered[starts[:-1]], starts, order


@njit(cache=True, nogil=True)
def _running(starts: IntArray, time: Times, other: IntArray, values: FloatArray) -> tuple[FloatArray, IntArray]:
    width = values.shape[1]
    sums, counts = np.zeros(values.shape), np.zeros((len(values), width + 2), np.int32)
    for k in range(len(starts) - 1):
        first, end = starts[k], starts[k + 1]
        by_partner = first + np.argsort(other[first:end], kind="mergesort")
        for turn, row in enumerate(by_partner):
            counts[row, width + 1] = turn == 0 or other[row] != other[by_partner[turn - 1]]
        for row in range(first, end):
            counts[row, width] = row == first or time[row] != time[row - 1]
            for column in range(width):
                if not np.isnan(values[row, column]):
                    sums[row, column], counts[row, column] = values[row, column], 1
            if row > first:
                for column in range(width):
                    sums[row, column] += sums[row - 1, column]
                for column in range(width + 2):
                    counts[row, column] += counts[row - 1, column]
    return sums, counts


@njit(cache=True, nogil=True)
def _spans(held: IntArray, starts: IntArray, time: Times, nodes: IntArray, times: Times) -> tuple[IntArray, IntArray]:
    first, end = np.zeros(len(nodes), np.int64), np.zeros(len(nodes), np.int64)
    for k, node in enumerate(nodes):
        place = np.searchsorted(held, node)
        if place < len(held) and held[place] == node:
            first[k] = starts[place]
            end[k] = first[k] + np.searchsorted(time[first[k] : starts[place + 1]], times[k], side="right")
    return first, end


@njit(cache=True, nogil=True)
def _summarise(
    firsts: IntArray,
    ends: IntArray,
    times: Times,
    windows: Times,
    time: Times,
    values: FloatArray,
    sums: FloatArray,
    counts: IntArray,
    out: FloatArray,
) -> None:
    width = values.shape[1]
    for k, now in enumerate(times):
        first, last, row = firsts[k], ends[k] - 1, out[k]
        row[:] = np.nan
        if last >= first:
            row[4 : 4 + width] = values[last]
            if time[first] != NO_TIME:
                row[0] = (now - time[first]) / DAY
            if time[last] != NO_TIME:
                row[1] = (now - time[last]) / DAY
            if counts[last, width] > 1:
                row[2] = (row[0] - row[1]) / (counts[last, width] - 1)
                row[3] = row[1] / max(row[2], 1e-6)
        for window in range(len(windows) + 1):
            at, start = 4 + width + window * (3 + width), first
            if window < len(windows):
                start += np.searchsorted(time[first : last + 1], now - windows[window], side="right")
            row[at : at + 3] = 0
            if last < start:
                continue
            row[at] = last + 1 - start
            for column in range(width + 2):
                count = counts[last, column] - (counts[start - 1, column] if start > first else 0)
                if column >= width:
                    row[at + 1 + column - width] = count
                elif count:
                    row[at + 3 + column] = (
                        sums[last, column] - (sums[start - 1, column] if start > first else 0)
                    ) / count
