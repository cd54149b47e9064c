"""The labels that people gave while reviewing a job's doubtful nodes, by node id."""

from collections.abc import Mapping

import sqlalchemy as sa

from app.store import jobs
from app.store.schema import reviews


def get(tx: sa.Connection, job_id: str, lock: bool = False) -> dict[str, str]:
    """With `lock`, nobody else can `put` before this transaction ends."""
    if lock:
        jobs.get(tx, job_id, lock=True)
    return tx.scalar(sa.select(reviews.c.answers).where(reviews.c.job_id == job_id)) or {}


def put(tx: sa.Connection, job_id: str, answers: Mapping[str, str]) -> None:
    if not tx.execute(sa.update(reviews).where(reviews.c.job_id == job_id).values(answers=dict(answers))).rowcount:
        tx.execute(sa.insert(reviews).values(job_id=job_id, answers=dict(answers)))
