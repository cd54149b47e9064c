"""Audits: a random sample of a job's nodes, and the answers that people gave for them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import sqlalchemy as sa

from app.store import jobs, reports
from app.store.database import Now
from app.store.schema import audits, has_id, one
from gerdq_core import guarantees
from gerdq_core.guarantees.audit import UNANSWERED


@dataclass(frozen=True)
class Audit:
    """`nodes` and `reserve` are positions in the graph; `answers` are labels by node id, and None without any.

    A deleted audit keeps only its design, since it still counts as an attempt at a proof.
    """

    id: str
    job_id: str
    created_at: float
    answered_at: float | None
    deleted_at: float | None
    size: int
    min_confidence: float
    seed: int
    class_name: str | None
    size_below: int
    stages: list[int] | None
    purpose: dict[str, Any] | None
    nodes: list[int]
    reserve: list[int] | None
    answers: dict[str, str] | None
    begun_at: float | None

    def drawn(self) -> guarantees.Audit:
        """The audit as the library takes it, without its answers."""
        nodes, reserve = np.array(self.nodes, int), np.array(self.reserve or (), int)
        design = (self.class_name, self.size_below, tuple(self.stages or ()), reserve)
        return guarantees.Audit(nodes, np.full(len(nodes), UNANSWERED), self.min_confidence, self.id, *design)


_COLUMNS = [audits.c[field.name] for field in fields(Audit)]


def add(tx: sa.Connection, job_id: str, drawn: guarantees.Audit, seed: int, purpose: dict[str, Any] | None) -> Audit:
    jobs.get(tx, job_id, lock=True)
    row = {name: getattr(drawn, name) for name in ("min_confidence", "class_name", "size_below", "stages")}
    insert = sa.insert(audits).values(job_id=job_id, seed=seed, purpose=purpose, **row, **_nodes(drawn))
    return Audit(*tx.execute(insert.returning(*_COLUMNS)).one())


def get(tx: sa.Connection, job_id: str, audit_id: str, lock: bool = False) -> Audit:
    """With `lock`, nobody else can change the job's audits before this transaction ends."""
    if lock:
        jobs.get(tx, job_id, lock=True)
    query = sa.select(*_COLUMNS).where(audits.c.job_id == job_id, has_id(audits.c.id, audit_id))
    missing = f"This job has no audit {audit_id!r}; it may have been deleted."
    return Audit(*one(tx, query.where(audits.c.deleted_at.is_(None)), missing))


def of_job(tx: sa.Connection, job_id: str) -> list[Audit]:
    """Oldest first, deleted ones included."""
    query = sa.select(*_COLUMNS).where(audits.c.job_id == job_id).order_by(audits.c.number)
    return [Audit(*row) for row in tx.execute(query)]


def answer(tx: sa.Connection, audit: Audit, answers: Mapping[str, str]) -> None:
    """Replace the answers of an audit that was read with a lock."""
    if answers != (audit.answers or {}):
        _change(
            tx,
            audit,
            answers=dict(answers) or None,
            answered_at=Now(),
            begun_at=audit.begun_at or audit.answered_at or Now(),
        )


def extend(tx: sa.Connection, audit: Audit) -> None:
    _change(tx, audit, **_nodes(guarantees.extend_audit(audit.drawn())))


def delete(tx: sa.Connection, audit: Audit) -> None:
    _change(tx, audit, deleted_at=Now(), answers=None, nodes=[], reserve=None)


def _nodes(drawn: guarantees.Audit) -> dict[str, Any]:
    return {"size": len(drawn.nodes), "nodes": drawn.nodes.tolist(), "reserve": drawn.reserve.tolist()}


def _change(tx: sa.Connection, audit: Audit, **values: Any) -> None:
    tx.execute(sa.update(audits).where(audits.c.id == audit.id).values(values))
    reports.note_audit_change(tx, audit.job_id)
