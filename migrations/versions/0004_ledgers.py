"""Ledgers and alerts of named models, the order of audits' attempts, and labellers' holds on nodes."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_ID, _NAME = sa.String(32), sa.String(100)


def upgrade() -> None:
    op.add_column("audits", sa.Column("begun_at", sa.Double))
    op.execute("UPDATE audits SET begun_at = created_at WHERE answered_at IS NOT NULL")
    op.create_table(
        "holds",
        sa.Column("job_id", _ID, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("node", sa.Integer, primary_key=True),
        sa.Column("holder", sa.String(64), nullable=False),
        sa.Column("ends_at", sa.Double, nullable=False),
    )
    op.add_column("jobs", sa.Column("model", _NAME))
    op.add_column("model_names", sa.Column("model_id", _ID, nullable=False, server_default=""))
    op.execute(
        "UPDATE model_names SET model_id = "
        "COALESCE((SELECT source_job_id FROM jobs WHERE jobs.id = model_names.job_id), job_id)"
    )
    _create_ledgers()
    op.execute("INSERT INTO ledgers (name, settings) SELECT name, '{}' FROM model_names WHERE is_current")


def _create_ledgers() -> None:
    op.create_table(
        "ledgers",
        sa.Column("name", _NAME, primary_key=True),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False, server_default="0"),
        sa.Column("review", sa.JSON),
        sa.Column("review_due_at", sa.Double),
    )
    op.create_table(
        "ledger_calls",
        sa.Column("id", _ID, primary_key=True),
        _of_ledger(),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("is_filed", sa.Boolean, nullable=False),
        sa.Column("idempotency_key", sa.String(64), unique=True),
        sa.Column("request_hash", sa.String(64)),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
    op.create_index("ix_ledger_calls_waiting", "ledger_calls", ["name", "is_filed", "created_at"])
    op.create_table(
        "ledger_pages",
        sa.Column("number", sa.Integer, primary_key=True),
        _of_ledger(),
        sa.Column("model_id", _ID, nullable=False),
        sa.Column("job_id", _ID, nullable=False),
        sa.Column("day", sa.Integer, nullable=False),
        sa.Column("is_batch", sa.Boolean, nullable=False),
        sa.Column("draft_attempt", sa.Integer, index=True),
        sa.Column("revision", _ID, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("first_hash", "last_hash", "newest_known_at")),
        sa.Column("digested_with", sa.JSON, nullable=False),
        *(
            sa.Column(name, sa.LargeBinary, nullable=False)
            for name in ("digest", "segment_digest", "hashes", "entries")
        ),
    )
    op.create_index("ix_ledger_pages_day", "ledger_pages", ["name", "day"])
    op.create_table(
        "alerts",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", _ID, nullable=False, unique=True),
        sa.Column("created_at", sa.Double, nullable=False),
        _of_ledger(),
        sa.Column("model_id", _ID, nullable=False),
        sa.Column("gap", sa.JSON, nullable=False),
        sa.Column("ended_at", sa.Double),
        sa.Column("webhook_url", sa.Text),
        sa.Column("webhook_state", sa.String(16), index=True),
        sa.Column("webhook_attempts", sa.Integer, nullable=False, server_default="0"),
        sa.Column("webhook_due_at", sa.Double, nullable=False, server_default="0"),
        sa.Column("webhook_error", sa.Text),
    )
    op.create_index("ix_alerts_name", "alerts", ["name"])


def _of_ledger() -> sa.Column[Any]:
    return sa.Column("name", _NAME, sa.ForeignKey("ledgers.name", ondelete="CASCADE"), nullable=False)
