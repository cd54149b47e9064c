"""The tables as they are today; `migrations/` brings a database to this state.

Times are seconds since 1970. Users' text lies in JSON columns, which can hold characters that Postgres text cannot.
"""

import re
from typing import Any
from uuid import uuid4

import sqlalchemy as sa

from app.errors import NotFound
from app.store.database import Now

metadata = sa.MetaData()
_ID = sa.String(32)
_MODEL_NAME = sa.String(100)


def new_id() -> str:
    return uuid4().hex


def has_id(column: sa.ColumnElement[str], value: str) -> sa.ColumnElement[bool]:
    """`column = value`, where text that no id looks like matches nothing."""
    return column == value if re.fullmatch("[0-9a-f]{32}", value) else sa.false()


def one(tx: sa.Connection, query: sa.Executable, missing: str) -> Any:
    row = tx.execute(query).first()
    if row is None:
        raise NotFound(missing)
    return row


def page(tx: sa.Connection, query: sa.Select[Any], limit: int, cursor: int | None) -> tuple[list[Any], int | None]:
    """Rows from the newest down, and the cursor of the page after."""
    number = query.selected_columns.number
    older = query if cursor is None else query.where(number < cursor)
    rows = list(tx.execute(older.order_by(number.desc()).limit(limit + 1)))
    return rows[:limit], rows[limit - 1].number if len(rows) > limit else None


def _records(name: str, *columns: Any) -> sa.Table:
    """A table whose rows have a public `id`, and a `number` that orders them."""
    return sa.Table(
        name,
        metadata,
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", _ID, nullable=False, unique=True, default=new_id),
        sa.Column("created_at", sa.Double, nullable=False, default=Now()),
        *columns,
    )


def _part_of(name: str, table: str) -> sa.Column[str]:
    return sa.Column(name, _ID, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False, index=True)


def _uploads(name: str, *columns: Any) -> sa.Table:
    return _records(
        name,
        sa.Column("facts", sa.JSON, nullable=False),
        sa.Column("idempotency_key", sa.String(64), index=True, unique=True),
        sa.Column("request_hash", sa.String(64)),
        *columns,
    )


def _naming() -> list[sa.Column[Any]]:
    return [
        sa.Column("name", sa.Text, nullable=False, server_default=""),
        sa.Column("tags", sa.JSON, nullable=False, server_default="[]"),
    ]


def _webhook() -> list[sa.Column[Any]]:
    return [
        sa.Column("webhook_url", sa.Text),
        sa.Column("webhook_state", sa.String(16), index=True),
        sa.Column("webhook_attempts", sa.Integer, nullable=False, server_default="0"),
        sa.Column("webhook_due_at", sa.Double, nullable=False, server_default="0"),
        sa.Column("webhook_error", sa.Text),
    ]


def _of_ledger() -> sa.Column[str]:
    return sa.Column("name", _MODEL_NAME, sa.ForeignKey("ledgers.name", ondelete="CASCADE"), nullable=False)


# A version outlives its parent and its origin, the first graph of its line, so neither is a foreign key.
graphs = _uploads("graphs", *_naming(), sa.Column("parent_id", _ID), sa.Column("origin_id", _ID, index=True))
label_sets = _uploads("label_sets", _part_of("graph_id", "graphs"))
score_sets = _uploads("score_sets", _part_of("graph_id", "graphs"))

jobs = _records(
    "jobs",
    _part_of("graph_id", "graphs"),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("labels_id", _ID),
    sa.Column("scores_id", _ID),
    sa.Column("source_job_id", _ID),
    sa.Column("rerun_of", _ID),
    sa.Column("config", sa.JSON, nullable=False),
    sa.Column("idempotency_key", sa.String(64), unique=True),
    sa.Column("request_hash", sa.String(64)),
    sa.Column("state", sa.String(16), nullable=False, index=True),
    sa.Column("stage", sa.Text, nullable=False),
    sa.Column("fraction", sa.Double, nullable=False, default=0),
    sa.Column("attempt", sa.Integer, nullable=False, default=0),
    sa.Column("lost_leases", sa.Integer, nullable=False, default=0),
    sa.Column("lease_ends_at", sa.Double),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Column("error", sa.JSON(none_as_null=True)),
    sa.Column("artifacts", sa.JSON, nullable=False, default=list),
    *_naming(),
    *_webhook(),
    sa.Column("model", _MODEL_NAME),
)

model_names = sa.Table(
    "model_names",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("name", _MODEL_NAME, nullable=False, index=True),
    sa.Column("job_id", _ID, nullable=False, index=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("is_current", sa.Boolean, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False, default=Now()),
    # The job that fitted the model. It is `job_id` too, unless that is a score job.
    sa.Column("model_id", _ID, nullable=False, server_default=""),
)

# A ledger outlives its name, and the jobs and graphs that served under it.
ledgers = sa.Table(
    "ledgers",
    metadata,
    sa.Column("name", _MODEL_NAME, primary_key=True),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False, server_default="0"),
    sa.Column("review", sa.JSON(none_as_null=True)),
    sa.Column("review_due_at", sa.Double),
)

ledger_calls = sa.Table(
    "ledger_calls",
    metadata,
    sa.Column("id", _ID, primary_key=True, default=new_id),
    _of_ledger(),
    sa.Column("created_at", sa.Double, nullable=False, default=Now()),
    sa.Column("is_filed", sa.Boolean, nullable=False, default=False),
    sa.Column("idempotency_key", sa.String(64), unique=True),
    sa.Column("request_hash", sa.String(64)),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Index("ix_ledger_calls_waiting", "name", "is_filed", "created_at"),
)

# The large columns come last, so that SQLite reads the others without walking past them.
ledger_pages = sa.Table(
    "ledger_pages",
    metadata,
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
    *(sa.Column(name, sa.LargeBinary, nullable=False) for name in ("digest", "segment_digest", "hashes", "entries")),
    sa.Index("ix_ledger_pages_day", "name", "day"),
)

alerts = _records(
    "alerts",
    _of_ledger(),
    sa.Column("model_id", _ID, nullable=False),
    sa.Column("gap", sa.JSON, nullable=False),
    sa.Column("ended_at", sa.Double),
    *_webhook(),
    sa.Index("ix_alerts_name", "name"),
)

reports = sa.Table(
    "reports",
    metadata,
    sa.Column("job_id", _ID, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Column("audit_changes", sa.Integer, nullable=False, server_default="0"),
)

audits = _records(
    "audits",
    _part_of("job_id", "jobs"),
    sa.Column("answered_at", sa.Double),
    sa.Column("size", sa.Integer, nullable=False),
    sa.Column("min_confidence", sa.Double, nullable=False),
    sa.Column("seed", sa.BigInteger, nullable=False),
    sa.Column("nodes", sa.JSON, nullable=False),
    *(
        sa.Column(name, sa.JSON(none_as_null=True))
        for name in ("answers", "class_name", "stages", "reserve", "purpose")
    ),
    sa.Column("size_below", sa.Integer, nullable=False, server_default="0"),
    sa.Column("deleted_at", sa.Double),
    sa.Column("begun_at", sa.Double),
)

# Who has which node on screen, so that two labellers get different ones.
holds = sa.Table(
    "holds",
    metadata,
    sa.Column("job_id", _ID, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("node", sa.Integer, primary_key=True),
    sa.Column("holder", sa.String(64), nullable=False),
    sa.Column("ends_at", sa.Double, nullable=False),
)

reviews = sa.Table(
    "reviews",
    metadata,
    sa.Column("job_id", _ID, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("answers", sa.JSON, nullable=False),
)

# A blob belongs to a graph, a job, or the draft that is writing it. With none of the three it is an orphan.
blobs = sa.Table(
    "blobs",
    metadata,
    sa.Column("id", _ID, primary_key=True),
    sa.Column("graph_id", _ID, sa.ForeignKey("graphs.id", ondelete="SET NULL"), index=True),
    sa.Column("job_id", _ID, sa.ForeignKey("jobs.id", ondelete="SET NULL"), index=True),
    sa.Column("draft_id", _ID, index=True),
    sa.Column("name", sa.String(64), nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("written_at", sa.Double, nullable=False),
)

chunks = sa.Table(
    "chunks",
    metadata,
    sa.Column("blob_id", _ID, sa.ForeignKey("blobs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)
