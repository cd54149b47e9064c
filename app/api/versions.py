"""Versions of a graph: made from what changed, and stored as that."""

import json
from functools import partial
from typing import Annotated

from fastapi import APIRouter, File, Response
from fastapi.concurrency import run_in_threadpool

from app.api.context import Db, Running, UploadLimits
from app.api.graphs import Graph, stored_view, uploaded
from app.api.multipart import UploadRoute
from app.api.schemas import Cursor, IdempotencyKey, Limit, Page, position
from app.api.uploads import DryRun, VersionForm, files_by_part, fingerprint, parse_options, refusal, repeated
from app.ingest import tasks
from app.store import graphs, schema
from gerdq_core.errors import InputError
from gerdq_core.formats.versions import ADDITIONS, REMOVALS

router = APIRouter(prefix="/graphs/{graph_id}/versions", tags=["Graphs"], route_class=UploadRoute)


@router.post("", status_code=201, response_model=Graph, responses={200: {"model": Graph, "description": "A dry run."}})
async def upload_version(
    graph_id: str,
    form: Annotated[VersionForm, File()],
    service: Running,
    limits: UploadLimits,
    response: Response,
    dry_run: DryRun = False,
    idempotency_key: IdempotencyKey = None,
) -> Graph | Response:
    """Make a new graph from this one and the changes. Removals come first. The labels are those of the newest set."""
    parse_options(form.options)
    parts = files_by_part(form, (*ADDITIONS, *REMOVALS))
    if not parts:
        raise InputError(f"The request holds no file; send any of {', '.join((*ADDITIONS, *REMOVALS))}.")
    idempotency = await run_in_threadpool(fingerprint, None if dry_run else idempotency_key, form, graph_id)
    if earlier := await run_in_threadpool(repeated, service.db, schema.graphs, idempotency):
        return await run_in_threadpool(uploaded, service.db, earlier.id, response)
    task = partial(
        tasks.add_version,
        parent_id=graph_id,
        name=form.name,
        options=json.loads(form.options),
        filing=graphs.Filing(form.tags, idempotency),
        dry_run=dry_run,
    )
    try:
        outcome = await service.readers.run(task, parts, limits)
    except InputError as error:
        return refusal(error)
    return await run_in_threadpool(uploaded, service.db, outcome, response)


@router.get("")
def list_versions(graph_id: str, db: Db, limit: Limit = 100, cursor: Cursor = None) -> Page[Graph]:
    """The graph's lineage: every stored graph that comes from the same first upload, with that one."""
    with db.read() as tx:
        records, after = graphs.lineage(tx, graph_id, limit, position(cursor))
        return Page(items=[stored_view(tx, record) for record in records], next_cursor=after)
