"""Excel workbooks."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

from gerdq_core.base.quoting import quoted
from gerdq_core.errors import InputError
from gerdq_core.formats.header import HEAD_ROWS, Expected, find_header
from gerdq_core.formats.reading import Reading, parsing
from gerdq_core.formats.records import Records, cell_text
from gerdq_core.formats.table import Table
from gerdq_core.formats.upload import Source

_MOST_ROWS = 2**20


def read_workbook(source: Source, expected: Expected, reading: Reading) -> Table:
    """The sheet named after the part; or the first with an expected header; or the first with anything in it."""
    import openpyxl

    with (
        parsing(source, "an Excel workbook"),
        source.path.open("rb") as stream,
        closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book,
    ):
        heads = {sheet: list(islice(_rows(sheet), HEAD_ROWS)) for sheet in book.worksheets}
        headers = {sheet: find_header(head, expected) for sheet, head in heads.items() if any(map(any, head))}
        if not headers:
            raise InputError(f"{source.name} is empty; export it again.")
        sheet = max(
            headers, key=lambda sheet: (sheet.title.strip().lower() == expected.part, headers[sheet] is not None)
        )
        if len(headers) > 1:
            reading.warn(f"{source.name} has several sheets; the {expected.part} were read from {quoted(sheet.title)}.")
        records = Records(source, reading, f"sheet {quoted(sheet.title)}, row")
        skip = headers[sheet] or 0
        for number, row in enumerate(islice(_rows(sheet), skip, _MOST_ROWS), skip + 1):
            if any(row):
                records.add({f"{place:05}": cell for place, cell in enumerate(row) if cell}, number)
        table = records.table()
    columns = enumerate(sorted(table.columns, key=lambda column: column.name), 1)
    table = Table(tuple(replace(column, name=f"column{number}") for number, column in columns), named=False)
    return table if headers[sheet] is None else table.under_first_row()


def _rows(sheet: Any) -> Iterator[list[str]]:
    # The size that a sheet declares is often wrong.
    sheet.reset_dimensions()
    return ([cell_text(cell).strip() for cell in row] for row in sheet.iter_rows(values_only=True))
