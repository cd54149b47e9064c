"""Audits: a random sample of a job's nodes, and the answers that a person gave for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import sqlalchemy as sa

from app.store import jobs
from app.store.database import Now
from app.store.schema import audits, has_id, one


@dataclass(frozen=True)
class Audit:
    """`nodes` are positions in the graph; `answers` are labels by node id."""

    id: str
    job_id: str
    created_at: float
    answered_at: float | None
    size: int
    min_confidence: float
    seed: int
    nodes: list[int]
    answers: dict[str, str] | None


_COLUMNS = [audits.c[field.name] for field in fields(Audit)]


def add(tx: sa.Connection, job_id: str, size: int, min_confidence: float, seed: int, nodes: Sequence[int]) -> Audit:
    jobs.get(tx, job_id, lock=True)
    row = {"job_id": job_id, "size": size, "min_confidence": min_confidence, "seed": seed}
    return Audit(*tx.execute(sa.insert(audits).values(**row, nodes=list(map(int, nodes))).returning(*_COLUMNS)).one())


def get(tx: sa.Connection, job_id: str, audit_id: str) -> Audit:
    query = sa.select(*_COLUMNS).where(audits.c.job_id == job_id, has_id(audits.c.id, audit_id))
    return Audit(*one(tx, query, f"Job {job_id} has no audit {audit_id!r}; draw one with POST /jobs/{job_id}/audits."))


def of_job(tx: sa.Connection, job_id: str) -> list[Audit]:
    """Oldest first."""
    query = sa.select(*_COLUMNS).where(audits.c.job_id == job_id).order_by(audits.c.number)
    return [Audit(*row) for row in tx.execute(query)]


def answer(tx: sa.Connection, audit_id: str, answers: Mapping[str, str]) -> None:
    tx.execute(sa.update(audits).where(audits.c.id == audit_id).values(answers=dict(answers), answered_at=Now()))


def newest_answered(tx: sa.Connection, job_id: str) -> Audit | None:
    """The last drawn of those with answers. Answering an older audit again does not bring it to the front."""
    query = sa.select(*_COLUMNS).where(audits.c.job_id == job_id, audits.c.answered_at.is_not(None))
    row = tx.execute(query.order_by(audits.c.number.desc()).limit(1)).first()
    return Audit(*row) if row else None
