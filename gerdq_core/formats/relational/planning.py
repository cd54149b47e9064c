"""Deciding what each table is: nodes or events, what dates its rows, and which columns belong to an entity."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gerdq_core.base.quoting import listing, quoted
from gerdq_core.data.layout import Layout, TableLayout
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.files.databases import NamedTable
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.relational.keys import Keys, find_keys, key_text, reached, words
from gerdq_core.formats.table import Column, Table
from gerdq_core.formats.values.dates import holds_dates, may_be_dates, read_dates, with_day_order
from gerdq_core.formats.values.numbers import read_numbers

_BEGINS = re.compile(r"creat|insert|sign|join|regist|open|placed|posted|purchas|order|invoic|trans|event|start")
_COMES_LATER = re.compile(
    r"birth|born|dob|updat|modif|edit|last|end|until|clos|expir|due|ship|deliver|cancel|delet|return|resolv|known|requir"
)


def plan(tables: Sequence[NamedTable], labelled: Sequence[str], reading: Reading) -> Layout:
    """`labelled` are the column names of the label table, if there is one."""
    found = find_keys(tables, reading)
    _check_joined(tables, found)
    pointed_at = {to for links in found.links.values() for to in links.values()}
    asked = set(map(names.convention, labelled))
    layouts = []
    for each in tables:
        key, links = found.keys.get(each.name), found.links[each.name]
        is_asked = key is not None and key not in links and names.convention(key) in asked - {"id"}
        layouts.append(_table(each, key, links, each.name in pointed_at or is_asked, found.entities, reading))
    layout = Layout(tuple(layouts), found.entities)
    dating_order(layout)
    return layout


def dating_order(layout: Layout) -> list[TableLayout]:
    """Order the tables so that each without a time comes after those that it takes its time from."""
    by_name, dated = {each.name: each for each in layout.tables}, {each.name for each in layout.tables if each.time}
    while more := {each.name for each in layout.tables if dated.intersection(each.links.values())} - dated:
        dated |= more
    needs = {
        each.name: set() if each.time else dated.intersection(each.links.values()) - {each.name}
        for each in layout.tables
    }
    try:
        return [by_name[name] for name in TopologicalSorter(needs).static_order()]
    except CycleError as error:
        cycle = error.args[1]
        links = [f"{name}.{column}" for name in cycle[1:] for column, to in by_name[name].links.items() if to in cycle]
        raise InputError(
            f"The links {listing(links)} form a cycle of tables without a time column, so their rows' time cannot be "
            "told; give one of them a time column, or leave one link out of links."
        ) from None


def option_column(table: NamedTable, name: str | None) -> Column | None:
    """The column that an option names, with its table's name before it or without."""
    if name is None:
        return None
    own = names.fold(name).startswith(f"{names.fold(table.name)}.")
    return table.table.given(name) or (table.table.given(name[len(table.name) + 1 :]) if own else None)


def _check_joined(tables: Sequence[NamedTable], found: Keys) -> None:
    if not any(found.links.values()):
        first = tables[0]
        raise first.table.lacks(
            "column that links to a table",
            "Name the foreign keys in the option links, or the columns that hold customers, products or the like in "
            "entity_columns",
        )
    joined = max((reached(each.name, found.links) for each in tables), key=len)
    if apart := [each for each in tables if each.name not in joined]:
        raise InputError(
            f"Nothing joins the table {listing([each.name for each in apart])} to {listing(sorted(joined))}; the "
            f"columns of {quoted(apart[0].name)} are {listing([column.name for column in apart[0].table.columns])}. "
            "Name its foreign key in the option links, or leave the table out."
        )


def _table(
    each: NamedTable,
    key: str | None,
    links: dict[str, str],
    holds_nodes: bool,
    entities: Sequence[str],
    reading: Reading,
) -> TableLayout:
    table, options = each.table, each.table.options
    ignored = {option_column(each, name) for name in options.ignore_columns}
    free = [column for column in table.columns if column.name not in (key, *links) and column not in ignored]
    label = option_column(each, options.label_column) if options.label_column else table.known(names.LABEL, [*ignored])
    time = option_column(each, options.time_column) or _time(
        each, [c for c in free if c is not label], not holds_nodes, reading
    )
    hour = time and _hour(table, time, free)
    facts = _facts(
        table, [c for c in free if c not in (time, hour)], {k: to for k, to in links.items() if to in entities}
    )
    layout = TableLayout(
        each.name,
        tuple(column.name for column in table.columns),
        key,
        links,
        holds_nodes or (label is not None and label.name not in facts),
        time.name if time else None,
        hour.name if hour else None,
        facts,
        label.name if label else None,
        weight.name if (weight := option_column(each, options.weight_column)) else None,
    )
    if time:
        form = read_dates(with_day_order(table.columns)[table.columns.index(time)], reading).form
        layout = replace(layout, time_format={name: getattr(form, name) for name in ("day_first", "last_year", "unit")})
    return layout if layout.holds_nodes or key not in links else replace(layout, key=None)


def _time(table: NamedTable, free: Sequence[Column], holds_events: bool, reading: Reading) -> Column | None:
    """The date at which a row came to be. One that is written later, such as a delivery's, is none."""
    dated = {option_column(table, name) for name in table.table.options.date_columns}
    filled = [c for c in free if (c in dated or holds_dates(c) or _counts_time(c)) and c.without().blank.mean() <= 0.5]
    usual = [c for name in names.TIME for c in filled if names.convention(c.name) == name]
    early = [c for c in filled if not any(map(_COMES_LATER.match, words(c.name)))]
    likely = usual or [c for c in early if _BEGINS.search(c.key)] or early
    likely = likely or (filled if holds_events and len(filled) == 1 else [])
    if likely[1:] and not usual:
        reading.ask(
            f"{table.table.file}: the column {quoted(likely[0].name)} was read as each row's time; "
            "time_column names another.",
            table.table.file,
            {column.name: {"time_column": column.name} for column in likely},
        )
    return likely[0] if likely else None


def _counts_time(column: Column) -> bool:
    if pa.types.is_nested(column.cells.type) or not re.search("time|date|(^|_)(ts|at)$", column.key):
        return False
    numbers = read_numbers(column.sample)
    usable = np.isfinite(numbers.values).any() and not numbers.stray.any()
    return bool(usable and may_be_dates(column, numbers.values) in ("Unix times", "year, month and day"))


def _hour(table: Table, date: Column, free: Sequence[Column]) -> Column | None:
    """The time of day beside a date, under the date's name with `time` for `date`."""
    wanted = re.sub("date|day", "time", names.convention(date.name))
    column = next((c for c in free if c is not date and names.convention(c.name) in (wanted, "hour")), None)
    if column is None or not column.is_text or pc.any(pc.match_substring(date.sample.text, ":")).as_py():
        return None
    cells = column.without(("\\N", "NULL", "NA")).sample.text
    return column if pc.all(pc.match_substring_regex(cells, r"^([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d)?$")).as_py() else None


def _facts(table: Table, free: Sequence[Column], links: Mapping[str, str]) -> dict[str, str]:
    """The columns that never differ between two rows of one entity."""
    found: dict[str, str] = {}
    for link in (column for column in table.columns if column.name in links):
        codes = pc.index_in(text := key_text(link), pc.unique(text)).to_numpy()
        if codes.max(initial=0) >= len(codes) / 2:
            continue
        first = np.zeros(codes.max(initial=0) + 1, np.int64)
        first[codes[::-1]] = np.arange(len(codes))[::-1]
        rows = np.flatnonzero(pc.not_equal(text, "").to_numpy())
        for column in (c for c in free if c.name not in found and not pa.types.is_nested(c.cells.type)):
            if all(_agree(column, part, first[codes[part]]) for part in (rows[:10_000], rows)):
                found[column.name] = link.name
    return found


def _agree(column: Column, rows: np.ndarray, others: np.ndarray) -> bool:
    one, other = column.take(rows), column.take(others)
    same = pc.equal(one.cells, other.cells).fill_null(False).to_numpy()
    return bool((same | (one.blank & other.blank)).all())
