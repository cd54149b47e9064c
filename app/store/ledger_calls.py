"""Online answers as they were sent. One small row is quick to write; they are filed into pages later."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from app.store.database import Now
from app.store.idempotency import Idempotency, earlier, key_columns
from app.store.schema import ledger_calls as calls

_KEPT_SECONDS = 86_400
"""A call with an Idempotency-Key is kept this long, so that a repeat gets the same answer and is not recorded twice."""


def add(tx: sa.Connection, name: str, body: bytes, idempotency: Idempotency | None) -> None:
    tx.execute(sa.insert(calls), {"name": name, "body": body, **key_columns(idempotency)})


def repeated(tx: sa.Connection, idempotency: Idempotency | None) -> bytes | None:
    row = earlier(tx, calls, idempotency)
    return row.body if row else None


def waiting(tx: sa.Connection, name: str, most: int) -> list[sa.Row[Any]]:
    query = sa.select(calls.c.id, calls.c.body).filter_by(name=name, is_filed=False)
    return list(tx.execute(query.order_by(calls.c.created_at).limit(most)))


def names_waiting(tx: sa.Connection) -> list[str]:
    return list(tx.scalars(sa.select(calls.c.name).filter_by(is_filed=False).distinct()))


def mark_filed(tx: sa.Connection, name: str, ids: Sequence[str]) -> None:
    tx.execute(sa.update(calls).where(calls.c.id.in_(ids)).values(is_filed=True))
    stale = calls.c.idempotency_key.is_(None) | (calls.c.created_at < Now() - _KEPT_SECONDS)
    tx.execute(sa.delete(calls).filter_by(name=name, is_filed=True).where(stale))


def forget_filed(tx: sa.Connection, name: str) -> None:
    tx.execute(sa.delete(calls).filter_by(name=name, is_filed=True))
