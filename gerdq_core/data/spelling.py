"""One value, as different programs write it: `5411` and `5411.0`, `t` and `True`, `ok` and `OK`."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal

TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0"), False),
}
FLOAT = r"-?(0|[1-9]\d*)\.0|-?[1-9](\.\d+)?[eE]\+\d\d|-?[1-9]\.\d+E\d\d?"
"""A whole number as pandas, R and Java write a float. A code such as `12E3` is none."""
NULLS = ("\\N", "NULL", "null", "Null", "NaN", "nan", "<NA>", "#N/A", "NaT")
"""What databases, pandas and spreadsheets write for no value. R's `NA` is not here: it is also a place."""
_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--", "\0")


def fold(text: str) -> str:
    """Text without the differences that keyboards, editors and the shift key make."""
    return unicodedata.normalize("NFKC", text).casefold().translate(_PUNCTUATION).strip()


def whole(text: str) -> str:
    """Write `5411.0` and `1e+05` as `5411` and `100000`, and leave any other text."""
    if re.fullmatch(FLOAT, text) and (number := Decimal(text)) == int(number):
        return str(int(number))
    return text


def unify(counts: Mapping[str, int]) -> dict[str, str]:
    """Map each of a column's values to its commonest spelling. Single letters differ by their case."""
    truths = _are_truths(counts) and not all(len(value) == 1 for value in counts)

    def identity(value: str) -> str | bool:
        return TRUTHS[_plain(value)] if truths else value if len(value) == 1 else _plain(value)

    usual = {identity(value): value for value in sorted(counts, key=lambda value: (counts[value], -len(value), value))}
    return {value: usual[identity(value)] for value in counts}


def respell(values: Iterable[str], known: Sequence[str]) -> list[str]:
    """Write each value as the one `known` value that it stands for, or else as it is."""
    values, exact = list(values), set(known)
    unseen = [value for value in values if value not in exact]
    spelt: dict[str, str] = {}
    identities: list[Callable[[str], object]] = [_plain, _number]
    if unseen and _are_truths(known):
        identities.append(lambda value: TRUTHS.get(_plain(value), value))
    for identity in identities if unseen else ():
        meant: dict[object, list[str]] = {}
        for value in exact:
            meant.setdefault(identity(value), []).append(value)
        spelt = {value: own[0] for value in unseen if len(own := meant.get(identity(value), [])) == 1} | spelt
    return [spelt.get(value, value) for value in values]


def _plain(value: str) -> str:
    return fold(whole(value))


def _number(value: str) -> Decimal | str:
    """A spreadsheet drops the zeros of `00501` and of `2.50`."""
    return Decimal(value) if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value := whole(value)) else value


def _are_truths(values: Iterable[str]) -> bool:
    return all(_plain(value) in TRUTHS for value in values)
