"""Graphs, with their label sets and score sets. None changes once stored."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import sqlalchemy as sa

from app.errors import Conflict
from app.store import archives, blobs, jobs, layers, naming, schema
from app.store.blobs import Draft
from app.store.database import Database, serialize
from app.store.idempotency import Idempotency, earlier, key_columns
from app.store.layers import StoredGraph
from app.store.schema import graphs, has_id, label_sets, new_id, one, page, score_sets
from gerdq_core.base.arrays import IntArray
from gerdq_core.base.times import NO_TIME, newest
from gerdq_core.data.graph import Graph, GraphSize
from gerdq_core.data.labels import NO_LABEL, Labels, Scores, Split
from gerdq_core.formats import Dataset


@dataclass(frozen=True)
class Record:
    """A graph, label set or score set: what is known of it without loading its arrays."""

    id: str
    created_at: float
    facts: dict[str, Any]
    tags: Sequence[str] = ()
    parent_id: str | None = None
    origin_id: str | None = None

    def flat(self) -> dict[str, Any]:
        return {"id": self.id, "created_at": self.created_at, **self.facts}


@dataclass(frozen=True)
class Filing:
    """How a new graph is found again. A version names its parent, and its origin: the first graph of their line."""

    tags: Sequence[str] = ()
    idempotency: Idempotency | None = None
    parent_id: str | None = None
    origin_id: str | None = None


def describe(
    graph: Graph, name: str, columns: Sequence[Any], warnings: Sequence[str], questions: Sequence[Any] = ()
) -> dict[str, Any]:
    return {
        "name": name,
        "size": asdict(graph.size),
        "node_types": _counts(graph.node_type_names, graph.node_type),
        "edge_types": _counts(graph.edge_type_names, graph.edge_type),
        "edge_features": len(graph.edge_feature_names),
        "dates": graph.dates,
        "edge_dates": graph.edge_dates,
        "texts": list(graph.texts),
        "directed": graph.directed,
        "tables": [asdict(each) for each in layout.tables]
        if (layout := graph.upload_schema and graph.schema.layout)
        else [],
        "newest_event": None if (last := newest(graph.edge_time)) == NO_TIME else last / 1e6,
    } | describe_reading(columns, warnings, questions)


def describe_reading(columns: Sequence[Any], warnings: Sequence[str], questions: Sequence[Any]) -> dict[str, Any]:
    return {"columns": list(map(asdict, columns)), "warnings": warnings, "questions": list(map(asdict, questions))}


def describe_labels(labels: Labels) -> dict[str, Any]:
    if (rows := labels.timed) is not None:
        span = {"first": rows.time.min() / 1e6, "last": rows.time.max() / 1e6, "asked": int(rows.asked.sum())}
        timeline = span | {"has_known_at": bool((rows.known_at != NO_TIME).any())}
        return describe_labels(Labels(labels.classes, rows.y)) | {"timeline": timeline}
    labelled = labels.y != NO_LABEL
    splits = _counts([part.name.lower() for part in Split], None if labels.split is None else labels.split[labelled])
    return {
        "labelled": labels.count,
        "classes": labels.classes,
        "class_counts": _counts(labels.classes, labels.y[labelled]),
        "split_counts": {part: count for part, count in splits.items() if count},
        "selected": 0 if labels.selected is None else int(labels.selected[labelled].sum()),
    }


def add(
    db: Database,
    dataset: Dataset,
    facts: dict[str, Any],
    filing: Filing | None = None,
    parent: StoredGraph | None = None,
) -> str:
    """Store a graph with its labels. A version shares what it can with its `parent`."""
    graph_id, labels_id, filing, labels = new_id(), new_id(), filing or Filing(), dataset.labels
    row = {"name": naming.storable(facts["name"]), "tags": list(filing.tags), **key_columns(filing.idempotency)}
    with Draft(db) as draft:
        stored = facts | layers.write(draft, dataset, parent)
        if labels is not None:
            with draft.create(_set_file(labels_id)) as file:
                archives.write_labels(file, labels)
        with db.write() as tx:
            serialize(tx)
            if first := repeated(tx, graphs, filing.idempotency):
                draft.discard(tx)
                return first.id
            if layers.are_kept(tx, stored):
                line = {"parent_id": filing.parent_id, "origin_id": filing.origin_id}
                tx.execute(sa.insert(graphs).values(id=graph_id, facts=stored, **row, **line))
                if labels is not None:
                    described = describe_labels(labels)
                    tx.execute(sa.insert(label_sets).values(id=labels_id, graph_id=graph_id, facts=described))
                draft.attach(tx, graph_id=graph_id)
                return graph_id
            draft.discard(tx)
    # The parent was deleted meanwhile.
    return add(db, dataset, facts, filing)


def add_labels(
    db: Database,
    graph_id: str,
    labels: Labels,
    facts: dict[str, Any] | None = None,
    idempotency: Idempotency | None = None,
) -> Record:
    facts = describe_labels(labels) | (facts or {})
    return add_sets(db, label_sets, graph_id, [(facts, partial(archives.write_labels, labels=labels))], idempotency)[0]


def add_scores(
    db: Database,
    graph_id: str,
    scores: Scores,
    kind: str,
    warnings: Sequence[str] = (),
    idempotency: Idempotency | None = None,
) -> Record:
    facts = {"kind": kind, "classes": scores.classes, "warnings": warnings}
    return add_sets(db, score_sets, graph_id, [(facts, partial(archives.write_scores, scores=scores))], idempotency)[0]


def add_sets(
    db: Database,
    table: sa.Table,
    graph_id: str,
    made: Sequence[tuple[dict[str, Any], Callable[[BinaryIO], None]]],
    idempotency: Idempotency | None,
    check: Callable[[sa.Connection], None] = lambda _: None,
) -> list[Record]:
    """Store sets, each given as its facts and what writes its file: all of them, or none if `check` raises."""
    by_id = {new_id(): each for each in made}
    with Draft(db) as draft:
        for set_id, (_, write) in by_id.items():
            with draft.create(_set_file(set_id)) as file:
                write(file)
        with db.write() as tx:
            serialize(tx)
            get(tx, graph_id)
            if first := repeated(tx, table, idempotency):
                draft.discard(tx)
                return [first]
            check(tx)
            shared = {"graph_id": graph_id, **key_columns(idempotency)}
            for set_id, (facts, _) in by_id.items():
                tx.execute(sa.insert(table).values(id=set_id, facts=facts, **shared))
            draft.attach(tx, graph_id=graph_id)
            return [get_set(tx, table, graph_id, set_id) for set_id in by_id]


def repeated(tx: sa.Connection, table: sa.Table, idempotency: Idempotency | None) -> Record | None:
    """The graph or set that an earlier request with this key made."""
    row = earlier(tx, table, idempotency)
    return _record(row) if row else None


def rename(tx: sa.Connection, graph_id: str, name: str | None, tags: list[str] | None) -> None:
    facts = get(tx, graph_id).facts
    naming.change(tx, graphs, graph_id, name=name, tags=tags, facts=None if name is None else facts | {"name": name})


def get(tx: sa.Connection, graph_id: str) -> Record:
    query = sa.select(graphs).where(has_id(graphs.c.id, graph_id))
    return _record(one(tx, query, f"There is no graph {graph_id!r}; it may have been deleted."))


def size(tx: sa.Connection, graph_id: str) -> GraphSize:
    return GraphSize(**get(tx, graph_id).facts["size"])


def listing(tx: sa.Connection, limit: int, cursor: int | None, named: naming.Filter) -> tuple[list[Record], int | None]:
    rows, after = page(tx, sa.select(graphs).where(*named.conditions(tx, graphs)), limit, cursor)
    return list(map(_record, rows)), after


def lineage(tx: sa.Connection, graph_id: str, limit: int, cursor: int | None) -> tuple[list[Record], int | None]:
    origin = get(tx, graph_id).origin_id or graph_id
    rows, after = page(
        tx, sa.select(graphs).where((graphs.c.id == origin) | (graphs.c.origin_id == origin)), limit, cursor
    )
    return list(map(_record, rows)), after


def sets(
    tx: sa.Connection, table: sa.Table, graph_id: str, limit: int, cursor: int | None
) -> tuple[list[Record], int | None]:
    """A page of the graph's `label_sets` or `score_sets`."""
    rows, after = page(tx, sa.select(table).where(has_id(table.c.graph_id, graph_id)), limit, cursor)
    return list(map(_record, rows)), after


def newest_labels(tx: sa.Connection, graph_id: str) -> Record | None:
    return next(iter(sets(tx, label_sets, graph_id, 1, None)[0]), None)


def get_set(tx: sa.Connection, table: sa.Table, graph_id: str, set_id: str) -> Record:
    route = "labels" if table is label_sets else "scores"
    query = sa.select(table).where(has_id(table.c.graph_id, graph_id), has_id(table.c.id, set_id))
    missing = f"Graph {graph_id} has no {route} {set_id!r}; they may have been deleted."
    return _record(one(tx, query, missing))


def delete(tx: sa.Connection, graph_id: str) -> None:
    """Delete the graph with its sets and jobs. `blobs.purge` then frees their storage."""
    serialize(tx)
    origin_id = get(tx, graph_id).origin_id
    jobs.refuse_while_in_use(tx, graph_id=graph_id)
    layers.bequeath(tx, graph_id, origin_id or graph_id)
    tx.execute(sa.delete(graphs).where(graphs.c.id == graph_id))


def delete_labels(tx: sa.Connection, graph_id: str, labels_id: str) -> None:
    """Delete a label set that no job names. `blobs.purge` then frees its storage."""
    serialize(tx)
    get_set(tx, label_sets, graph_id, labels_id)
    if job_id := tx.scalar(sa.select(schema.jobs.c.id).where(schema.jobs.c.labels_id == labels_id).limit(1)):
        raise Conflict(f"Job {job_id} uses these labels; delete that job first.")
    tx.execute(sa.delete(label_sets).where(label_sets.c.id == labels_id))
    tx.execute(sa.update(schema.blobs).filter_by(graph_id=graph_id, name=_set_file(labels_id)).values(graph_id=None))


def load(db: Database, graph_id: str) -> tuple[StoredGraph, Dataset]:
    """The graph as the readers gave it, with its newest labels."""
    stored = StoredGraph.open(db, graph_id)
    with db.read() as tx:
        record = newest_labels(tx, graph_id)
    graph, labels = stored.graph(), load_labels(db, graph_id, record.id) if record else None
    return stored, Dataset(graph, labels, graph.schema.columns, (), (), stored.table("nodes"), stored.table("edges"))


def find_labels(db: Database, graph_id: str, labels_id: str) -> Labels:
    """Load the label set that a user names."""
    with db.read() as tx:
        get_set(tx, label_sets, graph_id, labels_id)
    return load_labels(db, graph_id, labels_id)


def load_labels(db: Database, graph_id: str, labels_id: str) -> Labels:
    return archives.read_labels(blobs.find(db, graph_id, _set_file(labels_id)).open())


def load_scores(db: Database, graph_id: str, scores_id: str) -> Scores:
    return archives.read_scores(blobs.find(db, graph_id, _set_file(scores_id)).open())


def _counts(names: Sequence[str], codes: IntArray | None) -> dict[str, int]:
    return {} if codes is None else dict(zip(names, np.bincount(codes, minlength=len(names)).tolist(), strict=True))


def _set_file(set_id: str) -> str:
    return f"{set_id}.npz"


def _record(row: sa.Row[Any]) -> Record:
    return Record(**{each.name: row._mapping[each.name] for each in fields(Record) if each.name in row._fields})
