"""What a table's columns become: numbers, dates, lists of numbers, categories or words.

A feature's name depends on its column's name and values alone, so that next week's export gets the same names.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.base.quoting import quoted
from gerdq_core.base.times import Times, days
from gerdq_core.data.schema import Field
from gerdq_core.data.spelling import NULLS, respell, whole
from gerdq_core.formats import names
from gerdq_core.formats.files.matrices import as_features, loses_digits
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import SPACES, Column, encode, flags
from gerdq_core.formats.upload import Role
from gerdq_core.formats.values.dates import holds_dates, may_be_dates, read_dates
from gerdq_core.formats.values.numbers import Numbers, ask_about_mark, plain_numbers, read_numbers

MOST_CATEGORIES = 500
MOST_WORDS = 50_000
_FEW_ROWS = 20
_SAMPLE = 200
_LIST_NAME = re.compile(r"(feat(ure)?s?|emb(edding)?s?|vector)$|.*\[\]")
_NUMBER = r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|null|inf)"
_BETWEEN_NUMBERS = r"[,;|\s]+"
_NUMPY_SCALAR = r"\b(np\.\w+|tensor|array)\(([^()]*?)(, dtype=[\w.]+)?\)"
_NUMBER_LIST = rf"(?i)^[\[({{]?\s*{_NUMBER}([,;|\s]+{_NUMBER})*[,;\s]*[\])}}]?$"


@dataclass(frozen=True, eq=False)
class Block:
    """The features that one column gave, each named by the column's name and a suffix.

    `values` is [N] for a single number, [N, len(suffixes)] otherwise, and None for a column that gave nothing.
    `is_loss` marks a column that gave nothing although it holds something. `form` is what the schema keeps, and
    `times` are those of a date column.
    """

    role: Role
    detail: str
    suffixes: Sequence[str] = ()
    values: FloatArray | sp.csr_array | None = None
    is_loss: bool = False
    form: Field | None = None
    times: Times | None = None
    has_strays: bool = False


def column_features(column: Column, ids: Column | None, reading: Reading, kind: Role | None, wanted: bool) -> Block:
    """Read a column as `kind`, or as its cells suggest.

    `wanted` keeps a column that the user asked for, although this export makes it look useless.
    """
    cells, known = column.cells.type, column.earlier.categories if column.earlier else ()
    column = column.without([word for word in NULLS if word.lower() not in known])
    if kind == "text":
        return words(column)
    if column.blank.all():
        return Block("ignored", "no values")
    if holds_tags(column) or (kind == "category" and pa.types.is_large_list(cells)):
        return _categories(column, column.cells.cast(pa.large_list(pa.string())), reading, wanted)
    if pa.types.is_large_list(cells):
        return _lists(column, column.cells, reading)
    if pa.types.is_nested(cells) or pa.types.is_binary(cells) or pa.types.is_large_binary(cells):
        return Block("ignored", f"values of type {cells}", is_loss=True)
    if kind == "date" or (kind is None and holds_dates(column)):
        return _dated(column, reading)
    if kind != "category" and (plain := plain_numbers(column, column.options.decimal_comma)):
        return _numbers(column, plain, ids, reading, kind, wanted) or Block("ignored", "no values")
    listed = _mostly(column, _NUMBER_LIST) and _mostly(column, r"[,;|\s]", 0)
    if kind == "category":
        return _categories(column, _split(column, _BETWEEN_NUMBERS) if listed else _tags(column), reading, wanted)
    if kind == "list":
        return _lists(column, _split(column, _BETWEEN_NUMBERS), reading)
    numeric = not (listed and _is_no_number(column)) and not read_numbers(column.sample).stray.all()
    if numeric and (block := _numbers(column, read_numbers(column), ids, reading, kind, wanted)):
        return block
    if _mostly(column, _NUMBER_LIST):
        return _lists(column, _split(column, _BETWEEN_NUMBERS), reading)
    if _mostly(column, _NUMPY_SCALAR):
        bare = pc.replace_substring_regex(column.text, _NUMPY_SCALAR, r"\2")
        return column_features(replace(column, cells=bare), ids, reading, kind, wanted)
    if _mostly(column, r"^(\w+\()?\[[^\]]*[\d.],? +\.\.\.,? +-?\d"):
        reading.warn(f"{column.sample.at(0)} is a vector printed with a gap, and was left out; export it in full.")
        return Block("ignored", "vectors with a gap")
    if _mostly(column, r"^\{.*:.*\}$"):
        reading.warn(f"{column.sample.at(0)} is an object, whose keys are not read; give each a column of its own.")
    if kind == "number":
        raise column.fault(int(column.blank.argmin()), "is not a number; correct it, or the option number_columns")
    return _categories(column, _tags(column), reading, wanted)


def holds_tags(column: Column) -> bool:
    """Whether the cells are lists of text."""
    cells = column.cells.type
    return bool(pa.types.is_large_list(cells) and cells.value_type in (pa.string(), pa.large_string()))


def words(column: Column) -> Block:
    """Counts of each word. Chinese characters stand alone, since nothing marks where their words end."""
    text = pc.replace_substring_regex(pc.utf8_normalize(column.text, "NFKC"), r"(\p{Han})", r" \1 ")
    vocabulary, counts = _counts(pc.split_pattern_regex(text, r"[^\pL\pM\pN]+"))
    if len(vocabulary) > MOST_WORDS:
        common = np.sort(np.argsort(-np.bincount(counts.indices), kind="stable")[:MOST_WORDS])
        vocabulary, counts = [vocabulary[k] for k in common], counts[:, common]
    return Block(
        "text",
        f"{len(vocabulary):,} words",
        [f":{word}" for word in vocabulary],
        counts,
        form=Field(column.key, "text"),
    )


def holds_names(n_values: int, n_distinct: int) -> bool:
    return n_values >= _FEW_ROWS and n_distinct > 0.9 * n_values


def _is_no_number(column: Column) -> bool:
    """Whether cells such as `7,101,230` are lists: the column's name says so, or others cannot be one number."""
    if _LIST_NAME.match(names.fold(column.name)) and _mostly(column, r"[,;|\s]"):
        return True
    return _mostly(column, r"^\d+(,\d+){2,}$", 0) and not _mostly(
        column, r"^\d+$|^[1-9]\d{0,2}(,\d{3})+(\.\d*)?$", 0.95
    )


def _numbers(
    column: Column, numbers: Numbers, ids: Column | None, reading: Reading, kind: Role | None, wanted: bool
) -> Block | None:
    n_read = int((~np.isnan(numbers.values)).sum())
    if n_read <= numbers.stray.sum():
        return None if numbers.stray.any() else Block("ignored", "no values")
    if ids and not wanted and n_read >= _FEW_ROWS and _repeats(ids, numbers.values):
        return Block("ignored", "repeats the id")
    ask_about_mark(numbers, column, reading)
    if kind is None and np.nanmax(numbers.values) >= 1e12 and _mostly(column, r"^\d{1,3}(,\d{3}){4,}$", 0):
        reading.ask(
            f"{column.at(int(np.nanargmax(numbers.values)))} was read as one number; if it is a list of codes, "
            "name the column in category_columns.",
            column.scope,
            {"One number": _named_in(column, "number"), "A list of codes": _named_in(column, "category")},
        )
    if kind is None and (form := may_be_dates(column, numbers.values)):
        choices = {"Numbers": _named_in(column, "number"), "Dates": _named_in(column, "date")}
        place = column.at(int(np.isnan(numbers.values).argmin()))
        # A fitted model may know a node's column as plain numbers, and would misread days under the same name.
        if column.part == "edges" and form == "Unix times":
            text = f"{place} was read as a Unix time; number_columns makes the column plain numbers."
            reading.ask(text, column.scope, dict(reversed(choices.items())))
            return _dated(column, reading)
        text = f"{place} was read as a plain number; if the column holds dates as {form}, name it in date_columns."
        reading.ask(text, column.scope, choices)
    values = as_features(numbers.values)
    _warn_of_strays(column, numbers.stray | (np.isnan(values) & ~np.isnan(numbers.values)), "a finite number", reading)
    if loses_digits(numbers.values):
        reading.caution(
            f"{column.file}: the numbers in column {quoted(column.name)} differ only after their seventh digit, "
            "which features do not keep; subtract a constant from them, or name the column in category_columns."
        )
    return Block("number", _missing(values), [""], values, form=Field(column.key, "number", numbers.comma))


def _named_in(column: Column, kind: Role) -> dict[str, Any]:
    """The options that give the column this kind."""
    return {f"{kind}_columns": [*getattr(column.options, f"{kind}_columns"), column.name]}


def _dated(column: Column, reading: Reading) -> Block:
    dates = read_dates(column, reading)
    _warn_of_strays(column, dates.stray, "a date", reading)
    values = as_features(days(dates.times))
    return Block("date", _missing(values), [""], values, False, dates.form, dates.times, bool(dates.stray.any()))


def _warn_of_strays(column: Column, stray: BoolArray, what: str, reading: Reading) -> None:
    if count := int(stray.sum()):
        reading.caution(
            f"{column.at(int(stray.argmax()))} is not {what}, and counts as missing ({count:,} in this column)."
        )


def _repeats(ids: Column, values: FloatArray) -> bool:
    rows = np.flatnonzero(~np.isnan(values))[:_SAMPLE]
    if not re.fullmatch(rf"0*{values[rows[-1]]:.0f}", ids.value(rows[-1])):
        return False
    return np.array_equal(read_numbers(ids.take(rows)).values, values[rows])


def _lists(column: Column, lists: pa.ChunkedArray, reading: Reading) -> Block:
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    if not lengths.any():
        return Block("ignored", "no values")
    width, count = Counter(lengths[lengths > 0].tolist()).most_common(1)[0]
    if (odd := np.flatnonzero((lengths > 0) & (lengths != width))).size:
        if len(odd) <= max(_mostly(column, r"^[\[({]") or not column.is_text, count / 10):
            raise column.fault(
                odd[0],
                f"has {lengths[odd[0]]} numbers where others have {width}; complete the list or leave it blank, "
                "or name the column in category_columns if the numbers are codes",
            )
        return _ragged(column, lists, reading)
    reading.limits.check("features", width, column.file)
    reading.limits.check("expanded_bytes", 4 * width * len(lengths), column.file)
    items = pc.list_flatten(lists)
    if pa.types.is_nested(items.type) or pa.types.is_temporal(items.type):
        return Block("ignored", f"lists of {items.type}", is_loss=True)
    rows = np.flatnonzero(lengths)
    cells = Column(column.file, column.name, items, lambda item: column.locate(int(rows[item // width])))
    numbers = read_numbers(cells, comma=False)
    if numbers.stray.any():
        raise cells.fault(
            int(numbers.stray.argmax()), "is not a number; correct it, or name the column in ignore_columns"
        )
    values = np.full((len(lengths), width), np.nan, np.float32)
    values[rows] = as_features(numbers.values).reshape(-1, width)
    detail = ", ".join(filter(None, [f"{width:,} numbers", _missing(values)]))
    return Block("list", detail, [f"[{k}]" for k in range(width)], values, form=Field(column.key, "list", width=width))


def _ragged(column: Column, lists: pa.ChunkedArray, reading: Reading) -> Block:
    """Lists of whole numbers that vary in length are codes, such as the numbers of a text's words."""
    lists_vary = f"{column.file}: the lists in column {quoted(column.name)} vary in length"
    if not pa.types.is_nested(lists.type.value_type):
        codes = lists.cast(pa.large_list(pa.string()))
        if flags(pc.utf8_is_digit(pc.list_flatten(codes))).all():
            reading.warn(f"{lists_vary}, so each number in them was read as a code with a flag of its own.")
            return _categories(column, codes, reading, wanted=True)
    reading.warn(f"{lists_vary}, and were left out.")
    return Block("ignored", "lists that vary in length")


def _categories(column: Column, lists: pa.ChunkedArray | None, reading: Reading, wanted: bool) -> Block:
    """One flag for each value or, where cells are `lists`, for each item."""
    known = column.earlier.categories if column.earlier else ()
    if lists is None and "na" not in known and is_na_null(column, known):
        column = column.without(["NA"])
    items = column.text if lists is None else pc.list_flatten(lists).fill_null("")
    items = items.filter(pc.not_equal(items, ""))
    n_distinct = pc.count_distinct(items).as_py()
    if not wanted and (n_distinct > MOST_CATEGORIES or holds_names(len(items), n_distinct)):
        return Block("ignored", f"{n_distinct:,} different values; text_columns would use its words", is_loss=True)
    reading.limits.check("features", n_distinct, column.file)
    if lists is None:
        values, codes = encode(column.text, _speller(column.text, known))
        matrix = _tally(np.arange(len(codes)), codes, (len(codes), len(values)))
    else:
        values, matrix = _counts(lists, _speller(items, known))
    if len(values) <= 1 and not wanted:
        return Block("ignored", "one value")
    form = Field(column.key, "category", listed=lists is not None, categories=tuple(values))
    return Block("category", f"{len(values):,} values", [f"={value}" for value in values], matrix.sign(), form=form)


def is_na_null(column: Column, known: Sequence[str] = ()) -> bool:
    """Whether `NA` is R's word for null, and no code such as Namibia's: nothing else is blank or has two letters."""
    if not column.is_text or pc.index(column.cells, "NA").as_py() < 0 or any(len(name) == 2 for name in known):
        return False
    return pc.count_distinct(column.cells.filter(pc.match_substring_regex(column.cells, "^([A-Z]{2})?$"))).as_py() == 1


def spelt(values: Sequence[str], known: Sequence[str]) -> list[str]:
    """Name the category that each value stands for: one of those `known`, however it is written, or a new one."""
    folded = [names.fold(value).strip("'\"") for value in values]
    plain = [
        name if name in known else names.fold(whole(value.strip())).strip("'\"")
        for name, value in zip(folded, values, strict=True)
    ]
    return respell(plain, known)


def _speller(cells: pa.ChunkedArray, known: Sequence[str]) -> Callable[[str], str]:
    values = pc.unique(cells).to_pylist()
    spelling = dict(zip(values, spelt(values, known), strict=True))
    return lambda value: spelling.get(value, "")


def _counts(lists: pa.ChunkedArray, rename: Callable[[str], str] = names.fold) -> tuple[list[str], sp.csr_array]:
    values, codes = encode(pc.list_flatten(lists).fill_null(""), rename)
    rows = np.repeat(np.arange(len(lists)), pc.list_value_length(lists).fill_null(0).to_numpy())
    return values, _tally(rows, codes, (len(lists), len(values)))


def _tally(rows: IntArray, codes: IntArray, shape: tuple[int, int]) -> sp.csr_array:
    named = codes >= 0
    return sp.csr_array((np.ones(named.sum(), np.float32), (rows[named].astype(np.int32), codes[named])), shape=shape)


def _tags(column: Column) -> pa.ChunkedArray | None:
    """The cells as lists, if they are written as such."""
    listed = "[]" in column.name or names.convention(column.name) in names.NODE_LABELS or _mostly(column, r"^\[.*\]$")
    return _split(column, r"\s*[,;]\s*") if listed or (column.earlier and column.earlier.listed) else None


def _split(column: Column, separator: str) -> pa.ChunkedArray:
    inner = pc.utf8_trim(column.text, f"[](){{}},;{SPACES}")
    return pc.split_pattern_regex(pc.if_else(pc.equal(inner, ""), None, inner), separator)


def _mostly(column: Column, pattern: str, share: float = 0.5) -> bool:
    """Whether more than this share of the first cells match."""
    return column.is_text and bool(flags(pc.match_substring_regex(column.sample.text, pattern)).mean() > share)


def _missing(values: FloatArray) -> str:
    return f"{count:,} missing" if (count := int(np.isnan(values).sum())) else ""
