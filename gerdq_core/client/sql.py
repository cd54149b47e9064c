"""Reading tables from a SQL database, and writing predictions to one. It runs on the user's side."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import sqlalchemy as sa

from gerdq_core.base.quoting import listing, quoted
from gerdq_core.errors import InputError

_PREDICTIONS = {"id", "predicted", "confidence", "p_unknown"}


@dataclass(frozen=True, eq=False)
class Database:
    """The `tables` by name, and as `links` the foreign keys that are declared among them, if any is."""

    tables: dict[str, pd.DataFrame]
    links: dict[str, str] | None


def read_database(url: str, names: Sequence[str] = ()) -> Database:
    """Read the tables or views of these `names`. By default read all tables but those of earlier predictions."""
    with _connected(url) as connection:
        inspector = sa.inspect(connection)
        stored = inspector.get_table_names()
        known = [*stored, *inspector.get_view_names()]
        if missing := [name for name in names if name not in known]:
            raise InputError(f"The database has no table {quoted(missing[0])}; it has {listing(known)}.")
        tables = {}
        for name in names or [name for name in stored if not _holds_predictions(inspector, name)]:
            query: Any = sa.select(sa.literal_column("*")).select_from(sa.table(sa.quoted_name(name, True)))
            rows = connection.execute(query)
            # As objects, so that whole numbers beside blanks do not become floats.
            tables[name] = pd.DataFrame(rows.all(), columns=list(rows.keys()), dtype=object)
        if not tables:
            raise InputError("The database has no tables; check its URL.")
        links = {
            f"{name}.{key['constrained_columns'][0]}": key["referred_table"]
            for name in tables
            for key in inspector.get_foreign_keys(name)
            if name != "labels" and len(key["constrained_columns"]) == 1 and key["referred_table"] in tables
        }
    return Database(tables, links or None)


def check_writable(url: str, name: str) -> None:
    """Refuse a table that predictions would replace, unless it holds earlier ones."""
    with _connected(url) as connection:
        inspector = sa.inspect(connection)
        if inspector.has_table(name) and not _holds_predictions(inspector, name):
            raise InputError(f"The predictions would replace the table {quoted(name)}; give another name.")


def write_predictions(url: str, name: str, predictions: pd.DataFrame) -> None:
    """Write predictions to a table, in place of earlier ones."""
    check_writable(url, name)
    with _connected(url) as connection:
        # Keys are the columns' positions: a name may hold anything, and so is no name for a parameter.
        kinds: dict[str, Any] = {"f": sa.Double(), "i": sa.BigInteger(), "M": sa.DateTime(timezone=True)}
        columns = [
            sa.Column(column, kinds.get(kind.kind, sa.Text()), key=f"c{k}", quote=True)
            for k, (column, kind) in enumerate(predictions.dtypes.items())
        ]
        table = sa.Table(name, sa.MetaData(), *columns, quote=True)
        table.drop(connection, checkfirst=True)
        table.create(connection)
        for start in range(0, len(predictions), 50_000):
            rows = predictions[start : start + 50_000].set_axis([column.key for column in columns], axis=1)
            connection.execute(table.insert(), rows.astype(object).where(rows.notna(), None).to_dict("records"))


def _holds_predictions(inspector: sa.Inspector, name: str) -> bool:
    return {column["name"] for column in inspector.get_columns(name)} >= _PREDICTIONS


@contextmanager
def _connected(url: str) -> Iterator[sa.Connection]:
    try:
        address = sa.make_url(url)
        if address.drivername in ("postgres", "postgresql"):
            address = address.set(drivername="postgresql+psycopg")
        if address.drivername == "sqlite" and not Path(address.database or "").is_file():
            raise InputError(f"There is no database file {address.database}.")
        with sa.create_engine(address, poolclass=sa.NullPool).begin() as connection:
            yield connection
    except (sa.exc.SQLAlchemyError, ModuleNotFoundError) as error:
        raise InputError(f"The database cannot be used: {getattr(error, 'orig', error)}") from error
