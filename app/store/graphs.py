"""Graphs, with their label sets and score sets. None changes once stored."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from app.store import archives, blobs, jobs
from app.store.blobs import Draft
from app.store.database import Database, serialize
from app.store.schema import graphs, has_id, label_sets, new_id, one, page, score_sets
from gerdq_core.base.arrays import TextArray
from gerdq_core.data.graph import Graph, GraphSize
from gerdq_core.data.labels import Labels, Scores

_GRAPH_FILE = "graph.npz"


@dataclass(frozen=True)
class Record:
    """A graph, label set or score set: what is known of it without loading its arrays."""

    id: str
    created_at: float
    facts: dict[str, Any]


def describe(graph: Graph, name: str, columns: Sequence[Any], warnings: Sequence[str]) -> dict[str, Any]:
    return {"name": name, "size": asdict(graph.size), "columns": list(map(asdict, columns)), "warnings": warnings}


def describe_labels(labels: Labels) -> dict[str, Any]:
    return {"labelled": labels.count, "classes": labels.classes}


def add(db: Database, graph: Graph, labels: Labels | None, facts: dict[str, Any]) -> str:
    graph_id, labels_id = new_id(), new_id()
    with Draft(db) as draft:
        with draft.create(_GRAPH_FILE) as file:
            archives.write_graph(file, graph)
        if labels is not None:
            with draft.create(_set_file(labels_id)) as file:
                archives.write_labels(file, labels)
        with db.write() as tx:
            tx.execute(sa.insert(graphs).values(id=graph_id, facts=facts))
            if labels is not None:
                tx.execute(sa.insert(label_sets).values(id=labels_id, graph_id=graph_id, facts=describe_labels(labels)))
            draft.attach(tx, graph_id=graph_id)
    return graph_id


def add_labels(db: Database, graph_id: str, labels: Labels) -> Record:
    return _add_set(db, label_sets, graph_id, describe_labels(labels), archives.write_labels, labels)


def add_scores(db: Database, graph_id: str, scores: Scores, kind: str) -> Record:
    return _add_set(db, score_sets, graph_id, {"kind": kind, "classes": scores.classes}, archives.write_scores, scores)


def get(tx: sa.Connection, graph_id: str) -> Record:
    query = sa.select(graphs).where(has_id(graphs.c.id, graph_id))
    return _record(one(tx, query, f"There is no graph {graph_id!r}; list graphs with GET /graphs."))


def size(tx: sa.Connection, graph_id: str) -> GraphSize:
    return GraphSize(**get(tx, graph_id).facts["size"])


def listing(tx: sa.Connection, limit: int, cursor: int | None) -> tuple[list[Record], int | None]:
    rows, after = page(tx, sa.select(graphs), limit, cursor)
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
    query = sa.select(table).where(table.c.graph_id == graph_id, has_id(table.c.id, set_id))
    missing = f"Graph {graph_id} has no {route} {set_id!r}; list them with GET /graphs/{graph_id}/{route}."
    return _record(one(tx, query, missing))


def delete(tx: sa.Connection, graph_id: str) -> None:
    """Delete the graph with its sets and jobs. `blobs.purge` then frees their storage."""
    serialize(tx)
    get(tx, graph_id)
    jobs.refuse_while_in_use(tx, graph_id=graph_id)
    tx.execute(sa.delete(graphs).where(graphs.c.id == graph_id))


def blob(db: Database, graph_id: str) -> blobs.Blob:
    return blobs.find(db, graph_id, _GRAPH_FILE)


def load_node_ids(db: Database, graph_id: str) -> TextArray:
    with db.read() as tx:
        get(tx, graph_id)
    return archives.read_node_ids(blob(db, graph_id).open())


def load_labels(db: Database, graph_id: str, labels_id: str) -> Labels:
    return archives.read_labels(blobs.find(db, graph_id, _set_file(labels_id)).open())


def load_scores(db: Database, graph_id: str, scores_id: str) -> Scores:
    return archives.read_scores(blobs.find(db, graph_id, _set_file(scores_id)).open())


def _add_set(db: Database, table: sa.Table, graph_id: str, facts: dict[str, Any], write: Any, content: Any) -> Record:
    set_id = new_id()
    with Draft(db) as draft:
        with draft.create(_set_file(set_id)) as file:
            write(file, content)
        with db.write() as tx:
            serialize(tx)
            get(tx, graph_id)
            tx.execute(sa.insert(table).values(id=set_id, graph_id=graph_id, facts=facts))
            draft.attach(tx, graph_id=graph_id)
            return get_set(tx, table, graph_id, set_id)


def _set_file(set_id: str) -> str:
    return f"{set_id}.npz"


def _record(row: sa.Row[Any]) -> Record:
    return Record(row.id, row.created_at, row.facts)
