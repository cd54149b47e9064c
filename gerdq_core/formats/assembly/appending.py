"""One table's rows below another's, when the two were read apart."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gerdq_core.base.quoting import quoted
from gerdq_core.base.times import NO_TIME
from gerdq_core.data.schema import Field, owners
from gerdq_core.data.spelling import respell
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.columns.properties import Description, Properties, Property
from gerdq_core.formats.columns.types import Types
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column, stack

_FORMAT = ("decimal_comma", "day_first", "last_year", "unit")


def described(old: Description, new: Description, file: str) -> Description:
    """The columns are the old ones, with whatever categories and words the new rows add to them."""
    later = {each.name: each for each in new.fields}
    own, theirs = _by_field(old), _by_field(new)
    fields = tuple(_merged(each, later.get(each.name), file) for each in old.fields)
    all_names: list[str] = []
    for each in fields:
        added = set(theirs.get(each.name, ())) - set(own[each.name])
        all_names += sorted((*own[each.name], *added)) if added else own[each.name]
    numbers = set(compress(old.names, old.is_measured))
    lengths = [old.features.shape[0], count := new.features.shape[0]]
    return Description(
        sp.vstack([_under(all_names, numbers, old), _under(all_names, numbers, new)], format="csr"),
        tuple(all_names),
        old.dates,
        {name: np.append(text, new.texts.get(name, np.full(count, "", object))) for name, text in old.texts.items()},
        _table(old.table, new.table, lengths),
        fields,
        {name: np.append(times, new.times.get(name, np.full(count, NO_TIME))) for name, times in old.times.items()},
    )


def awakened(rows: Description, idle: Sequence[str], part: str, reading: Reading) -> Description:
    """Add the features of the `idle` columns, which were blank or constant, if they now vary."""
    if rows.table is None or not (idle := [name for name in idle if name in rows.table.column_names]):
        return rows
    columns = [Property(Column("The version", name, rows.table[name], "row {}".format, scope=part)) for name in idle]
    found = Properties.of([columns], [len(rows.table)], reading).describe(len(rows.table), None, reading)
    values = found.features.toarray() if len(found.names) == len(found.fields) else None
    if not found.names or (values is not None and (values == values[0]).all()):
        return rows
    return replace(
        rows,
        features=sp.hstack([rows.features, found.features], format="csr"),
        names=rows.names + found.names,
        dates=rows.dates + found.dates,
        fields=rows.fields + found.fields,
        times=rows.times | found.times,
    )


def types(old: Types | None, new: Types | None, count: int, spellings: Sequence[str]) -> Types | None:
    """A type keeps its earlier spelling. `count` is the number of new rows."""
    if old is None or new is None:
        return old and old.padded(count)
    written = (*old.names, *respell(new.names, spellings))
    return Types.of(written, np.concatenate([old.codes, len(old.names) + new.codes]))


def _by_field(rows: Description) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {each.name: [] for each in rows.fields}
    for name, owner in zip(rows.names, owners(rows.fields, rows.names), strict=True):
        found[rows.fields[owner].name].append(name)
    return found


def _merged(old: Field, new: Field | None, file: str) -> Field:
    if new is None:
        return old
    if (old.kind, old.width) != (new.kind, new.width):
        raise InputError(
            f"{file}: {quoted(old.name)} must hold what it holds in the parent, and in a list or matrix as many "
            "numbers; correct it, or upload the whole graph anew."
        )
    learned = {name: getattr(new, name) for name in _FORMAT if getattr(old, name) is None}
    return replace(old, categories=tuple(sorted({*old.categories, *new.categories})), **learned)


def _under(all_names: Sequence[str], numbers: set[str], rows: Description) -> sp.csr_array:
    if tuple(all_names) == rows.names:
        return rows.features
    own = {name: k for k, name in enumerate(rows.names)}
    blank = np.zeros((rows.features.shape[0], 2), np.float32)
    blank[:, 1] = np.nan
    columns = np.array([own.get(name, len(own) + (name in numbers)) for name in all_names], int)
    return sp.hstack([rows.features, sp.csr_array(blank)], format="csr")[:, columns].sorted_indices()


def _table(old: pa.Table | None, new: pa.Table | None, lengths: Sequence[int]) -> pa.Table | None:
    if old is None:
        return None
    later = {} if new is None else dict(zip(new.column_names, new.columns, strict=True))
    by_key = {names.key(name): cells for name, cells in later.items()}
    joined = {}
    for name, cells in zip(old.column_names, old.columns, strict=True):
        both = cells, later.get(name, by_key.get(names.key(name)))
        if both[1] is not None and both[1].type == cells.type:
            joined[name] = pa.chunked_array([*cells.chunks, *both[1].chunks], cells.type)
        else:
            joined[name] = stack([None if c is None else Column("", name, c, str) for c in both], lengths).cells
    return pa.table(joined)
