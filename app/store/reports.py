"""A job's report, the one result that can change: audits add to it."""

from dataclasses import dataclass
from hashlib import sha256

import sqlalchemy as sa
from pydantic import TypeAdapter

from app.store.archives import check_version
from app.store.schema import one, reports
from gerdq_core.reporting import Report

VERSION = 1
_ADAPTER = TypeAdapter(Report)


@dataclass(frozen=True)
class StoredReport:
    body: bytes

    @property
    def etag(self) -> str:
        return sha256(self.body).hexdigest()[:32]

    @property
    def report(self) -> Report:
        return _ADAPTER.validate_json(self.body)


def get(tx: sa.Connection, job_id: str, lock: bool = False) -> StoredReport:
    """With `lock`, nobody else can `put` before this transaction ends."""
    query = sa.select(reports).where(reports.c.job_id == job_id)
    row = one(tx, query.with_for_update() if lock else query, f"Job {job_id} was deleted.")
    check_version(row.version, VERSION)
    return StoredReport(row.body)


def put(tx: sa.Connection, job_id: str, report: Report) -> None:
    values = {"version": VERSION, "body": report.to_json().encode()}
    if not tx.execute(sa.update(reports).where(reports.c.job_id == job_id).values(values)).rowcount:
        tx.execute(sa.insert(reports).values(job_id=job_id, **values))
