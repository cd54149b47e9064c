"""The webhooks that ended jobs still owe. A claim raises the count of attempts, and the outcome must name it."""

import sqlalchemy as sa

from app.store.database import Now
from app.store.jobs import UNFINISHED, Job, from_row
from app.store.schema import jobs

MOST_ATTEMPTS = 300
"""With the pauses below, about a day."""
_LONGEST_PAUSE = 300
_DUE = (jobs.c.webhook_state == "pending", jobs.c.state.not_in(UNFINISHED), jobs.c.webhook_due_at <= Now())


def any_due(tx: sa.Connection) -> bool:
    return tx.scalar(sa.select(jobs.c.id).where(*_DUE).limit(1)) is not None


def claim(tx: sa.Connection, most: int, seconds: float) -> list[Job]:
    """Take webhooks that are due. If no outcome comes within `seconds`, they are due again."""
    query = sa.select(jobs.c.id).where(*_DUE).order_by(jobs.c.webhook_due_at).limit(most)
    chosen = tx.scalars(query.with_for_update(skip_locked=True)).all()
    taken = {"webhook_attempts": jobs.c.webhook_attempts + 1, "webhook_due_at": Now() + seconds}
    return list(map(from_row, tx.execute(sa.update(jobs).where(jobs.c.id.in_(chosen)).values(taken).returning(jobs))))


def settle(tx: sa.Connection, job: Job, error: str | None) -> None:
    attempts = job.webhook_attempts
    state = "delivered" if error is None else "pending" if attempts < MOST_ATTEMPTS else "failed"
    due_at = Now() + min(2 ** (attempts - 1), _LONGEST_PAUSE)
    held = sa.update(jobs).filter_by(id=job.id, webhook_attempts=attempts)
    tx.execute(held.values(webhook_state=state, webhook_error=error, webhook_due_at=due_at))
