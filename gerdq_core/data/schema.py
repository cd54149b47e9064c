"""How a graph's tables were read. An upload infers it once, and whatever arrives later is read by it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from gerdq_core.data.layout import Layout

Kind = Literal["number", "date", "list", "category", "text"]
Role = Literal[
    "id", "label", "split", "time", "source", "target", "weight", "node_type", "edge_type", "matrix", "ignored", Kind
]
IDLE = ("no values", "one value", "constant")
"""Why a column is ignored that becomes a feature once it varies."""


@dataclass(frozen=True)
class Field:
    """A column that gives features. A part of its format is None until some cell has depended on it.

    Attributes:
        name: what its features' names start with: `age`, `age=old`, `age:word` or `age[3]`.
        decimal_comma: whether 1,234 is a little over 1.
        day_first: whether 01/02/2024 is in February.
        last_year: the latest year that two digits stand for.
        unit: how a number stands for a date: `serial`, `s`, `ms`, `us`, `ns`, or a pattern such as `%Y%m%d`.
        listed: whether a cell may hold several categories.
        categories: its values so far, in lower case.
        width: how many numbers a list has.
        is_clock: whether it dates its row: a node's birth, or when an edge happened.
        low, high: its least and greatest number, or days since 1970.
    """

    name: str
    kind: Kind
    decimal_comma: bool | None = None
    day_first: bool | None = None
    last_year: int | None = None
    unit: str | None = None
    listed: bool = False
    categories: tuple[str, ...] = ()
    width: int = 0
    is_clock: bool = False
    low: float | None = None
    high: float | None = None

    @property
    def is_measured(self) -> bool:
        """Whether a blank is missing. A category's flag or a word's count is then 0."""
        return self.kind not in ("category", "text")


@dataclass(frozen=True)
class ColumnUse:
    """What became of one column of one file. `part` is what that table was read as, such as `nodes`."""

    file: str
    name: str
    role: Role
    detail: str = ""
    part: str = ""


@dataclass(frozen=True)
class Schema:
    """The fields of the `nodes` and `edges`, and the `columns` that they came from, if any did.

    `classes` and the types are there for their spelling. `options` are those of the upload, and `layout` is there
    where that was of tables with foreign keys.
    """

    nodes: tuple[Field, ...] = ()
    edges: tuple[Field, ...] = ()
    columns: tuple[ColumnUse, ...] = ()
    classes: tuple[str, ...] = ()
    node_types: tuple[str, ...] = ()
    edge_types: tuple[str, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    layout: Layout | None = None

    def to_json(self) -> dict[str, Any]:
        """Give plain dicts and sequences, for `json.dumps`."""
        fields = {part: [_without_defaults(each) for each in getattr(self, part)] for part in ("nodes", "edges")}
        return asdict(replace(self, nodes=(), edges=())) | fields

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "Schema":
        nodes, edges = (
            tuple(Field(**each | {"categories": tuple(each.get("categories", ()))}) for each in stored[part])
            for part in ("nodes", "edges")
        )
        columns = tuple(ColumnUse(**each) for each in stored["columns"])
        names = {key: tuple(stored[key]) for key in ("classes", "node_types", "edge_types")}
        layout = stored["layout"] and Layout.from_json(stored["layout"])
        return Schema(nodes, edges, columns, **names, options=stored["options"], layout=layout)

    @staticmethod
    def of_names(features: Sequence[str], edge_features: Sequence[str] = (), directed: bool = False) -> "Schema":
        """Derive a schema from the features' names alone, for a model file that has none."""
        return Schema(fields_of(features), fields_of(edge_features), options={"directed": directed})


def fields_of(
    names: Sequence[str], dates: Collection[str] = (), values: sp.csr_array | None = None
) -> tuple[Field, ...]:
    """Derive fields from the names of features that no table gave, or that were stored without a schema.

    A column called `geo:lat` is named as a word is, and shows itself among the `values` by one that is no count.
    """
    numbers = set(dates)
    if values is not None and any(":" in name for name in names):
        uncounted = values.indices[(values.data < 0) | (values.data != np.floor(values.data))]
        numbers.update(names[k] for k in np.unique(uncounted))
    suffixes: dict[tuple[str, Kind], list[str]] = {}
    for name in names:
        if found := re.fullmatch(r"([^=]+)\[(\d+)\]", name):
            suffixes.setdefault((found[1], "list"), []).append(found[2])
        elif name not in numbers and (found := re.fullmatch(r"(?s)([^=]+)(=)(.*)|(.+)(:)\w*", name)):
            key: tuple[str, Kind] = (found[1], "category") if found[2] else (found[4], "text")
            suffixes.setdefault(key, []).append(found[3])
        else:
            suffixes[name, "date" if name in dates else "number"] = []
    return tuple(
        Field(name, kind, categories=tuple(own) * (kind == "category"), width=len(own) * (kind == "list"))
        for (name, kind), own in suffixes.items()
    )


def owners(fields: Sequence[Field], names: Sequence[str]) -> list[int]:
    """Find each feature's position among the `fields`."""
    places = {(each.name, each.kind): k for k, each in enumerate(fields)}
    exact = {each.name: k for k, each in enumerate(fields) if each.kind in ("number", "date")}
    exact |= {f"{each.name}={value}": k for k, each in enumerate(fields) for value in each.categories}

    def place(name: str) -> int:
        listed = places.get((name.rpartition("[")[0], "list"))
        return places[name.rpartition(":")[0], "text"] if listed is None else listed

    return [exact[name] if name in exact else place(name) for name in names]


def with_ranges(fields: Sequence[Field], names: Sequence[str], values: sp.csr_array | None) -> tuple[Field, ...]:
    """Give the measured fields the range of their features."""
    if values is None or not any(each.is_measured for each in fields):
        return tuple(fields)
    owner = np.array(owners(fields, names), np.int32)
    low, high = np.full((2, len(names)), np.nan, np.float32)
    low[np.bincount(values.indices, minlength=len(names)) < values.shape[0]] = 0
    high[:] = low
    ranges = np.full((2, len(fields)), np.nan, np.float32)
    for extreme, of_features, of_fields in ((np.fmin, low, ranges[0]), (np.fmax, high, ranges[1])):
        extreme.at(of_features, values.indices, values.data)
        extreme.at(of_fields, owner, of_features)
    return tuple(
        replace(each, low=least, high=most) if each.is_measured and least <= most else each
        for each, (least, most) in zip(fields, ranges.T.tolist(), strict=True)
    )


def _without_defaults(column: Field) -> dict[str, Any]:
    return {name: value for name, value in vars(column).items() if value is not getattr(Field, name, ...)}
