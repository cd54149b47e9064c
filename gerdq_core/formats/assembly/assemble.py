"""Join an upload's nodes, edges, features and labels into one graph."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gerdq_core.base.quoting import listing, quoted
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Labels
from gerdq_core.data.schema import Schema, with_ranges
from gerdq_core.errors import InputError
from gerdq_core.formats.assembly.archive import read_archive
from gerdq_core.formats.assembly.links import Links, Rows, array_links, market_links, table_links
from gerdq_core.formats.assembly.nodes import Nodes, read_nodes
from gerdq_core.formats.assembly.parts import Contents
from gerdq_core.formats.columns import joining
from gerdq_core.formats.columns.labelling import join_labels
from gerdq_core.formats.columns.properties import Description, Properties
from gerdq_core.formats.columns.timing import check_timeline
from gerdq_core.formats.columns.types import read_types
from gerdq_core.formats.files.market import read_market
from gerdq_core.formats.files.matrices import column_names, feature_matrix, read_matrix
from gerdq_core.formats.files.sniffing import File
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column, Table, stack
from gerdq_core.formats.values import ids


def assemble(contents: Contents, reading: Reading) -> tuple[Nodes, Rows]:
    if contents.archive:
        nodes, rows = read_archive(contents.archive, reading)
        if contents.features:
            nodes = with_features(nodes, contents.features, reading)
        edges_file = contents.archive.name
    else:
        links, described = read_links(contents, reading)
        nodes, rows = connect(_listed_nodes(contents, links, reading), links, described, reading)
        edges_file = links.source.file
    if not len(rows.source):
        raise InputError(f"{edges_file} has no edges; a graph needs at least one.")
    for table in contents.labels:
        nodes = _labelled(nodes, table, reading)
    reading.limits.check("nodes", len(nodes.ids), nodes.origin)
    if not contents.archive:
        ids.warn_of_look_alikes(nodes.ids, nodes.origin, reading)
    return _without_constants(nodes, reading), rows


def as_graph(nodes: Nodes, rows: Rows, labels: Labels, schema: Schema, reading: Reading) -> Graph:
    """Make the graph. `schema` brings the columns and options, and gets the rest from the rows."""
    own, edges = nodes.described, rows.described if rows.described and rows.described.names else None
    node_types, edge_types = (types.names if types else () for types in (nodes.types, rows.types))
    fields = (with_ranges(each.fields, each.names, each.features) if each else () for each in (own, edges))
    graph = Graph(
        np.array(nodes.ids.to_pylist(), object),
        rows.source,
        rows.target,
        rows.weight,
        own.features,
        own.names,
        node_type=nodes.types.codes if nodes.types else None,
        node_type_names=node_types,
        edge_type=rows.types.codes if rows.types else None,
        edge_type_names=edge_types,
        edge_features=edges.features if edges else None,
        edge_feature_names=edges.names if edges else (),
        dates=own.dates,
        edge_dates=edges.dates if edges else (),
        directed=bool(reading.options.directed),
        texts=own.texts,
        times=own.times,
        node_time=own.time,
        edge_time=edges.time if edges else None,
        upload_schema=Schema(
            next(fields),
            next(fields),
            schema.columns,
            labels.classes,
            node_types,
            edge_types,
            schema.options,
            reading.earlier.layout,
        ),
        cautions=tuple(reading.cautions),
    )
    check_timeline(graph, labels)
    return graph


def _without_constants(nodes: Nodes, reading: Reading) -> Nodes:
    """Features that are all constant would stand in the way of structural ones. A few among others do no harm."""
    features, n_nodes = nodes.described.features, len(nodes.ids)
    asked = reading.options.of_table("nodes", nodes.origin).feature_columns
    if (
        asked
        or reading.is_timeline
        or n_nodes < 3
        or not nodes.described.names
        or features.nnz != n_nodes * features.indptr[1]
    ):
        return nodes
    if (np.diff(features.indptr) != features.indptr[1]).any():
        return nodes
    if any(((rows := each.reshape(n_nodes, -1)) != rows[0]).any() for each in (features.indices, features.data)):
        return nodes
    reading.warn(
        f"Every node has the same value in {listing(nodes.described.names)}. Constant features tell nothing, and were "
        "left out; feature_columns keeps them."
    )
    featured = ("number", "date", "list", "category", "text", "matrix")
    reading.columns[:] = [
        replace(use, role="ignored", detail="constant") if use.part != "edges" and use.role in featured else use
        for use in reading.columns
    ]
    return replace(nodes, described=replace(Description.empty(n_nodes), table=nodes.described.table))


def read_links(contents: Contents, reading: Reading) -> tuple[Links, Description | None]:
    parts = [table_links(table, contents.has_id_spaces, reading) for table in contents.edges]
    parts += [(market_links if file.kind == "mtx" else array_links)(file, reading) for file in contents.matrices]
    lengths = [len(part.weight) for part in parts]
    reading.limits.check("edges", sum(lengths), parts[-1].source.file)
    described = None
    if any(part.properties for part in parts):
        properties = Properties.of([part.properties for part in parts], lengths, reading)
        described = properties.describe(sum(lengths), None, reading)
    if len(parts) == 1:
        return parts[0], described
    source, target = stack([part.source for part in parts], lengths), stack([part.target for part in parts], lengths)
    kind = stack([part.type for part in parts], lengths) if any(part.type for part in parts) else None
    return Links(source, target, np.concatenate([part.weight for part in parts]), type=kind), described


def _listed_nodes(contents: Contents, links: Links, reading: Reading) -> Nodes | None:
    """The nodes, unless only the edges' ends tell them."""
    nodes = None
    if contents.nodes:
        nodes = read_nodes(contents.nodes, contents.has_id_spaces, reading)
        if not len(nodes.ids):
            raise InputError(f"{nodes.origin} has no nodes; export it again, or send the edges alone.")
    elif links.declared is not None:
        nodes = Nodes.bare(links.source.file, links.declared)
    if contents.features is None:
        return nodes
    return with_features(nodes, contents.features, reading)


def with_features(nodes: Nodes | None, file: File, reading: Reading) -> Nodes:
    stored = (
        read_market(file, "features", reading).matrix()
        if file.kind == "mtx"
        else read_matrix(file, "features", reading, "features")
    )
    matrix = feature_matrix(stored, file.name, reading)
    numbered = f"{file.name}, whose rows are the nodes 0, 1, ... since there is no node table"
    nodes = nodes or Nodes.bare(numbered, ids.numbered(matrix.shape[0]))
    return nodes.with_matrix(matrix, file.name, reading, column_names(file, reading))


def connect(nodes: Nodes | None, links: Links, described: Description | None, reading: Reading) -> tuple[Nodes, Rows]:
    ends = [links.source, links.target]
    mentions = ids.concatenate([end.cells for end in ends])
    if nodes is None:
        node_ids, positions = ids.distinct(mentions)
        composed = ids.plain(node_ids)
        # `7` and `7.0` in one column were meant as two ids. In two columns, one was written as floats.
        if not composed.equals(node_ids) and any(_has_twins(pc.unique(end.cells)) for end in ends):
            composed = ids.composed(node_ids)
        if not composed.equals(node_ids):
            firsts, places = np.unique(ids.first_rows(ids.distinct(composed)[1]), return_inverse=True)
            node_ids, positions = node_ids.take(firsts), places.astype(np.int32)[positions]
        nodes = Nodes.bare(links.source.file, node_ids)
    else:
        positions = ids.find(mentions, nodes.ids)
    source, target = positions.reshape(2, len(links.weight))
    rows = Rows(source, target, links.weight, read_types(links.type) if links.type else None, described)
    dangling = (source < 0) | (target < 0)
    if not dangling.any():
        return nodes, rows
    row = int(dangling.argmax())
    end = ends[int(source[row] >= 0)]
    if reading.options.on_missing_node == "error":
        fix = 'add the node, remove this edge, or set the option on_missing_node to "add" or "drop"'
        taken = [use.name for use in reading.columns if (use.part, use.role) == ("nodes", "id")]
        if taken and dangling.mean() > 0.5:
            fix = f"most edges do not join its column {quoted(taken[0])}, so name the right one in id_column, or {fix}"
        raise ids.not_a_node(end, row, nodes.ids, nodes.origin, fix)
    if reading.options.on_missing_node == "drop":
        reading.caution(f"{end.at(row)} is not a node; {dangling.sum():,} edge rows with such an end were dropped.")
        return nodes, rows.take(np.flatnonzero(~dangling))
    missing = np.flatnonzero(positions < 0)
    more, among_more = ids.distinct(mentions.take(missing))
    positions[missing] = len(nodes.ids) + among_more
    return _added(nodes, more, end, row, reading), rows


def _has_twins(distinct: pa.Array) -> bool:
    values = pa.chunked_array([distinct])
    return bool(pc.count_distinct(ids.plain(values)).as_py() < pc.count_distinct(ids.composed(values)).as_py())


def _labelled(nodes: Nodes, table: Table, reading: Reading) -> Nodes:
    """A label table replaces the node table's labels. That table's splits stay, unless it has its own."""
    table = joining.with_id(table, nodes.ids, True, reading)
    column = ids.id_column(table, reading)
    if reading.options.on_missing_node == "add":
        mentions = ids.as_ids(column)
        if (rows := np.flatnonzero(ids.find(mentions.cells, nodes.ids) < 0)).size:
            more = pa.chunked_array([pc.unique(mentions.cells.take(rows)).sort()])
            nodes = _added(nodes, more, mentions, rows[0], reading)
    labels = join_labels(table, column, nodes.ids, reading)
    if nodes.labels.count:
        reading.warn(f"The labels in {table.file} were used, and those in {nodes.origin} were not.")
    has_splits = labels.split is not None or labels.timed is not None
    return replace(nodes, labels=labels if has_splits else replace(labels, split=nodes.labels.split))


def _added(nodes: Nodes, more: pa.ChunkedArray, column: Column, row: int, reading: Reading) -> Nodes:
    reading.limits.check("nodes", len(nodes.ids) + len(more), column.file)
    reading.caution(f"{column.at(row)} was not a node; {len(more):,} such nodes were added, without features.")
    return nodes.with_more(more)
