"""How a feature is named after its column."""

import re


def source_of(name: str) -> str:
    """Name the column behind a feature: `country` for `country=NO`, `title` for `title:graph`, `x` for `x[3]`."""
    return re.sub(r"\[\d+\]$|[=:].*", "", name, count=1, flags=re.DOTALL) or name
