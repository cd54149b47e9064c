"""Columns that remember where each cell came from, so that a message can point at it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gerdq_core.base.arrays import BoolArray, IntArray
from gerdq_core.base.quoting import listing, quoted
from gerdq_core.data.schema import Field
from gerdq_core.data.spelling import NULLS
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.upload import ColumnUse, Options, Role

Locate = Callable[[int], str]
"""From a row to its place, such as `edges.csv, line 42`."""
_SAMPLE = 200
_TICKS_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
SPACES = " \t\r\n\0\u00a0\u200b\u3000\ufeff"


@dataclass(frozen=True, eq=False)
class Column:
    """`cells` are text without surrounding spaces and without nulls, or keep the type that Parquet gave them.

    `decimal_comma` and `day_first` are what the file as a whole suggests. `options` are those in force for the
    column's table, and `scope` is the key of `per_file` that changes them, such as `edges/payments.csv`. `earlier` is
    how a column of this name was read before.
    """

    file: str
    name: str
    cells: pa.ChunkedArray
    locate: Locate
    decimal_comma: bool = False
    scope: str = ""
    options: Options = Options()
    day_first: bool | None = None
    earlier: Field | None = None

    @property
    def part(self) -> str:
        return self.scope.partition("/")[0]

    @cached_property
    def key(self) -> str:
        return names.key(self.name)

    @property
    def is_text(self) -> bool:
        return bool(self.cells.type == pa.string())

    @cached_property
    def text(self) -> pa.ChunkedArray:
        """Every cell as text, empty where blank; the items of a list are joined by semicolons."""
        if self.is_text:
            return self.cells
        try:
            if pa.types.is_large_list(self.cells.type):
                return pc.binary_join(self.cells.cast(pa.list_(pa.string())), ";").fill_null("")
            text = self.cells.cast(pa.string())
            if pa.types.is_floating(self.cells.type):
                # Arrow would write a whole number of 11 digits or more with an exponent.
                whole = pc.and_(pc.equal(pc.floor(self.cells), self.cells), pc.less(pc.abs(self.cells), 2.0**63))
                text = pc.if_else(whole, self.cells.cast(pa.int64(), safe=False).cast(pa.string()), text)
        except pa.ArrowException:
            raise self.unusable(f"values of type {self.cells.type} cannot be read; export them as text") from None
        return (
            pc.if_else(pc.is_nan(self.cells), "", text) if pa.types.is_floating(self.cells.type) else text
        ).fill_null("")

    @property
    def blank(self) -> BoolArray:
        return flags(pc.equal(self.cells, "") if self.is_text else pc.is_null(self.cells, nan_is_null=True))

    def without(self, words: Sequence[str] = NULLS) -> "Column":
        """The column with blanks in place of these words for null."""
        if not self.is_text or not pc.any(null := pc.is_in(self.cells, pa.array(words, pa.string()))).as_py():
            return self
        return replace(self, cells=pc.if_else(null, "", self.cells))

    def value(self, row: int) -> str:
        return str(self.text[int(row)].as_py())

    def take(self, rows: IntArray) -> "Column":
        # Closing over `self` would keep the cells that were left out alive.
        locate = self.locate
        return replace(self, cells=self.cells.take(rows), locate=lambda row: locate(int(rows[row])))

    @cached_property
    def sample(self) -> "Column":
        """The first cells that are not blank."""
        rows = np.flatnonzero(~self.blank)[:_SAMPLE]
        return replace(self, cells=self.cells[: rows.max(initial=0) + 1]).take(rows)

    def at(self, row: int) -> str:
        return f"{self.locate(int(row))}, column {quoted(self.name)}: {quoted(self.value(row))}"

    def fault(self, row: int, complaint: str) -> InputError:
        """An error that gives file, line, column and value, followed by the complaint."""
        return InputError(f"{self.at(row)} {complaint}.")

    def unusable(self, complaint: str) -> InputError:
        return InputError(f"{self.file}, column {quoted(self.name)}: {complaint}.")

    def used_as(self, role: Role, detail: str = "") -> ColumnUse:
        return ColumnUse(self.file, self.name, role, detail, self.part)


@dataclass(frozen=True, eq=False)
class Table:
    """At least one column.

    Attributes:
        named: whether the file named the columns. If not, they are `column1`, `column2`, ...
        properties: whether rows list only the properties they have, so that a blank means "the default".
        structure: the names of the columns that the format itself makes `id`, `source`, `target` or `type`.
    """

    columns: tuple[Column, ...]
    named: bool = True
    properties: bool = False
    structure: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.columns[0].cells)

    @property
    def file(self) -> str:
        return self.columns[0].file

    @property
    def options(self) -> Options:
        return self.columns[0].options

    @property
    def scope(self) -> str:
        return self.columns[0].scope

    @property
    def part(self) -> str:
        return self.columns[0].part

    def as_part(self, part: str, options: Options) -> "Table":
        """The table as the upload's nodes, edges or labels, under those of the `options` that speak of it."""
        scope, own = f"{part}/{self.file}", options.of_table(part, self.file)
        return replace(self, columns=tuple(replace(column, scope=scope, options=own) for column in self.columns))

    def fixed(self, role: str) -> Column | None:
        """The column that has this role in the format's own structure."""
        return next((column for column in self.columns if column.name == self.structure.get(role)), None)

    def take(self, rows: IntArray) -> "Table":
        return replace(self, columns=tuple(column.take(rows) for column in self.columns))

    def without_blank_rows(self) -> "Table":
        blank = np.ones(len(self), bool)
        for column in self.columns:
            blank &= column.blank
            if not blank.any():
                return self
        return self.take(np.flatnonzero(~blank))

    def renamed(self, header: Sequence[str]) -> "Table":
        named = zip(self.columns, header, strict=True)
        return replace(
            self, columns=tuple(replace(column, name=names.clean(name)) for column, name in named), named=True
        )

    def under_first_row(self) -> "Table":
        """The table whose header is this one's first row."""
        locate = self.columns[0].locate
        rest = (replace(column, cells=column.cells[1:], locate=lambda row: locate(row + 1)) for column in self.columns)
        return replace(self, columns=tuple(rest)).renamed([column.value(0) for column in self.columns])

    def given(self, name: str) -> Column | None:
        """The column that an option names: as written, or failing that in any letter case and without its type."""
        exact = [column for column in self.columns if column.name == name]
        return self._only(exact or [column for column in self.columns if column.key == names.key(name)])

    def known(self, keys: Sequence[str], skip: Sequence[Column | None] = ()) -> Column | None:
        """The column with the earliest of these conventional names."""
        for key in keys:
            if found := [
                column for column in self.columns if names.convention(column.name) == key and column not in skip
            ]:
                return self._only(found)
        return None

    def lacks(self, what: str, fix: str) -> InputError:
        columns = listing([column.name for column in self.columns])
        return InputError(f"{self.file} has no {what}; its columns are {columns}. {fix}.")

    def _only(self, columns: Sequence[Column]) -> Column | None:
        if len(columns) > 1:
            raise columns[1].unusable(f"an earlier column is named {quoted(columns[0].name)}; rename or remove one")
        return columns[0] if columns else None


def make_table(file: str, cells: Sequence[pa.ChunkedArray], locate: Locate, decimal_comma: bool = False) -> Table:
    """A table without column names, and without the rows that are wholly blank."""
    columns = (
        Column(file, f"column{number}", _plain(values), locate, decimal_comma) for number, values in enumerate(cells, 1)
    )
    return Table(tuple(columns), named=False).without_blank_rows()


def stack(columns: Sequence[Column | None], lengths: Sequence[int]) -> Column:
    """One column from those of several files, blank for the rows of a file that lacks it."""
    present = [column for column in columns if column is not None]
    if len(columns) == 1:
        return present[0]
    alike = len({column.cells.type for column in present}) == 1
    kind = present[0].cells.type if alike else pa.string()
    chunks: list[pa.Array] = []
    for column, length in zip(columns, lengths, strict=True):
        chunks += [pa.nulls(length, kind)] if column is None else (column.cells if alike else column.text).chunks
    starts = np.cumsum([0, *lengths])
    places = [column and column.locate for column in columns]
    files = ", ".join(dict.fromkeys(column.file for column in present))

    def locate(row: int) -> str:
        part = int(np.searchsorted(starts, row, side="right")) - 1
        place = places[part]
        return place(row - int(starts[part])) if place else files

    scope = present[0].scope if files == present[0].file else present[0].part
    return replace(present[0], file=files, cells=_plain(pa.chunked_array(chunks, kind)), locate=locate, scope=scope)


def flags(values: pa.ChunkedArray | pa.Array) -> BoolArray:
    return np.asarray(values.fill_null(False).to_numpy(zero_copy_only=False), bool)


def encode(values: pa.ChunkedArray, rename: Callable[[str], str]) -> tuple[list[str], IntArray]:
    """The sorted distinct names that `rename` gives the values, and each value's position; -1 for no name."""
    distinct = pc.unique(values)
    renamed = [rename(value) for value in distinct.to_pylist()]
    position = {name: k for k, name in enumerate(sorted(set(renamed) - {""}))}
    codes = np.array([position.get(name, -1) for name in renamed], np.int32)
    return list(position), codes[pc.index_in(values, distinct).to_numpy()]


def _plain(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """One type for every kind of text, and one for every kind of list."""
    kind, types = cells.type, pa.types
    if types.is_dictionary(kind):
        return _plain(cells.cast(kind.value_type))
    if isinstance(kind, pa.UuidType) or kind == pa.binary(16):
        raw = (cell for chunk in cells.chunks for cell in getattr(chunk, "storage", chunk).to_pylist())
        return pa.chunked_array([[str(UUID(bytes=cell)) if cell else "" for cell in raw]], pa.string())
    if types.is_duration(kind) or types.is_time(kind):
        ticks = cells.cast(pa.int32() if types.is_time32(kind) else pa.int64()).cast(pa.float64(), safe=False)
        return pc.divide(ticks, _TICKS_A_SECOND[kind.unit])
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind) or types.is_null(kind):
        return pc.utf8_trim(cells.cast(pa.string()), SPACES).fill_null("")
    if types.is_list(kind) or types.is_fixed_size_list(kind):
        return cells.cast(pa.large_list(kind.value_type))
    return cells.cast(pa.float32()) if types.is_float16(kind) else cells
