"""The flags that read tables from a SQL database, and write predictions to one."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from gerdq_core.base.frames import write_frame
from gerdq_core.base.quoting import quoted
from gerdq_core.errors import InputError


def add_flags(parser: argparse.ArgumentParser, reads: bool = True, writes: bool = False) -> None:
    add = parser.add_argument_group("a SQL database").add_argument
    add("--database", metavar="URL", help="such as postgresql://user@host/name or sqlite:///shop.db")
    if reads:
        add("--read-tables", nargs="+", default=(), metavar="NAME", help="its tables or views to read (default: all)")
    if writes:
        add("--write-table", metavar="NAME", help="write the predictions to this table, in place of earlier ones")


@contextmanager
def as_files(args: argparse.Namespace, with_links: bool = True) -> Iterator[None]:
    """Put the database's tables into `args` as files, unless other files hold the graph."""
    if not args.database or (not args.read_tables and any(getattr(args, part, 0) for part in ("tables", "edges"))):
        yield
        return
    from gerdq_core.client.sql import read_database

    database = read_database(args.database, args.read_tables)
    with TemporaryDirectory(prefix="gerdq-") as folder:
        for name, frame in database.tables.items():
            if Path(name).name != name:
                raise InputError(f"The table {quoted(name)} has a slash in its name; read it through a view.")
            write_frame(frame, file := Path(folder) / f"{name}.parquet")
            if name != "labels":
                args.tables = [*(args.tables or ()), file]
            elif not args.labels:
                args.labels = [file]
        if with_links and args.links is None and database.links:
            args.links = list(database.links.items())
        yield


def check_writable(args: argparse.Namespace) -> None:
    if args.write_table:
        if not args.database:
            raise InputError("--write-table needs --database, the URL to write to.")
        from gerdq_core.client import sql

        sql.check_writable(args.database, args.write_table)
