"""Versions of a graph: made from what changed, and stored whole."""

import json
from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, File, Response

from app.api.context import Db, UploadLimits
from app.api.graphs import Graph, repeated_graph, store_graph, stored_view
from app.api.schemas import Cursor, IdempotencyKey, Limit, Page, position
from app.api.uploads import DryRun, VersionForm, files_by_part, fingerprint, parse_options, refusal, sources_by_part
from app.store import graphs, precedents
from gerdq_core.errors import InputError
from gerdq_core.formats.versions import ADDITIONS, REMOVALS, read_version

router = APIRouter(prefix="/graphs/{graph_id}/versions", tags=["Graphs"])


@router.post("", status_code=201, response_model=Graph, responses={200: {"model": Graph, "description": "A dry run."}})
def upload_version(
    graph_id: str,
    form: Annotated[VersionForm, File()],
    db: Db,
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
    idempotency = fingerprint(None if dry_run else idempotency_key, form, graph_id)
    if earlier := repeated_graph(db, idempotency, response):
        return earlier
    parent, like = precedents.load(db, graph_id, json.loads(form.options))
    with sources_by_part(parts) as sources:
        try:
            dataset, changes = read_version(sources, like, limits)
        except InputError as error:
            return refusal(error)
    facts = {
        # The columns stay the parent's, so its options go on describing them.
        "options": parent.facts.get("options", {}),
        "version": parent.facts.get("version", 1) + 1,
        "changes": asdict(changes),
    }
    filing = graphs.Filing(form.tags, idempotency, parent.id, parent.origin_id or parent.id)
    return store_graph(db, dataset, form.name or parent.facts["name"], facts, filing, response, dry_run)


@router.get("")
def list_versions(graph_id: str, db: Db, limit: Limit = 100, cursor: Cursor = None) -> Page[Graph]:
    """The graph's lineage: every stored graph that comes from the same first upload, with that one."""
    with db.read() as tx:
        records, after = graphs.lineage(tx, graph_id, limit, position(cursor))
        return Page(items=[stored_view(tx, record) for record in records], next_cursor=after)
