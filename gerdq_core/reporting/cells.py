"""Text that a spreadsheet would run as a formula."""

import re
from collections.abc import Iterable

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
PLAIN_NUMBER = r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?"


def formulas(cells: Iterable[str]) -> list[str]:
    """The cells that get a leading apostrophe in CSV."""
    number = re.compile(PLAIN_NUMBER)
    return [cell for cell in cells if cell.startswith(FORMULA_STARTS) and not number.fullmatch(cell)]
