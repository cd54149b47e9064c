"""A whole graph in one .npz: CSR arrays under `adj_*` and `attr_*`, or PyG's names. Nodes are "0", "1", ..."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from gerdq_core.base.arrays import BoolArray, IntArray
from gerdq_core.base.quoting import listing
from gerdq_core.data.labels import Labels
from gerdq_core.data.schema import fields_of
from gerdq_core.errors import InputError
from gerdq_core.formats.assembly.links import Rows, array_edges, array_weights, is_adjacency
from gerdq_core.formats.assembly.nodes import Nodes
from gerdq_core.formats.columns.labelling import MASKED, read_classes, second_split
from gerdq_core.formats.columns.properties import Description
from gerdq_core.formats.columns.types import Types, read_types
from gerdq_core.formats.files.matrices import Archive, Array, check_shape, feature_matrix, numeric, whole_numbers
from gerdq_core.formats.files.sniffing import File
from gerdq_core.formats.reading import Reading, parsing
from gerdq_core.formats.table import Column, Table
from gerdq_core.formats.upload import ColumnUse
from gerdq_core.formats.values import ids


def read_archive(file: File, reading: Reading) -> tuple[Nodes, Rows]:
    archive = Archive(file, reading)
    prefix = archive.first("adj_indptr", "adj_matrix.indptr", "indptr")
    name = prefix or archive.first("edge_index", "edges")
    if name is None:
        raise InputError(
            f"{file.name} has no edges: its arrays are {listing(archive.names)}. Save them as edge_index, or as "
            "adj_data, adj_indices, adj_indptr and adj_shape."
        )
    edges = archive.sparse(name.removesuffix("indptr"), "nodes") if prefix else archive.holding(name, "edges")
    source, target, weight = array_edges(edges, archive.place(name), reading)
    if weights := archive.first("edge_weight"):
        weight = array_weights(_one_each(archive, weights, len(source), "edge"), archive.place(weights))

    features = None
    if prefix := archive.first("attr_indptr", "attr_matrix.indptr"):
        features = feature_matrix(archive.sparse(prefix.removesuffix("indptr"), "features"), file.name, reading)
    elif dense := archive.first("x", "attr_matrix", "node_features", "features"):
        features = feature_matrix(archive.holding(dense, "features"), archive.place(dense), reading)
    label = reading.options.of_table("nodes", file.name).label_column or archive.first("y", "labels", "node_labels")

    if is_adjacency(edges) or features is not None:
        n_nodes = (edges if is_adjacency(edges) or features is None else features).shape[0]
    elif archive.first("num_nodes"):
        n_nodes = int(whole_numbers(_one_each(archive, "num_nodes", 1, "graph"), archive.place("num_nodes"))[0])
    else:
        n_nodes = (
            len(np.atleast_1d(archive[label]))
            if label
            else int(max(source.max(initial=-1), target.max(initial=-1))) + 1
        )
    check_shape((n_nodes, n_nodes), "nodes", file, reading)
    for end in (source, target):
        _check_nodes(end, n_nodes, archive.place(name))

    labels = _classes(archive, label, n_nodes) if label else Labels.empty(n_nodes)
    nodes = replace(
        Nodes.bare(file.name, ids.numbered(n_nodes)), labels=replace(labels, split=_split(archive, n_nodes))
    )
    if features is not None:
        nodes = nodes.with_matrix(features, file.name, reading)
    nodes = replace(nodes, types=_types(archive, "node", n_nodes))
    types, described = _types(archive, "edge", len(source)), _edge_features(archive, len(source))
    if unread := [name for name in archive.names if name not in archive.read and name != "num_nodes"]:
        reading.warn(f"{file.name}: the arrays {listing(unread)} have no name that is read, and were left out.")
    return nodes, Rows(source.astype(np.int32), target.astype(np.int32), weight, types, described)


def _types(archive: Archive, what: str, count: int) -> Types | None:
    """From PyG's `node_type` or `edge_type`."""
    if not (name := archive.first(f"{what}_type")):
        return None
    column = _column(archive, name, _one_each(archive, name, count, what), what)
    archive.reading.columns.append(column.used_as("node_type" if what == "node" else "edge_type"))
    return read_types(column)


def _edge_features(archive: Archive, n_rows: int) -> Description | None:
    if not (name := archive.first("edge_attr", "edge_features")):
        return None
    matrix = feature_matrix(archive[name], archive.place(name), archive.reading, "edges")
    if matrix.shape[0] != n_rows:
        raise InputError(f"{archive.place(name)} has {matrix.shape[0]:,} rows; it needs {n_rows:,}, one for each edge.")
    archive.reading.columns.append(
        ColumnUse(archive.file.name, name, "matrix", f"{matrix.shape[1]:,} columns", "edges")
    )
    names = tuple(f"edge_attr[{k}]" for k in range(matrix.shape[1]))
    return Description(matrix, names, fields=fields_of(names))


def _classes(archive: Archive, name: str, n_nodes: int) -> Labels:
    """A negative number or NaN means unlabelled."""
    y, place = archive[name], archive.place(name)
    if y.ndim == 2 and y.shape[0] == n_nodes and y.shape[1] > 1:
        if not np.isin(numeric(y, place), (0, 1)).all() or (y.sum(axis=1) > 1).any():
            raise InputError(f"{place} has {y.shape[1]} values for each node; give each node one class.")
        y = np.where(y.any(axis=1), y.argmax(axis=1), -1)
    else:
        y = _one_each(archive, name, n_nodes, "node")
    column = _column(archive, name, y, "node")
    archive.reading.columns.append(column.used_as("label"))
    return read_classes(column, archive.reading)


def _column(archive: Archive, name: str, y: Array, what: str) -> Column:
    """Names or whole numbers as text, which is blank for a negative number and for NaN."""
    place, file = archive.place(name), archive.file.name
    if y.dtype.kind in "US":
        with parsing(archive.file, "an .npz archive"):
            cells = pa.array(y.tolist(), pa.string())
    else:
        y = whole_numbers(np.where(np.isnan(numeric(y, place)), -1.0, y) if y.dtype.kind == "f" else y, place)
        cells = pa.array(y, mask=y < 0).cast(pa.string())
    column = Column(file, name, pa.chunked_array([cells.fill_null("")]), lambda row: f"{file}, {what} {row}")
    return Table((column,)).as_part(f"{what}s", archive.reading.options).columns[0]


def _split(archive: Archive, n_nodes: int) -> IntArray | None:
    split = np.zeros(n_nodes, np.int8)
    for part in MASKED:
        words = ("val", "valid") if part.name == "VAL" else (part.name.lower(),)
        forms = ("{}_mask", "{}_masks", "idx_{}", "{}_idx")
        if name := archive.first(*(form.format(word) for word in words for form in forms)):
            mask = _mask(archive, name, n_nodes)
            if (node := second_split(split, mask, part)) is not None:
                raise InputError(f"{archive.place(name)} marks node {node}, which is in another split too; choose one.")
            split[mask] = part
    return split if split.any() else None


def _mask(archive: Archive, name: str, n_nodes: int) -> BoolArray:
    array, place = archive[name], archive.place(name)
    values = whole_numbers(array, place)
    if "idx" in name and array.dtype != bool:
        _check_nodes(values.ravel(), n_nodes, place)
        return np.bincount(values.ravel(), minlength=n_nodes) > 0
    if values.ndim == 2 and values.size > n_nodes and n_nodes in values.shape:
        archive.reading.warn(f"{archive.file.name} holds several splits; the first was used.")
        values = values[:, 0] if len(values) == n_nodes else values[0]
    if values.size != n_nodes or not np.isin(values, (0, 1)).all():
        raise InputError(f"{place} must hold true or false for each of the {n_nodes:,} nodes.")
    return np.asarray(values.ravel() == 1)


def _one_each(archive: Archive, name: str, count: int, what: str) -> Array:
    array = archive[name]
    if array.size != count:
        raise InputError(
            f"{archive.place(name)} has shape {array.shape}; it needs {count:,} values, one for each {what}."
        )
    return array.ravel()


def _check_nodes(nodes: IntArray, n_nodes: int, place: str) -> None:
    if (bad := np.flatnonzero((nodes < 0) | (nodes >= n_nodes))).size:
        raise InputError(
            f"{place}, entry {bad[0]}: there is no node {nodes[bad[0]]}; the {n_nodes:,} nodes are numbered from 0."
        )
