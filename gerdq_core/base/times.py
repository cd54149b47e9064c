"""Moments in time, as microseconds since 1970 in UTC."""

from datetime import UTC, date, datetime, timedelta
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Times: TypeAlias = NDArray[np.int64]

NO_TIME = int(np.iinfo(np.int64).min)
"""A missing time. It comes before all others, so that an undated row has always been there."""
SECOND = 1_000_000
DAY = 86_400 * SECOND
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PLACEHOLDERS_FROM = 84_006 * DAY
"""The year 2200. Warehouses write 9999-12-31 for "not yet"."""


def micros(moment: datetime) -> int:
    """Count from 1970. A moment without a zone is in UTC."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)


def moment_of(time: int) -> datetime:
    return _EPOCH + timedelta(microseconds=int(time))


def date_of(day: int) -> date:
    return _EPOCH.date() + timedelta(days=int(day))


def written(time: int) -> str:
    """Write a time for a message, without the hour where that is midnight."""
    return str(np.datetime64(int(time), "us").astype("datetime64[s]")).replace("T", " ").removesuffix(" 00:00:00")


def days(times: Times) -> NDArray[np.float64]:
    """Convert to days since 1970, with NaN where missing."""
    return np.where(times == NO_TIME, np.nan, times / DAY)


def newest(*columns: Times | None) -> int:
    """Find the latest time that is no placeholder, or NO_TIME."""
    given = (each for each in columns if each is not None)
    return max((int(each.max(where=each < _PLACEHOLDERS_FROM, initial=NO_TIME)) for each in given), default=NO_TIME)
