"""A node as of a time, as a star: its record, and those of its latest neighbours as of the same time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray, blocks
from gerdq_core.base.times import DAY, NO_TIME, Times
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Labels
from gerdq_core.timeline.history import Events, History
from gerdq_core.timeline.plan import Plan, edge_times, edge_values

NEIGHBOURS = 8
_BLOCK_VALUES = 1 << 24


@dataclass(frozen=True, eq=False)
class Stars:
    """Shapes:

    own: [n, W] records, with NaN where there is nothing to summarise.
    near: [n, K, len(heard)] the `heard` columns of the neighbours' records; NaN in an empty place.
    neighbour, row, stream: [n, K] the node, the edge row and its stream; -1 in an empty place.
    age: [n, K] of that edge in days; NaN without a time.
    """

    own: FloatArray
    near: FloatArray
    neighbour: IntArray
    row: IntArray
    stream: IntArray
    age: FloatArray

    def __len__(self) -> int:
        return len(self.own)

    @property
    def present(self) -> BoolArray:
        return self.neighbour >= 0

    def rows(self, multiplier: FloatArray) -> FloatArray:
        """Put each record beside its neighbours' mean under `multiplier` [n, K]."""
        known, weight = ~np.isnan(self.near), multiplier[:, None]
        total, count = (weight @ np.where(known, self.near, 0))[:, 0], (weight @ known.astype(np.float32))[:, 0]
        return np.hstack([self.own, np.divide(total, count, out=np.full_like(total, np.nan), where=count > 0)])

    def take(self, rows: IntArray | slice) -> "Stars":
        return Stars(*(each[rows] for each in vars(self).values()))

    @staticmethod
    def joined(parts: Sequence["Stars"]) -> "Stars":
        return Stars(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))


@dataclass(frozen=True, eq=False)
class Unroller:
    """A graph's histories under a plan. With `added`, those of the nodes that a request adds to stand apart.

    Shapes:
        columns, dates: [N, K] and [N, D] of the graph's nodes, and `new_columns` and `new_dates` of later ones.
        histories: that of the labels if they are read, then one for each stream.
    """

    plan: Plan
    columns: FloatArray
    dates: Times
    born: Times
    histories: Sequence[History]
    added: Sequence[History] = ()
    new_columns: FloatArray | None = None
    new_dates: Times | None = None

    @staticmethod
    def of(graph: Graph, labels: Labels, plan: Plan) -> "Unroller":
        histories = [
            History.of(each) for each in _events(graph, plan, np.arange(len(graph.node_ids)), edge_times(graph))
        ]
        if plan.label_classes:
            histories.insert(0, History.of(_label_events(labels, plan)))
        born = np.full(len(graph.node_ids), NO_TIME) if graph.node_time is None else graph.node_time
        return Unroller(plan, plan.own_columns(graph), _dates(graph, plan), born, histories)

    def with_more(self, new: Graph, around: Graph, places: IntArray) -> "Unroller":
        """Add `new` nodes, and the edges of `around`. `places` are its nodes' positions, new ones after the graph's."""
        count = len(new.node_ids)
        born = np.r_[np.full(count, NO_TIME) if new.node_time is None else new.node_time, self.born[places[count:]]]
        events = _events(around, self.plan, places, edge_times(replace(around, node_time=born)))
        streams = self.histories[bool(self.plan.label_classes) :]
        added = [
            history.with_more(replace(more, row=np.full(len(more.row), -1)))
            for history, more in zip(streams, events, strict=True)
        ]
        return replace(self, added=added, new_columns=self.plan.own_columns(new), new_dates=_dates(new, self.plan))

    def records(self, nodes: IntArray, times: Times) -> FloatArray:
        """Compute [len(nodes), W]. A date that has not come yet is as missing as one that never will."""
        dates = _rows(self.dates, self.new_dates, nodes)
        ages = np.where((dates != NO_TIME) & (dates <= times[:, None]), (times[:, None] - dates) / DAY, np.nan)
        parts = [_rows(self.columns, self.new_columns, nodes), ages]
        for history, more in self._with_added():
            parts.append(history.summary(nodes, times, self.plan.windows))
            if more and (touched := more.holds(nodes)).any():
                parts[-1][touched] = more.summary(nodes[touched], times[touched], self.plan.windows)
        return np.hstack(parts, dtype=np.float32)

    def stars(self, nodes: IntArray, times: Times) -> Stars:
        """The streams take turns to give their latest edges, so that a busy one does not hide the others."""
        heard, streams = self.plan.heard, list(self._with_added())[bool(self.plan.label_classes) :]
        found = np.full((3, len(nodes), NEIGHBOURS, max(len(streams), 1)), -1, np.int64)
        for k, pair in enumerate(streams):
            for history in filter(None, pair):
                first, end = history.span(nodes, times)
                star, turn = np.nonzero(np.arange(NEIGHBOURS) < (end - first)[:, None])
                entry = end[star] - 1 - turn
                found[:, star, turn, k] = history.other[entry], history.row[entry], history.time[entry]
        flat = found.reshape(3, len(nodes), -1)
        chosen = np.argsort(flat[0] < 0, axis=1, kind="stable")[:, :NEIGHBOURS]
        neighbour, row, time = np.take_along_axis(flat, chosen[None], axis=2)
        star, place = np.nonzero(present := neighbour >= 0)
        near = np.full((len(nodes), NEIGHBOURS, len(heard)), np.nan, np.float32)
        near[star, place] = self.records(neighbour[star, place], times[star])[:, heard]
        age = np.where(present & (time != NO_TIME), (times[:, None] - time) / DAY, np.nan).astype(np.float32)
        return Stars(
            self.records(nodes, times), near, neighbour, row, np.where(present, chosen % found.shape[3], -1), age
        )

    def in_blocks(self, nodes: IntArray, times: Times) -> Iterator[tuple[slice, Stars]]:
        for block in blocks(len(nodes), max(64, _BLOCK_VALUES // (NEIGHBOURS * len(self.plan.features) + 1))):
            yield block, self.stars(nodes[block], times[block])

    def _with_added(self) -> Iterator[tuple[History, History | None]]:
        return zip(self.histories, [*[None] * (len(self.histories) - len(self.added)), *self.added], strict=True)


def _events(graph: Graph, plan: Plan, places: IntArray, times: Times) -> Iterator[Events]:
    for stream in plan.streams:
        if stream.outgoing:
            rows = np.flatnonzero(plan.rows_of(stream, graph)).astype(np.int32)
            ends, values = (places[graph.source[rows]], places[graph.target[rows]]), edge_values(graph, rows, stream)
        node, other = ends if stream.outgoing else ends[::-1]
        yield Events(node, times[rows], other, rows, values)


def _label_events(labels: Labels, plan: Plan) -> Events:
    """A label is dated by when it was learned. Test labels, and those of no known class, are never inputs."""
    assert labels.timed is not None
    is_known = np.append(np.isin(labels.classes, plan.classes), False)[labels.timed.y]
    rows = labels.timed.take(is_known & ~labels.timed.is_test & (labels.timed.known_at != NO_TIME))
    rows = rows.take(np.argsort(rows.time, kind="stable"))
    flags = np.array([[name == told for told in plan.label_classes] for name in labels.classes], np.float32)
    none = np.full(len(rows), -1)
    # A label that is known at its own time must not be read for its own row.
    return Events(
        rows.node,
        np.maximum(rows.known_at, rows.time + 1),
        none,
        none,
        flags.reshape(-1, len(plan.label_classes))[rows.y],
    )


def _dates(graph: Graph, plan: Plan) -> Times:
    none = np.full(len(graph.node_ids), NO_TIME)
    return (
        np.array([graph.times.get(name, none) for name in plan.dates], np.int64).reshape(len(plan.dates), len(none)).T
    )


def _rows(values: np.ndarray, more: np.ndarray | None, nodes: IntArray) -> np.ndarray:
    rows = values[np.minimum(nodes, len(values) - 1)]
    if more is not None:
        rows[nodes >= len(values)] = more[nodes[nodes >= len(values)] - len(values)]
    return rows
