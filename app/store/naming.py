"""The names and tags of graphs and jobs: all that can change about either."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from app.store.schema import has_id


@dataclass(frozen=True)
class Filter:
    """Those of exactly this name that have all these tags, and have `search` in their name, tags or id."""

    name: str | None = None
    tags: Sequence[str] = ()
    search: str = ""

    def conditions(self, tx: sa.Connection, table: sa.Table) -> list[sa.ColumnElement[bool]]:
        each = sa.func.json_each if tx.dialect.name == "sqlite" else sa.func.json_array_elements_text
        found = [] if self.name is None else [table.c.name == storable(self.name)]
        for tag in self.tags:
            own = each(table.c.tags).table_valued(sa.column("value", sa.Text))
            found.append(sa.exists().select_from(own).where(own.c.value == tag))
        for word in storable(self.search).split():
            own = each(table.c.tags).table_valued(sa.column("value", sa.Text))
            tagged = sa.exists().select_from(own).where(own.c.value.icontains(word, autoescape=True))
            named = table.c.name.icontains(word, autoescape=True)
            found.append(named | table.c.id.startswith(word, autoescape=True) | tagged)
        return found


def change(tx: sa.Connection, table: sa.Table, row_id: str, **values: Any) -> None:
    """Set those of the values that are not None."""
    if given := {name: value for name, value in values.items() if value is not None}:
        tx.execute(sa.update(table).where(has_id(table.c.id, row_id)).values(given))


def storable(name: str) -> str:
    """The name without the characters that a text column cannot hold, and a file's name can."""
    return re.sub("[\0\ud800-\udfff]", "", name)
