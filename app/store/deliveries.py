"""The webhooks that ended jobs and new alerts still owe.

A claim raises the count of attempts, which its outcome names.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from app.store.database import Now
from app.store.jobs import UNFINISHED
from app.store.schema import alerts, jobs

MOST_ATTEMPTS = 300
"""With the pauses below, about a day."""
_LONGEST_PAUSE = 300
_LOOKED_AT = 1000


@dataclass(frozen=True)
class Delivery:
    """`row` is the job or the alert, from `table`."""

    table: sa.Table
    row: sa.Row[Any]


def due(tx: sa.Connection) -> list[tuple[str, str]]:
    """List the id and the address of the calls that are due, the longest waiting first."""
    queries = (
        sa.select(t.c.id, t.c.webhook_url).where(*_is_due(t)).order_by(t.c.webhook_due_at) for t in (alerts, jobs)
    )
    return [(row.id, row.webhook_url) for query in queries for row in tx.execute(query.limit(_LOOKED_AT))]


def claim(tx: sa.Connection, ids: Collection[str], seconds: float) -> list[Delivery]:
    """Take those of these that are still due. If no outcome comes within `seconds`, they are due again."""
    found = []
    for table in (alerts, jobs):
        taken = {"webhook_attempts": table.c.webhook_attempts + 1, "webhook_due_at": Now() + seconds}
        update = sa.update(table).where(table.c.id.in_(ids), *_is_due(table)).values(taken)
        found += [Delivery(table, row) for row in tx.execute(update.returning(table))]
    return found


def settle(tx: sa.Connection, delivery: Delivery, error: str | None) -> None:
    attempts = delivery.row.webhook_attempts
    state = "delivered" if error is None else "pending" if attempts < MOST_ATTEMPTS else "failed"
    due_at = Now() + min(2 ** (attempts - 1), _LONGEST_PAUSE)
    held = sa.update(delivery.table).filter_by(id=delivery.row.id, webhook_attempts=attempts)
    tx.execute(held.values(webhook_state=state, webhook_error=error, webhook_due_at=due_at))


def _is_due(table: sa.Table) -> list[sa.ColumnElement[bool]]:
    ended = [jobs.c.state.not_in(UNFINISHED)] if table is jobs else []
    return [table.c.webhook_state == "pending", table.c.webhook_due_at <= Now(), *ended]
