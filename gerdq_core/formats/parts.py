"""Open an upload's files, and sort what they hold into node, edge and label tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gerdq_core.base.quoting import listing, quoted
from gerdq_core.errors import InputError
from gerdq_core.formats import ids, names
from gerdq_core.formats.files import File, identify
from gerdq_core.formats.gml import read_gml
from gerdq_core.formats.graphml import read_graphml
from gerdq_core.formats.header import Expected, settle_header
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column, Table
from gerdq_core.formats.tables import read_table
from gerdq_core.formats.typos import check_options
from gerdq_core.formats.upload import PARTS, Source

_APOC_SOURCE = ("_start", "start.id")


@dataclass
class Contents:
    """`matrices` hold edges; an `archive` holds nodes as well."""

    nodes: list[Table] = field(default_factory=list)
    edges: list[Table] = field(default_factory=list)
    labels: list[Table] = field(default_factory=list)
    matrices: list[File] = field(default_factory=list)
    archive: File | None = None
    features: File | None = None

    @property
    def has_id_spaces(self) -> bool:
        """Whether Neo4j's ids are in several spaces, so that each must be written `Space:id`."""
        columns = (column for table in self.nodes + self.edges for column in table.columns)
        return len({names.id_space(column.name) for column in columns} - {""}) > 1


def open_parts(parts: Mapping[str, Sequence[Source]], reading: Reading) -> Contents:
    _check_parts({part: sources for part, sources in parts.items() if sources})
    files = [(part, identify(source, reading)) for part in PARTS for source in parts.get(part, ())]
    contents = _read(files, reading, by_names=True)
    # `header` is about the files that leave it open; if none does, it overrules their names.
    if reading.options.header is False and all(
        table.named for table in contents.nodes + contents.edges + contents.labels
    ):
        contents = _read(files, reading, by_names=False)
    _settle_headers(contents)
    check_options(contents.nodes + contents.edges + contents.labels, reading.options, contents.archive)
    return contents


def _check_parts(parts: Mapping[str, Sequence[Source]]) -> None:
    if unknown := [part for part in parts if part not in PARTS]:
        raise InputError(f"There is no part {quoted(unknown[0])}; the parts are {', '.join(PARTS)}.")
    if "graph" not in parts and "edges" not in parts:
        raise InputError("The upload has no edges; send the part edges, or a whole graph as the part graph.")
    if "graph" in parts and ("edges" in parts or "nodes" in parts):
        raise InputError("The part graph stands instead of nodes and edges; send one or the other.")
    for part in ("graph", "features", "labels"):
        if len(parts.get(part, ())) > 1:
            raise InputError(f"The part {part} takes one file, not {listing([source.name for source in parts[part]])}.")


def _read(files: Sequence[tuple[str, File]], reading: Reading, by_names: bool) -> Contents:
    contents = Contents()
    has_nodes = any(part == "nodes" for part, _ in files)

    def table(file: File, part: str) -> Table:
        own = reading.options.of_table(part, file.name)
        named = by_names and (own.header is not False or reading.options.header is False)
        return read_table(file, Expected.of(part, own) if named else Expected(part, ()), reading)

    for part, file in files:
        whole = part == "graph" or (part == "edges" and not has_nodes)
        if part == "features":
            contents.features = file
        elif part == "labels":
            contents.labels.append(table(file, part))
        elif part == "graph" and file.kind == "npz":
            contents.archive = file
        elif part != "nodes" and file.kind in ("mtx", "npy", "npz"):
            contents.matrices.append(file)
        elif whole and file.kind in ("graphml", "gml"):
            nodes, edges = (read_graphml if file.kind == "graphml" else read_gml)(file, reading)
            nodes, edges = nodes.as_part("nodes", reading.options), edges.as_part("edges", reading.options)
            contents.nodes.append(nodes)
            contents.edges.append(_by_chosen_ids(nodes, edges, reading))
        elif part == "nodes":
            contents.nodes.append(_half(table(file, part), edges=False))
        else:
            edges = table(file, "edges")
            contents.edges.append(_half(edges, edges=True))
            if whole and _is_mixed(edges):
                contents.nodes.append(_half(edges, edges=False).as_part("nodes", reading.options))
            elif part == "graph" and file.kind in ("json", "xlsx"):
                # Their readers give the same table again when the file has no other.
                nodes = table(file, "nodes")
                contents.nodes += [nodes] if nodes.known(names.ID) and not nodes.known(names.SOURCE) else []
    return contents


def _is_mixed(table: Table) -> bool:
    """Neo4j's APOC writes nodes and edges into one file."""
    start = table.known(_APOC_SOURCE)
    return bool(start and table.known(names.ID) and start.blank.any())


def _half(table: Table, edges: bool) -> Table:
    start = table.known(_APOC_SOURCE)
    if start is None or not _is_mixed(table):
        return table
    half = table.take(np.flatnonzero(start.blank != edges))
    filled = tuple(column for column in half.columns if not column.blank.all())
    return replace(half, columns=filled or half.columns, properties=True)


def _by_chosen_ids(nodes: Table, edges: Table, reading: Reading) -> Table:
    """A document's edges name its own ids, even where id_column puts others in their place."""
    chosen, own = nodes.given(nodes.options.id_column or "id"), nodes.given("id")
    if own is None or chosen is None or chosen is own:
        return edges

    def translated(end: Column) -> Column:
        rows = ids.find(end.text, own.text)
        if (rows < 0).any():
            raise ids.not_a_node(end, int(rows.argmin()), own.text, own.file, "add the node or remove this edge")
        return replace(end, cells=chosen.text.take(rows))

    return replace(edges, columns=tuple(translated(c) if c.name in ("source", "target") else c for c in edges.columns))


def _settle_headers(contents: Contents) -> None:
    def id_columns(tables: Sequence[Table], keys: Sequence[str], first: int) -> list[Column]:
        columns = ((k, column) for table in tables for k, column in enumerate(table.columns))
        return [column for k, column in columns if k < first or names.convention(column.name) in keys]

    node_ids = id_columns(contents.nodes, names.ID, 1)
    ends = id_columns(contents.edges, names.SOURCE + names.TARGET, 2)
    contents.nodes = [settle_header(table, 1, ends, table.options.header) for table in contents.nodes]
    contents.edges = [settle_header(table, 2, node_ids, table.options.header) for table in contents.edges]
    contents.labels = [settle_header(table, 1, node_ids + ends, table.options.header) for table in contents.labels]
