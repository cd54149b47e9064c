"""What is on record about each node: its own columns, and the number and the columns of its edges.

These are facts, which a multiplier does not change. Only a multiplier of 0 takes an edge off the record.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import BoolArray, FloatArray, Matrix
from gerdq_core.data.feature_names import source_of
from gerdq_core.features.aggregation import extremes
from gerdq_core.features.paths import Paths

Block = tuple[list[str], FloatArray]
"""Columns, each with the name under which the report credits it."""
DEGREE = "number of edges"


@dataclass(frozen=True, eq=False)
class Records:
    """`values` [N, K] has NaN where missing. A column that is neither flag nor measurement is a pooled direction."""

    values: FloatArray
    names: list[str]
    is_flag: BoolArray
    is_measurement: BoolArray

    @staticmethod
    def of(paths: Paths, x: Matrix) -> "Records":
        """Read the nodes of `paths`, whose multipliers are 0 or 1. `x` holds their encoded features."""
        return Records.beside(paths.readout.own(paths.graph, x), paths)

    @staticmethod
    def beside(own: FloatArray, paths: Paths) -> "Records":
        """Add what is on record about the edges to the nodes' `own` scores."""
        readout = paths.readout
        names, blocks = zip(*_edge_blocks(paths), strict=True)
        added = [name for block in names for name in block]
        pooled, flags = np.zeros(readout.axes.shape[1], bool), readout.columns.is_flag
        return Records(
            values=np.hstack([own, *blocks], dtype=np.float32),
            names=[*readout.names, *added],
            is_flag=np.concatenate([flags, pooled, np.zeros(len(added), bool)]),
            is_measurement=np.concatenate([~flags, pooled, np.ones(len(added), bool)]),
        )


def _edge_blocks(paths: Paths) -> Iterator[Block]:
    scope = paths.scope
    yield [DEGREE], np.log1p(scope.total(paths.both.sum(axis=1)))[:, None]
    if paths.directions:
        outgoing, incoming = (scope.total(matrix.sum(axis=1)) for matrix in paths.directions)
        onward, back = paths.directions
        mutual = scope.total(
            (np.minimum(onward, back) if isinstance(onward, np.ndarray) else onward.minimum(back)).sum(axis=1)
        )
        shares = outgoing / (outgoing + incoming + 1e-9), mutual / (outgoing + 1e-9)
        yield [DEGREE] * 4, np.column_stack([np.log1p(outgoing), np.log1p(incoming), *shares])
    for column, matrices in [*(("type", matrices) for matrices in paths.types), *paths.values]:
        counts = np.column_stack([matrix.sum(axis=1) for matrix in matrices])
        yield [_of_edges(column)] * len(matrices), np.log1p(scope.total(counts))
    columns = paths.readout.kinds.columns
    names, graded = np.array(list(map(_of_edges, columns.names)), object), ~columns.is_flag
    for rows in _incidence(paths) if columns.names else ():
        least, greatest = scope.extremes(*extremes(rows, paths.scores[:, graded]))
        sums = scope.total(rows @ np.nan_to_num(paths.raw[:, graded]).astype(np.float64))
        yield list(names), scope.means(rows, paths.scores)
        yield list(names[graded]) * 3, np.hstack([least, greatest, greatest - least])
        yield list(names[graded]), np.sign(sums) * np.log1p(np.abs(sums)) / 2


def _incidence(paths: Paths) -> list[sp.csr_array]:
    """Mark each node's rows, [N, R] for each direction."""
    graph, rows = paths.graph, np.flatnonzero(paths.multiplier > 0)
    ones, shape = np.ones(len(rows), np.float32), (len(graph.node_ids), len(graph.source))
    outgoing, incoming = (sp.csr_array((ones, (end[rows], rows)), shape) for end in (graph.source, graph.target))
    return [outgoing, incoming] if paths.readout.directed else [outgoing + incoming]


def _of_edges(column: str) -> str:
    return f"edges' {source_of(column)}"
