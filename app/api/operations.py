"""Liveness, readiness and metrics."""

from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import Literal

import psutil
import sqlalchemy as sa
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from app.api.context import Db, Running
from app.api.downloads import serves
from app.api.problems import problem
from app.api.tracing import Traffic
from app.dispatch.queue import Broker
from app.store import blobs, jobs
from app.store.database import UNAVAILABLE

router = APIRouter(tags=["Operations"])

VERSION = version("gerdq")
_PROMETHEUS = "text/plain; version=0.0.4"


class Health(BaseModel):
    status: Literal["ok"]
    version: str


class Readiness(BaseModel):
    database: Literal["up", "down"]
    broker: Literal["up", "down", "unused"]


@router.get("/health")
async def get_health() -> Health:
    """Liveness: answers whenever the process does, whatever the state of the database."""
    return Health(status="ok", version=VERSION)


@router.get("/ready", response_model=Readiness)
def get_readiness(service: Running) -> Readiness | Response:
    """503 while the database or the broker is down. The problem names which, and has the same two fields."""
    parts = Readiness(database="up", broker="unused")
    try:
        with service.db.read() as tx:
            tx.execute(sa.select(1))
    except UNAVAILABLE:
        parts.database = "down"
    if isinstance(service.dispatcher, Broker):
        parts.broker = "up" if service.dispatcher.is_up() else "down"
    down = [f"The {name} is down." for name, state in parts if state == "down"]
    return problem(503, " ".join(down), **parts.model_dump()) if down else parts


@router.get("/metrics", **serves("text/plain"))
async def get_metrics(request: Request, db: Db) -> Response:
    """Prometheus text. Request counts are this process's; job and storage figures are the database's."""
    lines = [*_process_metrics(request.app.state.traffic), *await run_in_threadpool(_database_metrics, db)]
    return Response("\n".join([*lines, ""]), media_type=_PROMETHEUS)


def _process_metrics(traffic: Traffic) -> Iterator[str]:
    for name, meaning, values in (
        ("gerdq_http_requests_total", "Requests answered.", traffic.count),
        ("gerdq_http_request_seconds_total", "Time spent answering them.", traffic.seconds),
    ):
        samples = {'{{method="{}",route="{}",status="{}"}}'.format(*key): value for key, value in values.items()}
        yield from _metric(name, meaning, samples)
    yield from _metric("process_resident_memory_bytes", "The API's memory.", {"": psutil.Process().memory_info().rss})


def _database_metrics(db: Db) -> list[str]:
    up = "gerdq_database_up", "Whether the database answers."
    try:
        with db.read() as tx:
            states = {f'{{state="{state}"}}': jobs.count(tx, state) for state in jobs.State}
            return [
                *_metric(*up, {"": 1}),
                *_metric("gerdq_jobs", "Jobs by state.", states),
                *_metric("gerdq_queue_wait_seconds", "Age of the oldest queued job.", {"": jobs.longest_wait(tx)}),
                *_metric("gerdq_stored_bytes", "Size of all stored files.", {"": blobs.stored_bytes(tx)}),
            ]
    except UNAVAILABLE:
        return _metric(*up, {"": 0})


def _metric(name: str, meaning: str, samples: Mapping[str, float]) -> list[str]:
    kind = "counter" if name.endswith("_total") else "gauge"
    return [f"# HELP {name} {meaning}", f"# TYPE {name} {kind}", *(f"{name}{k} {v}" for k, v in samples.items())]
