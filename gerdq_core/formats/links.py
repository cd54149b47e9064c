"""Edge rows, from tables and from matrices, while their ends are still ids."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.base.quoting import listing, quoted
from gerdq_core.data.edges import WEIGHT_RULE, first_bad_weight
from gerdq_core.errors import InputError
from gerdq_core.formats import ids, names
from gerdq_core.formats.files import File
from gerdq_core.formats.market import read_market
from gerdq_core.formats.matrices import Array, numeric, read_matrix, whole_numbers
from gerdq_core.formats.numbers import read_numbers, strict_numbers
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column, Locate, Table
from gerdq_core.formats.upload import Role

_EPOCH_SECONDS = 1e8
_SAMPLE = 1000


@dataclass(frozen=True, eq=False)
class Links:
    """`declared` lists every node of a matrix, those without edges included."""

    source: Column
    target: Column
    weight: FloatArray
    declared: pa.ChunkedArray | None = None


def table_links(table: Table, spaces: bool, reading: Reading) -> Links:
    options = reading.options
    ignored = [table.given(name) for name in options.ignore_columns]
    weight = table.given(options.weight_column) if options.weight_column else table.known(names.WEIGHT, ignored)
    source, target = _ends(table, [weight, *ignored], reading)
    if weight is None:
        weight = _unnamed_weight(table, [source, target, *ignored], reading)
    roles: dict[Column | None, Role] = {source: "source", target: "target", weight: "weight"}
    reading.columns += [column.used_as(roles.get(column, "ignored")) for column in table.columns]
    weights: FloatArray = np.ones(len(table))
    if weight and table.properties:
        rows = np.flatnonzero(~weight.blank)
        weights[rows] = _weights(weight.take(rows), reading)
    elif weight:
        weights = _weights(weight, reading)
    return Links(ids.as_ids(source, spaces), ids.as_ids(target, spaces), weights)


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
    matrix = read_matrix(file, "nodes", reading)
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


def _ends(table: Table, taken: Sequence[Column | None], reading: Reading) -> tuple[Column, Column]:
    options = reading.options
    given = [table.given(name) if name else None for name in (options.source_column, options.target_column)]
    source = given[0] or table.known(names.SOURCE, [*taken, *given])
    target = given[1] or table.known(names.TARGET, [*taken, *given])
    rest = [c for c in table.columns if c not in (*taken, source, target) and not names.is_row_number(c.name)]
    if not (source or target) and len(rest) >= 2 and (len(rest) == 2 or not table.named):
        source, target = rest[:2]
        if table.named:
            reading.warn(
                f"{table.file}: the columns {listing([source.name, target.name])} were read as the edges' ends; "
                "source_column and target_column name others."
            )
    if source is None or target is None or source is target:
        raise table.lacks(
            "column for the edges' " + ("sources" if source is None else "targets"),
            'Name two columns "source" and "target", or set the options source_column and target_column '
            "(and header to false if the first row is data)",
        )
    return source, target


def _unnamed_weight(table: Table, taken: Sequence[Column | None], reading: Reading) -> Column | None:
    """In a list without a header, a third and last column of numbers is the weight, unless it holds times."""
    for column in table.columns:
        if column in taken or names.is_row_number(column.name) or names.convention(column.name) in names.ID:
            continue
        values = read_numbers(column.take(np.arange(min(len(table), _SAMPLE))), reading).values
        if np.isnan(values).sum() >= len(values) / 2:
            continue
        if not table.named and len(table.columns) == 3 and np.nanmax(values) < _EPOCH_SECONDS:
            reading.warn(f"{table.file}: {quoted(column.name)} was read as weights; ignore_columns leaves it out.")
            return column
        reading.warn(
            f"{table.file}: every edge has weight 1; to use {quoted(column.name)}, set the option weight_column."
        )
        break
    return None


def _weights(column: Column, reading: Reading) -> FloatArray:
    weights = strict_numbers(column, reading, "the edge's weight")
    if (row := first_bad_weight(weights)) is not None:
        fix = "correct it, or name the column in ignore_columns"
        raise column.fault(row, f"cannot be a weight, which must be {WEIGHT_RULE}; {fix}")
    return weights
