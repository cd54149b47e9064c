"""Join tables by node id."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gerdq_core.base.arrays import IntArray
from gerdq_core.base.quoting import listing, quoted
from gerdq_core.data.spelling import FLOAT, whole
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column, Table, flags
from gerdq_core.formats.values import duck

# Our CSV downloads put an apostrophe before what a spreadsheet would take for a formula.
_ESCAPED = r"^'([=+\-@\t\r])"
_PADDED = r"^0+(\d)|\.0+$"
_WORTH_THREADS = 100_000


def chosen_column(table: Table) -> Column | None:
    """The column that the option `id_column` names, which may be one without a name."""
    return None if table.options.id_column is None else table.given(table.options.id_column)


def id_column(table: Table, reading: Reading) -> Column:
    """The column that the option names, or the table's structure; or one with a conventional name, or the first."""
    column = chosen_column(table) or table.fixed("id") or table.known(names.ID)
    if column is None:
        index = [column for column in table.columns if names.is_row_number(column.name) and not column.blank.any()]
        column = index[0] if index else table.columns[0]
        if names.convention(column.name) in names.NODE_HEADER | names.EDGE_HEADER:
            raise table.lacks("column of node ids", 'Name it "id", or set the option id_column')
        if table.named:
            reading.warn(
                f"{table.file}: the column {quoted(column.name)} was read as node ids; id_column names another."
            )
    return column


def as_ids(column: Column, spaces: bool = False) -> Column:
    """The column as text without blanks; with `spaces`, each id behind its Neo4j id space."""
    ids = replace(column, cells=column.text)
    if (blank := ids.blank).any():
        raise column.fault(
            int(blank.argmax()),
            "is blank, but must be a node id; fill it in, or remove the row if it holds units or notes",
        )
    if spaces and (space := names.id_space(column.name)):
        return replace(ids, cells=pc.binary_join_element_wise(space, ids.cells, ":"))
    return ids


def is_unique(column: Column) -> bool:
    cells = column.text if pa.types.is_nested(column.cells.type) else column.cells
    return all(pc.count_distinct(part, "all").as_py() == len(part) for part in (cells[:1000], cells))


def warn_of_look_alikes(node_ids: pa.ChunkedArray, file: str, reading: Reading) -> None:
    """Ids stay as they are written, so one node that was written in two ways has become two."""
    loose = pc.utf8_lower(composed(node_ids))
    if not loose.equals(pc.utf8_lower(node_ids)):
        apart = node_ids.filter(pc.not_equal(composed(node_ids), node_ids))
        reading.warn(
            f"{file}: ids such as {quoted(apart[0].as_py())} store their accents apart from the letters. They match "
            "either form, and are returned as written."
        )
    if pc.any(pc.match_substring_regex(loose, _PADDED)).as_py():
        loose = pc.replace_substring_regex(loose, _PADDED, r"\1")
    changed = flags(pc.not_equal(loose, node_ids))
    if not changed.any() or pc.count_distinct(loose).as_py() == len(loose):
        return
    first = first_rows(distinct(loose)[1])
    twins = np.flatnonzero(first != np.arange(len(first)))
    pair = listing([node_ids[int(k)].as_py() for k in (first[twins[0]], twins[0])])
    reading.warn(
        f"{file}: the ids {pair} look alike, but are two nodes, since ids are text ({len(twins):,} such pairs). "
        "If they are one node, write them alike."
    )


def numbered(count: int, first: int = 0) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(np.arange(first, first + count)).cast(pa.string())])


def concatenate(parts: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    return pa.chunked_array([chunk for part in parts for chunk in part.chunks], pa.string())


def distinct(values: pa.ChunkedArray) -> tuple[pa.ChunkedArray, IntArray]:
    """The distinct values in order of appearance, and each value's position among them."""
    encoded = pc.dictionary_encode(values).chunks
    if not encoded:
        return values, np.zeros(0, np.int32)
    return pa.chunked_array([encoded[-1].dictionary]), np.concatenate([chunk.indices.to_numpy() for chunk in encoded])


def find(values: pa.ChunkedArray, ids: pa.ChunkedArray) -> IntArray:
    """Each value's position among the distinct `ids`, or -1. Failing an exact match, one that looks the same counts."""
    positions = duck.join(values, ids) if len(values) >= _WORTH_THREADS else _index(values, ids)
    if (missed := np.flatnonzero(positions < 0)).size:
        positions[missed] = _index(plain(unescaped(values.take(missed))), plain(ids))
    return positions


def not_a_node(column: Column, row: int, ids: pa.ChunkedArray, where: str, fix: str) -> InputError:
    """The error for an id that is not among `ids`, with a node whose id a spreadsheet may have turned into it."""
    value = pc.replace_substring_regex(pc.utf8_lower(column.text[int(row) : int(row) + 1]), _PADDED, r"\1")
    alike = _index(value, pc.replace_substring_regex(pc.utf8_lower(ids), _PADDED, r"\1"))[0]
    hint = f" (ids are text, so it is not {quoted(ids[int(alike)].as_py())})" if alike >= 0 else ""
    return column.fault(row, f"is not a node of {where}{hint}; {fix}")


def first_rows(positions: IntArray) -> IntArray:
    """For each row, the first row with the same position."""
    first = np.full(positions.max(initial=-1) + 1, len(positions))
    np.minimum.at(first, positions, np.arange(len(positions)))
    return first[positions]


def check_repeats(ids: Column, first: IntArray, columns: Sequence[Column]) -> None:
    """Rows with one id must agree in every one of `columns`."""
    repeats = np.flatnonzero(first != np.arange(len(first)))
    guessed = "" if names.convention(ids.name) in names.ID else f", or name another id_column than {quoted(ids.name)}"
    for column in columns if repeats.size else ():
        differs = flags(pc.not_equal(column.take(repeats).text, column.take(first[repeats]).text))
        if differs.any():
            row = repeats[differs.argmax()]
            raise column.fault(
                row,
                f"is given for node {quoted(ids.value(row))}, which has {quoted(column.value(first[row]))} at "
                f"{column.locate(int(first[row]))}; keep one row for each node" + guessed,
            )


def unescaped(values: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(values, _ESCAPED, r"\1")


def composed(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Accents joined to their letters, which macOS stores apart."""
    return values if pc.all(pc.string_is_ascii(values)).as_py() else pc.utf8_normalize(values, "NFC")


def plain(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Ids without what their writer added: accents are joined, and `7.0` and `1e+05` are `7` and `100000`."""
    values = composed(values)
    if not pc.any(pc.match_substring(values, ".")).as_py() and not pc.any(pc.match_substring(values, "+")).as_py():
        return values
    floats = pc.unique(values.filter(pc.match_substring_regex(values, f"^({FLOAT})$")))
    spelt = pa.array(map(whole, floats.to_pylist()), pa.string())
    return pc.coalesce(pa.chunked_array([spelt]).take(pc.index_in(values, floats)), values)


def _index(values: pa.ChunkedArray, ids: pa.ChunkedArray) -> IntArray:
    if 10 * len(values) < len(ids):
        # Hashing costs more than looking up, so only the ids that occur are hashed.
        occur = np.flatnonzero(flags(pc.is_in(ids, values)))
        return np.append(occur, -1).astype(np.int32)[_hashed(values, ids.take(occur))]
    return _hashed(values, ids)


def _hashed(values: pa.ChunkedArray, ids: pa.ChunkedArray) -> IntArray:
    return np.array(pc.index_in(values, ids).fill_null(-1).to_numpy(), np.int32)
