"""How a feature is named after its column."""

import re
from collections.abc import Sequence

from gerdq_core.data.schema import Field
from gerdq_core.data.spelling import respell


def source_of(name: str) -> str:
    """Name the column behind a feature: `country` for `country=NO`, `title` for `title:graph`, `x` for `x[3]`."""
    return re.sub(r"\[\d+\]$|[=:].*", "", name, count=1, flags=re.DOTALL) or name


def respelt(names: Sequence[str], fields: Sequence[Field]) -> tuple[str, ...]:
    """Write each category as the `fields` do: `mcc=5411.0` as `mcc=5411`, unless both are among the names."""
    known = {field.name: field.categories for field in fields if field.categories}
    written: dict[str, list[str]] = {}
    for column, _, value in (name.partition("=") for name in names):
        if value and column in known:
            written.setdefault(column, []).append(value)
    renamed, taken = {}, set(names)
    for column, values in written.items():
        for value, meant in zip(values, respell(values, known[column]), strict=True):
            if (name := f"{column}={meant}") not in taken:
                taken.add(name)
                renamed[f"{column}={value}"] = name
    return tuple(renamed.get(name, name) for name in names)
