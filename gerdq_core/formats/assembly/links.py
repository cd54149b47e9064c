"""Edge rows, from tables and from matrices, while their ends are still ids."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.base.quoting import quoted
from gerdq_core.data.edges import WEIGHT_RULE, first_bad_weight
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.columns.properties import Description, Property, properties_of, spoken_for
from gerdq_core.formats.columns.types import Types, type_column
from gerdq_core.formats.files.market import read_market
from gerdq_core.formats.files.matrices import Array, numeric, read_matrix, whole_numbers
from gerdq_core.formats.files.sniffing import File
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column, Locate, Table
from gerdq_core.formats.upload import Role
from gerdq_core.formats.values import ids
from gerdq_core.formats.values.numbers import read_numbers, strict_numbers

_EPOCH_SECONDS = 1e8


@dataclass(frozen=True, eq=False)
class Links:
    """`declared` lists every node of a matrix, those without edges included."""

    source: Column
    target: Column
    weight: FloatArray
    declared: pa.ChunkedArray | None = None
    type: Column | None = None
    properties: Sequence[Property] = ()


@dataclass(frozen=True, eq=False)
class Rows:
    """Edge rows whose ends are positions among the nodes."""

    source: IntArray
    target: IntArray
    weight: FloatArray
    types: Types | None = None
    described: Description | None = None

    def take(self, rows: IntArray) -> "Rows":
        types, described = self.types and self.types.take(rows), self.described and self.described.take(rows)
        return Rows(self.source[rows], self.target[rows], self.weight[rows], types, described)


def table_links(table: Table, spaces: bool, reading: Reading) -> Links:
    """The table's structure names its ends."""
    table = _with_both_ends(table, reading)
    options, named = table.options, spoken_for(table)
    weight = table.given(options.weight_column) if options.weight_column else table.known(names.WEIGHT, named)
    source, target = table.fixed("source"), table.fixed("target")
    assert source and target
    taken = [source, target, weight, *named]
    direction = _direction(table, taken)
    kind = type_column(table, options.edge_type_column, names.EDGE_TYPE, [*taken, direction])
    if weight is None:
        weight = _unnamed_weight(table, [*taken, kind], reading)
    roles: dict[Column | None, Role] = {source: "source", target: "target", weight: "weight"}
    reading.columns += [column.used_as(roles[column]) for column in table.columns if column in roles]
    weights: FloatArray = np.ones(len(table))
    if weight and table.properties:
        rows = np.flatnonzero(~weight.blank)
        weights[rows] = _weights(weight.take(rows), reading)
    elif weight:
        weights = _weights(weight, reading)
    properties = properties_of(table, [*roles, kind, direction], None, reading)
    properties += [Property(kind, "ignored", shown_as="edge_type")] if kind else []
    properties += [Property(direction, "ignored", reason="direction")] if direction and direction is not kind else []
    return Links(ids.as_ids(source, spaces), ids.as_ids(target, spaces), weights, None, kind, properties)


def _with_both_ends(table: Table, reading: Reading) -> Table:
    """Drop the rows with a blank or null end, if the options allow it."""
    ends = [end.without(("\\N", "NULL")) for end in map(table.fixed, ("source", "target")) if end]
    if not (blank := ends[0].blank | ends[1].blank).any():
        return table
    row = int(blank.argmax())
    end = table.fixed("source" if ends[0].blank[row] else "target")
    assert end
    if reading.options.on_missing_node != "drop":
        raise end.fault(
            row,
            "is blank, but must be a node id; fill it in, remove the row if it holds units or notes, or set the "
            'option on_missing_node to "drop"',
        )
    reading.caution(f"{end.at(row)} is blank; {blank.sum():,} edge rows with such an end were dropped.")
    return table.take(np.flatnonzero(~blank))


def _direction(table: Table, taken: Sequence[Column | None]) -> Column | None:
    """Gephi's column `Type` says whether an edge is directed."""
    column = table.known(("type",), taken)
    if column is None or not column.is_text:
        return None
    values = {names.fold(value) for value in pc.unique(column.text)[:5].to_pylist()}
    return column if values <= {"directed", "undirected", "mutual", ""} else None


def market_links(file: File, reading: Reading) -> Links:
    """Matrix Market numbers its nodes from 1, and so do their ids."""
    entries = read_market(file, "nodes", reading)
    weight = _weights(entries.values, reading) if entries.values else np.ones(len(entries.row))
    kept = np.flatnonzero((weight > 0) | (not entries.dense))
    source, target = (
        column.take(kept) for column in _numbered(file, entries.row + 1, entries.column + 1, entries.locate)
    )
    return Links(source, target, weight[kept], ids.numbered(entries.shape[0], first=1))


def array_links(file: File, reading: Reading) -> Links:
    matrix = read_matrix(file, "nodes", reading, "edges")
    first, second, weight = array_edges(matrix, file.name, reading)
    source, target = _numbered(file, first, second, lambda row: f"{file.name}, edge {row}")
    return Links(source, target, weight, ids.numbered(matrix.shape[0]) if is_adjacency(matrix) else None)


def is_adjacency(matrix: Array) -> bool:
    """A dense 2 × 2 array is two edges."""
    return bool(sp.issparse(matrix) or (matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1] > 2))


def array_edges(matrix: Array, place: str, reading: Reading) -> tuple[IntArray, IntArray, FloatArray]:
    """The stored entries of an adjacency matrix, or the pairs of a [2, E] or [E, 2] edge index."""
    if is_adjacency(matrix):
        entries = sp.coo_array(matrix if sp.issparse(matrix) else numeric(matrix, place))
        reading.limits.check("edges", entries.nnz, place)
        return entries.row, entries.col, array_weights(entries.data, place)
    if matrix.ndim != 2 or 2 not in matrix.shape:
        raise InputError(f"{place} has shape {matrix.shape}; edges must be 2 × E, E × 2, or a square matrix.")
    reading.limits.check("edges", matrix.size // 2, place)
    source, target = whole_numbers(matrix if len(matrix) == 2 else matrix.T, place)
    return source, target, np.ones(len(source))


def array_weights(values: Array, place: str) -> FloatArray:
    weights = numeric(values, place).astype(np.float64)
    if (row := first_bad_weight(weights)) is not None:
        raise InputError(f"{place}, entry {row}: {weights[row]} cannot be a weight; weights are {WEIGHT_RULE}.")
    return weights


def _numbered(file: File, source: IntArray, target: IntArray, locate: Locate) -> list[Column]:
    ends = {"source": source, "target": target}
    return [Column(file.name, name, pa.chunked_array([end]).cast(pa.string()), locate) for name, end in ends.items()]


def _unnamed_weight(table: Table, taken: Sequence[Column | None], reading: Reading) -> Column | None:
    """In a list without a header, a third and last column of numbers is the weight, unless it has times or signs."""
    column = table.columns[-1]
    if table.named or len(table.columns) != 3 or column in taken or not len(table):
        return None
    values = read_numbers(column).values
    if np.isnan(values).sum() >= len(values) / 2 or np.nanmax(values) >= _EPOCH_SECONDS or np.nanmin(values) < 0:
        return None
    reading.ask(
        f"{table.file}: {quoted(column.name)} was read as weights; number_columns makes it a feature of the edges, "
        "and ignore_columns leaves it out.",
        table.scope,
        {
            "Weights": {"weight_column": column.name},
            "A feature": {"number_columns": [column.name]},
            "Edge types": {"edge_type_column": column.name},
        },
    )
    return column


def _weights(column: Column, reading: Reading) -> FloatArray:
    weights = strict_numbers(column, reading, "the edge's weight")
    if (row := first_bad_weight(weights)) is not None:
        fix = "correct it, or name the column in number_columns or ignore_columns"
        raise column.fault(row, f"cannot be a weight, which must be {WEIGHT_RULE}; {fix}")
    return weights
