"""A job's report as the job wrote it, and a count of the changes to its audits since then."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

import sqlalchemy as sa
from pydantic import TypeAdapter

from app.store.archives import check_version
from app.store.schema import one, reports
from gerdq_core.reporting import Report

VERSION = 2
"""Format 1 has no verdicts, and holds the newest audit as 0.2.0 left it."""
_ADAPTER = TypeAdapter(Report)


@dataclass(frozen=True)
class StoredReport:
    body: bytes
    version: int = VERSION

    @cached_property
    def etag(self) -> str:
        return sha256(self.body).hexdigest()[:32]

    @cached_property
    def report(self) -> Report:
        return _ADAPTER.validate_json(self.body)


def get(tx: sa.Connection, job_id: str) -> StoredReport:
    row = one(tx, sa.select(reports).where(reports.c.job_id == job_id), f"Job {job_id} was deleted.")
    check_version(row.version, VERSION)
    return StoredReport(row.body, row.version)


def add(tx: sa.Connection, job_id: str, report: Report) -> None:
    tx.execute(sa.insert(reports).values(job_id=job_id, version=VERSION, body=report.to_json().encode()))


def audit_changes(tx: sa.Connection, job_id: str) -> int:
    query = sa.select(reports.c.audit_changes).where(reports.c.job_id == job_id)
    return one(tx, query, f"Job {job_id} was deleted.").audit_changes


def note_audit_change(tx: sa.Connection, job_id: str) -> None:
    tx.execute(sa.update(reports).where(reports.c.job_id == job_id).values(audit_changes=reports.c.audit_changes + 1))
