"""A name's ledger: its settings, and what its last review found. It outlives the name."""

import re
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from app.store.database import Now
from app.store.model_names import NAME
from app.store.schema import alerts, ledgers, model_names, one


@dataclass(frozen=True)
class Ledger:
    """`job_id` and `model_id` are where the name points, and None once it is deleted."""

    name: str
    settings: dict[str, Any]
    revision: int
    review: dict[str, Any] | None
    review_due_at: float | None
    job_id: str | None
    model_id: str | None


def get(tx: sa.Connection, name: str) -> Ledger:
    current = (model_names.c.name == ledgers.c.name) & model_names.c.is_current
    query = sa.select(ledgers, model_names.c.job_id, model_names.c.model_id).outerjoin(model_names, current)
    named = ledgers.c.name == name if re.fullmatch(NAME, name) else sa.false()
    return Ledger(*one(tx, query.where(named), f"There is no model {name!r}; PUT /models/NAME names a job's model."))


def lock(tx: sa.Connection, name: str) -> None:
    """Wait for whoever else changes the ledger's pages. Calls can still be recorded."""
    one(
        tx,
        sa.select(ledgers.c.name).filter_by(name=name).with_for_update(key_share=True),
        f"The ledger of {name!r} was deleted.",
    )


def note_change(tx: sa.Connection, name: str, **values: Any) -> None:
    """Outcomes or settings have changed. If this process ends before its review, a sweep does that."""
    tx.execute(
        sa.update(ledgers).filter_by(name=name).values(revision=ledgers.c.revision + 1, review_due_at=0, **values)
    )


def keep_review(tx: sa.Connection, ledger: Ledger, review: dict[str, Any], due_at: float | None) -> bool:
    """Store it, unless the ledger has changed since it was read."""
    update = sa.update(ledgers).filter_by(name=ledger.name, revision=ledger.revision)
    return bool(tx.execute(update.values(review=review, review_due_at=due_at)).rowcount)


def due(tx: sa.Connection) -> list[str]:
    return list(tx.scalars(sa.select(ledgers.c.name).where(ledgers.c.review_due_at <= Now())))


def delete(tx: sa.Connection, name: str) -> None:
    get(tx, name)
    tx.execute(sa.delete(ledgers).filter_by(name=name))


def open_alerts(tx: sa.Connection, name: str) -> list[sa.Row[Any]]:
    return list(tx.execute(sa.select(alerts).filter_by(name=name, ended_at=None).order_by(alerts.c.number)))


def count_alerts(tx: sa.Connection) -> dict[str, int]:
    """Each current name's open alerts."""
    names = dict.fromkeys(tx.scalars(sa.select(model_names.c.name).where(model_names.c.is_current)), 0)
    counted = sa.select(alerts.c.name, sa.func.count()).filter_by(ended_at=None).group_by(alerts.c.name)
    return names | {name: count for name, count in tx.execute(counted) if name in names}


def set_alerts(tx: sa.Connection, ledger: Ledger, gaps: list[dict[str, Any]]) -> None:
    """Raise the new ones, bring the standing ones up to date, and end the others. There is one for each segment."""
    standing = {(row.model_id, str(row.gap["segment"])): row.id for row in open_alerts(tx, ledger.name)}
    for gap in gaps:
        if alert_id := standing.pop((ledger.model_id, str(gap["segment"])), None):
            tx.execute(sa.update(alerts).filter_by(id=alert_id).values(gap=gap))
        else:
            url = ledger.settings.get("webhook")
            row = {"name": ledger.name, "model_id": ledger.model_id, "gap": gap, "webhook_url": url}
            tx.execute(sa.insert(alerts).values(**row, webhook_state="pending" if url else None))
    tx.execute(sa.update(alerts).where(alerts.c.id.in_(standing.values())).values(ended_at=Now()))
