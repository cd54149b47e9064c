"""Drawing, listing, extending and deleting audits."""

from fastapi import APIRouter, Response
from pydantic import AliasChoices, Field, StrictInt, model_validator

from app.api import schemas
from app.api.context import Db, Finished
from app.errors import Conflict
from app.store import audits
from gerdq_core import guarantees
from gerdq_core.client.replies.labelling import Audit, AuditSummary
from gerdq_core.client.replies.record import parse
from gerdq_core.errors import InputError
from gerdq_core.guarantees.audit import MOST_STAGES, class_index
from gerdq_core.guarantees.planning import LARGEST_AUDIT

router = APIRouter(prefix="/jobs/{job_id}/audits", tags=["Audits"])


class Purpose(schemas.Request):
    """The claim that an audit was drawn for. It is a note, and limits nothing."""

    precision: float | None = Field(None, gt=0, lt=1)
    recall: float | None = Field(None, gt=0, lt=1)
    class_name: str | None = None


class AuditRequest(schemas.Request):
    size: int = Field(
        ge=1, le=LARGEST_AUDIT, strict=True, description="Cut to the nodes that there are.", examples=[300]
    )
    min_confidence: float = Field(0, ge=0, le=1, strict=True, description="The audit speaks only for nodes above it.")
    seed: int | None = Field(
        None, ge=0, lt=2**32, strict=True, description="By default the first that no audit of this job has used."
    )
    class_name: str | None = Field(
        None,
        validation_alias=AliasChoices("class", "class_name"),
        description="Apply min_confidence to this class's score. It may be written `class_name`, as in replies.",
    )
    size_below: int = Field(
        0, ge=0, le=LARGEST_AUDIT, strict=True, description="Also draw this many from below it, to prove a recall."
    )
    extend_to: list[StrictInt] = Field([], description="The total sizes of later stages, which share its delta.")
    purpose: Purpose | None = None

    @model_validator(mode="after")
    def _within_the_limit(self) -> "AuditRequest":
        if max(self.extend_to, default=0) > LARGEST_AUDIT:
            raise ValueError(f"an audit can be extended to at most {LARGEST_AUDIT:,} nodes")
        return self


class Extension(schemas.Request):
    stage: int = Field(ge=2, le=MOST_STAGES, strict=True, description="The stage to open; a repeat changes nothing.")


@router.post("", status_code=201)
def draw_audit(body: AuditRequest, response: Response, results: Finished, db: Db) -> Audit:
    """A random sample of the nodes whose label the job did not use."""
    seed, predictions = body.seed, results.predictions()
    if seed is None:
        with db.read() as tx:
            used = {audit.seed for audit in audits.of_job(tx, results.job.id)}
        seed = min(set(range(len(used) + 1)) - used)
    class_index(predictions, body.purpose.class_name if body.purpose else None)
    drawn = guarantees.draw_audit(predictions, seed=seed, **body.model_dump(exclude={"seed", "purpose"}))
    with db.write() as tx:
        stored = audits.add(tx, results.job.id, drawn, seed, body.purpose.model_dump() if body.purpose else None)
    response.headers["Location"] = f"/jobs/{results.job.id}/audits/{stored.id}"
    return _view(results, stored)


@router.get("")
def list_audits(
    results: Finished, db: Db, limit: schemas.Limit = 100, cursor: schemas.Cursor = None
) -> schemas.Page[AuditSummary]:
    with db.read() as tx:
        older = audits.of_job(tx, results.job.id)[: schemas.position(cursor)]
    places = [place for place, audit in enumerate(older) if audit.deleted_at is None][::-1]
    items = [_summary(older[place]) for place in places[:limit]]
    return schemas.Page(items=items, next_cursor=str(places[limit - 1]) if len(places) > limit else None)


@router.get("/{audit_id}")
def get_audit(audit_id: str, results: Finished, db: Db) -> Audit:
    with db.read() as tx:
        stored = audits.get(tx, results.job.id, audit_id)
    return _view(results, stored)


@router.post("/{audit_id}/extend")
def extend_audit(audit_id: str, body: Extension, results: Finished, db: Db) -> Audit:
    """Open the next of the stages that were declared when the audit was drawn."""
    with db.write() as tx:
        stored = audits.get(tx, results.job.id, audit_id, lock=True)
        summary = _summary(stored)
        if stored.reserve and body.stage > len(summary.stages):
            raise InputError(f"The audit has only {len(summary.stages)} stages.")
        if stored.reserve and body.stage > summary.stage + 1:
            raise Conflict(f"The audit is at stage {summary.stage}; open stage {summary.stage + 1} first.")
        if body.stage > summary.stage:
            audits.extend(tx, stored)
    return get_audit(audit_id, results, db)


@router.delete("/{audit_id}", status_code=204)
def delete_audit(audit_id: str, results: Finished, db: Db) -> None:
    """Delete an audit with its answers. If it had any, it still counts in a threshold's `total_delta`."""
    with db.write() as tx:
        audits.delete(tx, audits.get(tx, results.job.id, audit_id, lock=True))


def _summary(stored: audits.Audit) -> AuditSummary:
    drawn = stored.drawn()
    derived = {
        "stages": stored.stages or [stored.size],
        "stage": len(drawn.open_stages()),
        "description": drawn.description(),
        "proves": drawn.scope(),
        "answered": stored.answers is not None,
        "n_answered": len(stored.answers or ()),
    }
    return parse(AuditSummary, vars(stored) | derived)


def _view(results: Finished, stored: audits.Audit) -> Audit:
    nodes, classes = tuple(results.node_ids()[stored.nodes]), results.predictions().classes
    return Audit(**vars(_summary(stored)), nodes=nodes, answers=stored.answers, classes=classes)
