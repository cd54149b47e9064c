"""What a record holds. It is chosen on the training period, and kept so that a newer graph is read alike."""

import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray, StateDict, nest, unnest
from gerdq_core.base.times import DAY, NO_TIME, Times
from gerdq_core.data.graph import Graph
from gerdq_core.data.schema import owners
from gerdq_core.data.timed_labels import TimedLabels
from gerdq_core.features.columns import Columns, by_name, stands_alone
from gerdq_core.features.embedding import Projection
from gerdq_core.features.encoding import Encoder
from gerdq_core.timeline.history import statistics

WEIGHT = "uploaded weight"
LABELS = "earlier labels"
_WINDOWS = (0.25, 1, 3, 12)
"""In horizons: the usual time from a label's time until it is known."""
_MOST_TYPES = 12
_MOST_MEASUREMENTS, _MOST_FLAGS = 12, 8
_MOST_NODE_MEASUREMENTS, _MOST_NODE_FLAGS = 128, 48
_MOST_LABEL_CLASSES = 20
_DIRECTIONS = 16
_SAMPLE = 50_000


@dataclass(frozen=True)
class Stream:
    """A node's edges of one type and direction. It reads the `columns`, and whether each of `signed` is negative.

    `types` is empty for all edges that no other stream has.
    """

    types: tuple[str, ...]
    outgoing: bool
    columns: tuple[str, ...]
    signed: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.types[0] if self.types and self.types[0] else "edges"


@dataclass(frozen=True)
class Feature:
    """One column of a record: a `statistic` of an uploaded `column`, along a `stream`, in a `window` of days.

    `stream` is None for the node's own columns and `LABELS`. `window` is infinite for all time, and 0 without one.
    """

    column: str
    statistic: str = "value"
    stream: Stream | None = None
    window: float = 0

    @property
    def subject(self) -> str:
        """What it is about, in the user's own names."""
        if self.stream is None:
            return self.column
        edges = "edges" if self.stream.name == "edges" else f"{self.stream.name} edges"
        return f"{edges}' {self.column.removeprefix('negative ')}" if self.column else f"number and timing of {edges}"


@dataclass(frozen=True, eq=False)
class Plan:
    """A record has the node's `columns`, the ages of its `dates`, the leading directions of its wide blocks, and a
    summary of its labels and of each of the `streams`. `label_classes` is empty where no label is an input.
    """

    classes: tuple[str, ...]
    horizon: int
    columns: tuple[str, ...]
    sources: tuple[str, ...]
    dates: tuple[str, ...]
    label_classes: tuple[str, ...]
    streams: tuple[Stream, ...]
    encoder: Encoder | None = None
    projection: Projection | None = None
    pooled: str = ""

    @staticmethod
    def fit(graph: Graph, rows: TimedLabels, classes: tuple[str, ...], seed: int) -> "Plan":
        """`rows` are the training labels. Nothing dated after the last of them has a say."""
        edges = np.flatnonzero(edge_times(graph) <= rows.time.max())
        seen = np.zeros(len(graph.node_ids), bool)
        seen[rows.node] = seen[graph.source[edges]] = seen[graph.target[edges]] = True
        rng, schema = np.random.default_rng(seed), graph.schema
        # Labelled nodes may be few among the others, and their columns matter most.
        nodes = np.union1d(*(rng.permutation(part)[:_SAMPLE] for part in (np.unique(rows.node), np.flatnonzero(seen))))
        own, names = graph.features[nodes], graph.feature_names
        source = dict(zip(names, (schema.nodes[k].name for k in owners(schema.nodes, names)), strict=True))
        dates = tuple(name for name in graph.times if (graph.times[name][nodes] != NO_TIME).any())
        plain = np.flatnonzero(~np.isin(names, graph.dates))
        columns = Columns.fit(own[:, plain], [names[k] for k in plain], _MOST_NODE_MEASUREMENTS, _MOST_NODE_FLAGS).names
        known = np.bincount(rows.y[(rows.known_at != NO_TIME) & (rows.y < len(classes))], minlength=len(classes))
        told = tuple(classes[k] for k in np.sort(np.argsort(-known, kind="stable")[:_MOST_LABEL_CLASSES]))
        plan = Plan(
            classes,
            horizon_of(rows),
            columns,
            tuple(source[name] for name in columns),
            dates,
            (told[:1] if len(classes) == 2 else told) if known.any() else (),
            _streams(graph, edges, rng),
        )
        is_filled = np.bincount(own.indices, minlength=len(names)) > 0
        if not names or not (wide := np.flatnonzero(~stands_alone(names) & is_filled)).size:
            return plan
        sample = replace(graph, features=own[:, wide], feature_names=tuple(names[k] for k in wide))
        encoder = Encoder.fit(sample)
        projection = Projection.fit(encoder.transform(sample), seed, _DIRECTIONS)
        return replace(
            plan, encoder=encoder, projection=projection, pooled=", ".join(sorted({source[names[k]] for k in wide}))
        )

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @cached_property
    def windows(self) -> Times:
        return (self.horizon * np.array(_WINDOWS)).astype(np.int64)

    @cached_property
    def features(self) -> list[Feature]:
        found = [Feature(source, name) for source, name in zip(self.sources, self.columns, strict=True)]
        found += [Feature(self.pooled, "direction")] * (self.projection.axes.shape[1] if self.projection else 0)
        found += [Feature(name, "age") for name in self.dates]
        spans = [*(self.windows / DAY), np.inf, 0]
        for statistic, value, window in (
            statistics(len(self.label_classes), len(self.windows)) if self.label_classes else ()
        ):
            found.append(
                Feature(
                    LABELS, f"{statistic} {self.label_classes[value]}" if value >= 0 else statistic, None, spans[window]
                )
            )
        for stream in self.streams:
            columns = [*stream.columns, *(f"negative {name}" for name in stream.signed), ""]
            for statistic, value, window in statistics(len(columns) - 1, len(self.windows)):
                found.append(Feature(columns[value], statistic, stream, spans[window]))
        return found

    @cached_property
    def heard(self) -> IntArray:
        """The columns of a record that its neighbours read: the plain ones, of one long window and of all time."""
        windows, detailed = (0, self.windows[2] / DAY, np.inf), ("latest", "usual gap", "overdue", "new partners")
        is_detail = [
            each.statistic.startswith(detailed) and (each.stream or each.column == LABELS) for each in self.features
        ]
        return np.array([k for k, each in enumerate(self.features) if each.window in windows and not is_detail[k]], int)

    def own_columns(self, graph: Graph) -> FloatArray:
        """Read [N, K] the part of a record that has no date."""
        values = by_name(graph.features, graph.feature_names, self.columns, len(graph.node_ids))
        if self.encoder is None or self.projection is None:
            return values
        return np.hstack([values, self.projection.transform(self.encoder.transform(graph))])

    def rows_of(self, stream: Stream, graph: Graph) -> BoolArray:
        """Mark the edge rows of a stream. One of weight 0 is absent."""
        named = stream.types or [name for each in self.streams for name in each.types]
        codes = [k for k, name in enumerate(graph.edge_type_names) if (name in named) == bool(stream.types)]
        return (graph.weight > 0) & (not stream.types if graph.edge_type is None else np.isin(graph.edge_type, codes))

    def state(self) -> StateDict:
        header = {
            name: getattr(self, name)
            for name in ("classes", "horizon", "columns", "sources", "dates", "label_classes", "pooled")
        }
        header |= {"streams": list(map(asdict, self.streams)), "wide": self.encoder and self.encoder.names}
        state: StateDict = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
        if self.encoder and self.projection:
            state |= nest("encoder", self.encoder.state()) | nest("projection", self.projection.state())
        return state

    @staticmethod
    def restore(state: StateDict) -> "Plan":
        def frozen(record: dict) -> dict:
            return {key: tuple(value) if isinstance(value, list) else value for key, value in record.items()}

        header = json.loads(state["header"].tobytes(), object_hook=frozen)
        wide, header["streams"] = header.pop("wide"), tuple(Stream(**each) for each in header["streams"])
        if wide is None:
            return Plan(**header)
        encoder = Encoder.restore(wide, "auto", unnest("encoder", state))
        return Plan(**header, encoder=encoder, projection=Projection(**unnest("projection", state)))


def edge_times(graph: Graph) -> Times:
    """An edge can be read once it has happened and both its nodes have come to be."""
    times = np.full(len(graph.source), NO_TIME) if graph.edge_time is None else graph.edge_time
    if graph.node_time is None:
        return times
    return np.maximum(times, np.maximum(graph.node_time[graph.source], graph.node_time[graph.target]))


def edge_values(graph: Graph, rows: IntArray, stream: Stream) -> FloatArray:
    features = None if graph.edge_features is None or not stream.columns else graph.edge_features[rows]
    values = by_name(features, graph.edge_feature_names, stream.columns, len(rows))
    if WEIGHT in stream.columns:
        values[:, stream.columns.index(WEIGHT)] = graph.weight[rows]
    signed = values[:, [stream.columns.index(name) for name in stream.signed]]
    return np.hstack([values, np.where(np.isnan(signed), np.nan, signed < 0)], dtype=np.float32)


def horizon_of(rows: TimedLabels) -> int:
    """The usual wait for a label. Failing that, the usual time between a node's labels, or a fiftieth of them all."""
    order = np.lexsort((rows.time, rows.node))
    waits = (rows.known_at - rows.time)[rows.known_at > rows.time]
    gaps = np.diff(rows.time[order])[np.diff(rows.node[order]) == 0]
    usual = next((np.median(each) for each in (waits, gaps) if len(each) >= len(rows) / 10), np.ptp(rows.time) / 50)
    return max(int(usual), int(np.ptp(rows.time)) // 1000, 1)


def _streams(graph: Graph, edges: IntArray, rng: np.random.Generator) -> tuple[Stream, ...]:
    """The commonest types have streams of their own. An edge's other dates may be written later, and are not read."""
    codes = np.zeros(len(edges), int) if graph.edge_type is None else graph.edge_type[edges]
    counts = np.bincount(codes, minlength=1)
    common = [
        k for k in np.sort(np.argsort(-counts, kind="stable")[:_MOST_TYPES]) if counts[k] and graph.edge_type_names
    ]
    groups: list[tuple[tuple[str, ...], BoolArray]] = [((graph.edge_type_names[k],), codes == k) for k in common]
    groups += [((), rest)] if (rest := ~np.isin(codes, common)).any() else []
    plain = [k for k, name in enumerate(graph.edge_feature_names) if name not in graph.edge_dates]
    streams = []
    for types, rows in groups:
        sample = np.sort(rng.permutation(edges[rows])[:_SAMPLE])
        values = None if graph.edge_features is None else graph.edge_features[sample][:, plain]
        chosen = Columns.fit(values, [graph.edge_feature_names[k] for k in plain], _MOST_MEASUREMENTS, _MOST_FLAGS)
        low, high = chosen.quantiles[:, 0], chosen.quantiles[:, -1]
        columns = (*(name for name, varies in zip(chosen.names, low < high, strict=True) if varies),)
        columns += (WEIGHT,) * bool(np.ptp(graph.weight[sample]))
        signed = tuple(name for name, both in zip(chosen.names, (low < 0) & (high >= 0), strict=True) if both)
        streams += [Stream(types, outgoing, columns, signed) for outgoing in (True, False)]
    return tuple(streams)
