"""The tables in an upload's files, each under its name."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from gerdq_core.base.quoting import quoted
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.files.any_format import read_table
from gerdq_core.formats.files.databases import NamedTable, read_database
from gerdq_core.formats.files.header import HEAD_ROWS, Expected
from gerdq_core.formats.files.sniffing import File
from gerdq_core.formats.files.split_tables import without_repeated_header
from gerdq_core.formats.files.workbook import read_sheets
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Table, stack
from gerdq_core.formats.upload import INSIDE

_EXPECTED = Expected("tables", ())
_MOST_TABLES = 100


def open_tables(files: Sequence[File], reading: Reading) -> list[NamedTable]:
    found: list[NamedTable] = []
    for file in files:
        if file.kind in ("sqlite", "duckdb"):
            found += read_database(file, reading)
        elif file.kind == "xlsx" and len(sheets := read_sheets(file, _EXPECTED, reading)) > 1:
            found += [NamedTable(title.strip(), _of_sheet(table, title)) for title, table in sheets.items()]
        else:
            found.append(NamedTable(table_name(file.name), read_table(file, _EXPECTED, reading)))
    found = _stacked([replace(each, table=_headed(each.table, reading)) for each in found])
    if len(found) > _MOST_TABLES:
        raise InputError(
            f"The upload has {len(found):,} tables, and the limit is {_MOST_TABLES}; send those that matter."
        )
    return [replace(each, table=each.table.as_part("tables", reading.options)) for each in found]


def table_name(file: str) -> str:
    """A file's name without its folder and extensions. Spark's `part-…` files are named after their folder."""
    path = PurePath(file.replace(INSIDE, "/"))
    named = next((part for part in reversed(path.parts) if not re.match(r"part[-_.]?\d|[^=]+=", part)), path.name)
    return re.sub(r"(\.(csv|tsv|txt|tab|jsonl?|ndjson|parquet|pq|xlsx|snappy|gz|zip))+$", "", named, flags=re.I)


def _of_sheet(table: Table, title: str) -> Table:
    return replace(table, columns=tuple(replace(c, file=c.file + INSIDE + title) for c in table.columns))


def _headed(table: Table, reading: Reading) -> Table:
    """The header is the first row that fills most columns, so a title above it is passed over."""
    if not table.named and len(table):
        filled = sum(~column.take(np.arange(min(len(table), HEAD_ROWS))).blank for column in table.columns)
        first = int((np.asarray(filled) > np.max(filled) / 2).argmax())
        table = (table.take(np.arange(first, len(table))) if first else table).under_first_row()
        table = without_repeated_header(table, (), reading)
    return replace(table, columns=tuple(c for c in table.columns if not names.is_row_number(c.name)) or table.columns)


def _stacked(tables: Sequence[NamedTable]) -> list[NamedTable]:
    """Files with the same columns, whose names differ only by a number at the end, are one table."""
    groups: dict[tuple[str, ...], list[NamedTable]] = {}
    for each in tables:
        stem = re.sub(r"[-_. (]*\d[-_.\d)]*$", "", each.name) or each.name
        groups.setdefault((stem, *(column.key for column in each.table.columns)), []).append(each)
    found: dict[str, NamedTable] = {}
    for (stem, *_), parts in groups.items():
        whole = parts[0]
        if parts[1:]:
            lengths = [len(part.table) for part in parts]
            columns = (stack(same, lengths) for same in zip(*(part.table.columns for part in parts), strict=True))
            whole = NamedTable(stem, Table(tuple(replace(column, file=whole.table.file) for column in columns)))
        if found.setdefault(names.fold(whole.name), whole) is not whole:
            raise InputError(f"Two tables with different columns are named {quoted(whole.name)}; rename one file.")
    return list(found.values())
