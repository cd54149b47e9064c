"""A table from a file of any format."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gerdq_core.errors import InputError
from gerdq_core.formats.delimited import read_delimited
from gerdq_core.formats.files import File
from gerdq_core.formats.header import Expected
from gerdq_core.formats.numbers import read_numbers
from gerdq_core.formats.reading import Reading, parsing
from gerdq_core.formats.records import read_json
from gerdq_core.formats.table import Table, make_table
from gerdq_core.formats.workbook import read_workbook

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


def read_table(file: File, expected: Expected, reading: Reading) -> Table:
    """The table is `named` unless the file is text or a sheet in which no expected header was found."""
    match file.kind:
        case "text":
            table = read_delimited(file, expected, reading)
        case "xlsx":
            table = read_workbook(file, expected, reading)
        case "json":
            table = read_json(file, expected.part, reading)
        case "parquet":
            table = _read_parquet(file, expected.part, reading)
        case _:
            part = "features" if file.kind in ("npy", "mtx") else "graph"
            raise InputError(
                f"{file.name} is a {file.kind} file, but the {expected.part} must be a table (CSV, Parquet, JSON Lines "
                f"or xlsx); did you mean to send it as the part {part}?"
            )
    return _without_totals(table.as_part(expected.part, reading.options), reading)


def _read_parquet(file: File, part: str, reading: Reading) -> Table:
    with parsing(file, "Parquet"), pa.OSFile(str(file.path)) as stream:
        parquet = pq.ParquetFile(stream)
        reading.limits.check("edges" if part == "edges" else "nodes", parquet.metadata.num_rows, file.name)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        # Not from the metadata of each column: Arrow aborts the process when that is damaged.
        declared = sum(max(group.total_byte_size, group.num_rows * group.num_columns) for group in groups)
        reading.limits.check("expanded_bytes", declared, file.name)
        batches, size = [], 0
        # Repeated values take no room in the file, so only reading shows their size.
        for batch in parquet.iter_batches(2**14):
            batches.append(batch)
            reading.limits.check("expanded_bytes", size := size + batch.nbytes, file.name)
        content = pa.Table.from_batches(batches, parquet.schema_arrow).flatten()
        content.validate(full=True)
        if not content.num_columns:
            raise InputError(f"{file.name} has no columns; export it again.")
        table = make_table(file.name, content.columns, lambda row: f"{file.name}, row {row + 1}")
        return table.renamed(content.column_names)


def _without_totals(table: Table, reading: Reading) -> Table:
    """Drop a last row that says "Total" and does hold a column's sum; a node may have that name too."""
    last = len(table) - 1
    text = [column for column in table.columns if column.is_text]
    if last < 2 or not any(_TOTAL.fullmatch(column.value(last)) for column in text[:2] + text[-1:]):
        return table
    for column in table.columns:
        values = read_numbers(column).values
        if values[last] and np.isfinite(values[last]) and np.isclose(np.nansum(values[:last]), values[last], rtol=1e-3):
            reading.warn(f"{column.locate(last)} is a row of totals, and was left out.")
            return table.take(np.arange(last))
    return table
