"""Graphs, and the scores of users' own models."""

import json
from dataclasses import asdict
from datetime import datetime
from itertools import islice
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, File, Response
from pydantic import BaseModel, Field

from app.api import label_sets
from app.api.context import Db, UploadLimits
from app.api.schemas import Cursor, Limit, Page, position
from app.api.uploads import DryRun, GraphForm, ScoresForm, as_sources, parse_options, refusal
from app.store import archives, blobs, graphs
from app.store.schema import score_sets
from gerdq_core import formats
from gerdq_core.errors import InputError
from gerdq_core.formats.review import NO_LABELS

router = APIRouter(prefix="/graphs", tags=["Graphs"])
router.include_router(label_sets.router)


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
    node_types: dict[str, int] = Field({}, description="The number of nodes of each type.")
    edge_types: dict[str, int] = Field({}, description="The number of edge rows of each type.")
    edge_features: int = 0
    dates: list[str] = Field([], description="The node features that are dates.")
    edge_dates: list[str] = []
    texts: list[str] = Field([], description="The node columns of free text.")
    directed: bool = False
    options: dict[str, Any] = Field({}, description="As sent. They read a newer export in the same way.")
    warnings: list[str]
    questions: list[formats.Question] = Field([], description="The warnings that are doubtful guesses, with choices.")
    files: list[formats.FileUse] = Field([], description="The part that each file was read as.")
    columns: list[formats.ColumnUse] = Field(description="What became of each column.")
    created_at: datetime | None


class ScoreSet(BaseModel):
    id: str
    kind: str = Field(examples=["logits"])
    classes: list[str] = Field(examples=[["Neural_Networks", "Theory"]])
    warnings: list[str] = []
    created_at: datetime


@router.post("", status_code=201, response_model=Graph, responses={200: {"model": Graph, "description": "A dry run."}})
def upload_graph(
    form: Annotated[GraphForm, File()],
    db: Db,
    limits: UploadLimits,
    response: Response,
    dry_run: DryRun = False,
) -> Graph | Response:
    """Send `edges` with optional `nodes`, `features` and `labels`, or one `graph` file, or unsorted `files`."""
    options = parse_options(form.options)
    # A browser sends a nameless, empty file for each field that was left blank.
    parts = {
        part: [file for file in getattr(form, part) if file.filename or file.size]
        for part in (*formats.PARTS, formats.UNSORTED)
    }
    if not any(parts.values()):
        raise InputError("The request holds no file; send multipart/form-data with an edges or a graph part.")
    with as_sources([file for files in parts.values() for file in files]) as sources:
        each = iter(sources)
        by_part = {part: list(islice(each, len(files))) for part, files in parts.items() if files}
        try:
            dataset = formats.read_graph(by_part, options, limits)
        except InputError as error:
            return refusal(error)
    name = form.name or sources[0].name
    facts = graphs.describe(dataset.graph, name, dataset.columns, dataset.warnings, dataset.questions)
    facts |= {"options": json.loads(form.options), "files": list(map(asdict, dataset.files))}
    if dry_run:
        response.status_code = 200
        labels = graphs.describe_labels(dataset.labels) if dataset.labels else None
        return _view(facts, labels, id=None, labels_id=None, created_at=None)
    graph_id = graphs.add(db, dataset.graph, dataset.labels, facts, dataset.node_table, dataset.edge_table)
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


@router.post("/{graph_id}/scores", status_code=201)
def upload_scores(graph_id: str, form: Annotated[ScoresForm, File()], db: Db, limits: UploadLimits) -> ScoreSet:
    """Add the output of your own model, for `POST /jobs/calibrate`."""
    node_ids = graphs.load_node_ids(db, graph_id)
    with db.read() as tx:
        newest = graphs.newest_labels(tx, graph_id)
    labels = graphs.load_labels(db, graph_id, newest.id) if newest else None
    node_type = archives.read_node_type(graphs.blob(db, graph_id).open())
    with as_sources([form.scores]) as (source,):
        upload = formats.read_score_upload(
            source,
            node_ids,
            form.kind,
            limits,
            labels=labels,
            node_type=node_type,
            positive_class=form.positive_class or None,
        )
    return ScoreSet(**graphs.add_scores(db, graph_id, upload.scores, form.kind, upload.warnings).flat())


@router.get("/{graph_id}/scores")
def list_scores(graph_id: str, db: Db, limit: Limit = 100, cursor: Cursor = None) -> Page[ScoreSet]:
    with db.read() as tx:
        graphs.get(tx, graph_id)
        records, after = graphs.sets(tx, score_sets, graph_id, limit, position(cursor))
    return Page(items=[ScoreSet(**record.flat()) for record in records], next_cursor=after)


def _stored_view(tx: sa.Connection, record: graphs.Record) -> Graph:
    labels = graphs.newest_labels(tx, record.id)
    labels_id, label_facts = (labels.id, labels.facts) if labels else (None, None)
    return _view(record.facts, label_facts, id=record.id, labels_id=labels_id, created_at=record.created_at)


def _view(facts: dict[str, Any], labels: dict[str, Any] | None, **stored: Any) -> Graph:
    size = facts["size"]
    counts = {"nodes": size["nodes"], "edges": size["edge_rows"], "features": size["features"]}
    labelled = {key: labels[key] for key in ("labelled", "classes")} if labels else {"labelled": 0, "classes": []}
    warnings = [warning for warning in facts["warnings"] if not (labels and warning == NO_LABELS)]
    return Graph.model_validate(facts | counts | labelled | stored | {"warnings": warnings})
