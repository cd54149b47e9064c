"""Liveness, readiness and metrics."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import Literal

import psutil
import sqlalchemy as sa
from fastapi import APIRouter, Request, Response
from prometheus_client import Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge
from pydantic import BaseModel

from app.api.context import Db, Running
from app.api.downloads import serves
from app.api.problems import problem
from app.api.tracing import Traffic
from app.dispatch.queue import Broker
from app.errors import DiskFull
from app.ingest import scratch
from app.store import blobs, jobs, ledgers
from app.store.database import UNAVAILABLE, UNWRITABLE, Database

router = APIRouter(tags=["Operations"])

VERSION = version("gerdq")
_PROMETHEUS = "text/plain; version=0.0.4"


class Health(BaseModel):
    status: Literal["ok"]
    version: str


class Readiness(BaseModel):
    database: Literal["up", "down"]
    broker: Literal["up", "down", "unused"]
    database_disk: Literal["up", "full", "unknown"]
    temporary_folder: Literal["up", "full", "down"]


@router.get("/health")
async def get_health() -> Health:
    """Liveness: answers whenever the process does, whatever the state of the database."""
    return Health(status="ok", version=VERSION)


@router.get("/ready", response_model=Readiness)
def get_readiness(service: Running) -> Readiness | Response:
    """503 while a server is down or a disk is full. The problem names which, and has the same fields."""
    parts = Readiness(database="up", broker="unused", database_disk="up", temporary_folder=_temporary_folder())
    try:
        with service.db.read() as tx:
            tx.execute(sa.select(1))
        parts.database_disk = "full" if service.db.disk.is_full() else "up"
    except UNAVAILABLE:
        parts.database, parts.database_disk = "down", "unknown"
    except DiskFull:
        parts.database_disk = "full"
    if isinstance(service.dispatcher, Broker):
        parts.broker = "up" if service.dispatcher.is_up() else "down"
    faults = [f"The {name.replace('_', ' ')} is {state}." for name, state in parts if state in ("down", "full")]
    return problem(503, " ".join(faults), **parts.model_dump()) if faults else parts


def _temporary_folder() -> Literal["up", "full", "down"]:
    try:
        return "up" if scratch.has_room() else "full"
    except OSError:
        return "down"


@router.get("/metrics", **serves("text/plain"))
def get_metrics(request: Request, db: Db) -> Response:
    """Prometheus text. Request counts are this process's; job and storage figures are the database's."""
    return Response(generate_latest(_Metrics(request.app.state.traffic, db)), media_type=_PROMETHEUS)


@dataclass(frozen=True)
class _Metrics:
    traffic: Traffic
    db: Database

    def collect(self) -> Iterator[Metric]:
        yield from self.traffic.count.collect()
        yield from self.traffic.seconds.collect()
        yield Gauge("process_resident_memory_bytes", "The API's memory.", psutil.Process().memory_info().rss)
        try:
            stored = list(self._stored())
        except UNWRITABLE:
            stored = []
        yield Gauge("gerdq_database_up", "Whether the database answers.", bool(stored))
        yield from stored

    def _stored(self) -> Iterator[Metric]:
        yield Gauge("gerdq_database_disk_full", "Whether files are refused for lack of room.", self.db.disk.is_full())
        states = Gauge("gerdq_jobs", "Jobs by state.", labels=["state"])
        with self.db.read() as tx:
            for state in jobs.State:
                states.add_metric([state], jobs.count(tx, state))
            yield states
            alerts = Gauge("gerdq_model_alerts", "Open alerts, by the model's name.", labels=["model"])
            for name, count in ledgers.count_alerts(tx).items():
                alerts.add_metric([name], count)
            yield alerts
            yield Gauge("gerdq_queue_wait_seconds", "Age of the oldest queued job.", jobs.longest_wait(tx))
            yield Gauge("gerdq_stored_bytes", "Size of all stored files.", blobs.stored_bytes(tx))
