"""One reader for each kind of upload. Each raises InputError, or a subclass, with a message for the user."""

from collections.abc import Callable, Mapping, Sequence
from typing import get_args

import pyarrow as pa

from gerdq_core.base.arrays import IntArray, TextArray
from gerdq_core.base.quoting import quoted
from gerdq_core.data.labels import Labels
from gerdq_core.data.layout import Layout
from gerdq_core.data.schema import Schema
from gerdq_core.data.single_score import other_class, paired
from gerdq_core.data.spelling import respell
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.assembly.assemble import as_graph, assemble
from gerdq_core.formats.assembly.cautions import review
from gerdq_core.formats.assembly.parts import open_parts
from gerdq_core.formats.assembly.scores import Scored, join_scores, join_single_score
from gerdq_core.formats.assembly.typos import check_options
from gerdq_core.formats.columns.joining import with_id
from gerdq_core.formats.columns.labelling import class_name, join_labels, label_column
from gerdq_core.formats.columns.like import Like
from gerdq_core.formats.files.any_format import read_table
from gerdq_core.formats.files.header import Expected, settle_header
from gerdq_core.formats.files.packed import unpack
from gerdq_core.formats.files.split_tables import merged, under_header_files, without_empty, without_repeated_header
from gerdq_core.formats.reading import Reading, begin
from gerdq_core.formats.relational.shaping import keyed
from gerdq_core.formats.table import Column, Table
from gerdq_core.formats.upload import Dataset, LabelUpload, Limits, Options, ScoreKind, ScoreUpload, Source
from gerdq_core.formats.values import ids


def read_graph(parts: Mapping[str, Sequence[Source]], options: Options | Like, limits: Limits) -> Dataset:
    """Read the parts `nodes`, `edges`, `features` and `labels`, or `graph`; or `files`, which are sorted by content."""
    like, options = (options, options.for_files()) if isinstance(options, Like) else (None, options)
    with begin(options, limits, like.earlier if like else None) as reading:
        nodes, rows = assemble(open_parts(parts, reading, like), reading)
        labels, given = nodes.labels, {**like.earlier.options, **like.given} if like else options.given()
        if layout := reading.earlier.layout:
            given |= {"links": layout.links, "entity_columns": layout.entities}
            reading.columns[:] = dict.fromkeys(reading.columns)
        graph = as_graph(nodes, rows, labels, Schema(columns=tuple(reading.columns), options=given), reading)
        return Dataset(
            graph,
            None if labels.is_empty else labels,
            tuple(reading.columns),
            (*reading.warnings, *review(graph, labels)),
            tuple(reading.questions),
            nodes.described.table,
            rows.described and rows.described.table,
            tuple(reading.files),
        )


def read_label_upload(
    source: Source,
    node_ids: TextArray,
    options: Options,
    limits: Limits,
    known_classes: Sequence[str] = (),
    layout: Layout | None = None,
) -> LabelUpload:
    """Read a table of `id`, `label` and optional splits or times. Classes are spelt as the `known_classes` are."""
    with begin(options, limits, Schema(classes=tuple(known_classes))) as reading:
        known = _text(node_ids)
        table = label_table(source, [Column("the graph", "id", known, str)], reading)
        check_options([table], options)
        table = with_id(keyed(table, layout, known) if layout else table, known, True, reading)
        labels = join_labels(table, ids.id_column(table, reading), known, reading)
        if labels.is_empty:
            raise InputError(f"{source.name} has no labels; give at least one node a label.")
        return LabelUpload(labels, tuple(reading.columns), tuple(reading.warnings), tuple(reading.questions))


def read_score_upload(
    source: Source,
    node_ids: TextArray,
    kind: ScoreKind,
    limits: Limits,
    *,
    labels: Labels | None = None,
    node_type: IntArray | None = None,
    positive_class: str | None = None,
    unknown_classes: Sequence[str] = (),
) -> ScoreUpload:
    """Read scores, with the columns matched to the classes of `labels`.

    With `positive_class` the table has one column of scores, and the other class is the labels' other one, not
    counting `unknown_classes`.
    """
    if kind not in get_args(ScoreKind):
        raise InputError(f"kind must be one of {', '.join(get_args(ScoreKind))}, not {quoted(kind)}.")
    with begin(Options(), limits) as reading:
        known = _text(node_ids)

        def settle(table: Table) -> Table:
            headless = not table.named and len(table) and ids.find(table.columns[0].text[:1], known)[0] >= 0
            if headless and positive_class is None:
                raise table.columns[0].fault(
                    0, 'is a node, but the first row must be a header; add "id" and the classes'
                )
            return settle_header(table, 1, (), header=not headless)

        table = with_id(_one_table(source, Expected("scores", names.ID), settle, reading), known, True, reading)
        graph = Scored(known, labels, node_type)
        if positive_class is None:
            scores = join_scores(table, graph, kind, reading)
        else:
            (positive,) = respell([class_name(positive_class.strip())], labels.classes if labels else ())
            other = other_class(positive, labels, unknown_classes)
            scores = paired(join_single_score(table, graph, kind, reading), other, positive, sorted((other, positive)))
        return ScoreUpload(scores, tuple(reading.warnings))


def read_answers(source: Source, limits: Limits) -> dict[str, str]:
    """Read an audit's answers: each id's label, without the rows that were left blank."""
    with begin(Options(), limits) as reading:
        table = label_table(source, (), reading)
        id_column = ids.id_column(table, reading)
        mentions, label = ids.as_ids(id_column), label_column(table, id_column, reading)
        answered = (~label.blank).nonzero()[0]
        mentions, label = mentions.take(answered), label.take(answered)
        ids.check_repeats(mentions, ids.first_rows(ids.distinct(ids.unescaped(mentions.cells))[1]), [label])
        nodes, answers = (ids.unescaped(column.text).to_pylist() for column in (mentions, label))
        return dict(zip(nodes, map(class_name, answers), strict=True))


def label_table(source: Source, node_ids: Sequence[Column], reading: Reading) -> Table:
    options = reading.options.of_table("labels", source.name)
    expected = Expected("labels", ()) if options.header is False else Expected.of("labels", options)
    return _one_table(source, expected, lambda table: settle_header(table, 1, node_ids, options.header), reading)


def _one_table(source: Source, expected: Expected, settle: Callable[[Table], Table], reading: Reading) -> Table:
    """The table in a file, or in a zip of its parts."""
    parts = [read_table(file, expected, reading) for file in without_empty(unpack(source, reading), reading)]
    tables = merged([without_repeated_header(settle(part), (), reading) for part in under_header_files(parts)], reading)
    reading.tables[:] = tables
    if len(tables) > 1:
        raise InputError(f"{source.name} holds tables with different columns; send the {expected.part} alone.")
    reading.limits.check("nodes", len(tables[0]), source.name)
    return tables[0]


def _text(node_ids: TextArray) -> pa.ChunkedArray:
    return pa.chunked_array([node_ids.tolist()], pa.string())
