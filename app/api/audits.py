"""Drawing an audit, and taking its answers."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Annotated

import numpy as np
import pyarrow as pa
from fastapi import APIRouter, File, Request, Response
from pydantic import BaseModel, Field

from app.api import schemas
from app.api.context import Db, Finished, UploadLimits
from app.api.downloads import CSV, Exact, conditional, serves
from app.api.uploads import LabelsForm, as_sources
from app.store import audits, reports
from gerdq_core import formats, guarantees
from gerdq_core.errors import InputError
from gerdq_core.guarantees.audit import UNANSWERED, answer_warnings
from gerdq_core.reporting import tables, with_audit
from gerdq_core.reporting.cells import formulas
from gerdq_core.reporting.report import AllNodeMetrics

router = APIRouter(prefix="/jobs/{job_id}/audits", tags=["Acting on the result"])


class AuditRequest(schemas.Request):
    size: int = Field(ge=1, le=100_000, strict=True, description="Cut to the nodes that there are.", examples=[300])
    min_confidence: float = Field(0, ge=0, le=1, strict=True, description="The audit speaks only for nodes above it.")
    seed: int | None = Field(
        None, ge=0, lt=2**32, strict=True, description="By default the first that no audit of this job has used."
    )


class AuditSummary(BaseModel):
    id: str
    size: int
    min_confidence: float
    seed: int
    created_at: datetime
    answered_at: datetime | None
    answered: bool


class Audit(AuditSummary):
    nodes: list[str] = Field(description="Ids, in the order drawn.")
    answers: dict[str, str] | None


class AuditOutcome(BaseModel):
    n: int
    missing: int = Field(description="Nodes without an answer. Each counts as an error.")
    metrics: AllNodeMetrics
    warnings: list[str]


@router.post("", status_code=201)
def draw_audit(body: AuditRequest, response: Response, results: Finished, db: Db) -> Audit:
    """A uniformly random sample of the nodes whose label the job did not use."""
    seed = body.seed
    if seed is None:
        with db.read() as tx:
            used = {audit.seed for audit in audits.of_job(tx, results.job.id)}
        seed = min(set(range(len(used) + 1)) - used)
    nodes = guarantees.draw_audit(results.predictions(), body.size, body.min_confidence, seed).nodes.tolist()
    with db.write() as tx:
        stored = audits.add(tx, results.job.id, len(nodes), body.min_confidence, seed, nodes)
    response.headers["Location"] = f"/jobs/{results.job.id}/audits/{stored.id}"
    return _view(results, stored)


@router.get("")
def list_audits(
    results: Finished, db: Db, limit: schemas.Limit = 100, cursor: schemas.Cursor = None
) -> schemas.Page[AuditSummary]:
    with db.read() as tx:
        older = audits.of_job(tx, results.job.id)[: schemas.position(cursor)]
    items = [AuditSummary(**vars(audit), answered=audit.answers is not None) for audit in older[::-1][:limit]]
    return schemas.Page(items=items, next_cursor=str(len(older) - limit) if len(older) > limit else None)


@router.get("/{audit_id}")
def get_audit(audit_id: str, results: Finished, db: Db) -> Audit:
    with db.read() as tx:
        stored = audits.get(tx, results.job.id, audit_id)
    return _view(results, stored)


@router.get("/{audit_id}/sheet", **serves(CSV))
def download_audit_sheet(request: Request, audit_id: str, results: Finished, db: Db, exact: Exact = False) -> Response:
    """`id, label` to fill in, with any answers so far. It shows no prediction, which would sway the answers."""
    audit = get_audit(audit_id, results, db)
    sheet = pa.table({"id": audit.nodes, "label": [(audit.answers or {}).get(node, "") for node in audit.nodes]})
    etag = f"{audit.id}-{audit.answered_at.timestamp() if audit.answered_at else 0}-{exact}"
    content = b"".join(tables.csv_chunks(tables.batches(sheet), exact))
    return conditional(request, etag, lambda: Response(content, media_type=CSV), "audit.csv")


@router.post("/{audit_id}/labels")
def answer_audit(
    audit_id: str, form: Annotated[LabelsForm, File()], results: Finished, db: Db, limits: UploadLimits
) -> AuditOutcome:
    """The answers, in place of any earlier ones. A label outside the job's classes means unknown."""
    job_id, predictions = results.job.id, results.predictions()
    with db.read() as tx:
        stored = audits.get(tx, job_id, audit_id)
    with as_sources([form.labels]) as (source,):
        given = formats.read_answers(source, limits)
    ids = results.node_ids()[stored.nodes].tolist()
    answers = _matched(given, ids, predictions.classes)
    if not answers:
        raise InputError(
            f'{source.name} gives a label to none of the {len(ids):,} nodes of this audit, such as "{ids[0]}". '
            f"Fill in the sheet at /jobs/{job_id}/audits/{stored.id}/sheet."
        )
    audit = answered(results, replace(stored, answers=answers))
    report = with_audit(results.report(), predictions, audit)
    with db.write() as tx:
        # The lock orders answers that arrive together, so that the report shows the newest audit.
        reports.get(tx, job_id, lock=True)
        audits.answer(tx, stored.id, answers)
        if (newest := audits.newest_answered(tx, job_id)) and newest.id == stored.id:
            reports.put(tx, job_id, report)

    warnings = answer_warnings(predictions.classes, [answers.get(node) for node in ids])
    if extra := sum(map(bool, given.values())) - len(answers):
        warnings.append(f"Labels of nodes that are not in this audit were ignored: {extra:,}.")
    assert report.audit
    missing = int((audit.y == UNANSWERED).sum())
    return AuditOutcome(n=len(ids), missing=missing, metrics=report.audit.metrics, warnings=warnings)


def answered(results: Finished, stored: audits.Audit) -> guarantees.Audit:
    """A stored audit, as the library takes it."""
    drawn = guarantees.Audit(np.array(stored.nodes), np.full(stored.size, UNANSWERED), stored.min_confidence, stored.id)
    labels = [(stored.answers or {}).get(node) for node in results.node_ids()[stored.nodes]]
    return guarantees.answer_audit(results.predictions(), drawn, labels)


def _matched(given: Mapping[str, str], ids: list[str], classes: tuple[str, ...]) -> dict[str, str]:
    """The audit's own answers, without the apostrophes that our CSV puts before formulas."""
    nodes, labels = (
        {f"'{text}": text for text in formulas(texts)} | {text: text for text in texts} for texts in (ids, classes)
    )
    return {nodes[node]: labels.get(label, label) for node, label in given.items() if node in nodes and label}


def _view(results: Finished, stored: audits.Audit) -> Audit:
    nodes = results.node_ids()[stored.nodes].tolist()
    return Audit(**vars(stored) | {"nodes": nodes}, answered=stored.answers is not None)
