"""Watching, cancelling and deleting jobs."""

from collections.abc import AsyncIterable
from contextlib import aclosing
from dataclasses import fields
from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.sse import EventSourceResponse

from app.api.context import Db, Running
from app.api.naming import Named, Renaming
from app.api.schemas import Cursor, Limit, Page, position
from app.dispatch.webhooks import host_of
from app.store import blobs, jobs, naming, schema
from gerdq_core.client.replies.jobs import Job, JobProgress, Webhook
from gerdq_core.client.replies.record import parse

router = APIRouter(prefix="/jobs", tags=["Jobs"])


def view(job: jobs.Job) -> Job:
    progress = JobProgress(stage=job.stage, fraction=job.fraction)
    artifacts = {name: f"/jobs/{job.id}/{name}" for name in job.artifacts}
    webhook = {each.name: getattr(job, f"webhook_{each.name}") for each in fields(Webhook)} if job.webhook_url else None
    if webhook and job.webhook_url:
        webhook["url"] = host_of(job.webhook_url)
    return parse(Job, vars(job) | {"progress": progress, "artifacts": artifacts, "webhook": webhook})


@router.get("")
def list_jobs(
    db: Db,
    named: Named,
    graph_id: str | None = None,
    state: jobs.State | None = None,
    kind: jobs.Kind | None = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[Job]:
    with db.read() as tx:
        found, after = jobs.listing(tx, graph_id, state, limit, position(cursor), kind, named)
    return Page(items=list(map(view, found)), next_cursor=after)


@router.get("/{job_id}")
def get_job(job_id: str, db: Db) -> Job:
    return view(_stored(job_id, db))


@router.patch("/{job_id}")
def rename_job(job_id: str, body: Renaming, db: Db) -> Job:
    """Change the job's name or tags."""
    with db.write() as tx:
        naming.change(tx, schema.jobs, job_id, name=body.name, tags=body.tags)
        return view(jobs.get(tx, job_id))


def _stored(job_id: str, db: Db) -> jobs.Job:
    with db.read() as tx:
        return jobs.get(tx, job_id)


@router.get("/{job_id}/events", response_class=EventSourceResponse)
async def follow_job(job: Annotated[jobs.Job, Depends(_stored)], service: Running) -> AsyncIterable[Job]:
    """Server-sent events: the job now, and after each change, until it ends."""
    async with aclosing(service.watcher.follow(job)) as changes:
        async for changed in changes:
            yield view(changed)


@router.post("/{job_id}/cancel")
def cancel_job(job_id: str, db: Db) -> Job:
    """Stop a queued or running job. Cancelling it again changes nothing."""
    with db.write() as tx:
        jobs.cancel(tx, job_id)
        return view(jobs.get(tx, job_id))


@router.delete("/{job_id}", status_code=204)
def delete_job(job_id: str, db: Db) -> None:
    """Delete a job that has ended, with its results and audits. Refused while a model's name points at it."""
    with blobs.deleting(db) as tx:
        jobs.delete(tx, job_id)
