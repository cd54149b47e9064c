"""A table, or a graph's two tables, from a file of any format."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gerdq_core.errors import InputError, UnsupportedFormatError
from gerdq_core.formats import names
from gerdq_core.formats.files.counts import check_columns
from gerdq_core.formats.files.delimited import read_delimited
from gerdq_core.formats.files.documents.document import Document
from gerdq_core.formats.files.documents.gexf import GexfReader
from gerdq_core.formats.files.documents.gml import read_gml
from gerdq_core.formats.files.documents.graphml import GraphmlReader
from gerdq_core.formats.files.documents.grids import read_grid
from gerdq_core.formats.files.documents.listings import read_listing
from gerdq_core.formats.files.documents.pajek import read_pajek
from gerdq_core.formats.files.header import Expected
from gerdq_core.formats.files.json_files import read_json
from gerdq_core.formats.files.sniffing import File
from gerdq_core.formats.files.split_tables import with_partition
from gerdq_core.formats.files.workbook import read_workbook
from gerdq_core.formats.reading import Reading, parsing
from gerdq_core.formats.table import Table, flags, make_table
from gerdq_core.formats.values.numbers import read_numbers

_ID_OR_END = {*names.ID, *names.SOURCE}
_SPARK_VECTOR = ["type", "size", "indices", "values"]
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


_DOCUMENTS: dict[str, Callable[[File, Reading], Document]] = {
    "graphml": lambda file, reading: GraphmlReader(file, reading).read(),
    "gexf": lambda file, reading: GexfReader(file, reading).read(),
    "gml": read_gml,
    "pajek": read_pajek,
}


def read_table(file: File, expected: Expected, reading: Reading) -> Table:
    """A table of nodes, labels or scores. Of a whole graph, that is its nodes."""
    found = read_content(file, expected, reading, whole=False)
    return found.nodes.as_part(expected.part, reading.options) if isinstance(found, Document) else found


def read_content(file: File, expected: Expected, reading: Reading, whole: bool) -> Table | Document:
    """A table is `named` unless no expected header was found. With `whole`, a workbook may hold nodes beside edges."""
    found = _parsed(file, expected, reading, whole)
    if isinstance(found, Table):
        table = _without_totals(with_partition(found, file).as_part(expected.part, reading.options), reading)
        table = _with_cytoscape_ends(table) if expected.part in ("edges", "files") else table
        edges = table.as_part("edges", reading.options) if expected.part == "files" else table
        found = _apoc_halves(table) or (read_grid(edges, reading) if edges.part == "edges" else None) or table
    if isinstance(found, Document):
        nodes, edges = found.nodes.as_part("nodes", reading.options), found.edges.as_part("edges", reading.options)
        found = replace(found, nodes=nodes, edges=edges)
    reading.tables += [found] if isinstance(found, Table) else [found.nodes, found.edges]
    return found


def _parsed(file: File, expected: Expected, reading: Reading, whole: bool) -> Table | Document:
    if file.kind in _DOCUMENTS:
        return _DOCUMENTS[file.kind](file, reading)
    match file.kind:
        case "text":
            listing = read_listing(file, reading) if expected.part in ("edges", "files") else None
            return listing or read_delimited(file, expected, reading)
        case "xlsx":
            return read_workbook(file, expected, reading, whole)
        case "json":
            return read_json(file, expected, reading)
        case "parquet":
            return _read_parquet(file, expected.part, reading)
        case "sqlite" | "duckdb":
            raise UnsupportedFormatError(f"{file.name} is a database; send it as the part tables.")
    part = "features" if file.kind in ("npy", "mtx") else "graph"
    raise InputError(
        f"{file.name} is a {file.kind} file, but the {expected.part} must be a table (CSV, Parquet, JSON Lines "
        f"or xlsx); did you mean to send it as the part {part}?"
    )


def _with_cytoscape_ends(table: Table) -> Table:
    """Cytoscape's edge table has the ends only in each edge's name: `a (binds) b`."""
    if not table.known(("interaction",)) or table.known(names.SOURCE) or table.options.source_column:
        return table
    name = table.known(("sharedname", "name"))
    if (
        name is None
        or (parts := pc.extract_regex(name.text, r"^(?P<source>.+?) \([^()]*\) (?P<target>.+)$")).null_count
    ):
        return table
    ends = (replace(name, name=end, cells=pc.struct_field(parts, end)) for end in ("source", "target"))
    rest = (
        c
        for c in table.columns
        if names.convention(c.name) not in ("sharedname", "name", "sharedinteraction", "selected")
    )
    return replace(table, columns=(*ends, *rest))


def _apoc_halves(table: Table) -> Document | None:
    """Neo4j's APOC writes nodes and edges into one table."""
    start, own = table.known(("_start", "start.id")), table.known(names.ID)
    if not (start and own and start.blank.any()):
        return None
    nodes, edges = (table.take(np.flatnonzero(start.blank == blank)) for blank in (True, False))
    nodes, edges = (
        replace(half, columns=tuple(c for c in half.columns if not c.blank.all()) or half.columns, properties=True)
        for half in (nodes, edges)
    )
    return Document(nodes, edges, directed=True)


def _read_parquet(file: File, part: str, reading: Reading) -> Table:
    with parsing(file, "Parquet"), pa.OSFile(str(file.path)) as stream:
        parquet = pq.ParquetFile(stream, coerce_int96_timestamp_unit="us")
        reading.limits.check(
            "edges" if part in ("edges", "files", "tables") else "nodes", parquet.metadata.num_rows, file.name
        )
        check_columns(parquet.metadata.num_columns, file)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        # Not from the metadata of each column: Arrow aborts the process when that is damaged.
        declared = sum(max(group.total_byte_size, group.num_rows * group.num_columns) for group in groups)
        reading.limits.check("expanded_bytes", declared, file.name)
        batches, size = [], 0
        # Repeated values take no room in the file, so only reading shows their size.
        for batch in parquet.iter_batches(2**14):
            batches.append(batch)
            reading.limits.check("expanded_bytes", size := size + batch.nbytes, file.name)
        content = pa.Table.from_batches(batches, parquet.schema_arrow)
        for place, kind in enumerate(content.schema.types):
            if pa.types.is_struct(kind) and [each.name for each in kind] == _SPARK_VECTOR:
                content = content.set_column(place, content.field(place).name, _dense(content[place], file, reading))
        content = content.flatten()
        content.validate(full=True)
        if not content.num_columns:
            raise InputError(f"{file.name} has no columns; export it again.")
        content = _with_range_index(content)
        table = make_table(file.name, content.columns, lambda row: f"{file.name}, row {row + 1}")
        return table.renamed(content.column_names)


def _dense(vectors: pa.ChunkedArray, file: File, reading: Reading) -> pa.Array:
    """Spark's vectors as lists of numbers. A sparse one has its size, and the positions of its values."""
    _, size, indices, values = vectors.combine_chunks().flatten()
    sparse, counts = flags(pc.is_valid(size)), pc.list_value_length(values).fill_null(0).to_numpy()
    widths = np.where(sparse, size.fill_null(0).to_numpy(), counts)
    reading.limits.check("expanded_bytes", 8 * int(widths.sum()), file.name)
    rows, starts = np.repeat(np.arange(len(counts)), counts), np.r_[0, np.cumsum(widths)]
    places = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    places[sparse[rows]] = pc.list_flatten(indices.filter(sparse)).to_numpy()
    if ((places < 0) | (places >= widths[rows])).any():
        raise InputError(f"{file.name} has a vector with a position beyond its size; export it again.")
    numbers = np.zeros(starts[-1])
    numbers[starts[rows] + places] = pc.list_flatten(values).to_numpy(zero_copy_only=False)
    return pa.LargeListArray.from_arrays(starts, numbers, mask=pc.is_null(values))


def _with_range_index(content: pa.Table) -> pa.Table:
    """pandas keeps an index that is a range in the file's metadata, and not as a column."""
    for index in (content.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index.get("kind") == "range" and index["name"] not in content.column_names:
            values = range(index["start"], index["stop"], index["step"])
            # Without a name it may still be what the edges name, unless another column has an id's name.
            named = index["name"] is not None
            if len(values) == len(content) and (
                named or not _ID_OR_END & set(map(names.convention, content.column_names))
            ):
                column = pa.array(np.arange(values.start, values.stop, values.step))
                content = content.add_column(0, str(index["name"]) if named else "__index_level_0__", column)
    return content


def _without_totals(table: Table, reading: Reading) -> Table:
    """Drop a last row that says "Total" and does hold a column's sum; a node may have that name too."""
    last = len(table) - 1
    text = [column for column in table.columns if column.is_text]
    if last < 2 or not any(_TOTAL.fullmatch(column.value(last)) for column in text[:2] + text[-1:]):
        return table
    for column in table.columns:
        values = read_numbers(column).values
        if values[last] and np.isfinite(values[last]) and np.isclose(np.nansum(values[:last]), values[last], rtol=1e-3):
            reading.warn(f"{column.locate(last)} is a row of totals, and was left out.")
            return table.take(np.arange(last))
    return table
