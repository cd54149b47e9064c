"""The rows of an online call on a graph of tables, placed by its layout as rows of nodes and edges."""

from collections.abc import Mapping, Sequence
from typing import Any

from gerdq_core.base.quoting import listing, quoted
from gerdq_core.base.times import NO_TIME, Times, moment_of
from gerdq_core.data.layout import Layout, TableLayout, node_id
from gerdq_core.data.schema import Field
from gerdq_core.data.spelling import NULLS, whole
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.new_nodes.cells import as_text, as_time, is_blank
from gerdq_core.formats.new_nodes.rows import Row, RowReader
from gerdq_core.formats.relational.planning import dating_order


def listed(rows: Any) -> Any:
    """Turn a DataFrame into a dict for each row, and leave anything else."""
    if not hasattr(rows, "to_dict") or isinstance(rows, Mapping):
        return rows
    rows = rows.reset_index() if any(rows.index.names) else rows
    return rows.astype(object).where(rows.notna(), None).to_dict("records")


def as_rows(
    layout: Layout,
    nodes: Sequence[Row],
    edges: Sequence[Row],
    tables: Mapping[str, Sequence[Row]],
    reader: RowReader,
    born: Times | None,
    targets: Sequence[str],
) -> tuple[list[Row], list[Row]]:
    """The asked `nodes` come first, each named by its id or its key. Then follow the nodes that the `tables` add."""
    by_name = {names.fold(name): rows for name, rows in tables.items()}
    if strangers := set(by_name) - {names.fold(each.name) for each in layout.tables}:
        raise InputError(
            f"The graph has no table {listing([*strangers])}; it has {listing([t.name for t in layout.tables])}."
        )
    placer = _Placer(layout, reader, born)
    for table in dating_order(layout):
        for number, row in enumerate(by_name.get(names.fold(table.name), ())):
            placer.place(
                table,
                _by_key(row, f"tables[{quoted(table.name)}][{number}]"),
                f"tables[{quoted(table.name)}][{number}]",
            )
    asked = {placer.asked(_by_key(row, f"nodes[{k}]"), targets, f"nodes[{k}]"): row for k, row in enumerate(nodes)}
    own = {node: {key: row[key] for key in ("logits", "probs") if key in row} for node, row in asked.items()}
    return [placer.nodes.get(node, {"id": node}) | own.get(node, {}) for node in asked | placer.nodes], [
        *edges,
        *placer.edges,
    ]


class _Placer:
    def __init__(self, layout: Layout, reader: RowReader, born: Times | None) -> None:
        self._layout, self._reader, self._born = layout, reader, born
        self.nodes: dict[str, dict[str, Any]] = {}
        self.edges: list[Row] = []

    def asked(self, row: Row, targets: Sequence[str], place: str) -> str:
        """Find the id that a row of `nodes` names. One that has columns beside its key is a row of its table."""
        if "id" in row and (
            self._is_known(node := _key(row["id"], place) or "") or node.partition(":")[0] in self._layout.keys
        ):
            return node
        keys = sorted(self._layout.keys.items(), key=lambda item: item[0] not in targets)
        for kind, key in (*((kind, names.key(key)) for kind, key in keys), (keys[0][0], "id")):
            if (value := _key(row.get(key), place)) is not None:
                table = next((each for each in self._layout.tables if each.name == kind), None)
                if not self._is_known(node := node_id(kind, value)):
                    if table:
                        self.place(table, {**row, names.key(table.key or "row"): value}, place)
                    else:
                        self.nodes[node] = {"id": node, "type": kind}
                return node
        raise InputError(f"{place} lacks {quoted(keys[0][1])}; give the key of the row to predict.")

    def place(self, table: TableLayout, row: Row, place: str) -> None:
        taken = {
            names.key(name)
            for name in (table.key, table.time, table.hour, table.label, table.weight, *table.links)
            if name
        }
        facts = {names.key(name): link for name, link in table.facts.items()}

        def described(link: str | None) -> dict[str, Any]:
            return {
                f"{table.name}.{key}": value
                for key, value in row.items()
                if key not in taken and facts.get(key) == link and key not in ("logits", "probs")
            }

        ends: dict[str | None, str] = {}
        for link, kind in table.links.items():
            if (key := _key(row.get(names.key(link)), place)) is None:
                continue
            if not self._is_known(node := node_id(kind, key)) and kind in self._layout.entities:
                self.nodes[node] = {"id": node, "type": kind} | described(link)
            if self._is_known(node):
                ends[link] = node
        time = self._time(table, row, place, [*ends.values()])
        own = described(None) | ({} if time == NO_TIME else {"time": moment_of(time)})
        if table.holds_nodes:
            key = _key(row.get(names.key(table.key or "row")), place) or (
                None if table.key else f"new {len(self.nodes)}"
            )
            if key is None:
                raise InputError(f"{place} lacks {quoted(table.key)}, the table's key; add it.")
            ends[None] = node_id(table.name, key)
            self.nodes[ends[None]] = {"id": ends[None], "type": table.name} | own
            own = own if table.time else {key: own[key] for key in own.keys() & {"time"}}
        else:
            ends[None] = node_id(table.name, "")
        own |= {"weight": row.get(names.key(table.weight))} if table.weight else {}
        for kind, source, target in table.pairs():
            if source in ends and target in ends:
                self.edges.append({"source": ends[source], "target": ends[target], "type": kind} | own)

    def _is_known(self, node: str) -> bool:
        return node in self.nodes or self._reader.find(node) is not None

    def _time(self, table: TableLayout, row: Row, place: str, linked: Sequence[str]) -> int:
        value, hour = (row.get(names.key(name or "")) for name in (table.time, table.hour))
        if table.time and not is_blank(value):
            try:
                value = value if is_blank(hour) or hour in NULLS else f"{str(value)[:10]} {hour}"
                return as_time(value, Field(table.time, "date", **table.time_format))
            except (TypeError, ValueError):
                raise InputError(f"{place}: {quoted(table.time)} must be a time, not {quoted(value)}.") from None
        times = [as_time(self.nodes[node]["time"]) for node in linked if "time" in self.nodes.get(node, ())]
        if self._born is not None:
            times += [int(self._born[at]) for node in linked if (at := self._reader.find(node)) is not None]
        return max(times, default=NO_TIME)


def _by_key(row: Row, place: str) -> Row:
    if not isinstance(row, Mapping) or not all(isinstance(key, str) for key in row):
        raise InputError(f"{place} must be an object with a row's values by column.")
    return {names.key(key): value for key, value in row.items()}


def _key(value: Any, place: str) -> str | None:
    try:
        return None if is_blank(value) or as_text(value) in NULLS else whole(as_text(value))
    except (TypeError, ValueError):
        raise InputError(f"{place}: a key must be a string or a number, not {quoted(value)}.") from None
