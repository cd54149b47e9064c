"""Which columns hold the nodes' ids and the edges' ends. A guess from a name or a position is tried on the data."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gerdq_core.base.quoting import listing, quoted
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column, Table, flags
from gerdq_core.formats.values import ids
from gerdq_core.formats.values.numbers import read_numbers

_SAMPLE = 2000
_FIRST_COLUMNS = 12
_ID_LIKE = re.compile(r"(id|key|code|name|number|uid)$")


def named_ends(table: Table) -> tuple[Column | None, Column | None]:
    """The ends as the options, the format or the columns' names give them. Names that belong together win."""
    options = table.options
    given = [table.given(name) if name else None for name in (options.source_column, options.target_column)]
    others = filter(None, (options.weight_column, options.edge_type_column, *options.kinds))
    taken = [*given, *map(table.given, others)]
    pairs = ((table.known([first], taken), table.known([second], taken)) for first, second in names.END_PAIRS)
    source, target = next(filter(all, pairs), None) or (
        table.known(names.SOURCE, taken),
        table.known(names.TARGET, taken),
    )
    return given[0] or table.fixed("source") or source, given[1] or table.fixed("target") or target


def mentions(edges: Sequence[Table]) -> pa.ChunkedArray:
    """Some of the ids that the edges name or, where their ends are not known yet, may name."""
    columns: list[Column] = []
    for table in edges:
        source, target = named_ends(table)
        columns += [source, target] if source and target else _free(table)[:3]
    return ids.concatenate([_spread(column) for column in columns])


def first_ids(labels: Table) -> pa.ChunkedArray:
    """Some of the ids that a label table names."""
    return _spread(ids.chosen_column(labels) or labels.known(names.ID) or next(iter(_free(labels)), labels.columns[0]))


def with_id(table: Table, named: pa.ChunkedArray, alone: bool, reading: Reading) -> Table:
    """A node or label table with its column of ids fixed: the one that best joins the `named` nodes.

    Unless the table is `alone` in listing nodes, a column may also point at another table's, so a usual name holds.
    """
    if table.fixed("id") or ids.chosen_column(table) or not len(table):
        return table
    usual = table.known(names.ID)
    if usual and (not alone or names.convention(usual.name) in names.OWN_ID):
        return table
    free = [column for column in _free(table, index=True) if names.convention(column.name) not in names.NODE_HEADER]
    like = [column for column in free if _ID_LIKE.search(names.convention(column.name))][:_FIRST_COLUMNS]
    index = [column for column in free if names.is_row_number(column.name)]
    ranked = list(dict.fromkeys([*filter(None, [usual]), *like, *index, *free[: _FIRST_COLUMNS if table.named else 1]]))
    if not ranked or ranked == [usual]:
        return table

    def joined(column: Column) -> float:
        if table.part == "nodes":
            return _share(named, column.text)
        return _share(_spread(column), named)

    first = usual or (index or free)[0]
    shares = {first: joined(first)}
    rivals = like if usual and shares[first] >= 0.5 else ranked
    shares |= {c: joined(c) for c in rivals if c is not first and not c.blank.any() and ids.is_unique(c)}
    best = max((column for column in ranked if column in shares), key=lambda column: shares[column])
    if not shares[best] or (shares[best] < 0.5 and not usual and reading.options.on_missing_node == "error"):
        if usual or not alone or not len(named) or (shares[best] and best is first):
            return table
        raise InputError(
            f"{table.file} has no column that holds the ids of the {'edges' if table.part == 'nodes' else 'graph'}, "
            f"such as {quoted(named[0].as_py())}: {quoted(first.name)} was tried, and holds {quoted(first.value(0))}. "
            "Add a column named id, or name the right one in the option id_column."
        )
    tied = [c for c in shares if c is not best and shares[c] == shares[best] and not c.text.equals(best.text)]
    if (best is not usual and table.named) or tied:
        others = list(dict.fromkeys([*tied, first, *like]))
        reading.ask(
            f"{table.file}: the column {quoted(best.name)} was read as node ids"
            + (f", although {quoted(tied[0].name)} joins as well" if tied else "")
            + "; id_column names another.",
            table.scope,
            {column.name or "The column without a name": {"id_column": column.name} for column in (best, *others)},
        )
    return replace(table, structure={**table.structure, "id": best.name})


def with_ends(table: Table, node_ids: pa.ChunkedArray | None, reading: Reading) -> Table:
    """An edge table with its ends fixed."""
    source, target = named_ends(table)
    kind = None
    if not (source or target) and len(table):
        free = [c for c in _free(table)[:_FIRST_COLUMNS] if not table.named or not _has_role(c)]
        if guess := _guess_ends(table, free, node_ids):
            source, target, sure = guess
            between = free[free.index(source) + 1 : free.index(target)]
            kind = between[0] if not table.named and len(between) == 1 and _few_words(between[0]) else None
            if not sure:
                _ask_about_ends(table, free, (source, target), kind, reading)
    if source is None or target is None or source is target:
        raise table.lacks(
            "column for the edges' " + ("sources" if source is None else "targets"),
            'Name two columns "source" and "target", or set the options source_column and target_column '
            "(and header to false if the first row is data, or edge_layout for an adjacency matrix or list)",
        )
    _warn_of_counts(table, reading)
    found = {"source": source.name, "target": target.name} | ({"type": kind.name} if kind else {})
    return replace(table, structure={**table.structure, **found})


def _warn_of_counts(table: Table, reading: Reading) -> None:
    """Some lists start with the numbers of their nodes and edges."""
    if table.named or len(table) < 4 or table.options.header is False:
        return
    nodes, edges = (column.value(0) for column in table.columns[:2])
    if edges == str(len(table) - 1) and nodes.isdecimal():
        distinct = pc.count_distinct(ids.concatenate([column.text[1:] for column in table.columns[:2]])).as_py()
        if len(nodes) < 12 and distinct <= int(nodes) <= 2 * distinct:
            reading.ask(
                f"{table.columns[0].locate(0)} was read as an edge, but may count the nodes and the edges; if so, set "
                "the option header to true.",
                table.scope,
                {"It is an edge": {"header": False}, "It is no edge": {"header": True}},
            )


def _guess_ends(
    table: Table, free: Sequence[Column], node_ids: pa.ChunkedArray | None
) -> tuple[Column, Column, bool] | None:
    """Two columns, and whether the data leaves no doubt of them."""
    if len(free) <= 2:
        return (free[0], free[1], not table.named) if len(free) == 2 else None
    first, second, third = free[:3]
    counts = {column: pc.count_distinct(column.text[:_SAMPLE]).as_py() for column in free}
    if len(table.columns) > 4 and len(table) > 4 and max(counts[first], counts[second]) <= 2 and not table.named:
        raise InputError(
            f"{table.file} looks like a matrix, but has {len(table):,} rows and {len(table.columns):,} columns; an "
            "adjacency matrix must be square. If it is a list of edges, set source_column and target_column."
        )
    numbers_rows = counts[first] == min(len(table), _SAMPLE) > 2
    if node_ids is not None:
        shares = {column: _share(_spread(column), node_ids) for column in free}
        least = max(0.5, sorted(shares.values())[-2] - 0.05)
        joining = [column for column in free if shares[column] > least]
        if len(joining) >= 2 and not (numbers_rows and joining[:3] == [first, second, third]):
            # Small weights and ratings pass for numbered nodes.
            varied = sorted(joining, key=lambda column: -counts[column])[:2] if table.named else joining[:2]
            source, target = sorted(varied, key=free.index)
            return source, target, not table.named and (source, target) == (first, second)
    alike = {pair: _overlap(*pair) for pair in ((first, second), (second, third), (first, third))}
    if table.named:
        (source, target), most = max(alike.items(), key=lambda item: item[1])
        return (source, target, False) if most > 0.2 else None
    serial = numbers_rows and bool((np.diff(read_numbers(first.sample).values) == 1).all())
    if numbers_rows and alike[second, third] > max(0.2, min(2 * alike[first, second], 0.5 if serial else 1)):
        return second, third, False
    if (
        not alike[first, second]
        and _few_words(second)
        and (alike[first, third] or read_numbers(third.sample).stray.all())
    ):
        return first, third, False
    return first, second, alike[first, second] > 0 and not numbers_rows and abs(len(table) - len(table.columns)) > 1


def _ask_about_ends(
    table: Table, free: Sequence[Column], ends: tuple[Column, Column], kind: Column | None, reading: Reading
) -> None:
    pairs = [ends, *((free[i], free[j]) for i, j in ((0, 1), (1, 2), (0, 2)) if j < len(free)), ends[::-1]]
    choices: dict[str, dict[str, str]] = {
        f"{source.name} → {target.name}": {"source_column": source.name, "target_column": target.name}
        for source, target in pairs
    }
    if kind:
        next(iter(choices.values()))["edge_type_column"] = kind.name
    layouts = len(table.columns) > 2 and not table.named
    if layouts:
        choices["Each row is a node and its neighbours"] = {"edge_layout": "adjacency_list"}
        if len(table) == len(table.columns):
            choices["It is an adjacency matrix"] = {"edge_layout": "adjacency_matrix"}
    reading.ask(
        f"{table.file}: the columns {listing([end.name for end in ends])} were read as the edges' ends; source_column "
        f"and target_column name others{', and edge_layout reads an adjacency list or matrix' * layouts}.",
        table.scope,
        choices,
    )


def by_chosen_ids(
    nodes: Sequence[Table], edges: Sequence[Table], others: pa.ChunkedArray | None, reading: Reading
) -> tuple[list[Table], list[Table]]:
    """A format's edges name its own ids, even where another column takes their place.

    `others` are the ids that the upload's other tables name.
    """
    owns = [table.fixed("id") or table.known(names.OWN_ID) for table in nodes]
    bound = [bool(table.fixed("source") or table.known(names.OWN_SOURCE)) for table in edges]
    if not all(owns) or not any(bound):
        return list(nodes), list(edges)
    own = list(filter(None, owns))
    chosen = [_chosen_id(table, column, others, reading) for table, column in zip(nodes, own, strict=True)]
    if chosen == own:
        return list(nodes), list(edges)
    old, new = (
        ids.concatenate([ids.as_ids(c, spaces).cells for c in side]) for side, spaces in ((own, True), (chosen, False))
    )
    first = ids.first_rows(ids.distinct(new)[1])
    if (clash := np.flatnonzero(flags(pc.not_equal(old, old.take(first))))).size:
        raise InputError(
            f"{own[0].file}: several nodes have {quoted(new[int(clash[0])].as_py())} in the column "
            f"{quoted(chosen[0].name)}, so it cannot hold their ids; name another in the option id_column."
        )

    def translated(end: Column) -> Column:
        rows = ids.find(ids.as_ids(end, True).cells, old)
        if (rows < 0).any():
            raise ids.not_a_node(end, int(rows.argmin()), old, own[0].file, "add the node or remove this edge")
        return replace(end, cells=new.take(rows))

    def renamed(table: Table) -> Table:
        ends = (
            table.fixed("source") or table.known(names.OWN_SOURCE),
            table.fixed("target") or table.known(names.OWN_TARGET),
        )
        return replace(table, columns=tuple(translated(c) if c in ends else c for c in table.columns))

    fixed = [replace(t, structure={**t.structure, "id": c.name}) for t, c in zip(nodes, chosen, strict=True)]
    return fixed, [renamed(table) if is_bound else table for table, is_bound in zip(edges, bound, strict=True)]


def _chosen_id(table: Table, own: Column, others: pa.ChunkedArray | None, reading: Reading) -> Column:
    """The nodes' names stand in for their ids where another table joins those better."""
    if table.options.id_column is not None:
        return ids.chosen_column(table) or own
    name = table.fixed("name")
    if name is None or name.blank.any() or not ids.is_unique(name) or name.text.equals(own.text):
        return own
    usual, other = (name, own) if table.fixed("usual id") else (own, name)
    if others is None:
        return usual
    lead = _share(others, other.text) - _share(others, usual.text)
    taken, left = (other, usual) if lead > 0 else (usual, other)
    if lead >= 0 and _share(others, taken.text):
        reading.ask(
            f"{table.file}: each node's {quoted(taken.name)} was read as its id, "
            + ("because the other table names those" if lead else f"but its {quoted(left.name)} joins as well")
            + "; id_column chooses.",
            table.scope,
            {column.name: {"id_column": column.name} for column in (taken, left)},
        )
    return taken


def _free(table: Table, index: bool = False) -> list[Column]:
    """The columns that could hold ids."""
    options = table.options
    named = filter(
        None,
        (options.weight_column, options.edge_type_column, options.label_column, options.time_column, *options.kinds),
    )
    taken = [*map(table.given, named)]
    plain = (
        c for c in table.columns if c.is_text or pa.types.is_integer(c.cells.type) or pa.types.is_floating(c.cells.type)
    )
    return [column for column in plain if column not in taken and (index or not names.is_row_number(column.name))]


def _has_role(column: Column) -> bool:
    roles = (*names.ID, *names.LABEL, *names.WEIGHT, *names.EDGE_ID, *names.EDGE_TYPE, *names.TIME)
    return names.convention(column.name) in roles


def _spread(column: Column) -> pa.ChunkedArray:
    """Cells from all over the column."""
    count = len(column.cells)
    if count <= _SAMPLE:
        return column.text
    starts = range(0, count, count // 20)
    return ids.concatenate([replace(column, cells=column.cells[k : k + _SAMPLE // 20]).text for k in starts])


def _share(values: pa.ChunkedArray, among: pa.ChunkedArray) -> float:
    """How many of the few `values` occur `among` the many."""
    values, among = ids.plain(ids.unescaped(values)), ids.plain(among)
    found = among.filter(pc.is_in(among, values))
    return float(flags(pc.is_in(values, found)).mean()) if len(values) else 0.0


def _overlap(one: Column, other: Column) -> float:
    """The share of their distinct values that two columns have in common, in the first rows."""
    first, second = (pc.unique(column.text[: 50 * _SAMPLE]) for column in (one, other))
    common = int(flags(pc.is_in(first, second)).sum())
    return common / max(len(first) + len(second) - common, 1)


def _few_words(column: Column) -> bool:
    cells = column.sample
    distinct = pc.count_distinct(cells.text).as_py()
    return bool(distinct <= max(2, len(cells.cells) / 4) and read_numbers(cells).stray.all())
