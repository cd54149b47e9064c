"""The features of rows that come as dicts, read by the graph's schema with the code that reads an upload."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gerdq_core.base.quoting import quoted
from gerdq_core.base.times import DAY, NO_TIME, micros
from gerdq_core.data.schema import Field, owners
from gerdq_core.data.spelling import NULLS
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.columns.features import spelt, words
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column
from gerdq_core.formats.upload import Limits, Options
from gerdq_core.formats.values.dates import read_dates
from gerdq_core.formats.values.numbers import read_numbers

_LARGEST = float(np.finfo(np.float32).max)
_FAR = 3
"""A value is far out when it lies this many widths of the column's range beyond it."""
_WANTED = {
    "number": "a finite number",
    "date": 'a date such as "2024-01-31" or "2024-01-31T09:30:00Z"',
    "list": "a list of {width:,} finite numbers",
    "category": "a category or a list of categories",
    "text": "text",
}


@dataclass
class Values:
    """One row: its features by position, its dates' whole times, and what deserves a warning."""

    features: dict[int, float]
    times: dict[str, int] = field(default_factory=dict)
    unseen: list[str] = field(default_factory=list)
    far: list[str] = field(default_factory=list)


class Cells:
    """Reads values into a graph's features. A number without a value is missing; a category or a text is empty."""

    def __init__(self, fields: Sequence[Field], feature_names: Sequence[str]) -> None:
        self.fields = {each.name: each for each in fields}
        self._position = {name: k for k, name in enumerate(feature_names)}
        owner = [fields[k] for k in owners(fields, feature_names)]
        self._blank = {k: math.nan for k, each in enumerate(owner) if each.is_measured}
        self.sources = [each.name for each in owner]

    def find(self, key: str) -> Field | None:
        return self.fields.get(key) or self.fields.get(names.key(key))

    def blank(self) -> Values:
        return Values(dict(self._blank))

    def put(self, row: Values, column: Field, value: Any, place: str) -> None:
        if is_blank(value) or (isinstance(value, str) and value in NULLS and value.lower() not in column.categories):
            return
        try:
            row.features.update(self._values(row, column, value))
        except (TypeError, ValueError, OverflowError):
            wanted = _WANTED[column.kind].format(width=column.width)
            raise InputError(f"{place}: {quoted(column.name)} must be {wanted} or null, not {quoted(value)}.") from None

    def matrix(self, rows: Sequence[Values]) -> sp.csr_array:
        kept = [sorted((k, value) for k, value in row.features.items() if value) for row in rows]
        data = np.array([value for row in kept for _, value in row], np.float32)
        indices = np.array([k for row in kept for k, _ in row], np.int32)
        indptr = np.cumsum([0, *map(len, kept)], dtype=np.int32)
        return sp.csr_array((data, indices, indptr), (len(rows), len(self._position)))

    def _values(self, row: Values, column: Field, value: Any) -> Iterator[tuple[int, float]]:
        name = column.name
        if column.kind == "text":
            counts = ((self._position.get(f"{name}:{word}"), count) for word, count in _words(as_text(value)).items())
            yield from ((k, count) for k, count in counts if k is not None)
        elif column.kind == "category":
            levels = [f"{name}={level}" for level in _levels(column, value) if level]
            row.unseen += [level for level in levels if level not in self._position and not level.endswith("=na")]
            yield from ((self._position[level], 1) for level in levels if level in self._position)
        elif column.kind == "list":
            items = re.split(r"[,;|\s]+", value.strip("[](){},; ")) if isinstance(value, str) else value
            if not isinstance(items, list | tuple | np.ndarray) or len(items) != column.width:
                raise ValueError
            yield from ((self._position[f"{name}[{k}]"], as_number(item)) for k, item in enumerate(items))
        elif column.kind == "date":
            row.times[name] = time = as_time(value, column)
            yield self._position[name], math.nan if time == NO_TIME else time / DAY
        else:
            number, low, high = as_number(value, column), column.low, column.high
            if (
                low is not None
                and high is not None
                and abs(number - (low + high) / 2) > (_FAR + 0.5) * (high - low) > 0
            ):
                row.far.append(name)
            yield self._position[name], number


def is_blank(value: Any) -> bool:
    return (
        value is None
        or (isinstance(value, str) and not value.strip())
        or (isinstance(value, Real | date) and value != value)
    )


def as_text(value: Any) -> str:
    """Write a string, a number or a truth value as a table's cell has it."""
    if isinstance(value, str):
        return value.encode().decode().strip()
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, Real):
        return str(int(float(value))) if isinstance(value, float) and value.is_integer() else str(value)
    raise TypeError


def as_number(value: Any, column: Field | None = None) -> float:
    """Read a number, a truth value or a string that holds one. NaN stands for none."""
    if isinstance(value, str):
        numbers = read_numbers(_column(value, column))
        if numbers.stray[0]:
            raise ValueError
        value = numbers.values[0]
    elif not isinstance(value, Real | np.bool_ | None):
        raise TypeError
    number = math.nan if value is None else float(value)
    if abs(number) > _LARGEST:
        raise ValueError
    return number


def as_time(value: Any, column: Field | None = None) -> int:
    """Read a date in any spelling that an upload may use. ISO 8601 takes a short cut."""
    if isinstance(value, bool) or (str(value).startswith("-") and not (column and column.unit)):
        raise TypeError
    text = value.isoformat() if isinstance(value, date) else as_text(value)
    with suppress(ValueError):
        if re.match(r"\d{4}-\d\d-\d\d", text):
            return micros(datetime.fromisoformat(text))
    reading = Reading(Options(), Limits(), Path())
    dates = read_dates(_column(text, column), reading)
    # With one cell, nothing else can tell whether the day comes first.
    if dates.stray[0] or reading.questions:
        raise ValueError
    return int(dates.times[0])


def _levels(column: Field, value: Any) -> list[str]:
    """A string is one category, unless it is none that is known and is written as a list of some that are."""
    if isinstance(value, list | tuple | np.ndarray):
        return spelt([as_text(item) for item in value if not is_blank(item)], column.categories)
    if (whole := spelt([as_text(value)], column.categories))[0] in column.categories:
        return whole
    tags = spelt(re.split("[,;]", as_text(value).strip("[](){}")), column.categories)
    return tags if any(tag in column.categories for tag in tags) else whole


def _words(text: str) -> Mapping[str, float]:
    """Count words as an upload does. ASCII takes a short cut, since compiling the general patterns takes 2 ms."""
    if text.isascii():
        return Counter(re.findall("[a-z0-9]+", text.lower()))
    block = words(_column(text, None))
    assert isinstance(block.values, sp.csr_array)
    return {block.suffixes[k][1:]: count for k, count in zip(block.values.indices, block.values.data, strict=True)}


def _column(text: str, earlier: Field | None) -> Column:
    return Column(
        "", earlier.name if earlier else "", pa.chunked_array([[text.strip()]], pa.string()), str, earlier=earlier
    )
