"""Dates and times. A column's format is decided once, from all of its cells, and kept in the schema."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gerdq_core.base.arrays import BoolArray, FloatArray
from gerdq_core.base.times import DAY, NO_TIME, SECOND, Times
from gerdq_core.data.schema import Field
from gerdq_core.formats import names
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column, flags
from gerdq_core.formats.values.numbers import MISSING, plain_numbers, read_numbers
from gerdq_core.formats.values.zones import ZONE, zone_of

DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|(\pL{3,9},? )?(\d\d?[ -]\pL{3,9}\.?[ -]\d\d(\d\d)?|\pL{3,9}\.? \d\d?,? \d{4}))(,?[T ]\d.*)?$"
)
_YEAR_LAST = r"^(?P<a>\d\d?)[-/.](?P<b>\d\d?)[-/.](?P<year>\d{4}|\d\d)\b"
_SHORT_YEAR = r"^(?P<before>\d\d?(?:[-/.]\d\d?[-/.]|[ -]\pL{3,9}\.?[ -]))(?P<year>\d\d)(?P<after>$|[ ,T].*)"
_NAME = re.compile(r"(^|[^a-z])(at|on|ts|dt|day|since|when|dob)$|date|time|stamp|epoch|creat|join|open|born|birth|seen")
_BIRTH = re.compile(r"birth|born|dob")
_NO_DATE = (*MISSING, "nat", "0000-00-00", "0000-00-00 00:00:00", "infinity", "-infinity")
_SERIAL_OF_1970 = 25_569
"""A spreadsheet counts days from the end of 1899."""
_UNIX_SECONDS = (3e8, 4.2e9)
"""From 1979 to 2103."""
_MICROS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
_COMPACT = {"%Y%m%d": 1, "%Y%m%d%H%M": 10**4, "%Y%m%d%H%M%S": 10**6}
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_897
"""The years 1 and 10000."""


@dataclass(frozen=True, eq=False)
class Dates:
    """`times` are NO_TIME where a cell is missing, and where it is `stray`: present, but no date."""

    times: Times
    stray: BoolArray
    form: Field


def read_dates(column: Column, reading: Reading) -> Dates:
    """Read typed, written or numbered dates. A time without a zone is in UTC."""
    earlier, cells = column.earlier, column.cells
    form = earlier if earlier and earlier.kind == "date" else Field(column.key, "date")
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return Dates(_typed(cells), np.zeros(len(cells), bool), form)
    for zone in (None, "UTC") if column.is_text else ():
        with suppress(pa.ArrowInvalid):
            present = pc.if_else(pc.equal(cells, ""), None, cells)
            # Arrow tries every cell before it reports the first fault.
            present[:100].cast(pa.timestamp("us", zone))
            return Dates(_typed(present.cast(pa.timestamp("us", zone))), np.zeros(len(cells), bool), form)
    if plain := plain_numbers(column, None):
        times, form = _numbered(plain.values, form)
        return Dates(times, (times == NO_TIME) & (plain.values > 0), form)
    text = pc.unique(column.text)
    rows, times = pc.index_in(column.text, text).to_numpy(), np.full(len(text), NO_TIME)
    missing = flags(pc.is_in(pc.utf8_lower(text), pa.array(_NO_DATE)))
    written = flags(pc.match_substring_regex(text, rf"{DATE}|^\d{{4}}-|^\d{{8}}T")) & ~missing
    if written.any():
        spelt, form = _with_centuries(text.filter(written), column, form)
        spelt, form = _year_first(spelt, column, form, reading)
        times[written] = _parsed(spelt, column)
    # A few numbers among written dates are slips, unless the column has held numbers before.
    if form.unit or not written.any():
        numbers = read_numbers(replace(column, cells=pa.chunked_array([text]))).values[rows]
        numbered, form = _numbered(np.where(written[rows], np.nan, numbers), form)
        times = np.maximum(times[rows], numbered)
        return Dates(times, (times == NO_TIME) & ~missing[rows] & ~(numbers <= 0), form)
    return Dates(times[rows], ((times == NO_TIME) & ~missing)[rows], form)


def strict_dates(column: Column, reading: Reading) -> Times:
    """Read a column in which every cell must be a date or blank."""
    dates = read_dates(column, reading)
    if dates.stray.any():
        raise column.fault(int(dates.stray.argmax()), 'is not a time; write one like "2024-01-31 09:30"')
    return dates.times


def holds_dates(column: Column) -> bool:
    """Whether the cells are typed as dates, or most are written as such."""
    if not column.is_text:
        return bool(pa.types.is_timestamp(column.cells.type) or pa.types.is_date(column.cells.type))
    cells = column.sample.text
    if pc.any(pc.is_in(pc.utf8_lower(cells), pa.array(_NO_DATE))).as_py():
        cells = pc.unique(column.cells)
        cells = cells.filter(pc.invert(pc.is_in(pc.utf8_lower(cells), pa.array(_NO_DATE))))[:200]
    # The full pattern takes 30 ms to compile, which a table of many columns of numbers or words is spared.
    if not len(cells) or flags(pc.match_substring_regex(cells, r"^[-+]?\d*[.,]?\d{0,3}$|^\D*$")).mean() >= 0.5:
        return False
    return bool(flags(pc.match_substring_regex(cells, DATE)).mean() > 0.5)


def with_day_order(columns: Sequence[Column]) -> list[Column]:
    """Tell a table's columns whether the day comes first, where one of them proves it."""
    dated = (c for c in columns if c.is_text and pc.any(pc.match_substring_regex(c.sample.text, _YEAR_LAST)).as_py())
    proofs = {_proven_order(pc.unique(column.cells)) for column in dated} - {None}
    return [replace(column, day_first=min(proofs, key=bool)) for column in columns] if len(proofs) == 1 else [*columns]


def may_be_dates(column: Column, values: FloatArray) -> str | None:
    """How these numbers would stand for dates, where they lie in such a range and the column's name agrees."""
    low, high = np.nanmin(values), np.nanmax(values)
    named = bool(_NAME.search(names.fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name))))
    # Only a narrow range, from 2000 to 2036, speaks for itself.
    if (named and low >= 10_000 and high < 60_000) or (low >= 36_526 and high < 50_000):
        return "a spreadsheet's serial numbers"
    if named and _unit(values) in _COMPACT:
        return "year, month and day"
    unix = any(_UNIX_SECONDS[0] <= low / unit and high / unit < _UNIX_SECONDS[1] for unit in (1, 1e3, 1e6, 1e9))
    return "Unix times" if unix and (named or re.fullmatch(r"column\d+", column.name)) else None


def _typed(cells: pa.ChunkedArray) -> Times:
    micros = cells.cast(pa.timestamp("us", getattr(cells.type, "tz", None)), safe=False).cast(pa.int64())
    return np.asarray(micros.fill_null(NO_TIME).to_numpy())


def _unit(values: FloatArray) -> str | None:
    """The size of the numbers tells their unit. Placeholders, such as 0 and 99991231, have no say."""
    known = values[(values > 0) & np.isfinite(values)]
    if not len(known):
        return None
    for pattern, scale in _COMPACT.items():
        day = known[known // scale // 10_000 != 9999] // scale
        fits = (day >= 19000101) & (day <= 21001231) & (day % 100 <= 31) & (day % 10_000 <= 1231)
        if fits.sum() >= 0.9 * len(day) and (len(day) or known.min() // scale == 99991231):
            return pattern
    typical = np.median(known)
    return "serial" if typical < 3e6 else next((u for u, size in _MICROS.items() if typical * size < 3e17), "ns")


def _numbered(values: FloatArray, form: Field) -> tuple[Times, Field]:
    """The schema's unit holds, unless it puts most of these numbers in the wrong millennium."""
    import pandas as pd

    def in_unit(unit: str | None) -> FloatArray:
        if unit in _COMPACT:
            digits = np.where((values > 0) & (values < 1e15), values, 0).astype(np.int64).astype(str)
            parsed = pd.to_datetime(digits, format=unit, errors="coerce").as_unit("us")
            return np.where(parsed.isna(), np.nan, parsed.asi8)
        if unit == "serial":
            return ((values - _SERIAL_OF_1970) * 86_400).round(3) * SECOND
        return np.where((values == 0) | (values == -1), np.nan, values * _MICROS[unit or "s"])

    own = _unit(values)
    unit = form.unit or own
    with np.errstate(over="ignore", invalid="ignore"):
        micros = in_unit(unit)
        if own and own != unit and (own in _COMPACT or not abs(np.median(np.nan_to_num(micros, nan=np.inf))) < 1e16):
            micros = in_unit(own)
        usable = (micros >= _FIRST_DAY * DAY) & (micros < _LAST_DAY * DAY)
    return np.where(usable, np.where(usable, micros, 0).round().astype(np.int64), NO_TIME), replace(form, unit=unit)


def _with_centuries(text: pa.Array, column: Column, form: Field) -> tuple[pa.Array, Field]:
    """Write years of two digits in full. The century turns in the widest gap between the column's years."""
    parts = pc.extract_regex(text, _SHORT_YEAR)
    if parts.null_count == len(parts):
        return text, form
    before, year, after = (pc.struct_field(parts, name) for name in ("before", "year", "after"))
    short = year.cast(pa.int64()).fill_null(-1).to_numpy()
    if (last := form.last_year) is None:
        years, now = np.unique(short[short >= 0]), date.today().year
        gaps, ahead = np.diff(years, append=years[0] + 100), 0 if _BIRTH.search(column.key) else 20
        end = now + ahead - (now + ahead - int(years[gaps.argmax()])) % 100
        last = min(max(end, now) + ahead // 2, end + int(gaps.max()) - 1)
    full = pa.array(last - (last - short) % 100).cast(pa.string())
    return pc.coalesce(pc.binary_join_element_wise(before, full, after, ""), text), replace(form, last_year=last)


def _proven_order(text: pa.Array) -> bool | None:
    """A day above 12 tells which comes first, and so do points."""
    parts = pc.extract_regex(text, _YEAR_LAST).drop_null()
    a, b = (pc.struct_field(parts, name).cast(pa.int8()).to_numpy() for name in "ab")
    if lead := int((a > 12).sum()) - int((b > 12).sum()):
        return lead > 0
    return True if pc.any(pc.match_substring_regex(text, r"^\d\d?\.")).as_py() else None


def _year_first(text: pa.Array, column: Column, form: Field, reading: Reading) -> tuple[pa.Array, Field]:
    """Respell `31/01/2024` as `2024-01-31`. The option decides, or else the cells, the schema or the table."""
    parts = pc.extract_regex(text, _YEAR_LAST).drop_null()
    if not len(parts):
        return text, form
    witnesses = column.options.day_first, _proven_order(text), form.day_first, column.day_first
    day_first = next((each for each in witnesses if each is not None), None)
    a, b = (pc.struct_field(parts, name).cast(pa.int8()) for name in "ab")
    if day_first is None and not a.equals(b):
        day_first = False
        message = (
            f"{column.at(int(column.without().blank.argmin()))} was read with the month first; "
            "if the day comes first, set the option day_first."
        )
        choices = {"The month comes first": {"day_first": False}, "The day comes first": {"day_first": True}}
        if reading.is_timeline:
            raise reading.undecided(message.replace("was read with", "may have"), column.scope, choices)
        reading.ask(message, column.scope, choices)
    spelt = pc.replace_substring_regex(text, _YEAR_LAST, r"\3-\2-\1" if day_first else r"\3-\1-\2")
    return spelt, replace(form, day_first=day_first)


def _parsed(text: pa.Array, column: Column) -> Times:
    import pandas as pd

    parts = pc.extract_regex(text, ZONE)
    local = pc.coalesce(pc.struct_field(parts, "time"), text)
    zones = np.array(pc.struct_field(parts, "zone").fill_null("").to_pylist(), object)
    times, todo = np.full(len(text), NO_TIME), flags(pc.match_substring_regex(local, r"^\d{4}"))
    for form in ("ISO8601", "mixed"):
        parsed = pd.to_datetime(local.filter(todo).to_pylist(), format=form, utc=True, errors="coerce")
        times[todo] = parsed.as_unit("us").asi8
        # The lenient parser would turn 2024-13-01 into the 13th of January.
        todo = (times == NO_TIME) & flags(pc.match_substring_regex(local, DATE))
        todo &= ~flags(pc.match_substring_regex(local, r"^\d{4}[-/.](1[3-9]|[2-9]\d)"))
    named = set(zones) - {""}
    for name in named:
        if (zone := zone_of(name, named)) is None:
            row = int(flags(pc.ends_with(column.text, name)).argmax())
            raise column.fault(row, "names a zone that is unknown or has several meanings; write its offset, as +02:00")
        rows = np.flatnonzero((zones == name) & (times != NO_TIME) & (times < (_LAST_DAY - 2) * DAY))
        naive = pd.DatetimeIndex(times[rows].astype("datetime64[us]"))
        aware = naive.tz_localize(zone, ambiguous=np.zeros(len(rows), bool), nonexistent="shift_forward")
        times[rows] = aware.as_unit("us").asi8
    return times
