"""Excel workbooks."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

from gerdq_core.base.quoting import quoted
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.files.documents.document import Document
from gerdq_core.formats.files.header import HEAD_ROWS, Expected, find_header
from gerdq_core.formats.files.records import Records, cell_text
from gerdq_core.formats.reading import Reading, parsing
from gerdq_core.formats.table import Table
from gerdq_core.formats.upload import Source

_MOST_ROWS = 2**20
_TITLES = {"nodes": ("nodes", "vertices"), "edges": ("edges", "links", "relationships")}


def read_workbook(source: Source, expected: Expected, reading: Reading, whole: bool) -> Table | Document:
    """The sheet for the part or, with `whole`, those for the nodes and the edges if there are both."""
    import openpyxl

    with (
        parsing(source, "an Excel workbook"),
        source.path.open("rb") as stream,
        closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book,
    ):
        heads = {sheet: list(islice(_rows(sheet), HEAD_ROWS)) for sheet in book.worksheets}
        heads = {sheet: head for sheet, head in heads.items() if any(map(any, head))}
        if not heads:
            raise InputError(f"{source.name} is empty; export it again.")
        if whole and len(heads) > 1:
            for_edges, for_nodes = (
                Expected.of(part, reading.options.of_table(part, source.name)) for part in ("edges", "nodes")
            )
            edges = max(heads, key=lambda sheet: _fit(sheet, heads[sheet], for_edges))
            nodes = max(
                (sheet for sheet in heads if sheet is not edges), key=lambda sheet: _fit(sheet, heads[sheet], for_nodes)
            )
            if any(_fit(nodes, heads[nodes], for_nodes)) and any(_fit(edges, heads[edges], for_edges)):
                halves = (nodes, for_nodes), (edges, for_edges)
                found = [_table(source, sheet, heads, part, reading) for sheet, part in halves]
                return Document(found[0], found[1])
        return _table(
            source, max(heads, key=lambda sheet: _fit(sheet, heads[sheet], expected)), heads, expected, reading
        )


def read_sheets(source: Source, expected: Expected, reading: Reading) -> dict[str, Table]:
    """Every sheet that holds something, by its title."""
    import openpyxl

    with (
        parsing(source, "an Excel workbook"),
        source.path.open("rb") as stream,
        closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book,
    ):
        heads = {sheet: list(islice(_rows(sheet), HEAD_ROWS)) for sheet in book.worksheets}
        filled = {sheet: head for sheet, head in heads.items() if any(map(any, head))}
        return {sheet.title: _table(source, sheet, {sheet: head}, expected, reading) for sheet, head in filled.items()}


def _fit(sheet: Any, head: list[list[str]], expected: Expected) -> tuple[bool, int]:
    """Whether the sheet is named after the part, and how many expected names its header has."""
    header = find_header(head, expected)
    found = () if header is None else {names.convention(cell) for cell in head[header]} & set(expected.names)
    return sheet.title.strip().lower() in _TITLES.get(expected.part, (expected.part,)), len(found)


def _table(
    source: Source, sheet: Any, heads: dict[Any, list[list[str]]], expected: Expected, reading: Reading
) -> Table:
    if len(heads) > 1:
        reading.warn(f"{source.name} has several sheets; the {expected.part} were read from {quoted(sheet.title)}.")
    records, header = Records(source, reading, f"sheet {quoted(sheet.title)}, row"), find_header(heads[sheet], expected)
    for number, row in enumerate(islice(_rows(sheet), header or 0, _MOST_ROWS), (header or 0) + 1):
        if any(row):
            records.add({f"{place:05}": cell for place, cell in enumerate(row) if cell}, number)
    columns = enumerate(sorted(records.table().columns, key=lambda column: column.name), 1)
    table = Table(tuple(replace(column, name=f"column{number}") for number, column in columns), named=False)
    return table if header is None else table.under_first_row()


def _rows(sheet: Any) -> Iterator[list[str]]:
    # The size that a sheet declares is often wrong.
    sheet.reset_dimensions()
    return ([cell_text(cell).strip() for cell in row] for row in sheet.iter_rows(values_only=True))
