"""What to accept, what to flag and what to look at. The statistics are in `gerdq_core.guarantees`."""

from dataclasses import dataclass, fields
from typing import Annotated, Literal
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from app.api.audits import answered
from app.api.context import Db, Finished
from app.api.downloads import CSV, PARQUET, Exact, conditional, serves
from app.api.schemas import Cursor, Limit, position
from app.errors import Conflict
from app.store import audits
from gerdq_core import guarantees
from gerdq_core.data.edges import Edges
from gerdq_core.guarantees.audit import LEAST_SHARE
from gerdq_core.guarantees.review import Doubt, Reason
from gerdq_core.reporting import tables

router = APIRouter(prefix="/jobs/{job_id}", tags=["Acting on the result"])

Share = Annotated[float, Query(ge=LEAST_SHARE, le=1 - LEAST_SHARE)]


@dataclass(frozen=True)
class ReviewItem(Doubt):
    id: str


class ReviewQueue(BaseModel):
    counts: dict[Reason, int]
    items: list[ReviewItem]
    next_cursor: str | None


class PredictionSet(BaseModel):
    id: str
    classes: list[str] = Field(description="The likeliest first. It may be empty.")
    p_unknown: float


class PredictionSets(BaseModel):
    coverage: float
    certified: bool
    reason: str
    mean_size: float
    empty_share: float
    items: list[PredictionSet]
    next_cursor: str | None


class Flag(BaseModel):
    id: str
    p_unknown: float


class UnknownFlags(BaseModel):
    certified: bool
    reason: str
    flagged: int
    items: list[Flag]
    next_cursor: str | None


def _newest_audit(
    results: Finished,
    db: Db,
    audit_id: Annotated[str | None, Query(description="By default the newest that has answers.")] = None,
) -> guarantees.Audit | None:
    with db.read() as tx:
        job_id = results.job.id
        stored = audits.newest_answered(tx, job_id) if audit_id is None else audits.get(tx, job_id, audit_id)
    if stored and stored.answers is None:
        raise Conflict(f"Audit {stored.id} has no answers; POST them to /jobs/{job_id}/audits/{stored.id}/labels.")
    return answered(results, stored) if stored else None


def _newest_whole_audit(
    results: Finished,
    db: Db,
    audit_id: Annotated[str | None, Query(description="By default the newest answered with min_confidence 0.")] = None,
) -> guarantees.Audit | None:
    if audit_id is not None:
        return _newest_audit(results, db, audit_id)
    with db.read() as tx:
        whole = [audit for audit in audits.of_job(tx, results.job.id) if audit.answers and not audit.min_confidence]
    return answered(results, whole[-1]) if whole else None


NewestAudit = Annotated[guarantees.Audit | None, Depends(_newest_audit)]
NewestWholeAudit = Annotated[guarantees.Audit | None, Depends(_newest_whole_audit)]


@router.get("/threshold")
def get_threshold(
    results: Finished, audit: NewestAudit, precision: Share = 0.95, delta: Share = 0.05
) -> guarantees.Threshold:
    """The confidence from which nodes are right at this rate: proven with probability 1 − delta, or estimated."""
    return guarantees.find_threshold(results.predictions(), precision, delta, audit)


@router.get("/review-queue")
def get_review_queue(
    results: Finished, reason: Reason | None = None, limit: Limit = 100, cursor: Cursor = None
) -> ReviewQueue:
    """The nodes most worth a person's look. The reasons take turns, each with its strongest case first."""
    start, ids = position(cursor) or 0, results.node_ids()
    queue = guarantees.review_queue(results.predictions(), limit, start, reason)
    total = queue.counts[reason] if reason else sum(queue.counts.values())
    items = [
        ReviewItem(id=ids[item.node], **{f.name: getattr(item, f.name) for f in fields(Doubt)}) for item in queue.items
    ]
    return ReviewQueue(counts=queue.counts, items=items, next_cursor=_next(start + limit, total))


@router.get("/prediction-sets", response_model=PredictionSets, responses=serves(CSV, PARQUET)["responses"])
def get_prediction_sets(
    request: Request,
    results: Finished,
    audit: NewestWholeAudit,
    coverage: Share = 0.9,
    mix: Annotated[float, Query(ge=0, le=1, description="With an audit, the neighbours' share of a score.")] = 0.6,
    format: Annotated[Literal["json", "csv", "parquet"], Query(description="A file holds every node.")] = "json",
    exact: Exact = False,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> PredictionSets | Response:
    """For each node, a set that holds its class with probability `coverage`, if it is of a known class."""
    predictions, ids = results.predictions(), results.node_ids()
    sets = guarantees.prediction_sets(predictions, coverage, audit, _edges(results) if audit and mix else None, mix)
    if format != "json":
        etag = f"{results.job.id}-{crc32(np.packbits(sets.members).tobytes()):x}-{format}-{exact}"
        table = tables.sets_table(ids, predictions.classes, sets.members)
        return conditional(request, etag, lambda: _file(table, format, exact), f"prediction-sets.{format}")

    start, sizes, items = position(cursor) or 0, sets.members.sum(axis=1), []
    for node in range(len(ids))[start : start + limit]:
        order = np.argsort(-predictions.probs[node], kind="stable")
        classes = [predictions.classes[k] for k in order[sets.members[node, order]]]
        items.append(PredictionSet(id=ids[node], classes=classes, p_unknown=predictions.p_unknown[node]))
    return PredictionSets(
        coverage=coverage,
        certified=sets.certified,
        reason=sets.reason,
        mean_size=sizes.mean(),
        empty_share=np.mean(sizes == 0),
        items=items,
        next_cursor=_next(start + limit, len(ids)),
    )


@router.get("/unknown-flags")
def get_unknown_flags(
    results: Finished,
    audit: NewestWholeAudit,
    false_discovery_rate: Share = 0.1,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> UnknownFlags:
    """Nodes flagged as unknown, the most suspect first; on average at most this share are of a known class."""
    predictions, ids, start = results.predictions(), results.node_ids(), position(cursor) or 0
    flags = guarantees.flag_unknown(predictions, false_discovery_rate, audit)
    return UnknownFlags(
        certified=flags.certified,
        reason=flags.reason,
        flagged=len(flags.nodes),
        items=[Flag(id=ids[node], p_unknown=predictions.p_unknown[node]) for node in flags.nodes[start:][:limit]],
        next_cursor=_next(start + limit, len(flags.nodes)),
    )


def _next(end: int, total: int) -> str | None:
    return str(end) if end < total else None


def _edges(results: Finished) -> Edges:
    graph, multiplier = results.graph(), results.multiplier()
    weight = graph.weight if multiplier is None else graph.weight * multiplier
    return Edges.from_pairs(len(graph.node_ids), graph.source, graph.target, weight)


def _file(table: pa.Table, format: str, exact: bool) -> Response:
    if format == "csv":
        return StreamingResponse(tables.csv_chunks(tables.batches(table), exact), media_type=CSV)
    file = pa.BufferOutputStream()
    pq.write_table(table, file)
    return Response(file.getvalue().to_pybytes(), media_type=PARQUET)
