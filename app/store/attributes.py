"""The uploaded tables' own columns, as Parquet in row groups, so that a few rows are cheap to read."""

from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gerdq_core.base.arrays import IntArray

_ROW_GROUP_BYTES = 2 * 2**20


def write(file: BinaryIO, table: pa.Table) -> None:
    # Each column of each group costs room in the footer, which every reader loads.
    size = max(_ROW_GROUP_BYTES, 2**14 * table.num_columns)
    rows = max(1, size * table.num_rows // max(table.nbytes, 1))
    pq.write_table(table, file, row_group_size=rows, write_statistics=False)


def read_rows(file: BinaryIO, rows: IntArray) -> pa.Table:
    """These rows in this order, as text, with null for a blank."""
    stored = pq.ParquetFile(file, pre_buffer=False)
    groups, within = np.divmod(np.asarray(rows, np.int64), max(stored.metadata.row_group(0).num_rows, 1))
    parts = [stored.read_row_group(k, use_threads=False).take(within[groups == k]) for k in np.unique(groups)]
    found = pa.concat_tables([stored.schema_arrow.empty_table(), *parts])
    found = found.take(np.argsort(np.argsort(groups, kind="stable")))
    return pa.table([_as_text(cells) for cells in found.columns], found.column_names)


def _as_text(cells: pa.ChunkedArray) -> pa.Array:
    if pa.types.is_timestamp(cells.type):
        text = pc.replace_substring_regex(cells.cast(pa.string()), r"( 00:00:00)?(\.0+)?$", "")
    elif pa.types.is_string(cells.type) or pa.types.is_floating(cells.type) or pa.types.is_boolean(cells.type):
        text = cells.cast(pa.string())
    else:
        text = pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()], pa.string())
    return pc.if_else(pc.or_(pc.is_null(cells, nan_is_null=True), pc.equal(text, "")), None, text)
