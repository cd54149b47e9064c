"""Open an upload's files, and sort what they hold into node, edge and label tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from gerdq_core.base.quoting import listing, quoted
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.assembly.database import shape_database
from gerdq_core.formats.assembly.sorting import sort_files
from gerdq_core.formats.assembly.typos import check_options
from gerdq_core.formats.columns import joining
from gerdq_core.formats.columns.like import Like
from gerdq_core.formats.columns.timing import time_columns
from gerdq_core.formats.files.any_format import read_content, read_table
from gerdq_core.formats.files.databases import NamedTable
from gerdq_core.formats.files.documents.document import Document
from gerdq_core.formats.files.header import Expected, settle_header
from gerdq_core.formats.files.matlab import as_archive
from gerdq_core.formats.files.packed import unpack
from gerdq_core.formats.files.sniffing import File
from gerdq_core.formats.files.split_tables import merged, under_header_files, without_empty, without_repeated_header
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.relational.opening import open_tables, table_name
from gerdq_core.formats.relational.shaping import Known
from gerdq_core.formats.relational.sides import two_sides
from gerdq_core.formats.table import Column, Table
from gerdq_core.formats.upload import INSIDE, PARTS, UNSORTED, FileUse, Source
from gerdq_core.formats.values import ids


@dataclass
class Contents:
    """`matrices` hold edges; an `archive` holds nodes as well."""

    nodes: list[Table] = field(default_factory=list)
    edges: list[Table] = field(default_factory=list)
    labels: list[Table] = field(default_factory=list)
    matrices: list[File] = field(default_factory=list)
    archive: File | None = None
    features: File | None = None
    directed: str | None = None
    """A file that says its edges have a direction."""
    had_id_spaces: bool = False

    @property
    def tables(self) -> list[Table]:
        return self.nodes + self.edges + self.labels

    @property
    def has_id_spaces(self) -> bool:
        """Whether Neo4j's ids are in several spaces, so that each must be written `Space:id`."""
        if self.had_id_spaces:
            return True
        if any(not names.id_space(table.structure.get("id", ":ID(own)")) for table in self.nodes):
            return False
        columns = (column for table in self.nodes + self.edges for column in table.columns)
        return len({names.id_space(column.name) for column in columns} - {""}) > 1


def open_parts(
    parts: Mapping[str, Sequence[Source]], reading: Reading, like: Like | None = None, known: Known | None = None
) -> Contents:
    """A version has the nodes that are `known` already. It needs no edges, and its tables without rows are left out."""
    whole, parts = known is None, {part: sources for part, sources in parts.items() if sources}
    if reading.earlier.layout or reading.options.entity_columns or reading.options.links:
        # An edge list with two sets of ids is a table of events.
        tabular = [source for part in ("tables", "edges", UNSORTED) for source in parts.pop(part, ())]
        parts |= {"tables": tabular} if tabular else {}
    files = _files(parts, reading, whole)
    if "tables" in parts or reading.earlier.layout or any(part == "tables" for part, _ in files):
        contents = _read([each for each in files if each[0] != "tables"], reading, by_names=True)
        named = open_tables([file for part, file in files if part == "tables"], reading)
        return _of_database(named, contents, like, known, reading)
    contents = _read(files, reading, by_names=True)
    # `header` is about the files that leave it open; if none does, it overrules their names.
    if reading.options.header is False and all(table.named for table in contents.tables):
        contents = _read(files, reading, by_names=False)
    _settle_rows(contents, reading)
    reading.tables[:] = contents.tables
    check_options(contents.tables, like.own if like else reading.options, contents.archive)
    if like:
        contents.had_id_spaces = like.has_id_spaces
        for tables in (contents.nodes, contents.edges, contents.labels):
            tables[:] = [like.applied(table) for table in tables if whole or len(table)]
    reading.is_timeline |= any(time_columns(table)[0] for table in contents.labels)
    _join(contents, reading)
    undeclared = whole and not like and reading.options.entity_columns is None and not contents.features
    if (
        undeclared
        and not contents.nodes
        and len(contents.edges) == 1
        and (ends := two_sides(contents.edges[0], reading))
    ):
        (table,), reading.options = contents.edges, replace(reading.options, entity_columns=ends)
        weight = table.options.weight_column or (column.name if (column := table.known(names.WEIGHT)) else None)
        table = replace(table, structure={}).as_part("tables", replace(table.options, weight_column=weight))
        return _of_database([NamedTable(table_name(table.file), table)], contents, None, None, reading)
    if contents.directed and reading.options.directed is None:
        reading.ask(
            f"{contents.directed} has directed edges. Each row keeps its direction, but a pair's two directions share "
            "one multiplier unless the option directed is set.",
            "",
            {"One multiplier for a pair": {"directed": False}, "One for each direction": {"directed": True}},
        )
    return contents


def _of_database(
    tables: Sequence[NamedTable], rest: Contents, like: Like | None, known: Known | None, reading: Reading
) -> Contents:
    if rest.nodes or rest.features:
        raise InputError("This graph is made of tables with keys; send its rows as the part tables.")
    labels = [settle_header(table, 1, (), table.options.header is not False) for table in rest.labels]
    shaped = shape_database(tables, labels, known or Known(), reading)
    if like:
        for derived in (shaped.nodes, shaped.edges):
            derived[:] = [like.applied(table) for table in derived if len(table)]
    reading.is_timeline |= any(time_columns(table)[0] for table in shaped.labels)
    return Contents(shaped.nodes, shaped.edges, shaped.labels)


def _files(parts: Mapping[str, Sequence[Source]], reading: Reading, whole: bool) -> list[tuple[str, File]]:
    """Each file that holds something, with its part. A zip of several files is a pile to be sorted."""
    if unknown := [part for part in parts if part not in (*PARTS, UNSORTED)]:
        raise InputError(f"There is no part {quoted(unknown[0])}; the parts are {', '.join(PARTS)} and {UNSORTED}.")
    _check_parts(parts, complete=whole and UNSORTED not in parts)
    opened = {
        part: without_empty([file for source in sources for file in unpack(source, reading)], reading)
        for part, sources in parts.items()
    }
    pile = opened.pop(UNSORTED, []) + (opened.pop("graph") if len(opened.get("graph", ())) > 1 else [])
    is_database = any(file.kind in ("sqlite", "duckdb") for file in pile)
    homes = ["tables"] * len(pile) if is_database else sort_files(pile, list(opened), reading)
    for file, part in zip(pile, homes, strict=True):
        opened.setdefault(part, []).append(file)
    uses: dict[str, str] = {}
    files = [(part, file) for part in PARTS for file in opened.get(part, ())]
    for part, file in files:
        name = file.name.partition(INSIDE)[0]
        uses[name] = "graph" if name != file.name and uses.get(name, part) != part else part
    reading.files += [FileUse(*use) for use in uses.items()]
    _check_parts({part: own[:1] if part == "labels" else own for part, own in opened.items()}, complete=whole)
    return files


def _check_parts(parts: Mapping[str, Sequence[Source]], complete: bool) -> None:
    if "tables" in parts and parts.keys() & {"graph", "nodes", "edges", "features"}:
        raise InputError("The part tables stands instead of nodes, edges and features; send all tables as tables.")
    if complete and not parts.keys() & {"graph", "edges", "tables"}:
        raise InputError("The upload has no edges; send the part edges, or a whole graph as the part graph.")
    if "graph" in parts and ("edges" in parts or "nodes" in parts):
        raise InputError("The part graph stands instead of nodes and edges; send one or the other.")
    for part in ("graph", "features", "labels"):
        if len(parts.get(part, ())) > 1:
            raise InputError(f"The part {part} takes one file, not {listing([source.name for source in parts[part]])}.")


def _read(files: Sequence[tuple[str, File]], reading: Reading, by_names: bool) -> Contents:
    contents = Contents()
    parts = [part for part, _ in files]
    for part, file in files:
        kind = "edges" if part == "graph" else part
        own = reading.options.of_table(kind, file.name)
        named = by_names and (own.header is not False or reading.options.header is False)
        expected = Expected.of(kind, own) if named else Expected(kind, ())
        whole = kind == "edges" and "nodes" not in parts
        if part == "features":
            contents.features = file
        elif kind != "edges":
            getattr(contents, part).append(read_table(file, expected, reading))
        elif file.kind == "matlab" and whole and parts.count(part) == 1:
            contents.archive = as_archive(file, reading)
        elif part == "graph" and file.kind == "npz":
            contents.archive = file
        elif file.kind in ("mtx", "npy", "npz"):
            contents.matrices.append(file)
        elif isinstance(found := read_content(file, expected, reading, whole=part == "graph"), Table):
            contents.edges.append(found)
        else:
            contents.edges.append(found.edges)
            contents.directed = file.name if found.directed else contents.directed
            if whole and _lists_nodes(found, parts):
                contents.nodes.append(found.nodes)
    return contents


def _lists_nodes(document: Document, parts: Sequence[str]) -> bool:
    """A list of neighbours knows the nodes without edges, but not those of other files, nor a matrix's order."""
    alone = "features" not in parts and parts.count("edges") <= 1
    return bool(len(document.nodes)) and (document.ordered or alone)


def _settle_rows(contents: Contents, reading: Reading) -> None:
    def id_columns(tables: Sequence[Table], keys: Sequence[str], first: int) -> list[Column]:
        columns = ((k, column) for table in tables for k, column in enumerate(table.columns))
        return [column for k, column in columns if k < first or names.convention(column.name) in keys]

    def settled(tables: Sequence[Table], first: int, elsewhere: list[Column], listed: list[Column]) -> list[Table]:
        named = (settle_header(table, first, elsewhere, table.options.header) for table in under_header_files(tables))
        return merged([without_repeated_header(table, listed, reading) for table in named], reading)

    node_ids = id_columns(contents.nodes, names.ID, 1)
    ends = id_columns(contents.edges, names.SOURCE + names.TARGET, 2)
    contents.nodes = settled(contents.nodes, 1, ends, [])
    contents.edges = settled(contents.edges, 2, node_ids, id_columns(contents.nodes, names.ID, 1))
    contents.labels = settled(contents.labels, 1, node_ids + ends, [])
    if len(contents.labels) > 1:
        raise InputError(f"The part labels takes one table, not {listing([table.file for table in contents.labels])}.")


def _join(contents: Contents, reading: Reading) -> None:
    """Fix the ids and the ends in each table's structure."""
    labelled = joining.first_ids(contents.labels[0]) if contents.labels else None
    contents.nodes, contents.edges = joining.by_chosen_ids(contents.nodes, contents.edges, labelled, reading)
    named = joining.mentions(contents.edges)
    contents.nodes = [joining.with_id(table, named, len(contents.nodes) == 1, reading) for table in contents.nodes]
    unnamed = contents.nodes and not all(any(joining.named_ends(table)) for table in contents.edges)
    node_ids = ids.concatenate([ids.id_column(table, reading).text for table in contents.nodes]) if unnamed else None
    contents.edges = [joining.with_ends(table, node_ids, reading) for table in contents.edges]
