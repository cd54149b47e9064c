"""The zone that stands after a time of day."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

ZONE = (
    r"^(?P<time>.*\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?) ?"
    r"(?P<zone>(?:[A-Z]{1,5} ?)?[+-]\d.*|Z.*|[A-Z][A-Za-z]+/[\w/+-]+|[A-Z]{3,5})$"
)
_OFFSET = re.compile(r"(?:GMT|UTC)? ?([+-])(\d\d?):?(\d\d)?\b")
_HOURS = {
    **dict.fromkeys(("Z", "UTC", "GMT"), 0),
    **{"WEST": 1, "BST": 1, "CEST": 2, "MESZ": 2, "MEZ": 1, "EEST": 3, "MSK": 3, "SAST": 2, "SGT": 8, "HKT": 8},
    **{"JST": 9, "KST": 9, "AWST": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "HST": -10},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8},
}


def zone_of(text: str, beside: set[str]) -> tzinfo | None:
    """Read an offset or a name; None for one that is unknown or stands for several zones, as IST does.

    `GMT+0200` is two hours ahead of UTC. `beside` are the other zones of the column.
    """
    if found := _OFFSET.match(text):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(-offset if found[1] == "-" else offset) if offset < timedelta(days=1) else None
    name = text.partition("[")[0]
    hours = -6 if name == "CST" and "CDT" in beside else _HOURS.get(name)
    if hours is not None:
        return timezone(timedelta(hours=hours)) if hours else UTC
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None
