"""CSV and its kin. DuckDB finds the separator; Arrow reads every cell as text, and never skips a row unasked."""

import csv
import mmap
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from gerdq_core.base.quoting import quoted
from gerdq_core.data.spelling import NULLS
from gerdq_core.errors import InputError, TooLargeError
from gerdq_core.formats.files.counts import check_columns, check_rows
from gerdq_core.formats.files.header import COMMENT, HEAD_ROWS, Expected, find_header
from gerdq_core.formats.reading import Reading, parsing
from gerdq_core.formats.table import Table, flags, make_table
from gerdq_core.formats.upload import Source
from gerdq_core.formats.values import duck

SPACES = " "
"""The separator that stands for any run of spaces and tabs."""
_WIDE = 2000
_COLUMN_BYTES = 10_000
"""What Arrow takes to parse a column, however short."""
_FOOTER_ROWS = 1
_LONGEST_ROW = 2**22
_LAYOUTS = " For an adjacency list or SIF, set the option edge_layout."
_SEPARATORS = re.compile(r"[,;\t|]")
_FILLER = re.compile(r"[\s,;|]*$")
_DECIMAL_COMMA = re.compile(r'(^|;)[ "]*+-?[\d.\s]++,\d+[ "]*(;|$)')


@dataclass(frozen=True)
class Layout:
    """The table has `width` columns, and starts after `skip` lines."""

    source: Source
    separator: str
    skip: int
    width: int
    escape: str | None = None
    decimal_comma: bool = False
    unnamed_edges: bool = False
    may_be_short: bool = False
    """Whether rows may omit the blanks at their end. That takes a header."""
    row_names: list[str] | None = None
    """The header, where it lacks a cell for R's row names and so is not read as a row."""

    def locate(self, record: int) -> str:
        """A record is a line, unless a quoted cell above it holds a line break."""
        line = record
        if self.separator != SPACES and _holds(self.source, b'"'):
            with self.source.path.open(encoding="utf-8-sig", errors="replace") as lines, suppress(csv.Error):
                reader = csv.reader(islice(lines, self.skip, None), delimiter=self.separator, escapechar=self.escape)
                next(islice(reader, record, record), None)
                line = reader.line_num
        return f"{self.source.name}, line {self.skip + line + 1}"

    def misfit(self, record: int, text: str, cells: int) -> InputError:
        return InputError(
            f"{self.locate(record)}: {quoted(text)} has {cells} cells where the table has {self.width} columns; "
            "complete or remove the line, and put quotes around a cell that holds the separator."
            + _LAYOUTS
            * self.unnamed_edges
        )


def read_delimited(source: Source, expected: Expected, reading: Reading) -> Table:
    with parsing(source, "a table"):
        lines = head(source)
        layout, header = _layout(source, lines, expected, reading)
        reading.limits.check_memory(_COLUMN_BYTES * layout.width, f"{layout.width:,} columns", source.name)
        check_rows(source, expected.part, layout.skip + _FOOTER_ROWS, reading.limits)
        titles = [line for line in lines[: layout.skip - bool(layout.row_names)] if not is_aside(line)]
        # Above a header, only a line as wide as the table could have been data.
        if lost := [
            line for line in titles if header is None or all(_cells(line, layout.separator)[1 : layout.width] or [""])
        ]:
            hint = _LAYOUTS if layout.unnamed_edges and len(_cells(lost[0], layout.separator)) > 1 else ""
            above = f"what stands above line {layout.skip + 1}"
            reading.warn(f"{source.name}: {above} was left out: {quoted(lost[0])}.{hint}")
        table = read_rows(_without_padding(layout, lines[layout.skip], reading), reading)
    if layout.row_names:
        return table.renamed(["", *layout.row_names])
    if _is_bipartite(lines):
        table = _with_two_sides(table)
    if header is not None and header < layout.skip:
        in_comment = [cell for cell in re.split(r"[\s,;|#%]+", lines[header]) if cell]
        return table.renamed(in_comment) if len(in_comment) == len(table.columns) else table
    if header is not None and len(table):
        table = table.under_first_row()
        return table.renamed([table.columns[0].name.lstrip("#%"), *(column.name for column in table.columns[1:])])
    return _without_comments(table) if any(map(COMMENT.match, lines[: layout.skip])) else table


def _is_bipartite(lines: Sequence[str]) -> bool:
    return re.match(r"%\s*bip\b", lines[0]) is not None


def _with_two_sides(table: Table) -> Table:
    """KONECT numbers each side of a bipartite graph from 1."""
    sides = zip(table.columns, ("left", "right"), strict=False)
    ends = [replace(end, cells=pc.binary_join_element_wise(side, end.cells, ":")) for end, side in sides]
    return replace(table, columns=(*ends, *table.columns[2:]), structure={"source": "column1", "target": "column2"})


def _without_comments(table: Table) -> Table:
    """A comment between the rows may happen to have as many cells as they do."""
    comments = flags(pc.starts_with(table.columns[0].cells, "# "))
    return table.take(np.flatnonzero(~comments)) if comments.any() else table


def head(source: Source) -> list[str]:
    """The lines down to the last of the first HEAD_ROWS that are neither comments nor blank."""
    lines: list[str] = []
    rows = 0
    with source.path.open(encoding="utf-8-sig", errors="replace") as stream:
        while rows < HEAD_ROWS and len(lines) < 10_000 and (line := stream.readline(_LONGEST_ROW)):
            if len(line) == _LONGEST_ROW:
                raise TooLargeError(
                    f"{source.name}, line {len(lines) + 1} is over 4 MiB long; send the table as Parquet."
                )
            lines.append(line.rstrip("\n"))
            rows += not is_aside(line)
    if lines and "\ufffd\ufffd" in lines[0][:2]:
        raise _not_utf8(source)
    return lines


def read_rows(layout: Layout, reading: Reading | None = None) -> Table:
    check_columns(layout.width, layout.source)
    cells, records = _split_at_spaces(layout) if layout.separator == SPACES else _parse(layout, reading=reading)
    locate = layout.locate if records is None else lambda row: layout.locate(int(records[row]))
    table = make_table(layout.source.name, cells, locate, layout.decimal_comma)
    last = cells[-1][-1].as_py() if len(table) else ""
    if re.search("[\r\n]", last) and not _ends_with_quote(layout.source):
        raise table.columns[-1].fault(len(table) - 1, "opens a quote that is never closed; close or remove it")
    return table


def _layout(source: Source, lines: Sequence[str], expected: Expected, reading: Reading) -> tuple[Layout, int | None]:
    """How to read the file, and the number of the line that holds expected column names."""
    rows = [number for number, line in enumerate(lines) if not is_aside(line)]
    if not rows:
        raise InputError(f"{source.name} has no rows; export it again.")
    punctuated = [number for number in rows if _SEPARATORS.search(lines[number])]
    spaced = 2 * len(punctuated) < len(rows)
    cells = [line.split() if spaced and not _SEPARATORS.search(line) else _SEPARATORS.split(line) for line in lines]
    header = find_header(cells, expected)
    if header in rows:
        rows = rows[rows.index(header) :]
    elif header is not None and header > rows[0]:
        header = None
    separator, escape = SPACES, None
    if sample := [number for number in rows if number in punctuated]:
        # A line with half a pair of quotes fits no dialect.
        whole = [lines[k] for k in sample if lines[k].replace('\\"', "").count('"') % 2 == 0]
        separator, escape = _dialect(whole[:20] or [lines[sample[0]]], reading)
        if header in sample and separator not in lines[sample[0]]:
            # Cells that hold other separators and line breaks can mislead; column names do not.
            separator, escape = _dialect([lines[sample[0]]], reading)
    decisive = rows[:1] if header in rows else rows
    if 2 * sum(separator in lines[number] for number in decisive) <= len(decisive):
        separator, escape = SPACES, None
    widths = {number: len(_cells(lines[number], separator)) for number in rows}
    width = widths[rows[0]] if header in rows else mode(reversed(widths.values()))
    if expected.part == "tables" and header is None:
        width = max(width, *(widths[number] for number in rows[:2]))
    skip = next(number for number in rows if widths[number] == width)
    row_names = None
    if (
        len(rows) > 2
        and rows[1] == rows[0] + 1
        and widths[rows[0]] > 1
        and {widths[number] for number in rows[1:]} == {widths[rows[0]] + 1}
    ):
        first = [_cells(lines[number], separator)[0] for number in rows[1:]]
        if all(lines[number].startswith('"') for number in rows) or first == [str(k) for k in range(1, len(rows))]:
            row_names = next(csv.reader([lines[rows[0]]], delimiter=separator))
            width, skip, header = widths[rows[0]] + 1, rows[0] + 1, rows[0]
    if separator == SPACES and width == 1:
        separator = ","
    commas = separator == ";" and any(_DECIMAL_COMMA.search(lines[number]) for number in rows)
    unnamed_edges = header is None and expected.part == "edges"
    may_be_short = header in rows or expected.part == "tables"
    return Layout(source, separator, skip, width, escape, commas, unnamed_edges, may_be_short, row_names), header


def _dialect(lines: Sequence[str], reading: Reading) -> tuple[str, str | None]:
    """DuckDB takes 18 KiB for each column, and a table of thousands leaves no doubt about its separator."""
    wide = next((mark for mark in "\t;|," if len(_cells(lines[0], mark)) > _WIDE), None)
    if wide and not any('\\"' in line for line in lines):
        return wide, None
    return duck.sniff(lines, reading.scratch_file())


def is_aside(line: str) -> bool:
    return bool(COMMENT.match(line) or _FILLER.match(line))


def _cells(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        return re.findall(r'"[^"]*"|[^ \t]+', line)
    return re.sub(r'"[^"]*"', '""', line).split(separator)


def _without_padding(layout: Layout, first: str, reading: Reading) -> Layout:
    """Arrow takes a quote for text when a space stands between it and the separator."""
    padded = f'{layout.separator} "'.encode()
    if layout.separator == SPACES or f"{layout.separator} " not in first or not _holds(layout.source, padded):
        return layout
    copy = reading.scratch_file()
    with layout.source.path.open("rb") as lines, copy.open("wb") as tight:
        tight.writelines(line.replace(padded, padded.replace(b" ", b"")) for line in lines)
    return replace(layout, source=Source(layout.source.name, copy))


def _parse(
    layout: Layout, quoting: bool = True, reading: Reading | None = None
) -> tuple[list[pa.ChunkedArray], np.ndarray | None]:
    """The columns and, if lines were passed over, the record that each row came from."""
    misfits: list[arrow_csv.InvalidRow] = []

    def on_misfit(row: arrow_csv.InvalidRow) -> str:
        misfits.append(row)
        return "skip" if is_aside(row.text) or is_short(row) else "error"

    def is_short(row: arrow_csv.InvalidRow) -> bool:
        return layout.may_be_short and 2 <= row.actual_columns < layout.width and not is_aside(row.text)

    def read(careful: bool) -> list[pa.ChunkedArray]:
        columns = [str(number) for number in range(layout.width)]
        with pa.OSFile(str(layout.source.path)) as stream:
            table = arrow_csv.read_csv(
                stream,
                arrow_csv.ReadOptions(
                    use_threads=not careful, block_size=2 * _LONGEST_ROW, skip_rows=layout.skip, column_names=columns
                ),
                arrow_csv.ParseOptions(
                    delimiter=layout.separator,
                    quote_char=quoting and '"',
                    escape_char=layout.escape or False,
                    newlines_in_values=quoting,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_misfit if careful else None,
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string())),
            )
        return list(table.columns)

    # Rows have numbers only on one thread, so that is for the files which need a second look.
    with suppress(pa.ArrowInvalid):
        return read(careful=False), None
    _check_utf8(layout.source)
    try:
        cells = read(careful=True)
    except pa.ArrowInvalid:
        if not misfits or is_aside(misfits[-1].text) or is_short(misfits[-1]):
            raise
        row = misfits[-1]
        raise layout.misfit(row.number - layout.skip - 1, row.text, row.actual_columns) from None
    records = np.delete(np.arange(len(cells[0]) + len(misfits)), [row.number - layout.skip - 1 for row in misfits])
    if not (short := list(filter(is_short, misfits))):
        return cells, records
    first = short[0]
    # One short row among full ones is more likely cut off, unless other rows end in blanks too.
    if len(short) == 1 and not pc.any(pc.is_in(cells[-1], pa.array(["", *NULLS]))).as_py():
        raise layout.misfit(first.number - layout.skip - 1, first.text, first.actual_columns)
    if reading:
        place = layout.locate(first.number - layout.skip - 1)
        reading.warn(f"{place} has fewer cells than the header; its last columns are blank ({len(short):,} such rows).")
    parsed = csv.reader((row.text for row in short), delimiter=layout.separator, escapechar=layout.escape)
    padded = zip(*(row + [""] * (layout.width - len(row)) for row in parsed), strict=True)
    records = np.append(records, [row.number - layout.skip - 1 for row in short])
    order = np.argsort(records)
    whole = (pa.chunked_array([*column.chunks, pa.array(more)]) for column, more in zip(cells, padded, strict=True))
    return [column.take(order) for column in whole], records[order]


def read_lines(source: Source, skip: int = 0) -> tuple[pa.ChunkedArray, np.ndarray]:
    """The lines that are neither blank nor comments, and their numbers from `skip` on."""
    (lines,), _ = _parse(Layout(source, "\x1f", skip, 1), quoting=False)
    lines = pc.ascii_trim_whitespace(lines)
    aside = flags(pc.equal(lines, "")) | flags(pc.match_substring_regex(lines, f"^({COMMENT.pattern})"))
    return lines.filter(~aside), np.flatnonzero(~aside)


def _split_at_spaces(layout: Layout) -> tuple[list[pa.ChunkedArray], np.ndarray | None]:
    lines, records = read_lines(layout.source, layout.skip)
    if _holds(layout.source, b'"'):
        marked = pc.replace_substring_regex(lines, r'(?:"([^"]*)"|([^ \t]+))[ \t]*', "\\1\\2\x1f")
        rows = pc.split_pattern(pc.utf8_slice_codeunits(marked, 0, -1), "\x1f")
    else:
        rows = pc.ascii_split_whitespace(lines)
    widths = pc.list_value_length(rows).to_numpy()
    if (wrong := np.flatnonzero(widths != layout.width)).size:
        raise layout.misfit(int(records[wrong[0]]), lines[int(wrong[0])].as_py(), widths[wrong[0]])
    return [pc.list_element(rows, k) for k in range(layout.width)], records


def _holds(source: Source, text: bytes) -> bool:
    with source.path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(text) >= 0


def _ends_with_quote(source: Source) -> bool:
    with source.path.open("rb") as stream:
        stream.seek(max(0, source.path.stat().st_size - 4096))
        return stream.read().rstrip().endswith(b'"')


def _check_utf8(source: Source) -> None:
    with source.path.open(encoding="utf-8", errors="surrogateescape") as stream:
        line = 1
        while block := stream.read(2**20):
            if not block.isascii() and (bad := re.search("[\udc80-\udcff]", block)):
                raise _not_utf8(source, line + block.count("\n", 0, bad.start()))
            line += block.count("\n")


def _not_utf8(source: Source, line: int = 1) -> InputError:
    return InputError(f'{source.name}, line {line} is not UTF-8 text; save it in that encoding ("CSV UTF-8" in Excel).')
