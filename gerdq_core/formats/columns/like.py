"""Reading tables as those of an earlier upload were read. A day's rows are too few to tell a column's kind again."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gerdq_core.data.schema import IDLE, Field, Schema
from gerdq_core.formats import names
from gerdq_core.formats.table import Table
from gerdq_core.formats.upload import ColumnUse, Options

_ROLES = ("id", "label", "source", "target", "weight", "node_type", "edge_type")
_GENERAL = ("directed", "on_missing_node", "links", "entity_columns")
_KINDS = {
    "number": "number_columns",
    "category": "category_columns",
    "date": "date_columns",
    "text": "text_columns",
    "ignored": "ignore_columns",
}


@dataclass(frozen=True, eq=False)
class Like:
    """The schema of an `earlier` upload, and the options `given` now, which win over its own."""

    earlier: Schema
    given: Mapping[str, Any]

    @cached_property
    def options(self) -> Options:
        return Options.of(self.earlier.options)

    @cached_property
    def own(self) -> Options:
        return Options.of(dict(self.given))

    @cached_property
    def has_id_spaces(self) -> bool:
        """Whether the earlier ids were written `Space:id`. A change may name only one of the spaces."""
        spaces = {names.id_space(use.name) for use in self.earlier.columns} - {""}
        listed = (use for uses in self.tables.get("nodes", ()) for use in uses if use.role == "id")
        return len(spaces) > 1 and all(names.id_space(use.name) for use in listed)

    @cached_property
    def tables(self) -> dict[str, list[list[ColumnUse]]]:
        """The earlier columns, by part and then by file."""
        found: dict[str, dict[str, list[ColumnUse]]] = {}
        for use in self.earlier.columns:
            # Up to 0.2.0 a column's part was not kept.
            guessed = {"source": "edges", "target": "edges", "weight": "edges", "matrix": "features"}
            part = use.part or guessed.get(use.role, "nodes")
            found.setdefault(part, {}).setdefault(use.file if use.part else "", []).append(use)
        return {part: list(files.values()) for part, files in found.items()}

    def for_files(self) -> Options:
        """The options with which to open the files, before their columns are known."""
        general = {name: getattr(self.options, name) for name in _GENERAL} | {"directed": bool(self.options.directed)}
        per_file = dict(self.own.per_file or {})
        if self.earlier.layout:
            return Options.of({**self.earlier.options, **self.given})
        for part in ("nodes", "edges", "labels"):
            each = [self._options(part, uses, "") for uses in self.tables.get(part) or [self._stand_in(part)]]
            agreed = {name: value for name, value in each[0].items() if all(own.get(name) == value for own in each)}
            per_file[part] = agreed | per_file.get(part, {})
        return Options.of(general | dict(self.given) | {"per_file": per_file})

    def match(self, table: Table) -> list[ColumnUse]:
        """The columns of the earlier table that this one is most like."""
        keys = {column.key for column in table.columns}

        def likeness(uses: Sequence[ColumnUse]) -> tuple[int, int]:
            return sum(names.key(use.name) in keys for use in uses), -len(uses)

        return max(self.tables.get(table.part) or [self._stand_in(table.part)], key=likeness)

    def applied(self, table: Table) -> Table:
        """The table under the options that read it as its match was read."""
        options = self._options(table.part, self.match(table), table.file)
        for name in (f"{role}_column" for role in (*_ROLES, "time", "known_at")):
            if options.get(name) and not table.given(options[name]):
                del options[name]
        return table.as_part(table.part, Options.of(options))

    def _stand_in(self, part: str) -> list[ColumnUse]:
        """A first table of labels may name its columns as the nodes do."""
        nodes = self.tables.get("nodes", [[]])[0] if part == "labels" else []
        return [use for use in nodes if use.role in ("id", "label")]

    def _options(self, part: str, uses: Sequence[ColumnUse], file: str) -> dict[str, Any]:
        given = self.own.of_table(part, file)
        options = self.options.of_table(part, uses[0].file if uses else "").given()
        kinds = {name: list(getattr(given, name)) for name in _KINDS.values()}
        roles = [getattr(given, f"{role}_column") for role in _ROLES]
        spoken_for = {names.key(name) for name in (*given.kinds, *(given.feature_columns or ()), *roles) if name}
        for use in (use for use in uses if use.name and names.key(use.name) not in spoken_for):
            kind: str = use.role
            if use.role in _ROLES:
                options.setdefault(f"{use.role}_column", use.name)
            form = self._fields.get((part, names.key(use.name)))
            if use.role == "node_type":
                kind = form.kind if form else "category"
            if form and form.is_clock:
                options.setdefault("time_column", use.name)
            if kind in _KINDS and use.detail not in IDLE and (kind == "ignored" or given.feature_columns is None):
                kinds[_KINDS[kind]].append(use.name)
        if uses and all(re.fullmatch(r"column\d+", use.name) for use in uses):
            options.setdefault("header", False)
        chosen = options | given.given() | kinds
        return {name: value for name, value in chosen.items() if name not in _GENERAL}

    @cached_property
    def _fields(self) -> dict[tuple[str, str], Field]:
        return {(part, each.name): each for part in ("nodes", "edges") for each in getattr(self.earlier, part)}
