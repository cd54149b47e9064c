"""Join an upload's nodes, edges, features and labels into one graph."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Labels
from gerdq_core.errors import InputError
from gerdq_core.formats import ids
from gerdq_core.formats.archive import read_archive
from gerdq_core.formats.files import File
from gerdq_core.formats.labelling import join_labels
from gerdq_core.formats.links import Links, array_links, market_links, table_links
from gerdq_core.formats.market import read_market
from gerdq_core.formats.matrices import feature_matrix, read_matrix
from gerdq_core.formats.nodes import Nodes, read_nodes
from gerdq_core.formats.parts import Contents
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column, Table, stack


def assemble(contents: Contents, reading: Reading) -> tuple[Graph, Labels]:
    if contents.archive:
        nodes, source, target, weight = read_archive(contents.archive, reading)
        if contents.features:
            nodes = nodes.with_matrix(_matrix(contents.features, reading), contents.features.name, reading)
        edges_file = contents.archive.name
    else:
        links = _links(contents, reading)
        nodes, source, target, weight = _connect(_listed_nodes(contents, links, reading), links, reading)
        edges_file = links.source.file
    if not len(source):
        raise InputError(f"{edges_file} has no edges; a graph needs at least one.")
    for table in contents.labels:
        nodes = _labelled(nodes, table, reading)
    reading.limits.check("nodes", len(nodes.ids), nodes.origin)
    node_ids = np.array(nodes.ids.to_pylist(), object)
    return Graph(node_ids, source, target, weight, nodes.features, nodes.feature_names), nodes.labels


def _links(contents: Contents, reading: Reading) -> Links:
    parts = [table_links(table, contents.has_id_spaces, reading) for table in contents.edges]
    parts += [(market_links if file.kind == "mtx" else array_links)(file, reading) for file in contents.matrices]
    lengths = [len(part.weight) for part in parts]
    reading.limits.check("edges", sum(lengths), parts[-1].source.file)
    if len(parts) == 1:
        return parts[0]
    source, target = stack([part.source for part in parts], lengths), stack([part.target for part in parts], lengths)
    return Links(source, target, np.concatenate([part.weight for part in parts]))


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
    matrix, file = _matrix(contents.features, reading), contents.features.name
    numbered = f"{file}, whose rows are the nodes 0, 1, ... since there is no node table"
    return (nodes or Nodes.bare(numbered, ids.numbered(matrix.shape[0]))).with_matrix(matrix, file, reading)


def _matrix(file: File, reading: Reading) -> sp.csr_array:
    if file.kind == "mtx":
        return feature_matrix(read_market(file, "features", reading).matrix(reading), file.name, reading)
    return feature_matrix(read_matrix(file, "features", reading), file.name, reading)


def _connect(nodes: Nodes | None, links: Links, reading: Reading) -> tuple[Nodes, IntArray, IntArray, FloatArray]:
    """The nodes, and each edge row's source, target and weight."""
    ends = [links.source, links.target]
    mentions = ids.concatenate([end.cells for end in ends])
    if nodes is None:
        node_ids, positions = ids.distinct(mentions)
        nodes = Nodes.bare(links.source.file, node_ids)
    else:
        positions = ids.find(mentions, nodes.ids)
    source, target = positions.reshape(2, len(links.weight))
    dangling = (source < 0) | (target < 0)
    if not dangling.any():
        return nodes, source, target, links.weight
    row = int(dangling.argmax())
    end = ends[int(source[row] >= 0)]
    if reading.options.on_missing_node == "error":
        fix = 'add the node, remove this edge, or set the option on_missing_node to "add" or "drop"'
        raise ids.not_a_node(end, row, nodes.ids, nodes.origin, fix)
    if reading.options.on_missing_node == "drop":
        reading.warn(f"{end.at(row)} is not a node; {dangling.sum():,} edge rows with such an end were dropped.")
        return nodes, source[~dangling], target[~dangling], links.weight[~dangling]
    missing = np.flatnonzero(positions < 0)
    more, among_more = ids.distinct(mentions.take(missing))
    positions[missing] = len(nodes.ids) + among_more
    return _added(nodes, more, end, row, reading), source, target, links.weight


def _labelled(nodes: Nodes, table: Table, reading: Reading) -> Nodes:
    """A label table replaces the node table's labels. That table's splits stay, unless it has its own."""
    column = ids.id_column(table, reading)
    if reading.options.on_missing_node == "add":
        mentions = ids.as_ids(column)
        if (rows := np.flatnonzero(ids.find(mentions.cells, nodes.ids) < 0)).size:
            more = pa.chunked_array([pc.unique(mentions.cells.take(rows)).sort()])
            nodes = _added(nodes, more, mentions, rows[0], reading)
    labels = join_labels(table, column, nodes.ids, reading)
    if nodes.labels.count:
        reading.warn(f"The labels in {table.file} were used, and those in {nodes.origin} were not.")
    return replace(nodes, labels=replace(labels, split=nodes.labels.split) if labels.split is None else labels)


def _added(nodes: Nodes, more: pa.ChunkedArray, column: Column, row: int, reading: Reading) -> Nodes:
    reading.limits.check("nodes", len(nodes.ids) + len(more), column.file)
    reading.warn(f"{column.at(row)} was not a node; {len(more):,} such nodes were added, without features.")
    return nodes.with_more(more)
