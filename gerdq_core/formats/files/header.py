"""Where a table starts, and whether its first row is a header. A reader cannot tell when every cell is text."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from gerdq_core.base.quoting import listing
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.table import Column, Table, flags
from gerdq_core.formats.upload import Options
from gerdq_core.formats.values.numbers import looks_numeric

HEAD_ROWS = 60
"""How many rows are searched for the header, and looked at to judge a column."""
COMMENT = re.compile(r"\s*([#%]+(\s|$)|%%|```)")


@dataclass(frozen=True)
class Expected:
    """The kind of table that a part holds (`nodes`, `edges`, ...), and the names that mark its header."""

    part: str
    names: Collection[str]

    @staticmethod
    def of(part: str, options: Options) -> "Expected":
        if part == "edges":
            known, given = names.EDGE_HEADER, [options.source_column, options.target_column, options.weight_column]
        else:
            known, given = (
                names.NODE_HEADER,
                [
                    options.id_column,
                    options.label_column,
                    *(options.feature_columns or ()),
                    *(options.entity_columns or ()),
                ],
            )
        return Expected(part, known | {names.convention(name) for name in (*given, *options.kinds) if name})


def find_header(rows: Sequence[Sequence[str]], expected: Expected) -> int | None:
    """The row with the most expected names. One name alone counts only in a row wider than every row above it."""
    best, best_score, widest = None, (0, False, False), 0
    for number, row in enumerate(rows):
        cells = [cell.strip(' \t"#%') for cell in row]
        filled = sum(map(bool, cells))
        count = len({names.convention(cell) for cell in cells if 0 < len(cell) < 200} & set(expected.names))
        plain = not (row and COMMENT.match(row[0]))
        stands_out = plain and filled > widest
        if count >= (1 if stands_out else 2) and (count, plain, filled > 1) > best_score:
            best, best_score = number, (count, plain, filled > 1)
        widest = max(widest, filled * plain)
    return best


def settle_header(table: Table, id_columns: int, elsewhere: Sequence[Column], header: bool | None) -> Table:
    """Decide about a first row without any expected name; ids stand in the first `id_columns`."""
    if table.named or not len(table):
        return table
    if header is None:
        header = _is_header(table, id_columns, elsewhere)
    return table.under_first_row() if header else table


def _is_header(table: Table, id_columns: int, elsewhere: Sequence[Column]) -> bool:
    first = [column.value(0) for column in table.columns]
    ids = first[:id_columns]
    if not ids[0]:
        return True
    below = [column.text[1:] for column in table.columns]
    # Files joined end to end repeat their header, which is then no sign of data.
    again = flags(pc.equal(below[0], first[0]))
    for cell, cells in zip(first[1:], below[1:], strict=True):
        again = again & flags(pc.equal(cells, cell)) if again.any() else again
    if again.any() and not again.all():
        below = [cells.filter(~again) for cells in below]
    # Another table's first row may be a header too, and share a name with this one.
    others = (column.text[1:] if re.fullmatch(r"column\d+", column.name) else column.text for column in elsewhere)
    if any(_occurs(ids, cells) for cells in (*below[:id_columns], *others)):
        return False
    numeric = [_numeric(cells[:HEAD_ROWS].to_pylist()) for cells in below]
    if any(numbers and cell and not _numeric([cell]) for cell, numbers in zip(first, numeric, strict=True)):
        return True
    if (
        len(table) == 1
        or any(_occurs(ids, column.text[:1]) for column in elsewhere)
        or _numeric(ids)
        or any(numeric)
        or any(_occurs([c], b) for c, b in zip(first, below, strict=True))
    ):
        return False
    if id_columns == 2 and any(_occurs([below[0][0].as_py()], column.text) for column in elsewhere):
        return True
    raise InputError(
        f"{table.columns[0].locate(0)}: cannot tell whether {listing(first)} are column names or data; "
        "set the option header to true or false."
    )


def _numeric(cells: Sequence[str]) -> bool:
    return any(cells) and all(looks_numeric(cell) for cell in cells if cell)


def _occurs(values: Sequence[str], cells: pa.ChunkedArray) -> bool:
    return any(value and pc.index(cells, value).as_py() >= 0 for value in values)
