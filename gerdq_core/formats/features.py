"""What a node table's columns become: numbers, lists of numbers, categories or words.

A feature's name depends on its column's name and values alone, so that next week's export gets the same names.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.base.quoting import quoted
from gerdq_core.formats import names
from gerdq_core.formats.matrices import as_features
from gerdq_core.formats.numbers import read_numbers
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import SPACES, Column, encode, flags
from gerdq_core.formats.upload import Role

MOST_CATEGORIES = 500
MOST_WORDS = 50_000
_FEW_ROWS = 20
_SAMPLE = 200
_LIST_NAME = re.compile(r"(feat(ure)?s?|emb(edding)?s?|vector)$|.*\[\]")
_NUMBER = r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|null|inf)"
_NUMBER_LIST = rf"(?i)^[\[({{]?\s*{_NUMBER}([,;|\s]+{_NUMBER})*[,;\s]*[\])}}]?$"
_DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?[ -]\pL{3,9}[ -]\d\d(\d\d)?)([T ]\d.*)?$"
)


@dataclass(frozen=True, eq=False)
class Block:
    """The features that one column gave, each named by the column's name and a suffix.

    `values` is [N] for a single number, [N, len(suffixes)] otherwise, and None for a column that gave nothing.
    """

    role: Role
    detail: str
    suffixes: Sequence[str] = ()
    values: FloatArray | sp.csr_array | None = None


def column_features(column: Column, ids: Column, reading: Reading, wanted: bool) -> Block:
    """`wanted` keeps a column that the user asked for, although this export makes it look useless."""
    kind = column.cells.type
    if column.blank.all():
        return Block("ignored", "no values")
    if pa.types.is_large_list(kind) and (
        pa.types.is_string(kind.value_type) or pa.types.is_large_string(kind.value_type)
    ):
        return _categories(column, column.cells, reading, wanted)
    if pa.types.is_large_list(kind):
        return _lists(column, column.cells, reading)
    if pa.types.is_temporal(kind):
        return Block("ignored", "dates")
    if pa.types.is_nested(kind) or pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        return Block("ignored", f"values of type {kind}")
    listed = _LIST_NAME.match(names.fold(column.name)) and _mostly(column, _NUMBER_LIST) and _mostly(column, r"[,;|\s]")
    if not listed and (block := _numbers(column, ids, reading, wanted)):
        return block
    if _mostly(column, _DATE):
        return Block("ignored", "dates")
    if _mostly(column, _NUMBER_LIST):
        return _lists(column, _split(column, r"[,;|\s]+"), reading)
    tags = "[]" in column.name or names.convention(column.name) in names.NODE_TYPE or _mostly(column, r"^\[.*\]$")
    return _categories(column, _split(column, r"\s*[,;]\s*") if tags else None, reading, wanted)


def words(column: Column) -> Block:
    """Counts of each word. Chinese characters stand alone, since nothing marks where their words end."""
    text = pc.replace_substring_regex(pc.utf8_normalize(column.text, "NFKC"), r"(\p{Han})", r" \1 ")
    vocabulary, counts = _counts(pc.split_pattern_regex(text, r"[^\pL\pM\pN]+"))
    if len(vocabulary) > MOST_WORDS:
        common = np.sort(np.argsort(-np.bincount(counts.indices), kind="stable")[:MOST_WORDS])
        vocabulary, counts = [vocabulary[k] for k in common], counts[:, common]
    return Block("text", f"{len(vocabulary):,} words", [f":{word}" for word in vocabulary], counts)


def holds_names(n_values: int, n_distinct: int) -> bool:
    return n_values >= _FEW_ROWS and n_distinct > 0.9 * n_values


def _numbers(column: Column, ids: Column, reading: Reading, wanted: bool) -> Block | None:
    numbers = read_numbers(column, reading)
    n_read = int((~np.isnan(numbers.values)).sum())
    if n_read <= numbers.stray.sum():
        return None if numbers.stray.any() else Block("ignored", "no values")
    if not wanted and n_read >= _FEW_ROWS and _repeats(ids, numbers.values, reading):
        return Block("ignored", "repeats the id")
    if numbers.doubt:
        reading.warn(numbers.doubt)
    values = as_features(numbers.values)
    if (bad := np.flatnonzero(numbers.stray | (np.isnan(values) & ~np.isnan(numbers.values)))).size:
        reading.warn(
            f"{column.at(bad[0])} is not a finite number, and counts as missing ({len(bad):,} in this column)."
        )
    return Block("number", _missing(values), [""], values)


def _repeats(ids: Column, values: FloatArray, reading: Reading) -> bool:
    rows = np.flatnonzero(~np.isnan(values))[:_SAMPLE]
    if not re.fullmatch(rf"0*{values[rows[-1]]:.0f}", ids.value(rows[-1])):
        return False
    return np.array_equal(read_numbers(ids.take(rows), reading).values, values[rows])


def _lists(column: Column, lists: pa.ChunkedArray, reading: Reading) -> Block:
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    if not lengths.any():
        return Block("ignored", "no values")
    width, count = Counter(lengths[lengths > 0].tolist()).most_common(1)[0]
    if (odd := np.flatnonzero((lengths > 0) & (lengths != width))).size:
        if len(odd) > max(1, count / 10):
            reading.warn(f"{column.file}: the lists in column {quoted(column.name)} vary in length, and were left out.")
            return Block("ignored", "lists that vary in length")
        raise column.fault(
            odd[0], f"has {lengths[odd[0]]} numbers where others have {width}; complete it or leave it blank"
        )
    reading.limits.check("features", width, column.file)
    reading.limits.check("expanded_bytes", 4 * width * len(lengths), column.file)
    items = pc.list_flatten(lists)
    if pa.types.is_nested(items.type) or pa.types.is_temporal(items.type):
        return Block("ignored", f"lists of {items.type}")
    rows = np.flatnonzero(lengths)
    cells = Column(column.file, column.name, items, lambda item: column.locate(int(rows[item // width])))
    numbers = read_numbers(cells, reading, comma=False)
    if numbers.stray.any():
        raise cells.fault(
            int(numbers.stray.argmax()), "is not a number; correct it, or name the column in ignore_columns"
        )
    values = np.full((len(lengths), width), np.nan, np.float32)
    values[rows] = as_features(numbers.values).reshape(-1, width)
    detail = ", ".join(filter(None, [f"{width:,} numbers", _missing(values)]))
    return Block("list", detail, [f"[{k}]" for k in range(width)], values)


def _categories(column: Column, lists: pa.ChunkedArray | None, reading: Reading, wanted: bool) -> Block:
    """One flag for each value or, where cells are `lists`, for each item."""
    items = column.text if lists is None else pc.list_flatten(lists).fill_null("")
    items = items.filter(pc.not_equal(items, ""))
    n_distinct = pc.count_distinct(items).as_py()
    if not wanted and (n_distinct > MOST_CATEGORIES or holds_names(len(items), n_distinct)):
        return Block("ignored", f"{n_distinct:,} different values; text_columns would use its words")
    reading.limits.check("features", n_distinct, column.file)
    if lists is None:
        values, codes = encode(column.text, names.fold)
        matrix = _tally(np.arange(len(codes)), codes, (len(codes), len(values)))
    else:
        values, matrix = _counts(lists)
    if len(values) <= 1 and not wanted:
        return Block("ignored", "one value")
    return Block("category", f"{len(values):,} values", [f"={value}" for value in values], matrix.sign())


def _counts(lists: pa.ChunkedArray) -> tuple[list[str], sp.csr_array]:
    values, codes = encode(pc.list_flatten(lists).fill_null(""), lambda item: names.fold(item).strip("'\""))
    rows = np.repeat(np.arange(len(lists)), pc.list_value_length(lists).fill_null(0).to_numpy())
    return values, _tally(rows, codes, (len(lists), len(values)))


def _tally(rows: IntArray, codes: IntArray, shape: tuple[int, int]) -> sp.csr_array:
    named = codes >= 0
    return sp.csr_array((np.ones(named.sum(), np.float32), (rows[named].astype(np.int32), codes[named])), shape=shape)


def _split(column: Column, separator: str) -> pa.ChunkedArray:
    inner = pc.utf8_trim(column.text, f"[](){{}},;{SPACES}")
    return pc.split_pattern_regex(pc.if_else(pc.equal(inner, ""), None, inner), separator)


def _mostly(column: Column, pattern: str) -> bool:
    sample = column.take(np.flatnonzero(~column.blank)[:_SAMPLE]).text
    return bool(flags(pc.match_substring_regex(sample, pattern)).mean() > 0.5)


def _missing(values: FloatArray) -> str:
    return f"{count:,} missing" if (count := int(np.isnan(values).sum())) else ""
