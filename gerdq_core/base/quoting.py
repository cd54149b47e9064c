"""Users' text as it stands in a message: in quotes, on one line, and short."""

import json
from collections.abc import Sequence

_MOST_ITEMS = 10


def quoted(value: object, longest: int = 80) -> str:
    text = str(value).encode(errors="replace").decode()
    return json.dumps(text if len(text) <= longest else text[:longest] + "…", ensure_ascii=False)


def listing(values: Sequence[object]) -> str:
    return abridged([quoted(value) for value in values[:_MOST_ITEMS]], len(values)) or "none"


def abridged(items: Sequence[str], count: int) -> str:
    """List the first few of `count` items."""
    rest = f" and {count - _MOST_ITEMS:,} more" if count > _MOST_ITEMS else ""
    return ", ".join(items[:_MOST_ITEMS]) + rest
