"""How tables with foreign keys become a graph. An upload finds it once, and later rows are placed by it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

_MOST_PAIRED = 4
"""A table of events with more links than this joins its first to each of the others, and not every pair."""


@dataclass(frozen=True)
class TableLayout:
    """One table. Columns go by their uploaded names.

    Attributes:
        links: the table or the entity that each foreign key names.
        holds_nodes: whether its rows are nodes. If not, they are edges between what they name.
        time, hour: the column that dates its rows, and the time of day where that stands apart.
        facts: the columns that are constant for an entity, each with the link that names it.
        label, weight: its columns of labels and of edge weights.
        time_format: how its times are written, as a `Field` says it.
    """

    name: str
    columns: tuple[str, ...]
    key: str | None = None
    links: dict[str, str] = field(default_factory=dict)
    holds_nodes: bool = False
    time: str | None = None
    hour: str | None = None
    facts: dict[str, str] = field(default_factory=dict)
    label: str | None = None
    weight: str | None = None
    time_format: dict[str, Any] = field(default_factory=dict)

    def pairs(self) -> Iterator[tuple[str, str | None, str | None]]:
        """Yield each type of edge that a row gives, and the links at its ends.

        None as the source is the row itself. None as the target is one node that stands for the table.
        """
        links = list(self.links)
        if self.holds_nodes:
            yield from ((f"{self.name}.{link}", None, link) for link in links)
        elif len(links) <= 2:
            yield self.name, links[0], links[1] if links[1:] else None
        else:
            chosen = [pair for pair in combinations(links, 2) if len(links) <= _MOST_PAIRED or pair[0] == links[0]]
            yield from ((f"{self.name}.{source}-{target}", source, target) for source, target in chosen)


@dataclass(frozen=True)
class Layout:
    """The `tables`, and the `entities`: kinds of node that have a column, and no table of their own."""

    tables: tuple[TableLayout, ...]
    entities: tuple[str, ...] = ()

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "Layout":
        tables = tuple(TableLayout(**each | {"columns": tuple(each["columns"])}) for each in stored["tables"])
        return Layout(tables, tuple(stored["entities"]))

    @property
    def links(self) -> dict[str, str]:
        """The foreign keys, as the option `links` takes them."""
        links = ((table.name, column, to) for table in self.tables for column, to in table.links.items())
        return {f"{name}.{column}": to for name, column, to in links if not (to in self.entities and column == to)}

    @property
    def keys(self) -> dict[str, str]:
        """The name of the key of each type of node."""
        keys = {table.name: table.key or "row" for table in self.tables if table.holds_nodes}
        return keys | {entity: entity for entity in self.entities}


def node_id(kind: str, key: str) -> str:
    return f"{kind}:{key}"
