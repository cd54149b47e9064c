"""What a reader does with a named model's outcomes: store them, or turn them into labels."""

import time
from dataclasses import asdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import Conflict
from app.ingest.tasks import Upload
from app.store import graphs, jobs, label_history, ledger_pages, reports
from app.store.label_history import NewSet, Stored
from app.store.layers import StoredGraph
from app.watching.book import Book
from app.watching.review import review
from gerdq_core.base.quoting import abridged, listing, quoted
from gerdq_core.client.replies.models import OutcomesTaken
from gerdq_core.data.label_changes import extend
from gerdq_core.data.labels import NO_LABEL, NONE_OF_THESE, Labels
from gerdq_core.data.timed_labels import TimedLabels
from gerdq_core.errors import InputError
from gerdq_core.formats import Options
from gerdq_core.formats.columns.timing import check_timeline
from gerdq_core.formats.outcomes import read_outcomes
from gerdq_core.guarantees.answers import unrecognised

_NAMED = 20


def add_outcomes(upload: Upload, name: str, options: Options, accept_unrecognised: bool) -> OutcomesTaken:
    """Nothing is stored until the whole file has been read."""
    book, keys = Book.open(upload.db, name), None
    with upload.db.read() as tx:
        heads = {head.model_id: head.number for head in ledger_pages.heads(tx, name)}
        classes = {
            each for number in heads.values() if (page := ledger_pages.read(tx, number)) for each in page.classes
        }
        job = jobs.get(tx, book.ledger.job_id) if book.ledger.job_id else None
        classes |= {row.name for row in reports.get(tx, job.id).report.classes} if job else set()
    if job and (layout := (stored := StoredGraph.open(upload.db, job.graph_id)).layout):
        keys = layout, stored.node_ids()
    known = [*sorted(classes), NONE_OF_THESE]
    outcomes = read_outcomes(upload.first, known, int(time.time() * 1e6), options, upload.limits, keys)
    strangers = unrecognised(
        {label: label for label in pc.unique(outcomes["label"].drop_null()).to_pylist()}, known[:-1]
    )
    if not accept_unrecognised and (
        slips := [f"{quoted(s.label)} ({quoted(s.suggestion)}?)" for s in strangers if s.suggestion]
    ):
        raise InputError(
            f"No outcome was stored, because these labels are nearly a class: {abridged(slips, len(slips))}. "
            "Correct them, or give accept_unrecognised if they are classes that the model lacks."
        )
    matched, corrected = book.tell(outcomes)
    review(upload.db, name)
    lost, warnings = outcomes["id"].filter(~matched), []
    if strangers:
        warnings.append(
            f"The model has no class {listing([each.label for each in strangers])}; those count as unknown nodes."
        )
    if len(lost):
        warnings.append(
            f"{len(lost):,} outcomes match no prediction, and were not stored: {listing(lost[:_NAMED].to_pylist())}."
        )
    return OutcomesTaken(
        matched=int(matched.sum()),
        corrected=corrected,
        unmatched=len(lost),
        unmatched_ids=tuple(lost[:_NAMED].to_pylist()),
        warnings=tuple(warnings),
    )


def add_as_labels(upload: Upload, name: str, graph_id: str) -> graphs.Record:
    """Add the ledger's outcomes to a graph's newest labels: each as of its prediction's time, or each node's latest."""
    graph, book = StoredGraph.open(upload.db, graph_id).graph(with_features=False), Book.open(upload.db, name)
    parts = [entries.table.select(["id", "time", "known_at", "outcome"]).drop_null() for _, entries in book.rows()]
    if not sum(map(len, parts)):
        raise Conflict(f"The ledger of {name!r} has no outcomes yet; send some first.")
    table = pa.concat_tables(parts).sort_by([("time", "descending"), ("known_at", "descending")])
    node = pc.index_in(table["id"], pa.array(graph.node_ids.tolist(), pa.string())).fill_null(-1).to_numpy()
    classes = tuple(sorted(pc.unique(table["outcome"].filter(node >= 0)).to_pylist()))
    y = pc.index_in(table["outcome"], pa.array(classes, pa.string())).fill_null(NO_LABEL).to_numpy()
    rows = TimedLabels(node, table["time"].to_numpy(), y, table["known_at"].to_numpy(), np.zeros(len(y), bool))
    inside = (node >= 0) & (True if graph.node_time is None else rows.time >= graph.node_time[node])
    if not len(rows := rows.take(inside & (rows.first_alike() == np.arange(len(y))))):
        raise InputError("No outcome is of a node of this graph; add the nodes in a version, and give its graph_id.")
    warnings = (
        [f"{count:,} outcomes are of nodes that the graph lacks, and were left out."]
        if (count := int((~inside).sum()))
        else []
    )

    def make(newest: Stored | None) -> list[NewSet]:
        base, latest = (
            newest.labels if newest else Labels.empty(len(graph.node_ids)),
            Labels.empty(len(graph.node_ids)).y,
        )
        if base.timed is not None:
            check_timeline(graph, more := Labels(classes, latest, timed=rows))
        else:
            latest[rows.node[::-1]] = rows.y[::-1]
            more = Labels(classes, latest)
        labels, changes = extend(base, more)
        return [NewSet(labels, {"base_id": newest and newest.id, "changes": asdict(changes), "warnings": warnings})]

    return label_history.add(upload.db, graph_id, make)[0]
