"""Names that point at jobs' models. Each move of a name is a row, and the newest is marked as current."""

import re
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from app.store import jobs
from app.store.database import serialize
from app.store.schema import model_names, one, page

NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"


@dataclass(frozen=True)
class Pointer:
    name: str
    job_id: str
    version: int
    created_at: float


def point(tx: sa.Connection, name: str, job_id: str) -> Pointer:
    """Move the name, unless it is at this job already."""
    # Deletions now wait, so the job is still there at the commit.
    serialize(tx)
    jobs.get_fitted(tx, job_id)
    now = tx.execute(_current(name)).first()
    if now is None or now.job_id != job_id:
        tx.execute(sa.update(model_names).filter_by(name=name, is_current=True).values(is_current=False))
        version = 1 if now is None else now.version + 1
        tx.execute(sa.insert(model_names).values(name=name, job_id=job_id, version=version, is_current=True))
    return get(tx, name)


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
    return Pointer(row.name, row.job_id, row.version, row.created_at)
