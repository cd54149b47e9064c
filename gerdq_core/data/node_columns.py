"""A graph's node columns by their uploaded names, for grouping and weighing predictions."""

from dataclasses import dataclass

import numpy as np

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.base.quoting import listing, quoted
from gerdq_core.data.graph import Graph
from gerdq_core.data.schema import Field, Schema
from gerdq_core.data.spelling import fold
from gerdq_core.errors import InputError

_MOST_COLUMNS, _MOST_VALUES = 20, 250


@dataclass(frozen=True, eq=False)
class Category:
    """Each node's position [N] among the `values`, of which the last is "" for a blank."""

    values: tuple[str, ...]
    codes: IntArray


def category_fields(schema: Schema) -> list[Field]:
    """The categories that nodes can be grouped by: one value for a node, and not too many in all."""
    return [each for each in schema.nodes if not each.listed and 0 < len(each.categories) <= _MOST_VALUES][
        :_MOST_COLUMNS
    ]


def categories(graph: Graph) -> dict[str, Category]:
    found, place = {}, {name: k for k, name in enumerate(graph.feature_names)}
    for each in category_fields(graph.schema):
        values = [value for value in each.categories if f"{each.name}={value}" in place]
        flags = graph.features[:, [place[f"{each.name}={value}"] for value in values]].tocoo()
        codes = np.full(len(graph.node_ids), len(values), np.int16)
        codes[flags.row] = flags.col
        found[each.name] = Category((*values, ""), codes)
    return found


def named(name: str, among: list[str], what: str) -> str:
    """Find a column by its name in any letter case, with its table's name before it or without."""
    found = [each for each in among if each == name] or [
        each for each in among if fold(name) in (each, each.partition(".")[2])
    ]
    if len(found) != 1:
        raise InputError(f"There is no one column of {what} named {quoted(name)}; there are {listing(among)}.")
    return found[0]


def number_column(schema: Schema, name: str) -> str:
    return named(name, [each.name for each in schema.nodes if each.kind == "number"], "numbers")


def numbers(graph: Graph, name: str) -> FloatArray:
    """Read [N], with the seven digits that a feature holds."""
    column = graph.feature_names.index(number_column(graph.schema, name))
    values = graph.features[:, [column]].toarray()[:, 0].astype(np.float64)
    scale = 10 ** (6 - np.floor(np.log10(np.maximum(np.abs(np.nan_to_num(values)), 1e-30))))
    return np.rint(values * scale) / scale
