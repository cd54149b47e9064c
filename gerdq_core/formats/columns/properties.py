"""The columns of node or edge tables that describe their rows: as features, as types, and as they were written."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gerdq_core.base.arrays import BoolArray, IntArray, TextArray
from gerdq_core.base.quoting import listing, quoted
from gerdq_core.base.times import NO_TIME, Times
from gerdq_core.data.schema import Field, owners
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.columns import features
from gerdq_core.formats.files.matrices import to_sparse
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column, Table, stack
from gerdq_core.formats.upload import Role
from gerdq_core.formats.values.dates import holds_dates, strict_dates, with_day_order
from gerdq_core.formats.values.numbers import read_numbers


@dataclass(frozen=True, eq=False)
class Property:
    """A column, and what the options say of it.

    Attributes:
        kind: what it must be read as; None lets its cells decide.
        wanted: whether to keep it, although this export makes it look useless.
        reason: why it is ignored.
        shown_as: the role that the reply gives it, for a column that is more than a feature.
        stored: whether it may be kept as it was written. What the user leaves out may be private, or the answer.
        is_clock: whether it dates its row.
    """

    column: Column
    kind: Role | None = None
    wanted: bool = False
    reason: str = ""
    shown_as: Role | None = None
    stored: bool = True
    is_clock: bool = False


@dataclass(frozen=True, eq=False)
class Description:
    """What the properties say about each row: the fields of a `Graph`, and the `table` of a `Dataset`."""

    features: sp.csr_array
    names: tuple[str, ...] = ()
    dates: tuple[str, ...] = ()
    texts: dict[str, TextArray] = field(default_factory=dict)
    table: pa.Table | None = None
    fields: tuple[Field, ...] = ()
    times: dict[str, Times] = field(default_factory=dict)

    @staticmethod
    def empty(n_rows: int) -> "Description":
        return Description(sp.csr_array((n_rows, 0), dtype=np.float32))

    @property
    def time(self) -> Times | None:
        """[rows] the time of each row, if some column dates them."""
        clocks = [self.times[each.name] for each in self.fields if each.is_clock and each.name in self.times]
        return np.maximum.reduce(clocks) if clocks else None

    @property
    def is_measured(self) -> BoolArray:
        """[F] the features that are missing where a row has no value. A flag or a word's count is then 0."""
        return np.array([each.is_measured for each in self.fields], bool)[owners(self.fields, self.names)]

    def take(self, rows: IntArray) -> "Description":
        texts = {name: text[rows] for name, text in self.texts.items()}
        times = {name: each[rows] for name, each in self.times.items()}
        table = self.table and self.table.take(rows)
        return replace(self, features=self.features[rows], texts=texts, times=times, table=table)

    def padded(self, count: int) -> "Description":
        """With blank rows at the end. Their features are missing in the columns that are mostly filled, else 0."""
        n_rows = self.features.shape[0]
        filled = np.bincount(self.features.indices, minlength=len(self.names)) > n_rows / 2
        measured = filled & self.is_measured
        blank = sp.csr_array(np.where(measured, np.nan, 0)[None].astype(np.float32))[np.zeros(count, int)]
        rows = np.arange(n_rows + count)
        return replace(
            self,
            features=sp.vstack([self.features, blank], format="csr"),
            texts={name: np.append(text, np.full(count, "", object)) for name, text in self.texts.items()},
            times={name: np.pad(times, (0, count), constant_values=NO_TIME) for name, times in self.times.items()},
            table=self.table and self.table.take(pa.array(rows, mask=rows >= n_rows)),
        )


def spoken_for(table: Table) -> list[Column | None]:
    """The columns whose kind an option gives, so that their names give them no role."""
    return [table.given(name) for name in table.options.kinds]


def properties_of(
    table: Table, taken: Sequence[Column | None], only: Sequence[str] | None, reading: Reading
) -> list[Property]:
    """The columns that are not `taken`. With `only`, those that no option names are ignored."""
    kinds = {table.given(name): kind for name, kind in table.options.kinds.items()}
    chosen = {table.given(name) for name in only or ()}
    found, clock = [], clock_of(table, taken, reading)
    for column in table.columns:
        kind, wanted = kinds.get(column), column in kinds or column in chosen
        if column in taken:
            continue
        if column is clock and (only is None or wanted or reading.is_timeline or table.options.time_column):
            found.append(Property(column, "date", wanted=True, is_clock=True))
        elif kind == "ignored" or (only is not None and not wanted):
            found.append(Property(column, "ignored", reason="left out by the options", stored=kind != "ignored"))
        elif not wanted and (reason := _why_no_feature(column)):
            found.append(Property(column, "ignored", reason=reason))
        else:
            found.append(Property(column, kind, wanted))
    ordered = with_day_order([each.column for each in found])
    return [replace(each, column=column) for each, column in zip(found, ordered, strict=True)]


def clock_of(table: Table, taken: Sequence[Column | None], reading: Reading) -> Column | None:
    """The column that dates the rows: by the option, by its name, or for edges by being the only one with dates."""
    if chosen := table.fixed("time") or (table.given(name) if (name := table.options.time_column) else None):
        return chosen
    if "time" in table.structure:
        return None
    kinds = {table.given(name): kind for name, kind in table.options.kinds.items()}
    free = [column for column in table.columns if column not in taken and kinds.get(column, "date") == "date"]
    for name in names.TIME:
        for column in (column for column in free if names.convention(column.name) == name):
            counted = reading.is_timeline and name in names.LABEL_TIME and not read_numbers(column.sample).stray.any()
            if column in kinds or holds_dates(column) or (counted and not column.blank.all()):
                return column
    dated = [column for column in free if column in kinds or holds_dates(column)] if table.part == "edges" else []
    return dated[0] if len(dated) == 1 else None


def _why_no_feature(column: Column) -> str | None:
    if names.is_row_number(column.name):
        return "no name"
    convention = names.convention(column.name)
    if convention in (*names.ID, ":ignore", "suid") or (
        column.part == "edges" and convention in (*names.EDGE_ID, "column1")
    ):
        return "not a property"
    return "not the classes" if column.part == "nodes" and convention in names.LABEL else None


@dataclass(frozen=True, eq=False)
class Properties:
    """The properties of several tables, one below the other. Columns of one name are one column."""

    files: dict[str, list[Property]]
    used: dict[str, Column]
    written: dict[str, Column]

    @staticmethod
    def of(tables: Sequence[Sequence[Property]], lengths: Sequence[int], reading: Reading) -> "Properties":
        for each in (each for table in tables for each in table if each.kind == "ignored"):
            reading.columns.append(
                each.column.used_as(each.shown_as or "ignored", "" if each.shown_as else each.reason)
            )
        named = [_by_feature_name([each for each in table if each.kind != "ignored"]) for table in tables]
        files = {name: [part[name] for part in named if name in part] for table in named for name in table}
        used = {name: stack([part[name].column if name in part else None for part in named], lengths) for name in files}
        shown = [
            {each.column.name: each.column for each in table if each.stored and _is_shown(each.column)}
            for table in tables
        ]
        written = {}
        for name in dict.fromkeys(name for table in shown for name in table):
            # Types that cannot share a column are no reason to refuse what is only shown.
            with suppress(InputError):
                column = stack([table.get(name) for table in shown], lengths)
                written[name] = replace(column, cells=column.text) if pa.types.is_nested(column.cells.type) else column
        return Properties(files, used, written)

    def take(self, rows: IntArray) -> "Properties":
        used, written = ({name: each.take(rows) for name, each in part.items()} for part in (self.used, self.written))
        return Properties(self.files, used, written)

    def describe(self, n_rows: int, ids: Column | None, reading: Reading) -> Description:
        """Features stand in the order of their columns' names, so the order of the columns changes nothing."""
        blocks, clocks, count = {}, set[str](), 0
        earlier = {(part, each.name): each for part in ("nodes", "edges") for each in getattr(reading.earlier, part)}
        for name, column in self.used.items():
            column = replace(column, earlier=earlier.get((column.part, name)))
            files = self.files[name]
            kind = next((each.kind for each in files if each.kind), None)
            block = blocks[name] = features.column_features(column, ids, reading, kind, any(f.wanted for f in files))
            if any(each.is_clock for each in files) and block.times is not None:
                # An unread time would count as "always there", and so be read too early.
                if block.has_strays and reading.is_timeline:
                    strict_dates(column, reading)
                clocks |= set() if block.has_strays else {name}
            reading.columns += [each.column.used_as(each.shown_as or block.role, block.detail) for each in files]
            reading.limits.check("features", count := count + len(block.suffixes), column.file)
        if lost := [self.used[name] for name, block in blocks.items() if block.is_loss]:
            reading.caution(
                f"{lost[0].file}: {listing([column.name for column in lost])} gave no features, having too many "
                "different values or a type that is not read; text_columns or category_columns would use text."
            )
        order = sorted(name for name, block in blocks.items() if block.suffixes)
        feature_names = tuple(name + suffix for name in order for suffix in blocks[name].suffixes)
        if len(set(feature_names)) < len(feature_names):
            twice, file = Counter(feature_names).most_common(1)[0][0], self.used[order[0]].file
            raise InputError(f"{file}: two columns give a feature named {quoted(twice)}; rename or remove one.")
        written = {name: column.cells for name, column in self.written.items()}
        return Description(
            _side_by_side([blocks[name].values for name in order]) if order else Description.empty(n_rows).features,
            feature_names,
            dates=tuple(name for name in order if blocks[name].role == "date"),
            texts={name: _strings(self.used[name]) for name in order if blocks[name].role == "text"},
            table=pa.table(written) if written else None,
            fields=tuple(
                replace(form, name=name, is_clock=name in clocks) for name in order if (form := blocks[name].form)
            ),
            times={name: times for name in order if (times := blocks[name].times) is not None},
        )


def _is_shown(column: Column) -> bool:
    kind = column.cells.type
    plain = not (pa.types.is_nested(kind) or pa.types.is_binary(kind) or pa.types.is_large_binary(kind))
    return (plain or features.holds_tags(column)) and not names.is_row_number(column.name)


def _strings(column: Column) -> TextArray:
    return np.array(pc.utf8_normalize(column.text, "NFC").to_pylist(), object)


def _by_feature_name(properties: Sequence[Property]) -> dict[str, Property]:
    """Letter case counts only where nothing else tells two columns apart."""
    uses = Counter(each.column.key for each in properties)
    named: dict[str, Property] = {}
    for each in properties:
        column = each.column
        if named.setdefault(column.key if uses[column.key] == 1 else column.name, each) is not each:
            raise column.unusable("an earlier column has the same name; rename or remove one")
    return named


def _side_by_side(blocks: Sequence[Any]) -> sp.csr_array:
    matrices = []
    for sparse, run in groupby(blocks, sp.issparse):
        neighbours = list(run)
        matrices += neighbours if sparse else [to_sparse(np.column_stack(neighbours))]
    return sp.hstack(matrices, format="csr")
