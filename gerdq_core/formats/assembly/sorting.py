"""Tell from their content which of a pile of files hold nodes, edges, labels, features or a whole graph."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from gerdq_core.formats import names
from gerdq_core.formats.columns import joining
from gerdq_core.formats.columns.labelling import SplitColumns
from gerdq_core.formats.files.any_format import read_content
from gerdq_core.formats.files.documents.document import Document
from gerdq_core.formats.files.header import Expected
from gerdq_core.formats.files.market import read_market
from gerdq_core.formats.files.matrices import Archive, read_matrix
from gerdq_core.formats.files.sniffing import File
from gerdq_core.formats.files.split_tables import under_header_files
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column, Table, flags
from gerdq_core.formats.values import ids

_SAMPLE = 2000


def sort_files(files: Sequence[File], known_parts: Sequence[str], reading: Reading) -> list[str]:
    """Each file's part. `known_parts` are those that other files of the upload were sent as."""
    # What is guessed on the way is said when the files are read as their parts.
    quiet = replace(reading, warnings=[], questions=[], tables=[])
    parts: dict[File, str] = {}
    tables: dict[File, Table] = {}
    matrices = []
    for file in files:
        if file.kind == "matlab" or (file.kind == "npz" and _is_graph(Archive(file, quiet))):
            parts[file] = "graph"
        elif file.kind in ("npy", "npz", "mtx"):
            matrices.append(file)
        elif isinstance(found := _content(file, quiet), Document):
            parts[file] = "graph" if file.kind not in ("text", "parquet") or len(found.nodes.columns) > 1 else "edges"
        else:
            tables[file] = found
    tables = dict(zip(tables, under_header_files(list(tables.values())), strict=True))
    parts |= {file: "edges" for file, table in tables.items() if _has_edges(table, list(tables.values()))}
    for file in matrices:
        taken = {*known_parts, *parts.values()} & {"edges", "graph"}
        parts[file] = "edges" if not taken and _could_be_edges(file, quiet) else "features"
    rest = {file: table for file, table in tables.items() if file not in parts}
    if rest and not {*known_parts, *parts.values()} & {"edges", "graph"}:
        # One of them must hold the edges, or be named in the error.
        file = min(rest, key=lambda file: (bool(rest[file].known(names.ID)), len(rest[file].columns)))
        parts[file] = "edges"
        del rest[file]
    ends = joining.mentions([tables[file] for file, part in parts.items() if part == "edges" and file in tables])
    whole = "graph" in (*known_parts, *parts.values())
    for file, table in rest.items():
        wider = [other for other in rest.values() if len(other.columns) > len(table.columns) or not _only_labels(other)]
        repeats = any(_within(_key(table).text, _key(other).text) > 0.5 for other in wider if other is not table)
        partial = len(rest) == 1 and ("nodes" in known_parts or _within(ends, _key(table).text) < 1 or not len(ends))
        parts[file] = "labels" if _only_labels(table) and (whole or repeats or partial) else "nodes"
    listed = "nodes" in (*known_parts, *parts.values())
    return ["edges" if listed and parts[file] == "graph" else parts[file] for file in files]


def _content(file: File, reading: Reading) -> Table | Document:
    known = {*Expected.of("nodes", reading.options).names, *Expected.of("edges", reading.options).names}
    return read_content(file, Expected("files", known), reading, whole=True)


def _is_graph(archive: Archive) -> bool:
    return bool(archive.first("adj_indptr", "adj_matrix.indptr", "edge_index", "edges"))


def _could_be_edges(file: File, reading: Reading) -> bool:
    if file.kind == "mtx":
        return len(set(read_market(file, "features", reading).shape)) == 1
    matrix = read_matrix(file, "features", reading)
    return matrix.ndim == 2 and (len(set(matrix.shape)) == 1 or (2 in matrix.shape and matrix.dtype.kind in "iu"))


def _has_edges(table: Table, tables: Sequence[Table]) -> bool:
    others = [other for other in tables if other is not table and len(other)]
    source, target = joining.named_ends(table)
    own = table.known(names.ID)
    if source and target and own:
        # Nodes may have attributes named source and target. Then other edges name them, and they name no node.
        pointed_at = _within(joining.mentions([o for o in others if all(joining.named_ends(o))]), own.text) > 0.5
        return not pointed_at or any(_within(source.text, _key(other).text) > 0.5 for other in others)
    if source and target:
        return True
    if own or table.known(names.LABEL) or len(table.columns) < 2:
        return False
    keys = ids.concatenate([_key(other).text for other in others if ids.is_unique(_key(other))])
    columns = [column for column in table.columns if not names.is_row_number(column.name)][:3]
    varied = [c for c in columns if c.is_text or pa.types.is_integer(c.cells.type)]
    varied = [c for c in varied if pc.count_distinct(c.text[:_SAMPLE]).as_py() > min(len(table), _SAMPLE) / 50]
    if not ids.is_unique(_key(table)):
        return True
    return len(table.columns) <= 8 and sum(_within(c.text[1:], keys) > 0.9 for c in varied) >= 2 and len(table) > 1


def _key(table: Table) -> Column:
    return ids.chosen_column(table) or table.known(names.ID) or table.columns[0]


def _only_labels(table: Table) -> bool:
    """Whether it has one column beside its ids and splits, and that could hold classes."""
    taken = [_key(table), table.known(("selected",)), *SplitColumns.of(table, ()).present]
    taken += [table.known(names.LABEL_TIME), table.known(names.KNOWN_AT)]
    rest = [column for column in table.columns if column not in taken and not names.is_row_number(column.name)]
    if len(rest) != 1 or pa.types.is_nested(rest[0].cells.type):
        return False
    named = names.convention(rest[0].name) in (
        *names.LABEL,
        "class",
        "y",
        names.convention(table.options.label_column or "y"),
    )
    return named or (not table.known(names.OWN_ID) and pc.count_distinct(rest[0].text).as_py() <= len(table) / 2)


def _within(values: pa.ChunkedArray, among: pa.ChunkedArray) -> float:
    return float(flags(pc.is_in(values[:_SAMPLE], among)).mean()) if len(values) else 0.0
