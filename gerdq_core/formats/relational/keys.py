"""Finding the keys of tables, and the foreign keys between them, from their names and their values."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gerdq_core.base.quoting import listing, quoted
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.files.databases import NamedTable
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column, flags
from gerdq_core.formats.values import ids

_KEY_WORDS = ("id", "key", "code", "no", "nr", "num", "number", "ref", "fk", "pk", "sk", "uid", "uuid", "guid")
_ROLE_WORDS = re.compile(
    r"by|to|from|via|owner|parent|manager|author|buyer|seller|sender|receiver|recipient|pay(er|ee)|origin|dest\w*"
)
_SAMPLE = 200_000
_FEWEST_VALUES = 5
_BY_NAME, _BY_VALUE, _DOUBTFUL, _LAST_RESORT = 4, 3, 2, 1


@dataclass(frozen=True)
class Keys:
    """The key of each table that has one, and for each table what its foreign keys name."""

    keys: dict[str, str]
    links: dict[str, dict[str, str]]
    entities: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Values:
    """A column's distinct values, as ids."""

    column: Column

    @cached_property
    def distinct(self) -> pa.ChunkedArray:
        return key_text(Column("", "", pa.chunked_array([pc.unique(self.column.cells)]), str), drop_blanks=True)

    @cached_property
    def numbers(self) -> np.ndarray | None:
        whole = len(self.distinct) and pc.all(pc.match_substring_regex(self.distinct, r"^-?\d{1,18}$")).as_py()
        return self.distinct.cast(pa.int64()).to_numpy() if whole else None

    @property
    def is_distinctive(self) -> bool:
        """Whether another column would hardly hold these values by chance, as it would the numbers 1 to 100."""
        return self.numbers is None or self.numbers.min() > 10 * len(self.numbers) + 3000

    def share_in(self, other: "_Values") -> float:
        return float(flags(pc.is_in(self.distinct[:_SAMPLE], other.distinct)).mean()) if len(self.distinct) else 0.0


def key_text(column: Column, drop_blanks: bool = False) -> pa.ChunkedArray:
    """A key's cells as text that is the same however the number was typed, and blank for a null."""
    text = (
        ids.plain(column.without(("\\N", "NULL", "null", "NaN", "nan", "<NA>")).text) if column.is_text else column.text
    )
    return text.filter(pc.not_equal(text, "")) if drop_blanks else text


def words(name: str) -> list[str]:
    """Split a name at its underscores and capitals. `customerid` and `custkey` have two words too."""
    found = re.findall(r"[^\W_]+", names.fold(re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", name)))
    if found and found[-1] not in _KEY_WORDS and (joined := re.fullmatch(r"(.{3,}?)(id|key|code)", found[-1])):
        found[-1:] = joined.groups()
    return found


def stem(name: str) -> str:
    """What a key's name is about: `customer` for `CustomerID`, and `cust` for `o_custkey`."""
    own = [word for word in words(name) if word not in _KEY_WORDS]
    return "".join(own[1:] if own[1:] and len(own[0]) <= 2 else own)


def find_keys(tables: Sequence[NamedTable], reading: Reading) -> Keys:
    by_name, options = {each.name: each for each in tables}, reading.options
    values = {column: _Values(column) for each in tables for column in each.table.columns}
    keys = {each.name: key for each in tables if (key := _own_key(each, values))}
    links: dict[str, dict[str, str]] = {each.name: {} for each in tables}
    entities = _entities(tables, options.entity_columns or (), links)
    declared = {f"{each.name}.{column}": to for each in tables for column, to in each.links.items()}
    for place, to in (declared if options.links is None else options.links).items():
        own, column = _column_at(place, tables)
        other, key = _table_at(to, tables, entities, place, options.links is None)
        if other in by_name:
            keys[other] = key or _named_key(by_name[other], keys.get(other), values[column], values, place)
        links[own.name] |= {column.name: other} if other else {}
    if options.links is None and not declared:
        _guess_links(tables, keys, links, values, reading)
    ordered = {
        each.name: {c.name: links[each.name][c.name] for c in each.table.columns if c.name in links[each.name]}
        for each in tables
    }
    return Keys({name: key.name for name, key in keys.items()}, ordered, entities)


def _singulars(table: str) -> set[str]:
    """What a key may call the table: `category` for `dim_categories`."""
    own = [
        word for word in words(table) if word not in ("dim", "fact", "tbl", "stg", "raw", "dataset", "data", "table")
    ]
    forms = {"".join(own), *own[-1:]} - {""}
    return forms | {re.sub(end, to, form) for form in forms for end, to in (("s$", ""), ("es$", ""), ("ies$", "y"))}


def _is_about(column: str, table: str) -> bool:
    own = stem(column)
    return bool(own) and any(
        own.endswith(form) or (len(own) >= 3 and form.startswith(own)) for form in _singulars(table)
    )


def _is_key_like(name: str) -> bool:
    own = words(name)
    return bool(own) and (own[-1] in _KEY_WORDS or own[0] in ("id", "fk", "pk"))


def _can_be_key(column: Column) -> bool:
    kind = column.cells.type
    return bool(column.is_text or pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _is_unique(values: _Values) -> bool:
    return ids.is_unique(values.column) and len(values.distinct) == len(values.column.cells)


def _own_key(table: NamedTable, values: Mapping[Column, _Values]) -> Column | None:
    """The declared key, or one that is named like this table's, or else a first column without repeats."""
    columns = list(filter(_can_be_key, table.table.columns))
    if chosen := next(
        filter(None, map(table.table.given, filter(None, (table.table.options.id_column, table.key)))), None
    ):
        return chosen
    named = [c for c in columns if names.convention(c.name) in ("id", "key", "pk", "uuid")]
    named += [c for c in columns if _is_key_like(c.name) and stem(c.name) and _is_about(c.name, table.name)]
    first = [c for c in columns if c is table.table.columns[0]]
    usable = (c for c in (*named, *first) if _is_unique(values[c]) and (c in named or not _is_measurement(values[c])))
    return next(usable, named[0] if named else None)


def _is_measurement(values: _Values) -> bool:
    return bool(pc.any(pc.match_substring_regex(values.distinct[:100], r"^-?\d+[.,]\d+$|^\d{4}-\d\d-\d\d")).as_py())


def _entities(tables: Sequence[NamedTable], named: Sequence[str], links: dict[str, dict[str, str]]) -> tuple[str, ...]:
    found = []
    for name in named:
        homes = [(each, column) for each in tables if (column := each.table.given(name))] or [_column_at(name, tables)]
        found.append(entity := homes[0][1].name)
        if entity in links:
            raise InputError(f"entity_columns names {quoted(entity)}, which is a table too; give it in links instead.")
        for each, column in homes:
            links[each.name][column.name] = entity
    return tuple(dict.fromkeys(found))


def _column_at(place: str, tables: Sequence[NamedTable]) -> tuple[NamedTable, Column]:
    owners = [each for each in tables if names.fold(place).startswith(f"{names.fold(each.name)}.")]
    for each in owners:
        if column := each.table.given(place[len(each.name) + 1 :]):
            return each, column
    if owners or len(tables) == 1:
        raise (owners or tables)[0].table.lacks(
            f"column {quoted(place.rpartition('.')[2])}", "Correct the option that names it"
        )
    raise InputError(
        f"No table has the column {quoted(place)}; write a link as table.column. "
        f"The tables are {listing([each.name for each in tables])}."
    )


def _table_at(
    to: str, tables: Sequence[NamedTable], entities: Sequence[str], place: str, may_lack: bool
) -> tuple[str, Column | None]:
    """The table or entity that a link names, and the key if it names that too."""
    for name in (*(each.name for each in tables), *entities):
        if names.fold(name) == names.fold(to):
            return name, None
    if any(names.fold(to).startswith(f"{names.fold(each.name)}.") for each in tables):
        table, key = _column_at(to, tables)
        return table.name, key
    if may_lack:
        return "", None
    raise InputError(
        f"The link {quoted(place)} points at {quoted(to)}, but there is no such table; the tables are "
        f"{listing([each.name for each in tables])}. For values without a table, use entity_columns."
    )


def _named_key(
    table: NamedTable, own: Column | None, link: _Values, values: Mapping[Column, _Values], place: str
) -> Column:
    """The column of `table` that a link means: its key, unless only another holds the link's values."""
    if own and (not len(link.distinct) or link.share_in(values[own]) >= 0.5):
        return own
    shares = {c: link.share_in(values[c]) for c in filter(_can_be_key, table.table.columns)}
    best = max(shares, key=lambda c: (shares[c] >= 0.5 and _is_unique(values[c]), shares[c]), default=None)
    if best is None or not shares[best]:
        raise InputError(
            f"The link {quoted(place)} points at the table {quoted(table.name)}, but no column there holds its values, "
            f"such as {listing(link.distinct[:2].to_pylist())}; correct or remove the link."
        )
    return best


def _guess_links(
    tables: Sequence[NamedTable],
    keys: Mapping[str, Column],
    links: dict[str, dict[str, str]],
    values: Mapping[Column, _Values],
    reading: Reading,
) -> None:
    guesses = [
        (*best, each.name, column.name)
        for each in tables
        for column in filter(_can_be_key, each.table.columns)
        if column.name not in links[each.name]
        and (best := max(_rivals(each.name, values[column], keys, values), default=None))
    ]
    doubtful = []
    for strength, _, to, name, column_name in sorted(guesses, reverse=True):
        if (strength == _LAST_RESORT and to in reached(name, links)) or _is_mutual(name, column_name, to, keys, links):
            continue
        links[name][column_name] = to
        doubtful += [f"{name}.{column_name}"] if strength <= _DOUBTFUL else []
    entities = set(reading.options.entity_columns or ())
    found = {
        f"{name}.{column}": to for name, own in links.items() for column, to in own.items() if column not in entities
    }
    for place in doubtful:
        without = {other: to for other, to in found.items() if other != place}
        reading.ask(
            f"{quoted(place)} was read as a link to the table {quoted(found[place])}, going by its values alone; "
            "the option links names the foreign keys.",
            "",
            {"It is a link": {"links": found}, "It is no link": {"links": without}},
        )


def _is_mutual(
    name: str, column: str, to: str, keys: Mapping[str, Column], links: Mapping[str, Mapping[str, str]]
) -> bool:
    """Two tables with one key would each seem to point at the other."""
    return name in keys and keys[name].name == column and links[to].get(keys[to].name) == name


def _rivals(
    table: str, own: _Values, keys: Mapping[str, Column], values: Mapping[Column, _Values]
) -> Iterator[tuple[int, float, str]]:
    """Yield the tables that a column may point at, each after the strength and the closeness of the match."""
    name, is_key = own.column.name, keys.get(table) is own.column
    hinted = (_is_key_like(name) and bool(stem(name))) or any(map(_ROLE_WORDS.fullmatch, words(name)))
    if is_key and (_is_about(name, table) or not stem(name)):
        return
    for other, key in keys.items():
        if key is own.column:
            continue
        theirs, about = values[key], _is_about(name, other)
        named = (about and (hinted or stem(name) in _singulars(other))) or (
            bool(stem(name)) and stem(name) == stem(key.name)
        )
        head = _Values(own.column.sample)
        if not (named or head.share_in(theirs) >= 0.9) or (share := own.share_in(theirs)) < (0.5 if named else 0.95):
            continue
        if named:
            yield _BY_NAME, share + about + (stem(name) in _singulars(other)), other
        elif len(own.distinct) >= min(_FEWEST_VALUES, len(theirs.distinct)) and theirs.is_distinctive:
            yield _BY_VALUE, share, other
        elif own.numbers is not None and theirs.numbers is not None and not is_key and share >= 0.98:
            # Keys are drawn from all over a table, and a count or a code of some other table is not.
            reach = np.mean((theirs.numbers >= own.numbers.min()) & (theirs.numbers <= own.numbers.max()))
            if reach >= 0.9 and (hinted or other != table):
                yield (
                    _DOUBTFUL if hinted else _LAST_RESORT,
                    float(reach) + len(own.distinct) / len(theirs.distinct),
                    other,
                )


def reached(start: str, links: Mapping[str, Mapping[str, str]]) -> set[str]:
    """The tables and entities that links join to this one, in either direction."""
    found, pairs = {start}, [{name, to} for name, own in links.items() for to in own.values()]
    while more := {name for pair in pairs if pair & found for name in pair} - found:
        found |= more
    return found
