"""Running a job again with the labels that its review or one of its audits gave."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
from fastapi import APIRouter
from pydantic import Field

from app.api.context import Finished, Running, UploadLimits
from app.api.jobs import Job
from app.api.submission import JobRequest, Submit
from app.errors import Conflict, NotFound
from app.store import audits, blobs, findings, graphs, inputs, jobs, label_history, reviews
from app.store.database import Database
from gerdq_core import guarantees
from gerdq_core.config import CalibrateConfig, JobConfig
from gerdq_core.data.label_changes import extend
from gerdq_core.data.labels import Labels
from gerdq_core.data.timed_labels import TimedLabels
from gerdq_core.errors import InputError

router = APIRouter(prefix="/jobs/{job_id}", tags=["Jobs"])


class RerunRequest(JobRequest):
    review: bool = Field(False, strict=True, description="Add the review's answers, as selected labels.")
    audit_id: str | None = Field(None, description="Add this audit's answers, as the `random` labels.")
    settings: dict[str, Any] = Field({}, description="Job fields to change.", examples=[{"seed": 1}])


@router.post("/rerun", status_code=202)
def rerun_job(body: RerunRequest, results: Finished, service: Running, limits: UploadLimits, submit: Submit) -> Job:
    """Add answers to the job's labels as a new label set, and start the same job on it.

    The new job needs an audit of its own: answers that it learned from prove nothing about it.
    After a score job, this trains on its graph with the settings of the job that fitted its model.
    """
    db, job = service.db, results.job
    if not (body.review or body.audit_id is not None or body.settings):
        raise InputError("Nothing would change: ask for the review's answers, an audit's, or other settings.")
    made: list[str] = []

    def order() -> jobs.Order:
        same = _same_order(db, job, body.settings)
        if not body.review and body.audit_id is None:
            return same
        labels = _with_answers(results, body)
        limits.check("classes", len(labels.classes), "The review")
        made.extend(label_history.add_answered(db, job.graph_id, job.labels_id, labels))
        return replace(same, labels_id=made[0])

    started = None
    try:
        return (started := submit.order(body, [job.id, body.model_dump()], order))
    finally:
        # A refused or repeated request must not leave the graph with a newest label set that nobody asked for.
        if made and (started is None or started.labels_id != made[0]):
            with blobs.deleting(db) as tx:
                for labels_id in made:
                    graphs.delete_labels(tx, job.graph_id, labels_id)


def _same_order(db: Database, job: jobs.Job, changes: dict[str, Any]) -> jobs.Order:
    fitted = job
    if job.source_job_id is not None:
        try:
            with db.read() as tx:
                fitted = jobs.get(tx, job.source_job_id)
        except NotFound:
            raise Conflict("The job that fitted this model was deleted; start a new job on this graph.") from None
    # Another preset or backbone brings its own nested settings.
    dropped = ("gerdq", "training") if changes.keys() & {"preset", "backbone"} else ()
    settings = {name: value for name, value in fitted.config.items() if name not in dropped}
    for name, value in changes.items():
        is_group = name in ("gerdq", "training") and isinstance(value, dict)
        settings[name] = settings.get(name, {}) | value if is_group else value
    config = (CalibrateConfig if fitted.kind == "calibrate" else JobConfig).of(settings)
    return jobs.Order(
        kind=fitted.kind,
        graph_id=job.graph_id,
        config=config.to_dict(),
        labels_id=job.labels_id,
        scores_id=job.scores_id,
        rerun_of=job.id,
    )


def _with_answers(results: Finished, body: RerunRequest) -> Labels:
    job = results.job
    with results.db.read() as tx:
        review = reviews.get(tx, job.id) if body.review else {}
        audit = None if body.audit_id is None else audits.get(tx, job.id, body.audit_id)
    if (body.review and not review) or (audit and not audit.answers):
        raise Conflict(
            f"The {'audit' if audit and not audit.answers else 'review'} has no answers yet; give some first."
        )
    if (asked_at := results.predictions().time) is not None:
        # On a timeline an answer holds as of the time that its node was asked about, and is known from now on.
        answers, now = review | ((audit and audit.answers) or {}), int(time.time() * 1e6)
        nodes, (classes, y) = (
            np.array([results.positions()[node] for node in answers]),
            np.unique([*answers.values()], return_inverse=True),
        )
        rows = TimedLabels(nodes, asked_at[nodes], y, np.maximum(asked_at[nodes], now), np.zeros(len(y), bool))
        base = inputs.labels(results.db, job)
        return extend(base, Labels(tuple(classes.tolist()), base.y, timed=rows))[0]
    return guarantees.add_answers(
        inputs.labels(results.db, job),
        results.predictions(),
        review={results.positions()[node]: label for node, label in review.items()},
        audit=findings.answered(results, audit) if audit else None,
        audit_labels=findings.answer_texts(results, audit) if audit else (),
        own_scores=job.scores_id is not None,
    )
