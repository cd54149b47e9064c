"""Placing the rows of tables by a layout, as tables of nodes, edges and labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gerdq_core.base.arrays import BoolArray
from gerdq_core.base.quoting import listing, quoted
from gerdq_core.base.times import NO_TIME, Times
from gerdq_core.data.layout import Layout, TableLayout, node_id
from gerdq_core.data.schema import Field
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.files.databases import NamedTable
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.relational.keys import key_text
from gerdq_core.formats.relational.planning import dating_order, option_column
from gerdq_core.formats.table import Column, Table, flags
from gerdq_core.formats.upload import Options
from gerdq_core.formats.values import ids
from gerdq_core.formats.values.dates import strict_dates, with_day_order

_KINDS = ("number_columns", "category_columns", "date_columns", "text_columns", "ignore_columns")
_SPLITS = (*names.SPLIT, *(name for mask in names.MASKS for name in mask))


@dataclass(frozen=True, eq=False)
class Known:
    """Nodes by their ids, with the time of each."""

    ids: pa.ChunkedArray = field(default_factory=lambda: pa.chunked_array([], pa.string()))
    times: Times = field(default_factory=lambda: np.zeros(0, np.int64))

    def with_more(self, more: pa.ChunkedArray, times: Times) -> "Known":
        new = np.flatnonzero(ids.find(more, self.ids) < 0) if len(self.ids) else np.arange(len(more))
        return Known(ids.concatenate([self.ids, more.take(new)]), np.append(self.times, times[new]))


@dataclass
class Shaped:
    nodes: list[Table] = field(default_factory=list)
    edges: list[Table] = field(default_factory=list)
    labels: list[Table] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class _Rows:
    """A table under its layout."""

    named: NamedTable
    layout: TableLayout

    def __getitem__(self, name: str) -> Column:
        if (column := self.named.table.given(name)) is None:
            raise self.named.table.lacks(
                f"column {quoted(name)}, which the table {quoted(self.layout.name)} had", "Add it"
            )
        return column

    def __len__(self) -> int:
        return len(self.named.table)

    def made(self, name: str, cells: Any) -> Column:
        """A column that was not uploaded."""
        return replace(self.named.table.columns[0], name=name, cells=pa.chunked_array([cells]))

    def described(self, link: str | None = None) -> list[Column]:
        """The columns that describe a row, or the entity that `link` names, under the table's name."""
        own = self.layout
        taken = {names.key(name) for name in (own.key, own.time, own.hour, own.label, own.weight, *own.links) if name}
        facts = {names.key(name): of for name, of in own.facts.items()}
        known_at = self.known_at if own.label else None
        chosen = (
            c for c in self.named.table.columns if c.key not in taken and facts.get(c.key) == link and c is not known_at
        )
        return [c if self._is_split(c) else replace(c, name=f"{own.name}.{c.name}") for c in chosen]

    @property
    def known_at(self) -> Column | None:
        return option_column(self.named, self.named.table.options.known_at_column) or self.named.table.known(
            names.KNOWN_AT
        )

    def as_part(self, part: str, columns: Sequence[Column], rows: BoolArray | None, **structure: str) -> Table:
        own, options = self.layout.name, self.named.table.options
        kinds = {
            kind: [
                f"{own}.{column.name}" for name in getattr(options, kind) if (column := option_column(self.named, name))
            ]
            for kind in _KINDS
        }
        formats = {name: getattr(options, name) for name in ("unlabelled_values", "day_first", "decimal_comma")}
        roles = {"label_column": "label"} if any(column.name == "label" for column in columns) else {}
        table = Table(tuple(columns), structure={"time": ""} | structure).as_part(
            part, Options.of(kinds | formats | roles)
        )
        if rows is None or rows.all():
            return table
        return table.take(np.flatnonzero(rows))

    def _is_split(self, column: Column) -> bool:
        return self.layout.label is not None and names.convention(column.name) in _SPLITS


def shape(tables: Sequence[NamedTable], layout: Layout, known: Known, reading: Reading) -> Shaped:
    """`known` are the nodes that are there already, which links may name too."""
    matched = {(own := _match(each, layout)).name: _Rows(each, own) for each in tables}
    if len(matched) < len(tables):
        raise InputError("Two of the files are for one table; name each file after its table.")
    order = [matched[each.name] for each in dating_order(layout) if each.name in matched]
    own_ids = {rows.layout.name: _own_ids(rows, known) for rows in order if rows.layout.holds_nodes}
    shaped, times = Shaped(), {}
    for rows in order:
        for link, entity in rows.layout.links.items():
            if entity in layout.entities and len(table := _entities(rows, link, entity, known)):
                shaped.nodes.append(table)
                known = known.with_more(table.columns[0].cells, np.full(len(table), NO_TIME))
    for rows in order:
        name = rows.layout.name
        times[name] = _times(rows, known, reading)
        if name in own_ids:
            known = known.with_more(own_ids[name].cells, times[name])
    for rows in matched.values():
        _place(rows, own_ids.get(rows.layout.name), times[rows.layout.name], layout, known, shaped, reading)
    return shaped


def keyed(labels: Table, layout: Layout, node_ids: pa.ChunkedArray) -> Table:
    """A table that is keyed by a table's key or an entity column, with the nodes' ids in that column's place."""
    column = ids.chosen_column(labels) or labels.known(names.ID)
    if column and pc.any(pc.is_in(column.text[:1000], node_ids)).as_py():
        return labels
    aliases = [*layout.keys.items(), *((to, link) for table in layout.tables for link, to in table.links.items())]
    aliases += [(kind, f"{kind}{end}") for kind in layout.keys for end in ("id", "")]
    named = [
        (c, kind)
        for c in labels.columns
        for kind, name in aliases
        if names.convention(c.name) == names.convention(name)
    ]
    named = [pair for pair in named if labels.options.id_column is None or pair[0] is column]
    tries = list(dict.fromkeys(named)) or [(column or labels.columns[0], kind) for kind in layout.keys]
    shares = [
        flags(pc.is_in(_prefixed(kind, key_text(c.sample)), node_ids)).mean() if len(c.sample.cells) else 0
        for c, kind in tries
    ]
    best = [pair for pair, share in zip(tries, shares, strict=True) if share == max(shares)]
    # Of a table's own key and a link beside it, the first column says what a row is about.
    if sum(c is best[0][0] for c, _ in best) > 1:
        raise labels.lacks(
            f"column that names one table: {quoted(best[0][0].name)} fits {listing([kind for _, kind in best])}",
            f"Name it after the key, as {quoted(_key_name(layout, best[0][1]))}, or write ids as table:key",
        )
    column, kind = best[0]
    columns = (replace(c, cells=_prefixed(kind, key_text(c))) if c is column else c for c in labels.columns)
    return replace(labels, columns=tuple(columns), structure={**labels.structure, "id": column.name})


def _key_name(layout: Layout, kind: str) -> str:
    return f"{kind}_id" if names.convention(layout.keys[kind]) == "id" else layout.keys[kind]


def _match(table: NamedTable, layout: Layout) -> TableLayout:
    """The layout of this name, or else the one with these columns."""
    keys = {column.key for column in table.table.columns}
    found = [each for each in layout.tables if names.fold(each.name) == names.fold(table.name)]
    found = found or [
        each for each in layout.tables if set(map(names.key, each.columns)) - {names.key(each.label or "")} <= keys
    ]
    if len(found) != 1:
        raise InputError(
            f"{table.table.file} is not named after a table of the graph, nor has it the columns of just one; "
            f"the tables are {listing([each.name for each in layout.tables])}."
        )
    return found[0]


def _prefixed(kind: str, keys: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.equal(keys, ""), "", pc.binary_join_element_wise(node_id(kind, ""), keys, ""))


def _own_ids(rows: _Rows, known: Known) -> Column:
    """A table without a key numbers its rows, from where it left off."""
    name = rows.layout.name
    if rows.layout.key is None:
        earlier = pc.utf8_slice_codeunits(known.ids.filter(pc.starts_with(known.ids, f"{name}:")), len(name) + 1)
        first = (pc.max(earlier.cast(pa.int64())).as_py() or 0) + 1
        return replace(rows.named.table.columns[0], name="row", cells=_prefixed(name, ids.numbered(len(rows), first)))
    key = rows[rows.layout.key]
    text = ids.as_ids(replace(key, cells=key_text(key))).cells
    first_rows = ids.first_rows(ids.distinct(text)[1])
    if (repeats := first_rows != np.arange(len(text))).any():
        row = int(repeats.argmax())
        raise key.fault(
            row,
            f"repeats {key.locate(int(first_rows[row]))}, but is the key of the table {quoted(name)}; keep one row for "
            "each key, or name another in id_column",
        )
    return replace(key, cells=_prefixed(name, text))


def _ends(rows: _Rows, link: str) -> Column:
    return replace(rows[link], cells=_prefixed(rows.layout.links[link], key_text(rows[link])))


def _entities(rows: _Rows, link: str, entity: str, known: Known) -> Table:
    """The entities that a link is the first to name, with their facts."""
    column = _ends(rows, link)
    distinct, codes = ids.distinct(column.cells)
    first = np.zeros(len(distinct), np.int64)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    first = first[flags(pc.not_equal(distinct, "")) & (ids.find(distinct, known.ids) < 0)]
    label = rows.layout.label if rows.layout.facts.get(rows.layout.label or "") == link else None
    labels = [replace(found, name="label")] if label and (found := rows.named.table.given(label)) else []
    columns = [each.take(first) for each in (replace(column, name=entity), *labels, *rows.described(link))]
    kind = rows.made("type", pa.repeat(entity, len(first)))
    return rows.as_part("nodes", [*columns, kind], None, id=entity, type="type")


def _times(rows: _Rows, known: Known, reading: Reading) -> Times:
    """A row's own time, or else the latest of the rows that it points at."""
    own, times = rows.layout, np.full(len(rows), NO_TIME)
    if own.time:
        date = next(c for c in with_day_order(rows.named.table.columns) if c.key == rows[own.time].key)
        if own.hour:
            day, hour = date.without().text, rows[own.hour].without(("\\N", "NULL", "NA")).text
            both = pc.and_(pc.not_equal(day, ""), pc.not_equal(hour, ""))
            date = replace(date, cells=pc.if_else(both, pc.binary_join_element_wise(day, hour, " "), day))
        times = strict_dates(replace(date, earlier=Field(own.time, "date", **own.time_format)), reading)
    if (undated := np.flatnonzero(times == NO_TIME)).size and (known.times != NO_TIME).any():
        times = times.copy()
        for link in own.links:
            places = ids.find(_ends(rows, link).cells.take(undated), known.ids)
            times[undated] = np.maximum(times[undated], np.append(known.times, NO_TIME)[places])
    return times


def _place(
    rows: _Rows, own_ids: Column | None, times: Times, layout: Layout, known: Known, shaped: Shaped, reading: Reading
) -> None:
    own, described = rows.layout, rows.described()
    clock = [rows.made("time", pa.array(times, pa.timestamp("us"), mask=times == NO_TIME))] * bool(
        own.time or (times != NO_TIME).any()
    )
    is_event = not any(own.name in table.links.values() for table in layout.tables)
    if own_ids is not None:
        label = rows.named.table.given(own.label) if own.label and own.label not in own.facts else None
        labels = [replace(label, name="label")] if label else []
        if own.label and own.label not in own.facts and clock and (is_event or rows.known_at):
            learned = [replace(rows.known_at, name="known_at")] if rows.known_at else []
            splits = [column for column in described if names.convention(column.name) in _SPLITS]
            told = labels or [rows.made("label", pa.repeat("", len(rows)))]
            shaped.labels.append(
                rows.as_part("labels", [own_ids, *told, *clock, *learned, *splits], None, id=own_ids.name)
            )
            labels, described = [], [column for column in described if column not in splits]
        columns = [own_ids, rows.made("type", pa.repeat(own.name, len(rows))), *labels, *clock, *described]
        shaped.nodes.append(rows.as_part("nodes", columns, None, id=own_ids.name, type="type", time="time"))
        # A dated row is an event in the history of what it points at, so its columns go on those edges too.
        described = [column for column in described if own.time and names.convention(column.name) not in _SPLITS]
    ends = dict(_checked_ends(rows, known, reading))
    for kind, source, target in own.pairs():
        first, linked = ends[source] if source else (own_ids, np.ones(len(rows), bool))
        second, also = (
            ends[target] if target else (rows.made(own.name, pa.repeat(node_id(own.name, ""), len(rows))), True)
        )
        assert first is not None
        if target is None and ids.find(second.cells[:1], known.ids).sum() < 0:
            hub = [rows.made("id", [node_id(own.name, "")]), rows.made("type", [own.name])]
            shaped.nodes.append(rows.as_part("nodes", hub, None, id="id", type="type"))
        second = replace(second, name=f"{second.name} (linked)") if second.name == first.name else second
        weight = [replace(rows[own.weight], name="weight")] if own.weight else []
        columns = [first, second, rows.made("type", pa.repeat(kind, len(rows))), *weight, *clock, *described]
        structure = {"source": first.name, "target": second.name, "type": "type", "time": "time"}
        shaped.edges.append(rows.as_part("edges", columns, linked & also, **structure))


def _checked_ends(rows: _Rows, known: Known, reading: Reading) -> Iterator[tuple[str, tuple[Column, BoolArray]]]:
    """Yield each link's ids, and which of them name a node."""
    for link, to in rows.layout.links.items():
        column = _ends(rows, link)
        linked = ids.find(column.cells, known.ids) >= 0
        if not linked.all():
            blank = int(column.blank.sum())
            stray = np.flatnonzero(~linked & ~column.blank)
            counts = [f"{blank:,} blank"] * bool(blank)
            counts += [
                f"{len(stray):,} not in {quoted(to)}, such as {quoted(rows[link].value(row))}" for row in stray[:1]
            ]
            reading.caution(f"{column.file}, column {quoted(link)}: some rows got no link ({'; '.join(counts)}).")
        yield link, (column, linked)
