"""Jobs as their users see them. What workers do to them is in `leases`."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field, fields
from enum import StrEnum
from typing import Any, Literal

import sqlalchemy as sa

from app.errors import Conflict, NotFound, QueueFull
from app.store.database import Now, serialize
from app.store.idempotency import Idempotency, earlier, key_columns
from app.store.naming import Filter
from app.store.schema import has_id, jobs, model_names, one, page

Kind = Literal["gerdq", "calibrate", "score"]


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (State.QUEUED, State.RUNNING)


@dataclass(frozen=True, kw_only=True)
class Order:
    """What a job is to do, with every default filled in."""

    kind: Kind
    graph_id: str
    config: dict[str, Any]
    labels_id: str | None = None
    scores_id: str | None = None
    source_job_id: str | None = None
    rerun_of: str | None = None
    model: str | None = None
    name: str = ""
    tags: list[str] = field(default_factory=list)
    webhook_url: str | None = None


@dataclass(frozen=True, kw_only=True)
class Job(Order):
    id: str
    state: State
    stage: str
    fraction: float
    attempt: int
    error: str | None
    artifacts: list[str]
    created_at: float
    started_at: float | None
    finished_at: float | None
    webhook_state: Literal["pending", "delivered", "failed"] | None
    webhook_attempts: int
    webhook_error: str | None


def add(tx: sa.Connection, order: Order, idempotency: Idempotency | None, max_queued: int) -> Job:
    """Queue a job. The caller has serialized `tx`, and has checked that the job's inputs exist."""
    if count(tx, State.QUEUED) >= max_queued:
        raise QueueFull(
            f"{max_queued:,} jobs are waiting, the limit set by GERDQ_MAX_QUEUED_JOBS; try later, or cancel some."
        )
    row = asdict(order) | key_columns(idempotency) | {"webhook_state": "pending" if order.webhook_url else None}
    return from_row(tx.execute(sa.insert(jobs).values(**row, state=State.QUEUED, stage="queued").returning(jobs)).one())


def repeated(tx: sa.Connection, idempotency: Idempotency | None) -> Job | None:
    """The job that an earlier request with this key made."""
    row = earlier(tx, jobs, idempotency)
    return from_row(row) if row else None


def get(tx: sa.Connection, job_id: str, lock: bool = False) -> Job:
    query = sa.select(jobs).where(has_id(jobs.c.id, job_id))
    missing = f"There is no job {job_id!r}; it may have been deleted."
    return from_row(one(tx, query.with_for_update() if lock else query, missing))


def get_many(tx: sa.Connection, job_ids: Collection[str]) -> dict[str, Job]:
    """Those of these jobs that still exist, by id."""
    return {row.id: from_row(row) for row in tx.execute(sa.select(jobs).where(jobs.c.id.in_(job_ids)))}


def get_succeeded(tx: sa.Connection, job_id: str) -> Job:
    job = get(tx, job_id)
    if job.state in UNFINISHED:
        raise Conflict(f"Job {job_id} is {job.state}, and has no results until it has succeeded.")
    if job.state != State.SUCCEEDED:
        raise Conflict(f"Job {job_id} has no results: its state is {job.state}. {job.error or 'Submit it again.'}")
    return job


def get_fitted(tx: sa.Connection, job_id: str) -> Job:
    """The job that has this job's model: itself or, for a score job, the one whose model it applied."""
    job = get_succeeded(tx, job_id)
    if job.source_job_id is not None:
        try:
            return get(tx, job.source_job_id)
        except NotFound:
            raise Conflict(f"Job {job_id} applied a model whose job was deleted; name another job.") from None
    if "model" not in job.artifacts:
        raise Conflict(f"Job {job_id} fitted no model, or an earlier release did not keep it; run it again.")
    return job


def listing(
    tx: sa.Connection,
    graph_id: str | None,
    state: State | None,
    limit: int,
    cursor: int | None,
    kind: Kind | None,
    named: Filter,
) -> tuple[list[Job], int | None]:
    query = sa.select(jobs).where(*named.conditions(tx, jobs))
    if kind is not None:
        query = query.where(jobs.c.kind == kind)
    if graph_id is not None:
        query = query.where(has_id(jobs.c.graph_id, graph_id))
    if state is not None:
        query = query.where(jobs.c.state == state)
    rows, after = page(tx, query, limit, cursor)
    return list(map(from_row, rows)), after


def count(tx: sa.Connection, state: State) -> int:
    return tx.execute(sa.select(sa.func.count()).where(jobs.c.state == state)).scalar_one()


def longest_wait(tx: sa.Connection) -> float:
    """Seconds since the oldest queued job was submitted."""
    return tx.scalar(sa.select(Now() - sa.func.min(jobs.c.created_at)).where(jobs.c.state == State.QUEUED)) or 0


def cancel(tx: sa.Connection, job_id: str) -> None:
    # The lock stops a worker from finishing the job between the check and the write.
    state = get(tx, job_id, lock=True).state
    if state in UNFINISHED:
        tx.execute(sa.update(jobs).where(jobs.c.id == job_id).values(ending(State.CANCELLED)))
    elif state != State.CANCELLED:
        raise Conflict(f"Job {job_id} has already {state}; only queued or running jobs can be cancelled.")


def delete(tx: sa.Connection, job_id: str) -> None:
    """Delete the job with its report and audits. `blobs.purge` then frees its storage."""
    serialize(tx)
    get(tx, job_id)
    refuse_while_in_use(tx, id=job_id)
    tx.execute(sa.delete(jobs).where(jobs.c.id == job_id))


def refuse_while_in_use(tx: sa.Connection, **having: str) -> None:
    """Raise if a job with these values, or one that applies its model, is unfinished or has a name pointing at it."""
    chosen = sa.select(jobs.c.id).filter_by(**having).correlate(None)
    needing = jobs.c.id.in_(chosen) | jobs.c.source_job_id.in_(chosen)
    if job := tx.execute(sa.select(jobs.c.id, jobs.c.state).where(needing, jobs.c.state.in_(UNFINISHED))).first():
        raise Conflict(f"Job {job.id} is {job.state} and needs this; wait for it, or cancel it.")
    served = model_names.c.job_id.in_(sa.select(jobs.c.id).where(needing))
    if named := tx.execute(sa.select(model_names).where(model_names.c.is_current, served)).first():
        raise Conflict(
            f"The model {named.name!r} points at job {named.job_id}, which needs this; move or delete that name first."
        )


def ending(state: State, error: str | None = None) -> dict[str, Any]:
    """The columns of a job that ends now."""
    return {"state": state, "stage": state, "error": error, "finished_at": Now(), "lease_ends_at": None}


def from_row(row: sa.Row[Any]) -> Job:
    values: dict[str, Any] = {each.name: getattr(row, each.name) for each in fields(Job)}
    values["state"] = State(row.state)
    return Job(**values)
