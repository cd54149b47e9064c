"""Numbers as people and spreadsheets write them."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gerdq_core.base.arrays import BoolArray, FloatArray
from gerdq_core.data.spelling import TRUTHS
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column, flags

MISSING = ("", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "nil", "\\n", "-", "?", ".")
_PLAIN = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
# What each way of writing a number becomes, in this order.
_RESPELLINGS = (
    (r"[−–]", "-"),
    (r"^([+-]?)[$€£¥] ?| ?[$€£¥]$", r"\1"),
    (r"^\(([\d.,' ]+)\)$", r"-\1"),
    (r"^([\d.,' ]+)-$", r"-\1"),
    (r"(\d) ?%$", r"\1e-2"),
)
_GROUPED = r"^[+-]?[1-9]\d{{0,2}}([{group}]\d{{3}})+({point}\d*)?$"


@dataclass(frozen=True, eq=False)
class Numbers:
    """`values` are NaN where a cell is missing, and where it is `stray`: present, but not a number."""

    values: FloatArray
    stray: BoolArray
    doubt: str | None = None
    """A warning, when a mark could be for decimals or for thousands."""
    comma: bool | None = None
    """Whether the decimal mark is a comma; None where no cell has depended on it."""


def looks_numeric(cell: str) -> bool:
    return re.fullmatch(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?", cell) is not None


def plain_numbers(column: Column, comma: bool | None) -> Numbers | None:
    """The cells if they are typed as numbers, or written as a program writes them. This is quick."""
    kind, types = column.cells.type, pa.types
    typed = types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind) or types.is_decimal(kind)
    if typed or (column.is_text and not (_likelier_mark(column) if comma is None else comma)):
        with suppress(pa.ArrowInvalid):
            cells = column.cells if typed else pc.if_else(pc.equal(column.cells, ""), None, column.cells)
            # Arrow tries every cell before it reports the first fault.
            cells[:100].cast(pa.float64(), safe=False)
            values = cells.cast(pa.float64(), safe=False).to_numpy()
            has_point = not typed and pc.any(pc.match_substring(column.cells[:1000], ".")).as_py()
            return Numbers(values, np.zeros(len(values), bool), comma=False if has_point else None)
    return None


def read_numbers(column: Column, comma: bool | None = None) -> Numbers:
    """`comma` says whether the decimal mark is a comma; by default the option, the cells or the schema do."""
    comma = column.options.decimal_comma if comma is None else comma
    if plain := plain_numbers(column, comma):
        return plain
    distinct = pc.unique(column.text)
    text = pc.utf8_lower(pc.utf8_normalize(distinct, "NFKC"))
    for pattern, replacement in _RESPELLINGS:
        text = pc.replace_substring_regex(text, pattern, replacement)
    doubtful = None
    if comma is None:
        comma, doubtful = _decimal_mark(text, _likelier_mark(column))
    values = _values(text, comma)
    if column.earlier and {column.earlier.low, column.earlier.high} <= {0, 1}:
        truths = np.array([TRUTHS.get(cell, np.nan) for cell in text.to_pylist()], float)
        values = np.where(np.isnan(values), truths, values)
    stray = np.isnan(values) & ~flags(pc.is_in(text, pa.array(MISSING)))
    rows = pc.index_in(column.text, distinct).to_numpy()
    doubt = None
    if doubtful is not None and not (column.earlier and column.earlier.decimal_comma == comma):
        row = int(np.argmax(rows == doubtful))
        doubt = f"{column.at(row)} was read as {values[doubtful]:g}; if that is wrong, set the option decimal_comma."
    has_mark = pc.any(pc.match_substring_regex(text, r"\d[.,]\d")).as_py()
    return Numbers(values[rows], stray[rows], doubt, comma if has_mark else None)


def strict_numbers(column: Column, reading: Reading, what: str) -> FloatArray:
    """A column in which every cell must be a number; infinities pass."""
    numbers = read_numbers(column)
    if (bad := np.flatnonzero(np.isnan(numbers.values))).size:
        raise column.fault(bad[0], f"is not a number; write {what} there")
    ask_about_mark(numbers, column, reading)
    return numbers.values


def ask_about_mark(numbers: Numbers, column: Column, reading: Reading) -> None:
    if numbers.doubt:
        choices = {"1,234.5": {"decimal_comma": False}, "1.234,5": {"decimal_comma": True}}
        reading.ask(numbers.doubt, column.scope, dict(reversed(choices.items())) if column.decimal_comma else choices)


def _likelier_mark(column: Column) -> bool:
    """Whether a cell that can be read either way has a decimal comma, going by its file and by the schema."""
    return column.decimal_comma or bool(column.earlier and column.earlier.decimal_comma)


def _decimal_mark(text: pa.Array, in_file: bool) -> tuple[bool, int | None]:
    """Whether the mark is a comma: whichever reads more cells. On a tie, also a cell that it decides."""
    if not in_file and not pc.any(pc.match_substring(text, ",")).as_py():
        return False, None
    with_point, with_comma = (_values(text, comma, other_mark=False) for comma in (False, True))
    lead = int(np.isnan(with_point).sum() - np.isnan(with_comma).sum())
    differing = np.flatnonzero(~np.isnan(with_point + with_comma) & (with_point != with_comma))
    if lead or not differing.size:
        return lead > 0, None
    by_comma = "," in text[int(differing[0])].as_py()
    return in_file, None if in_file and by_comma else int(differing[0])


def _values(text: pa.Array, comma: bool, other_mark: bool = True) -> FloatArray:
    """With `other_mark`, a cell such as 0.5 among decimal commas is read too, since it can mean nothing else."""
    group, point = (".", ",") if comma else (",", r"\.")
    grouped = pc.match_substring_regex(text, _GROUPED.format(group=f"{group}' ", point=point))
    text = pc.if_else(grouped, pc.replace_substring_regex(text, f"[{group}' ]", ""), text)
    if not other_mark:
        text = pc.if_else(pc.match_substring(text, group), "", text)
    text = pc.replace_substring(text, ",", ".")
    for word, number in (("true", "1"), ("false", "0")):
        text = pc.if_else(pc.equal(text, word), number, text)
    text = pc.if_else(pc.match_substring_regex(text, _PLAIN), text, None)
    return np.asarray(text.cast(pa.float64()).to_numpy(zero_copy_only=False))
