"""A graph's next version, from files that hold only what changed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from gerdq_core.base.arrays import BoolArray, IntArray
from gerdq_core.base.quoting import listing
from gerdq_core.base.times import NO_TIME
from gerdq_core.data.descent import Descent
from gerdq_core.data.graph_changes import GraphChanges, moved, relabelled, unlabelled
from gerdq_core.data.label_changes import extend
from gerdq_core.data.labels import Labels
from gerdq_core.data.schema import IDLE
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.assembly import appending
from gerdq_core.formats.assembly.assemble import as_graph, connect, read_links, with_features
from gerdq_core.formats.assembly.cautions import review
from gerdq_core.formats.assembly.links import Rows
from gerdq_core.formats.assembly.nodes import Nodes, read_nodes
from gerdq_core.formats.assembly.parts import Contents, open_parts
from gerdq_core.formats.assembly.removals import removed_nodes, removed_rows
from gerdq_core.formats.columns import joining
from gerdq_core.formats.columns.labelling import join_labels
from gerdq_core.formats.columns.like import Like
from gerdq_core.formats.columns.properties import Description
from gerdq_core.formats.columns.types import Types
from gerdq_core.formats.files.any_format import read_table
from gerdq_core.formats.files.header import Expected, settle_header
from gerdq_core.formats.files.packed import unpack
from gerdq_core.formats.reading import Reading, begin
from gerdq_core.formats.relational.shaping import Known, keyed
from gerdq_core.formats.table import Column, Table
from gerdq_core.formats.upload import ColumnUse, Dataset, Limits, Source
from gerdq_core.formats.values import ids

ADDITIONS = ("nodes", "edges", "features", "labels", "tables")
REMOVALS = ("remove_nodes", "remove_edges", "remove_labels")
_OPTIONAL = ("id", "source", "target", "label", "split", "ignored")
_FEWEST_REPEATS = 3


def read_version(
    parts: Mapping[str, Sequence[Source]], parent: Dataset, given: Mapping[str, Any], limits: Limits
) -> tuple[Dataset, GraphChanges]:
    """The `parent` without what the `REMOVALS` name, and then with the rows of the `ADDITIONS`.

    Old nodes and edge rows keep their order, and the new ones follow. `given` are the version's own options.
    """
    before = parent.labels or Labels.empty(len(parent.graph.node_ids))
    like = Like(replace(parent.graph.schema, classes=before.classes), given)
    if changed := [name for name, kind in like.own.kinds.items() if kind != "ignored"]:
        raise InputError(
            f"A version reads {listing(changed)} as its parent did; to change a column's kind, upload the whole graph."
        )
    options = like.for_files()
    bare = "nodes" not in like.tables and not parent.graph.feature_names
    if bare and options.on_missing_node == "error" and "on_missing_node" not in like.given:
        # The edges alone told the parent's nodes, too.
        options = replace(options, on_missing_node="add")
    with begin(options, limits, like.earlier) as reading:
        reading.is_timeline = before.timed is not None
        nodes, rows = _unpacked(parent)
        cleared = _named_nodes(_removals(parts, "remove_labels", like, nodes.ids, reading), nodes.ids, reading)
        nodes, rows, gone, cut = _without(parts, parent, like, nodes, rows, reading)
        kept = np.flatnonzero(~gone)
        n_kept_rows, born = len(rows.source), nodes.described.time
        known = Known(nodes.ids, np.full(len(kept), NO_TIME) if born is None else born)
        contents = open_parts({part: parts.get(part, ()) for part in ADDITIONS}, reading, like, known)
        for table in contents.nodes + contents.edges:
            _check_columns(table, like)
        listed = _listed_nodes(contents, like, reading)
        places: IntArray = np.zeros(0, np.int32)
        if listed:
            nodes, places = _with_nodes(nodes, listed, parent.graph.node_type_names)
        if contents.edges or contents.matrices:
            nodes, rows = _with_rows(nodes, rows, contents, parent.graph.edge_type_names, reading)
        _warn_of_new_columns(like, reading)
        _warn_of_repeats(rows, n_kept_rows, reading)
        nodes, rows, columns = _with_idle_columns(nodes, rows, like, reading)
        if not len(rows.source):
            raise InputError("The version would have no edges; a graph needs at least one.")
        limits.check("nodes", len(nodes.ids), "The version")
        limits.check("edges", len(rows.source), "The version")
        limits.check("features", len(nodes.described.names), "The version")
        if len(nodes.ids) > len(kept):
            ids.warn_of_look_alikes(nodes.ids, "The version", reading)
        carried = moved(unlabelled(before, cleared), np.pad(kept, (0, len(nodes.ids) - len(kept)), constant_values=-1))
        labels = relabelled(carried, Labels.empty(len(nodes.ids)))
        for layer in _label_layers(contents, listed, places, nodes.ids, reading):
            labels = relabelled(labels, layer)
        limits.check("classes", len(labels.classes), "The version")
        graph = as_graph(nodes, rows, labels, replace(like.earlier, columns=columns), reading)
        relabelling = extend(carried, labels)[1]
        changes = GraphChanges(
            nodes_added=len(nodes.ids) - len(kept),
            nodes_replaced=int((places < len(kept)).sum()),
            nodes_removed=len(before.y) - len(kept),
            edges_added=len(rows.source) - n_kept_rows,
            edges_removed=len(parent.graph.source) - n_kept_rows,
            labels_added=relabelling.added,
            labels_changed=relabelling.changed,
            labels_removed=before.count - carried.count,
            new_classes=tuple(name for name in labels.classes if name not in before.classes),
        )
        replaced = np.sort(places[places < len(kept)])
        dataset = Dataset(
            graph,
            None if labels.is_empty else labels,
            columns,
            (*reading.warnings, *review(graph, labels)),
            tuple(reading.questions),
            nodes.described.table,
            rows.described and rows.described.table,
            tuple(reading.files),
            Descent(len(gone), len(cut), np.flatnonzero(gone), np.flatnonzero(cut), replaced),
        )
        return dataset if _shape(dataset) == _shape(parent) else replace(dataset, descent=None), changes


def _shape(dataset: Dataset) -> object:
    """All that the old rows of a version and those of its parent must have in common."""
    graph, tables = dataset.graph, (dataset.node_table, dataset.edge_table)
    columns = [[each.name for each in fields] for fields in (graph.schema.nodes, graph.schema.edges)]
    return columns, [None if table is None else table.schema for table in tables]


def _check_columns(table: Table, like: Like) -> None:
    """A column that is left out would blank its values, or give every new edge the weight 1."""
    ignored = {names.key(name) for name in like.own.of_table(table.part, table.file).ignore_columns}
    needed = [use.name for use in like.match(table) if use.role not in _OPTIONAL and names.key(use.name) not in ignored]
    if not table.properties and (lacking := [name for name in needed if not table.given(name)]):
        alone = ", or send labels alone as the part labels" if table.part == "nodes" else ""
        raise table.lacks(f"column {listing(lacking)}, which the parent has", f"Add it{alone}")


def _warn_of_new_columns(like: Like, reading: Reading) -> None:
    known = {names.key(name) for name in (*(use.name for use in like.earlier.columns), *like.own.ignore_columns)}
    used = ("id", "source", "target", "weight", "label", "split", "time", "matrix")
    if new := [use for use in reading.columns if use.role not in used and names.key(use.name) not in known]:
        reading.warn(
            f"{new[0].file}: the parent has no column {listing([use.name for use in new])}, so it was left out; "
            "to add a column, upload the whole graph."
        )


def _warn_of_repeats(rows: Rows, old: int, reading: Reading) -> None:
    """A file that is sent twice doubles its edges."""
    if len(rows.source) - old < _FEWEST_REPEATS:
        return
    near = np.flatnonzero(np.bincount(rows.source[old:], minlength=rows.source.max() + 1)[rows.source[:old]])
    chosen, time = np.r_[near, old : len(rows.source)], rows.described.time if rows.described else None
    keys = rows.source[chosen].astype(np.int64) << 32 | rows.target[chosen]
    keys = keys if time is None else keys * 1_000_003 ^ time[chosen]
    if np.isin(keys[len(near) :], keys[: len(near)]).all():
        reading.caution(
            f"The parent already has each of these {len(rows.source) - old:,} edges, so they now count twice. "
            "If the file was sent before, leave it out."
        )


def _with_idle_columns(
    nodes: Nodes, rows: Rows, like: Like, reading: Reading
) -> tuple[Nodes, Rows, tuple[ColumnUse, ...]]:
    """A column that was blank or constant gives features once the changes make it vary."""
    filled = {(use.part, names.key(use.name)) for use in reading.columns if use.detail != IDLE[0]}
    idle = [use for use in like.earlier.columns if use.detail in IDLE and (use.part, names.key(use.name)) in filled]
    reading.columns.clear()
    assert rows.described
    own, edges = (
        appending.awakened(described, [use.name for use in idle if use.part == part], part, reading)
        for described, part in ((nodes.described, "nodes"), (rows.described, "edges"))
    )
    read = {(part, each.name) for described, part in ((own, "nodes"), (edges, "edges")) for each in described.fields}
    now = {(use.part, use.name): use for use in reading.columns if (use.part, names.key(use.name)) in read}
    columns = (replace(now.get((use.part, use.name), use), file=use.file) for use in like.earlier.columns)
    return replace(nodes, described=own), replace(rows, described=edges), tuple(columns)


def _unpacked(parent: Dataset) -> tuple[Nodes, Rows]:
    graph = parent.graph
    node_types, edge_types = (
        None if codes is None else Types(codes, own)
        for codes, own in ((graph.node_type, graph.node_type_names), (graph.edge_type, graph.edge_type_names))
    )
    nodes = Nodes(
        "the graph",
        pa.chunked_array([graph.node_ids.tolist()], pa.string()),
        Labels.empty(len(graph.node_ids)),
        Description(
            graph.features,
            graph.feature_names,
            graph.dates,
            graph.texts,
            parent.node_table,
            graph.schema.nodes,
            graph.times,
        ),
        node_types,
    )
    features = Description.empty(len(graph.source)).features if graph.edge_features is None else graph.edge_features
    times = {each.name: graph.edge_time for each in graph.schema.edges if each.is_clock and graph.edge_time is not None}
    described = Description(
        features, graph.edge_feature_names, graph.edge_dates, {}, parent.edge_table, graph.schema.edges, times
    )
    return nodes, Rows(graph.source, graph.target, graph.weight, edge_types, described)


def _removals(
    parts: Mapping[str, Sequence[Source]], part: str, like: Like, node_ids: pa.ChunkedArray, reading: Reading
) -> Iterator[Table]:
    kind, id_columns = ("edges", 2) if part == "remove_edges" else ("nodes", 1)
    known = Column("the graph", "id", node_ids, str)
    for file in (file for source in parts.get(part, ()) for file in unpack(source, reading)):
        table = read_table(file, Expected.of(kind, reading.options.of_table(kind, file.name)), reading)
        if len(table := settle_header(table, id_columns, [known], like.own.of_table(kind, file.name).header)):
            layout = like.earlier.layout
            yield keyed(table, layout, node_ids) if layout and kind == "nodes" else like.applied(table)


def _named_nodes(tables: Iterator[Table], node_ids: pa.ChunkedArray, reading: Reading) -> BoolArray:
    named = np.zeros(len(node_ids), bool)
    for table in tables:
        named |= removed_nodes(table, node_ids, reading)
    return named


def _without(
    parts: Mapping[str, Sequence[Source]], parent: Dataset, like: Like, nodes: Nodes, rows: Rows, reading: Reading
) -> tuple[Nodes, Rows, BoolArray, BoolArray]:
    """What the removals leave, and which of the parent's nodes and edge rows went."""
    gone = _named_nodes(_removals(parts, "remove_nodes", like, nodes.ids, reading), nodes.ids, reading)
    cut = np.zeros(len(rows.source), bool)
    for table in _removals(parts, "remove_edges", like, nodes.ids, reading):
        cut |= removed_rows(table, parent.graph, nodes.ids, reading)
    kept = np.flatnonzero(~gone)
    if not (gone.any() or cut.any()):
        return nodes, rows, gone, cut
    cut |= gone[rows.source] | gone[rows.target]
    rows = rows.take(np.flatnonzero(~cut))
    position = (np.cumsum(~gone) - 1).astype(np.int32)
    types = nodes.types and nodes.types.take(kept)
    nodes = Nodes(nodes.origin, nodes.ids.take(kept), Labels.empty(len(kept)), nodes.described.take(kept), types)
    return nodes, replace(rows, source=position[rows.source], target=position[rows.target]), gone, cut


def _listed_nodes(contents: Contents, like: Like, reading: Reading) -> Nodes | None:
    if not contents.nodes:
        if contents.features:
            raise InputError("The part features needs the part nodes, with the id of each of its rows.")
        return None
    nodes = read_nodes(contents.nodes, contents.has_id_spaces, reading)
    if contents.features:
        return with_features(nodes, contents.features, reading)
    if any(use.role == "matrix" for use in like.earlier.columns):
        raise InputError(f"The parent has a matrix of features; send the rows for {nodes.origin} as the part features.")
    return nodes


def _with_nodes(nodes: Nodes, listed: Nodes, type_names: Sequence[str]) -> tuple[Nodes, IntArray]:
    """The nodes with the listed ones added or put in their place, and where each of those now is."""
    count, places = len(nodes.ids), ids.find(listed.ids, nodes.ids)
    new = np.flatnonzero(places < 0)
    places[new] = count + np.arange(len(new))
    order = np.arange(count + len(new))
    order[places] = count + np.arange(len(places))
    types = appending.types(nodes.types, listed.types, len(places), type_names)
    described = appending.described(nodes.described, listed.described, listed.origin)
    return Nodes(
        nodes.origin,
        ids.concatenate([nodes.ids, listed.ids.take(new)]),
        Labels.empty(len(order)),
        described if len(new) == len(places) else described.take(order),
        types and types.take(order),
    ), places


def _with_rows(
    nodes: Nodes, rows: Rows, contents: Contents, type_names: Sequence[str], reading: Reading
) -> tuple[Nodes, Rows]:
    links, described = read_links(contents, reading)
    nodes, more = connect(nodes, links, described, reading)
    assert rows.described
    count = len(more.source)
    return nodes, Rows(
        np.concatenate([rows.source, more.source]),
        np.concatenate([rows.target, more.target]),
        np.concatenate([rows.weight, more.weight]),
        appending.types(rows.types, more.types, count, type_names),
        appending.described(rows.described, more.described or Description.empty(count), links.source.file),
    )


def _label_layers(
    contents: Contents, listed: Nodes | None, places: IntArray, node_ids: pa.ChunkedArray, reading: Reading
) -> Iterator[Labels]:
    """The labels of the node tables, and then of the label table."""
    if listed:
        rows = np.full(len(node_ids), -1)
        rows[places] = np.arange(len(places))
        yield replace(moved(listed.labels, rows), frame=None)
    for table in contents.labels:
        table = joining.with_id(table, node_ids, True, reading)
        yield join_labels(table, ids.id_column(table, reading), node_ids, reading)
