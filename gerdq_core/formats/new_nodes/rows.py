"""New nodes and their edges, given as dicts, read with the columns of the graph that they join."""

import sys
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import IntArray
from gerdq_core.base.quoting import listing, quoted
from gerdq_core.base.times import NO_TIME, Times
from gerdq_core.data.edges import WEIGHT_RULE, first_bad_weight
from gerdq_core.data.graph import Graph
from gerdq_core.data.schema import Field, Schema
from gerdq_core.data.spelling import respell, whole
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.new_nodes.cells import Cells, Values, as_number, as_text, is_blank

Row = Mapping[str, Any]
_LABELS = frozenset((*names.LABEL, *names.SPLIT, *(name for mask in names.MASKS for name in mask)))
_UNREAD = ("label", "split", "ignored")
_SAMPLE = 20_000


@dataclass(frozen=True)
class RowKeys:
    """What the upload called its columns. The usual names work as well. `ignored` keys raise no warning."""

    id: str = "id"
    source: str = "source"
    target: str = "target"
    weight: str = "weight"
    node_type: str = "type"
    edge_type: str = "type"
    ignored: tuple[str, ...] = ()

    @staticmethod
    def of(schema: Schema) -> "RowKeys":
        """Where the upload's tables differ, the first one's name holds."""
        roles = ("id", "source", "target", "weight", "node_type", "edge_type")
        named: dict[str, Any] = {use.role: use.name for use in reversed(schema.columns) if use.role in roles}
        return RowKeys(**named, ignored=tuple(use.name for use in schema.columns if use.role in _UNREAD))


@dataclass(frozen=True, eq=False)
class Patch:
    """The new `nodes` alone, and a `graph` of those, the old nodes that they link to, and the new edges.

    `old` holds the ascending positions of those old nodes in the whole graph. `graph` has no node columns.
    On a timeline a request may name nodes that the graph has: `asked` holds each row's position in `graph`.
    """

    nodes: Graph
    graph: Graph
    old: IntArray
    warnings: tuple[str, ...]
    asked: IntArray | None = None
    ids: tuple[str, ...] = ()


class RowReader:
    """It keeps the graph's ids and the names of its columns, and nothing else of it."""

    def __init__(self, graph: Graph, is_timeline: bool = False) -> None:
        schema, self._is_timeline = graph.schema, is_timeline
        self._keys, self._position = RowKeys.of(schema), {node: k for k, node in enumerate(graph.node_ids)}
        self._nodes = _Table("nodes", graph.features, graph.feature_names, schema.nodes, graph.node_type)
        self._edges = _Table("edges", graph.edge_features, graph.edge_feature_names, schema.edges, graph.edge_type)
        types = np.zeros(len(graph.weight), np.int32) if graph.edge_type is None else graph.edge_type
        self._weighted = set(np.unique(types[graph.weight != 1]))
        none = np.zeros(0, np.int32)
        self._bare = Graph(np.zeros(0, object), none, none, np.ones(0), sp.csr_array((0, 0), dtype=np.float32), ())
        described = ("node_type_names", "edge_type_names", "edge_feature_names", "dates", "edge_dates", "directed")
        self._bare = replace(self._bare, upload_schema=schema, **{name: getattr(graph, name) for name in described})
        self._feature_names, self._texts = graph.feature_names, tuple(graph.texts)

    def __sizeof__(self) -> int:
        ids = sys.getsizeof(self._position) + sum(map(sys.getsizeof, self._position)) + 32 * len(self._position)
        return ids + 300 * (len(self._feature_names) + len(self._bare.edge_feature_names))

    def read(self, nodes: Sequence[Row], edges: Sequence[Row], beside: Sequence[str] = ()) -> Patch:
        """Check and read the rows. The keys `beside` are those of a node that the caller reads."""
        for part, rows in (("nodes", nodes), ("edges", edges)):
            if not isinstance(rows, list | tuple) or not all(isinstance(row, Mapping) for row in rows):
                raise InputError(f"{part} must be a list of objects, each with a row's values by column.")
            if not all(isinstance(key, str) for row in rows for key in row):
                raise InputError(f"The keys of {part} must be strings that name columns.")
        if not nodes:
            raise InputError("nodes is empty; give at least one new node.")
        notes: dict[str, dict[str, None]] = {}
        ids = [_id(row, self._keys.id, names.ID, f"nodes[{number}]")[1] for number, row in enumerate(nodes)]
        known = [self.find(node) if self._is_timeline else None for node in ids]
        new = self._read_nodes({k: row for k, row in enumerate(nodes) if known[k] is None}, beside, notes)
        graph, old = self._read_edges(edges, new, [node for node in known if node is not None], notes)
        if stale := [ids[k] for k, row in enumerate(nodes) if known[k] is not None and self._nodes.is_described(row)]:
            notes["The graph already has {}, so its stored columns were read, and not these."] = dict.fromkeys(stale)
        is_new = np.array([node is None for node in known])
        places = len(new.node_ids) + np.searchsorted(old, [node or 0 for node in known])
        warnings = tuple(text.format(listing(list(items))) for text, items in notes.items())
        return Patch(new, graph, old, warnings, np.where(is_new, is_new.cumsum() - 1, places), tuple(ids))

    def _read_nodes(self, rows: Mapping[int, Row], beside: Sequence[str], notes: dict[str, dict[str, None]]) -> Graph:
        keys, known = self._keys, self._bare.node_type_names
        ids: dict[str, None] = {}
        values, types, type_names = [], [], list(known)
        for number, row in rows.items():
            place = f"nodes[{number}]"
            id_key, node = _id(row, keys.id, names.ID, place)
            if self.find(node) is not None:
                raise InputError(
                    f"{place}: the graph already has the node {quoted(node)}; read its stored prediction, "
                    "or score a new version of the graph."
                )
            if node in ids:
                raise InputError(f"{place}: the id {quoted(node)} is given twice; keep one row for each node.")
            ids[node] = None
            type_key = _key(row, keys.node_type, names.NODE_TYPE) if known else None
            types.append(_type(row, type_key, keys.node_type, type_names, place) if known else 0)
            quiet = (type_key, *beside, *keys.ignored)
            values.append(self._nodes.read(row, types[-1], (id_key,), quiet, place, notes))
        by_key = [
            {names.key(key): value for key, value in row.items()} | dict(row) for row in rows.values() if self._texts
        ]
        texts = {
            name: np.array(["" if is_blank(row.get(name)) else _composed(as_text(row[name])) for row in by_key], object)
            for name in self._texts
        }
        return replace(
            self._bare,
            node_ids=np.array(list(ids), object),
            features=self._nodes.cells.matrix(values),
            feature_names=self._feature_names,
            node_type=np.array(types, np.int32) if known else None,
            node_type_names=tuple(type_names),
            texts=texts,
            times={name: _times(values, [name]) for name in self._bare.dates},
            node_time=self._nodes.time(values),
        )

    def _read_edges(
        self, rows: Sequence[Row], new: Graph, asked: Sequence[int], notes: dict[str, dict[str, None]]
    ) -> tuple[Graph, IntArray]:
        keys, known, count = self._keys, self._bare.edge_type_names, len(new.node_ids)
        fresh = {node: k for k, node in enumerate(new.node_ids)}
        ends, weights, values, types, type_names = [], [], [], [], list(known)
        for number, row in enumerate(rows):
            place = f"edges[{number}]"
            pair = _id(row, keys.source, names.SOURCE, place), _id(row, keys.target, names.TARGET, place)
            for _, node in pair:
                if node not in fresh and (old := self.find(node)) is None:
                    raise InputError(
                        f"{place}: {quoted(node)} is a node of neither the graph nor this request; "
                        "add it to nodes, or leave the edge out."
                    )
                ends.append(fresh[node] if node in fresh else count + (old or 0))
            if min(ends[-2:]) >= count and not self._is_timeline:
                raise InputError(
                    f"{place} joins two nodes that the graph already has; give only the edges of new nodes, "
                    "or score a new version of the graph."
                )
            type_key = _key(row, keys.edge_type, names.EDGE_TYPE) if known else None
            types.append(_type(row, type_key, keys.edge_type, type_names, place) if known else 0)
            weight_key = self._weight_key(row)
            weights.append(self._weight(row, weight_key, types[-1], place))
            taken = pair[0][0], pair[1][0], weight_key
            values.append(self._edges.read(row, types[-1], taken, (type_key, *keys.ignored), place, notes))
        if unseen := type_names[len(known) :]:
            notes["The graph has no edges of type {}, so these were read without their type."] = dict.fromkeys(unseen)
        mentions = np.array([*range(count), *(count + node for node in asked), *ends])
        present, local = np.unique(mentions, return_inverse=True)
        source, target = local[count + len(asked) :].astype(np.int32).reshape(-1, 2).T
        graph = replace(
            self._bare,
            node_ids=np.concatenate([new.node_ids, np.full(len(present) - count, "", object)]),
            source=source,
            target=target,
            weight=np.array(weights, np.float64),
            edge_type=np.array(types, np.int32) if known else None,
            edge_type_names=tuple(type_names),
            edge_features=self._edges.cells.matrix(values) if self._bare.edge_feature_names else None,
            edge_time=self._edges.time(values),
        )
        return graph, present[count:] - count

    def find(self, node: str) -> int | None:
        spellings = (self._position.get(spelling) for spelling in (node, _composed(node), whole(node), f"{node}.0"))
        return next((position for position in spellings if position is not None), None)

    def _weight_key(self, row: Row) -> str | None:
        """A graph without weights reads none: the column may have been a feature, or left out."""
        key = _key(row, self._keys.weight, names.WEIGHT) if self._weighted else None
        return None if key is None or self._edges.cells.find(key) else key

    def _weight(self, row: Row, key: str | None, edge_type: int, place: str) -> float:
        if key is None or is_blank(row[key]):
            if edge_type in self._weighted:
                raise InputError(f"{place} lacks {quoted(self._keys.weight)}, which the graph's edges have; add it.")
            return 1.0
        try:
            if first_bad_weight(np.array([weight := as_number(row[key])])) is None:
                return weight
        except (TypeError, ValueError, OverflowError):
            pass
        raise InputError(f"{place}: {quoted(key)} must be a number, {WEIGHT_RULE}, not {quoted(row[key])}.")


class _Table:
    """The columns of the nodes or of the edges, and for each type those in which most of its rows have a value."""

    def __init__(
        self,
        part: str,
        values: sp.csr_array | None,
        features: Sequence[str],
        fields: Sequence[Field],
        types: IntArray | None,
    ) -> None:
        self._part, self.cells = part, Cells(fields, features)
        self._usual: dict[int, set[str]] = {}
        if values is None or not features:
            return
        types = np.zeros(values.shape[0], np.int32) if types is None else types
        sources, source = np.unique(self.cells.sources, return_inverse=True)
        is_number = np.isin(np.arange(len(features)), list(self.cells.blank().features))
        for code in np.unique(types).tolist():
            rows = np.flatnonzero(types == code)
            sample = values[rows[:: -(-len(rows) // _SAMPLE)]]
            stored, missing = (
                np.bincount(sample.indices, term, len(features)) / sample.shape[0]
                for term in (None, np.isnan(sample.data))
            )
            filled = np.bincount(source, np.where(is_number, (stored > missing) * (missing < 0.5), stored))
            self._usual[code] = set(sources[filled > 0.5].tolist())

    def read(
        self,
        row: Row,
        code: int,
        taken: Sequence[str | None],
        quiet: Sequence[str | None],
        place: str,
        notes: dict[str, dict[str, None]],
    ) -> Values:
        """Read the keys that are not `taken`. Note those that are no column unless `quiet`, and absent columns."""
        values, given, unread = self.cells.blank(), set(), []
        for key, value in row.items():
            if key in taken:
                continue
            if column := self.cells.find(key):
                given.add(column.name)
                self.cells.put(values, column, value, place)
            elif key not in quiet and not is_blank(value) and names.convention(key) not in _LABELS:
                unread.append(key)
        for text, items in (
            ("The graph's {part} have no feature for {{}}, so those values were left out.", unread),
            ("The graph's {part} never have {{}}, so those values were left out.", values.unseen),
            ("Some values of {{}} lie far outside those of the graph's {part}; check their unit.", values.far),
            ("Some {part} lack {{}}, which most of the graph's have; they count as missing.", self._lacks(code, given)),
        ):
            if items:
                notes.setdefault(text.format(part=self._part), {}).update(dict.fromkeys(items))
        return values

    def is_described(self, row: Row) -> bool:
        return any(self.cells.find(key) for key in row)

    def time(self, rows: Sequence[Values]) -> Times | None:
        clocks = [name for name, each in self.cells.fields.items() if each.is_clock]
        return _times(rows, clocks) if clocks else None

    def _lacks(self, code: int, given: set[str]) -> list[str]:
        return sorted(self._usual.get(code, set()) - given)


def _times(rows: Sequence[Values], columns: Sequence[str]) -> Times:
    return np.array([max(row.times.get(name, NO_TIME) for name in columns) for row in rows], np.int64)


def _key(row: Row, chosen: str, usual: Sequence[str]) -> str | None:
    """Find the key that has a role: by the upload's name for it, or else by the earliest of the usual names."""
    if chosen in row:
        return chosen
    by_convention = {names.convention(key): key for key in row}
    return next((by_convention[name] for name in (names.convention(chosen), *usual) if name in by_convention), None)


def _id(row: Row, chosen: str, usual: Sequence[str], place: str) -> tuple[str, str]:
    key = _key(row, chosen, usual)
    if key is None or is_blank(row[key]):
        raise InputError(f"{place} lacks {quoted(chosen)}; give a node's id there.")
    return key, _name(row, key, place)


def _name(row: Row, key: str, place: str) -> str:
    try:
        return as_text(row[key])
    except (TypeError, ValueError):
        raise InputError(f"{place}: {quoted(key)} must be a string or a number, not {quoted(row[key])}.") from None


def _type(row: Row, key: str | None, chosen: str, known: list[str], place: str) -> int:
    """Find a row's type among the `known`, whatever its letter case, or append it."""
    name = "" if key is None or is_blank(row[key]) else _name(row, key, place)
    if name in known:
        return known.index(name)
    if not name:
        raise InputError(f"{place} lacks {quoted(chosen)}; give one of {listing(known)}.")
    if (spelling := respell([name], known)[0]) in known:
        return known.index(spelling)
    known.append(name)
    return len(known) - 1


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
