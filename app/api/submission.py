"""Starting jobs. A request that cannot succeed is refused here, and never becomes a failed job."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Response
from pydantic import ConfigDict, Field

from app.api.context import Running
from app.api.jobs import Job, view
from app.api.naming import Name, Tags
from app.api.schemas import IdempotencyKey, Request, request_model
from app.dispatch.webhooks import allowed_url
from app.store import graphs, inputs, jobs, model_names
from app.store.database import serialize
from app.store.idempotency import Idempotency
from app.store.schema import label_sets, score_sets
from gerdq_core.base.settings import CheckedConfig
from gerdq_core.base.times import DAY
from gerdq_core.config import CalibrateConfig, JobConfig, ScoreConfig, time_of
from gerdq_core.errors import InputError

router = APIRouter(prefix="/jobs", tags=["Jobs"])
log = logging.getLogger(__name__)

_ID = "3f2b8c1e5a7d4e0f9b6c2d8a1e4f7b30"


class JobRequest(Request):
    """What any job can be given, and has no bearing on its results."""

    name: Name = ""
    tags: Tags = Field([])
    webhook: str | None = Field(None, max_length=2000, description="An address to POST to when the job has ended.")


class _OnGraph(JobRequest):
    graph_id: str
    labels_id: str | None = Field(None, description="The graph's newest label set when left out.")


class GerdqRequest(_OnGraph, request_model(JobConfig)):  # type: ignore[misc]
    """The preset fills in what is left out, and may differ from the defaults shown here; see the job's `config`."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"graph_id": _ID}, {"graph_id": _ID, "preset": "paper", "gerdq": {"episodes": 10}}]
        }
    )


class CalibrateRequest(_OnGraph, request_model(CalibrateConfig)):  # type: ignore[misc]
    model_config = ConfigDict(json_schema_extra={"examples": [{"graph_id": _ID, "scores_id": _ID[::-1]}]})

    scores_id: str


class ScoreRequest(_OnGraph, request_model(ScoreConfig)):  # type: ignore[misc]
    model_config = ConfigDict(json_schema_extra={"examples": [{"graph_id": _ID, "job_id": _ID[::-1]}]})

    job_id: str | None = Field(
        None, description="The finished job whose model is applied. A score job stands for its source."
    )
    model: str | None = Field(
        None, description="In place of job_id: a name. The predictions follow its outcomes, and are recorded."
    )
    scores_id: str | None = Field(None, description="For a calibrate job's model: this graph's uploaded scores.")


class _Submitter:
    def __init__(
        self,
        service: Running,
        response: Response,
        idempotency_key: IdempotencyKey = None,
    ) -> None:
        self._service, self._response, self._key = service, response, idempotency_key

    def __call__(self, kind: jobs.Kind, settings: type[CheckedConfig], request: _OnGraph) -> Job:
        given = request.model_dump(exclude_unset=True)
        return self.order(request, [kind, given], lambda: self._order(kind, settings, given))

    def order(self, body: JobRequest, request: object, make: Callable[[], jobs.Order]) -> Job:
        """Queue the order that `make` gives, unless this `request` came with the same key before."""
        idempotency = Idempotency.of(self._key, request)
        with self._service.db.read() as tx:
            job = jobs.repeated(tx, idempotency)
        if job is None:
            url = None if body.webhook is None else str(allowed_url(body.webhook, self._service.settings))
            job = self._queue(replace(make(), name=body.name, tags=body.tags, webhook_url=url), idempotency)
        self._response.headers["Location"] = f"/jobs/{job.id}"
        return view(job)

    def _order(self, kind: jobs.Kind, settings: type[CheckedConfig], given: dict[str, Any]) -> jobs.Order:
        config = settings.of(
            {
                name: value
                for name, value in given.items()
                if not name.endswith("_id") and name not in (*JobRequest.model_fields, "model")
            }
        )
        labels_id = given.get("labels_id")
        with self._service.db.read() as tx:
            if labels_id is None and (newest := graphs.newest_labels(tx, given["graph_id"])):
                labels_id = newest.id
            job_id = given.get("job_id") if (name := given.get("model")) is None else model_names.get(tx, name).job_id
            fitted_id = None if job_id is None else jobs.get_fitted(tx, job_id).id
        return jobs.Order(
            kind=kind,
            graph_id=given["graph_id"],
            config=config.to_dict(),
            labels_id=labels_id,
            scores_id=given.get("scores_id"),
            source_job_id=fitted_id,
            model=name,
        )

    def _queue(self, order: jobs.Order, idempotency: Idempotency | None) -> jobs.Job:
        db, settings = self._service.db, self._service.settings
        with db.read() as tx:
            _require_inputs(tx, order)
        # Behind a broker the workers' memory is not ours to measure.
        inputs.check(db, order, settings, settings.job_memory_bytes if settings.broker_url else settings.job_memory())
        with db.write() as tx:
            # Deletions and other submissions now wait, so what is found here stays true until the commit.
            serialize(tx)
            _require_inputs(tx, order)
            job = jobs.repeated(tx, idempotency) or jobs.add(tx, order, idempotency, settings.max_queued_jobs)
        self._service.dispatcher.wake()
        log.info("job queued", extra={"job_id": job.id})
        return job


Submit = Annotated[_Submitter, Depends()]


@router.post("/gerdq", status_code=202)
def submit_gerdq(request: GerdqRequest, submit: Submit) -> Job:
    """Train a backbone, reweight the edges and calibrate."""
    return submit("gerdq", JobConfig, request)


@router.post("/calibrate", status_code=202)
def submit_calibrate(request: CalibrateRequest, submit: Submit) -> Job:
    """Calibrate, or only measure, the uploaded scores of your own model."""
    return submit("calibrate", CalibrateConfig, request)


@router.post("/score", status_code=202)
def submit_score(request: ScoreRequest, submit: Submit) -> Job:
    """Apply a finished job's model to a newer graph, without training, and report the drift."""
    if (request.job_id is None) == (request.model is None):
        raise InputError("Give the model to apply as job_id, or by its name as model, but not both.")
    if request.model is not None and (time_of(request.as_of) or 0) > time.time() * 1e6 + DAY:
        raise InputError("as_of has not come yet, and a prediction under a name is recorded as of that time.")
    return submit("score", ScoreConfig, request)


def _require_inputs(tx: sa.Connection, order: jobs.Order) -> None:
    graphs.get(tx, order.graph_id)
    for table, set_id in ((label_sets, order.labels_id), (score_sets, order.scores_id)):
        if set_id is not None:
            graphs.get_set(tx, table, order.graph_id, set_id)
    if order.source_job_id is not None:
        jobs.get_fitted(tx, order.source_job_id)
