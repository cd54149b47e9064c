"""A graph's label sets."""

from dataclasses import asdict
from functools import partial
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from fastapi import APIRouter, File, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from app.api.context import Db, Running, UploadLimits
from app.api.downloads import CSV, PARQUET, Exact, TableFormat, conditional, send_rows, serves
from app.api.multipart import UploadRoute
from app.api.schemas import Cursor, IdempotencyKey, Limit, Page, position
from app.api.uploads import DryRun, LabelSetForm, fingerprint, parse_options, refusal, repeated
from app.ingest.label_sets import add_labels
from app.store import blobs, graphs, results
from app.store.schema import label_sets
from gerdq_core.base.arrays import TextArray
from gerdq_core.base.times import NO_TIME
from gerdq_core.client.replies.graphs import LabelSet, LabelSetPreview
from gerdq_core.client.replies.record import parse
from gerdq_core.data.label_changes import without_frame
from gerdq_core.data.labels import NO_LABEL, Labels, Split
from gerdq_core.errors import InputError

router = APIRouter(prefix="/{graph_id}/labels", route_class=UploadRoute)
Replace = Annotated[bool, Query(description="Store the set even if it leaves out labels of the newest one.")]


@router.post(
    "",
    status_code=201,
    response_model=LabelSet,
    responses={200: {"model": LabelSetPreview, "description": "A dry run."}},
)
async def upload_labels(
    graph_id: str,
    form: Annotated[LabelSetForm, File()],
    service: Running,
    limits: UploadLimits,
    response: Response,
    dry_run: DryRun = False,
    replace: Replace = False,
    idempotency_key: IdempotencyKey = None,
) -> LabelSet | Response:
    """Add a label set, which later jobs use unless they name another. Without `base` it stands alone.

    Refused without `replace` if it stands alone and leaves out most labels of the newest set, or extends an older set
    and leaves out any.
    """
    options = parse_options(form.options)
    idempotency = await run_in_threadpool(fingerprint, None if dry_run else idempotency_key, form, graph_id)
    record = await run_in_threadpool(repeated, service.db, label_sets, idempotency, graph_id)
    if record is None:
        task = partial(
            add_labels,
            graph_id=graph_id,
            options=options,
            base_id=form.base,
            replace=replace,
            idempotency=idempotency,
            dry_run=dry_run,
        )
        try:
            outcome = await service.readers.run(task, {"labels": [form.labels]}, limits)
        except InputError as error:
            return refusal(error)
        if isinstance(outcome, dict):
            return JSONResponse(asdict(parse(LabelSetPreview, outcome)))
        record = outcome
    response.headers["Location"] = f"/graphs/{graph_id}/labels/{record.id}"
    return parse(LabelSet, record.flat())


@router.get("")
def list_labels(graph_id: str, db: Db, limit: Limit = 100, cursor: Cursor = None) -> Page[LabelSet]:
    with db.read() as tx:
        graphs.get(tx, graph_id)
        records, after = graphs.sets(tx, label_sets, graph_id, limit, position(cursor))
    return Page(items=[parse(LabelSet, record.flat()) for record in records], next_cursor=after)


@router.get("/{labels_id}")
def get_labels(graph_id: str, labels_id: str, db: Db) -> LabelSet:
    with db.read() as tx:
        return parse(LabelSet, graphs.get_set(tx, label_sets, graph_id, labels_id).flat())


@router.get("/{labels_id}/table", **serves(CSV, PARQUET))
async def download_labels(
    graph_id: str, labels_id: str, service: Running, request: Request, format: TableFormat = "csv", exact: Exact = False
) -> Response:
    """The labelled nodes' `id` and `label`, and `split` and `selected` where the set has them."""

    def send() -> Response:
        labels = graphs.find_labels(service.db, graph_id, labels_id)

        def respond() -> Response:
            table = _table(results.node_ids(service.db, service.cache, graph_id), labels)
            return send_rows(request, table, format, exact)

        return conditional(request, f"{labels_id}-{format}-{exact:d}", respond, f"labels.{format}")

    async with service.turns.on(graph_id):
        return await run_in_threadpool(send)


@router.delete("/{labels_id}", status_code=204)
def delete_labels(graph_id: str, labels_id: str, db: Db) -> None:
    """Refused while a job names the set. The sets that extend it stay whole."""
    with blobs.deleting(db) as tx:
        graphs.delete_labels(tx, graph_id, labels_id)


def _table(node_ids: TextArray, labels: Labels) -> pa.Table:
    if (rows := labels.timed) is not None:
        timed = {
            "id": pa.array(node_ids[rows.node], pa.string()),
            "time": pa.array(rows.time, pa.timestamp("us")),
            "known_at": pa.array(rows.known_at, pa.timestamp("us"), mask=rows.known_at == NO_TIME),
            "label": pa.array(labels.classes, pa.string()).take(pa.array(rows.y, mask=~rows.labelled)),
        }
        return pa.table(timed | ({"split": np.where(rows.is_test, "test", "train")} if rows.is_test.any() else {}))
    labels = without_frame(labels)
    nodes = np.flatnonzero(labels.y != NO_LABEL)
    columns: dict[str, Any] = {
        "id": pa.array(node_ids[nodes], pa.string()),
        "label": pa.array(labels.classes, pa.string()).take(labels.y[nodes]),
    }
    if labels.split is not None:
        columns["split"] = pa.array([part.name.lower() if part else "" for part in Split]).take(labels.split[nodes])
    if labels.selected is not None:
        columns["selected"] = labels.selected[nodes]
    return pa.table(columns)
