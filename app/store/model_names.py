"""Names that point at jobs' models. Each move of a name is a row, and the newest is marked as current."""

import re
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from app.errors import Conflict
from app.store import jobs
from app.store.database import serialize
from app.store.schema import ledgers, model_names, one, page

NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"


@dataclass(frozen=True)
class Pointer:
    name: str
    job_id: str
    version: int
    created_at: float
    model_id: str


def point(tx: sa.Connection, name: str, job_id: str, expected: str | None = None) -> Pointer:
    """Move the name, unless it is at this job already. `expected` is the job that the caller saw there, or ""."""
    # Deletions now wait, so the job is still there at the commit.
    serialize(tx)
    model_id, now = jobs.get_fitted(tx, job_id).id, tx.execute(_current(name)).first()
    if expected is not None and (now.job_id if now else "") not in (expected, job_id):
        place = f"points at job {now.job_id}" if now else "was deleted"
        raise Conflict(
            f"Someone has changed the name {name!r}, which now {place}; look at it again before you move it."
        )
    if now is None or now.job_id != job_id:
        tx.execute(sa.update(model_names).filter_by(name=name, is_current=True).values(is_current=False))
        version = 1 if now is None else now.version + (now.model_id != model_id)
        row = {"name": name, "job_id": job_id, "model_id": model_id, "version": version, "is_current": True}
        tx.execute(sa.insert(model_names).values(row))
    if not tx.execute(
        sa.update(ledgers).filter_by(name=name).values(revision=ledgers.c.revision + 1, review_due_at=0)
    ).rowcount:
        tx.execute(sa.insert(ledgers).values(name=name, settings={}))
    return get(tx, name)


def go_back(tx: sa.Connection, name: str) -> Pointer:
    """Move the name to the last job of the model that it had before this one."""
    serialize(tx)
    earlier = (
        sa.select(model_names.c.job_id).filter_by(name=name).where(model_names.c.model_id != get(tx, name).model_id)
    )
    if (job_id := tx.scalar(earlier.order_by(model_names.c.number.desc()).limit(1))) is None:
        raise Conflict(f"The name {name!r} has had no other model.")
    return point(tx, name, job_id)


def get(tx: sa.Connection, name: str) -> Pointer:
    return _pointer(one(tx, _current(name), f"There is no model {name!r}; PUT /models/NAME names a job's model."))


def listing(tx: sa.Connection, limit: int, cursor: int | None) -> tuple[list[Pointer], int | None]:
    rows, after = page(tx, sa.select(model_names).where(model_names.c.is_current), limit, cursor)
    return list(map(_pointer, rows)), after


def history(tx: sa.Connection, name: str, limit: int, cursor: int | None) -> tuple[list[Pointer], int | None]:
    get(tx, name)
    rows, after = page(tx, sa.select(model_names).filter_by(name=name), limit, cursor)
    return list(map(_pointer, rows)), after


def delete(tx: sa.Connection, name: str) -> None:
    serialize(tx)
    get(tx, name)
    tx.execute(sa.delete(model_names).filter_by(name=name))


def _current(name: str) -> sa.Select[Any]:
    named = model_names.c.name == name if re.fullmatch(NAME, name) else sa.false()
    return sa.select(model_names).where(named, model_names.c.is_current)


def _pointer(row: sa.Row[Any]) -> Pointer:
    return Pointer(row.name, row.job_id, row.version, row.created_at, row.model_id)
