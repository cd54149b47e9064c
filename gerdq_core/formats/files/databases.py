"""The tables in a SQLite or DuckDB file, with their declared keys. Views are never run."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

import pyarrow as pa

from gerdq_core.base.quoting import quoted
from gerdq_core.formats.files.counts import check_columns
from gerdq_core.formats.files.sniffing import File
from gerdq_core.formats.reading import Reading, parsing
from gerdq_core.formats.table import Table, make_table
from gerdq_core.formats.upload import INSIDE

_BATCH = 2**16


@dataclass(frozen=True, eq=False)
class NamedTable:
    """A table under its own name. `key` and `links` are what its database declares: a link is `table.column`."""

    name: str
    table: Table
    key: str | None = None
    links: dict[str, str] = field(default_factory=dict)


def read_database(file: File, reading: Reading) -> list[NamedTable]:
    found, size = [], 0
    with parsing(file, "a database"):
        for name, batches, key, links in (_sqlite if file.kind == "sqlite" else _duckdb)(file):
            parts = []
            for batch in batches:
                check_columns(batch.num_columns, file)
                reading.limits.check("expanded_bytes", size := size + batch.nbytes, file.name)
                parts.append(batch)
            if content := parts and _joined(parts):
                place = f"{file.name}, table {quoted(name)}, row"
                table = make_table(file.name + INSIDE + name, content.columns, lambda row, at=place: f"{at} {row + 1}")  # type: ignore[misc]
                found.append(NamedTable(name, table.renamed(content.column_names), key, links))
    return found


_Stored = tuple[str, Iterator[pa.Table], str | None, dict[str, str]]


def _sqlite(file: File) -> Iterator[_Stored]:
    with closing(sqlite3.connect(f"{file.path.absolute().as_uri()}?immutable=1", uri=True)) as database:
        database.execute("PRAGMA trusted_schema = OFF")
        listed = "select name from pragma_table_list where type = 'table' and name not like 'sqlite\\_%' escape '\\'"
        for (name,) in sorted(database.execute(listed).fetchall()):
            keys = database.execute("select name from pragma_table_info(?) where pk", [name]).fetchall()
            query = """select "from", "table", "to" from pragma_foreign_key_list(?) group by id having count(*) = 1"""
            links = {own: f"{to}.{key}" if key else to for own, to, key in database.execute(query, [name])}
            rows = database.execute(f"select * from {_identifier(name)}")
            yield name, _batches(rows), keys[0][0] if len(keys) == 1 else None, links


def _batches(cursor: sqlite3.Cursor) -> Iterator[pa.Table]:
    while rows := cursor.fetchmany(_BATCH):
        yield pa.table(list(map(_array, zip(*rows, strict=True))), [column[0] for column in cursor.description])


def _array(cells: tuple[object, ...]) -> pa.Array:
    """SQLite lets one column hold numbers and text."""
    try:
        return pa.array(cells)
    except pa.ArrowException:
        return pa.array([None if cell is None else str(cell) for cell in cells])


def _duckdb(file: File) -> Iterator[_Stored]:
    import duckdb

    sealed = dict.fromkeys(
        ("enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions"), "false"
    )
    with duckdb.connect(str(file.path), read_only=True, config={**sealed}) as database:
        for space, name in database.sql("select schema_name, table_name from duckdb_tables() order by 2").fetchall():
            query = """select constraint_type, constraint_column_names[1], referenced_table, referenced_column_names[1]
                       from duckdb_constraints() where table_name = ? and len(constraint_column_names) = 1"""
            declared = database.execute(query, [name]).fetchall()
            key = next((column for kind, column, *_ in declared if kind == "PRIMARY KEY"), None)
            links = {column: f"{to}.{other}" for kind, column, to, other in declared if kind == "FOREIGN KEY"}
            rows = database.sql(f"select * from {_identifier(space)}.{_identifier(name)}").to_arrow_reader(_BATCH)
            yield name, (pa.Table.from_batches([batch]) for batch in rows), key, links


def _joined(parts: list[pa.Table]) -> pa.Table:
    try:
        return pa.concat_tables(parts, promote_options="permissive")
    except pa.ArrowException:
        return pa.concat_tables(
            [part.cast(pa.schema((name, pa.string()) for name in part.column_names)) for part in parts]
        )


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
