"""Graphs, and the scores of users' own models."""

import json
from functools import partial
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, File, Response
from fastapi.concurrency import run_in_threadpool

from app.api import label_sets
from app.api.context import Db, Running, UploadLimits
from app.api.multipart import UploadRoute
from app.api.naming import Named, Renaming
from app.api.schemas import Cursor, IdempotencyKey, Limit, Page, position
from app.api.uploads import DryRun, GraphForm, ScoresForm, files_by_part, fingerprint, parse_options, refusal, repeated
from app.ingest import tasks
from app.store import blobs, graphs, schema
from app.store.database import Database
from app.store.schema import score_sets
from gerdq_core import formats
from gerdq_core.client.replies.graphs import Graph, ScoreSet
from gerdq_core.client.replies.record import parse
from gerdq_core.errors import InputError
from gerdq_core.formats.assembly.cautions import NO_LABELS

router = APIRouter(prefix="/graphs", tags=["Graphs"], route_class=UploadRoute)
router.include_router(label_sets.router)


@router.post("", status_code=201, response_model=Graph, responses={200: {"model": Graph, "description": "A dry run."}})
async def upload_graph(
    form: Annotated[GraphForm, File()],
    service: Running,
    limits: UploadLimits,
    response: Response,
    dry_run: DryRun = False,
    idempotency_key: IdempotencyKey = None,
) -> Graph | Response:
    """Send `edges` with optional `nodes`, `features` and `labels`, or one `graph` file, or unsorted `files`."""
    parse_options(form.options)
    parts = files_by_part(form, (*formats.PARTS, formats.UNSORTED))
    if not parts:
        raise InputError("The request holds no file; send multipart/form-data with an edges or a graph part.")
    idempotency = await run_in_threadpool(fingerprint, None if dry_run else idempotency_key, form)
    if earlier := await run_in_threadpool(repeated, service.db, schema.graphs, idempotency):
        return await run_in_threadpool(uploaded, service.db, earlier.id, response)
    task = partial(
        tasks.add_graph,
        name=form.name,
        options=json.loads(form.options),
        like_id=form.like,
        filing=graphs.Filing(form.tags, idempotency),
        dry_run=dry_run,
    )
    try:
        outcome = await service.readers.run(task, parts, limits)
    except InputError as error:
        return refusal(error)
    return await run_in_threadpool(uploaded, service.db, outcome, response)


@router.get("")
def list_graphs(db: Db, named: Named, limit: Limit = 100, cursor: Cursor = None) -> Page[Graph]:
    with db.read() as tx:
        records, after = graphs.listing(tx, limit, position(cursor), named)
        return Page(items=[stored_view(tx, record) for record in records], next_cursor=after)


@router.get("/{graph_id}")
def get_graph(graph_id: str, db: Db) -> Graph:
    with db.read() as tx:
        return stored_view(tx, graphs.get(tx, graph_id))


@router.patch("/{graph_id}")
def rename_graph(graph_id: str, body: Renaming, db: Db) -> Graph:
    """Change the graph's name or tags."""
    if body.name == "":
        raise InputError("A graph needs a name.")
    with db.write() as tx:
        graphs.rename(tx, graph_id, body.name, body.tags)
        return stored_view(tx, graphs.get(tx, graph_id))


@router.delete("/{graph_id}", status_code=204)
def delete_graph(graph_id: str, db: Db) -> None:
    """Delete the graph with its label sets, scores and jobs. Refused while a job that needs it is unfinished."""
    with blobs.deleting(db) as tx:
        graphs.delete(tx, graph_id)


@router.post("/{graph_id}/scores", status_code=201)
async def upload_scores(
    graph_id: str,
    form: Annotated[ScoresForm, File()],
    service: Running,
    limits: UploadLimits,
    idempotency_key: IdempotencyKey = None,
) -> ScoreSet:
    """Add the output of your own model, for `POST /jobs/calibrate` or `POST /jobs/score`."""
    idempotency = await run_in_threadpool(fingerprint, idempotency_key, form, graph_id)
    if earlier := await run_in_threadpool(repeated, service.db, score_sets, idempotency, graph_id):
        return parse(ScoreSet, earlier.flat())
    task = partial(
        tasks.add_scores,
        graph_id=graph_id,
        kind=form.kind,
        positive_class=form.positive_class or None,
        idempotency=idempotency,
    )
    return parse(ScoreSet, (await service.readers.run(task, {"scores": [form.scores]}, limits)).flat())


@router.get("/{graph_id}/scores")
def list_scores(graph_id: str, db: Db, limit: Limit = 100, cursor: Cursor = None) -> Page[ScoreSet]:
    with db.read() as tx:
        graphs.get(tx, graph_id)
        records, after = graphs.sets(tx, score_sets, graph_id, limit, position(cursor))
    return Page(items=[parse(ScoreSet, record.flat()) for record in records], next_cursor=after)


def uploaded(db: Database, outcome: str | tasks.Preview, response: Response) -> Graph:
    """The reply for the graph that was stored under this id, or that a dry run read."""
    if isinstance(outcome, str):
        response.headers["Location"] = f"/graphs/{outcome}"
        return get_graph(outcome, db)
    response.status_code = 200
    filed = {"tags": outcome.filing.tags, "parent_id": outcome.filing.parent_id}
    return _view(outcome.facts, outcome.labels, id=None, labels_id=None, created_at=None, **filed)


def stored_view(tx: sa.Connection, record: graphs.Record) -> Graph:
    labels = graphs.newest_labels(tx, record.id)
    labels_id, label_facts = (labels.id, labels.facts) if labels else (None, None)
    stored = {name: getattr(record, name) for name in ("id", "created_at", "tags", "parent_id")}
    return _view(record.facts, label_facts, labels_id=labels_id, **stored)


def _view(facts: dict[str, Any], labels: dict[str, Any] | None, **stored: Any) -> Graph:
    size = facts["size"]
    counts = {"nodes": size["nodes"], "edges": size["edge_rows"], "features": size["features"]}
    labelled = (
        {key: labels.get(key) for key in ("labelled", "classes", "timeline")}
        if labels
        else {"labelled": 0, "classes": []}
    )
    warnings = [warning for warning in facts["warnings"] if not (labels and warning == NO_LABELS)]
    return parse(Graph, facts | counts | labelled | stored | {"warnings": warnings})
