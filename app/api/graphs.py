"""Graphs, label sets and scores."""

from datetime import datetime
from itertools import islice
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, File, Query, Response
from pydantic import BaseModel, Field

from app.api.context import Db, UploadLimits
from app.api.schemas import Cursor, Limit, Page, position
from app.api.uploads import GraphForm, LabelSetForm, ScoresForm, as_sources, parse_options
from app.store import blobs, graphs
from app.store.schema import label_sets, score_sets
from gerdq_core import formats
from gerdq_core.errors import InputError

router = APIRouter(prefix="/graphs", tags=["Graphs"])


class Graph(BaseModel):
    """`labelled`, `classes` and `labels_id` are those of the newest label set."""

    id: str | None = Field(description="Null in a dry run.")
    name: str = Field(examples=["citations"])
    nodes: int = Field(examples=[2708])
    edges: int = Field(description="Rows as uploaded.", examples=[5278])
    features: int = Field(examples=[1433])
    labelled: int = Field(examples=[400])
    classes: list[str] = Field(examples=[["Neural_Networks", "Theory"]])
    labels_id: str | None
    warnings: list[str]
    columns: list[formats.ColumnUse] = Field(description="What became of each column.")
    created_at: datetime | None


class LabelSet(BaseModel):
    id: str
    labelled: int = Field(examples=[400])
    classes: list[str] = Field(examples=[["Neural_Networks", "Theory"]])
    created_at: datetime


class ScoreSet(BaseModel):
    id: str
    kind: str = Field(examples=["logits"])
    classes: list[str] = Field(examples=[["Neural_Networks", "Theory"]])
    created_at: datetime


@router.post("", status_code=201, responses={200: {"model": Graph, "description": "A dry run."}})
def upload_graph(
    form: Annotated[GraphForm, File()],
    db: Db,
    limits: UploadLimits,
    response: Response,
    dry_run: Annotated[bool, Query(description="Read the files and say what they hold, but store nothing.")] = False,
) -> Graph:
    """Send `edges` with optional `nodes`, `features` and `labels`, or one `graph` file."""
    options = parse_options(form.options)
    # A browser sends a nameless, empty file for each field that was left blank.
    parts = {part: [file for file in getattr(form, part) if file.filename or file.size] for part in formats.PARTS}
    if not any(parts.values()):
        raise InputError("The request holds no file; send multipart/form-data with an edges or a graph part.")
    with as_sources([file for files in parts.values() for file in files]) as sources:
        each = iter(sources)
        by_part = {part: list(islice(each, len(files))) for part, files in parts.items() if files}
        dataset = formats.read_graph(by_part, options, limits)
    facts = graphs.describe(dataset.graph, form.name or sources[0].name, dataset.columns, dataset.warnings)
    if dry_run:
        response.status_code = 200
        labels = graphs.describe_labels(dataset.labels) if dataset.labels else None
        return _view(facts, labels, id=None, labels_id=None, created_at=None)
    graph_id = graphs.add(db, dataset.graph, dataset.labels, facts)
    response.headers["Location"] = f"/graphs/{graph_id}"
    return get_graph(graph_id, db)


@router.get("")
def list_graphs(db: Db, limit: Limit = 100, cursor: Cursor = None) -> Page[Graph]:
    with db.read() as tx:
        records, after = graphs.listing(tx, limit, position(cursor))
        return Page(items=[_stored_view(tx, record) for record in records], next_cursor=after)


@router.get("/{graph_id}")
def get_graph(graph_id: str, db: Db) -> Graph:
    with db.read() as tx:
        return _stored_view(tx, graphs.get(tx, graph_id))


@router.delete("/{graph_id}", status_code=204)
def delete_graph(graph_id: str, db: Db) -> None:
    """Delete the graph with its label sets, scores and jobs. Refused while a job that needs it is unfinished."""
    with db.write() as tx:
        graphs.delete(tx, graph_id)
    blobs.purge(db)


@router.post("/{graph_id}/labels", status_code=201)
def upload_labels(graph_id: str, form: Annotated[LabelSetForm, File()], db: Db, limits: UploadLimits) -> LabelSet:
    """Add a label set. It stands alone, and later jobs use it unless they name another."""
    options, node_ids = parse_options(form.options), graphs.load_node_ids(db, graph_id)
    with as_sources([form.labels]) as (source,):
        labels = formats.read_labels(source, node_ids, options, limits)
    return LabelSet(**_flat(graphs.add_labels(db, graph_id, labels)))


@router.get("/{graph_id}/labels")
def list_labels(graph_id: str, db: Db, limit: Limit = 100, cursor: Cursor = None) -> Page[LabelSet]:
    return Page[LabelSet](**_sets(db, label_sets, graph_id, limit, cursor))


@router.post("/{graph_id}/scores", status_code=201)
def upload_scores(graph_id: str, form: Annotated[ScoresForm, File()], db: Db, limits: UploadLimits) -> ScoreSet:
    """Add the output of your own model, for `POST /jobs/calibrate`."""
    node_ids = graphs.load_node_ids(db, graph_id)
    with as_sources([form.scores]) as (source,):
        scores = formats.read_scores(source, node_ids, form.kind, limits)
    return ScoreSet(**_flat(graphs.add_scores(db, graph_id, scores, form.kind)))


@router.get("/{graph_id}/scores")
def list_scores(graph_id: str, db: Db, limit: Limit = 100, cursor: Cursor = None) -> Page[ScoreSet]:
    return Page[ScoreSet](**_sets(db, score_sets, graph_id, limit, cursor))


def _sets(db: Db, table: sa.Table, graph_id: str, limit: int, cursor: str | None) -> dict[str, Any]:
    with db.read() as tx:
        graphs.get(tx, graph_id)
        records, after = graphs.sets(tx, table, graph_id, limit, position(cursor))
    return {"items": list(map(_flat, records)), "next_cursor": after}


def _flat(record: graphs.Record) -> dict[str, Any]:
    return {"id": record.id, "created_at": record.created_at, **record.facts}


def _stored_view(tx: sa.Connection, record: graphs.Record) -> Graph:
    labels = graphs.newest_labels(tx, record.id)
    labels_id, label_facts = (labels.id, labels.facts) if labels else (None, None)
    return _view(record.facts, label_facts, id=record.id, labels_id=labels_id, created_at=record.created_at)


def _view(facts: dict[str, Any], labels: dict[str, Any] | None, **stored: Any) -> Graph:
    size = facts["size"]
    counts = {"nodes": size["nodes"], "edges": size["edge_rows"], "features": size["features"]}
    return Graph.model_validate(facts | counts | (labels or {"labelled": 0, "classes": []}) | stored)
