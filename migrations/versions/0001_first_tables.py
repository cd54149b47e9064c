"""Graphs, jobs, reports, audits and blobs."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.String(32)


def _required(**columns: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in columns.items()]


def _optional(**columns: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in columns.items()]


def _reference(owner: str, on_delete: str, **options: bool) -> sa.Column[str]:
    return sa.Column(f"{owner}_id", ID, sa.ForeignKey(f"{owner}s.id", ondelete=on_delete), **options)  # type: ignore[arg-type]


def _create_records(name: str, owner: str | None, *columns: Any) -> None:
    op.create_table(
        name,
        sa.Column("number", sa.Integer, primary_key=True),
        *_required(id=ID, created_at=sa.Double),
        *([_reference(owner, "CASCADE", nullable=False, index=True)] if owner else []),
        *columns,
        sa.UniqueConstraint("id"),
    )


def upgrade() -> None:
    _create_records("graphs", None, *_required(facts=sa.JSON))
    _create_records("label_sets", "graph", *_required(facts=sa.JSON))
    _create_records("score_sets", "graph", *_required(facts=sa.JSON))
    _create_records(
        "jobs",
        "graph",
        *_required(kind=sa.String(16), config=sa.JSON, state=sa.String(16), stage=sa.Text, fraction=sa.Double),
        *_required(attempt=sa.Integer, lost_leases=sa.Integer, artifacts=sa.JSON),
        *_optional(labels_id=ID, scores_id=ID, source_job_id=ID),
        *_optional(idempotency_key=sa.String(64), request_hash=sa.String(64)),
        *_optional(lease_ends_at=sa.Double, started_at=sa.Double, finished_at=sa.Double, error=sa.JSON),
        sa.UniqueConstraint("idempotency_key"),
        sa.Index("ix_jobs_state", "state"),
    )
    op.create_table(
        "reports", _reference("job", "CASCADE", primary_key=True), *_required(version=sa.Integer, body=sa.LargeBinary)
    )
    _create_records(
        "audits",
        "job",
        *_required(size=sa.Integer, min_confidence=sa.Double, seed=sa.BigInteger, nodes=sa.JSON),
        *_optional(answered_at=sa.Double, answers=sa.JSON),
    )
    op.create_table(
        "blobs",
        sa.Column("id", ID, primary_key=True),
        _reference("graph", "SET NULL", index=True),
        _reference("job", "SET NULL", index=True),
        sa.Column("draft_id", ID, index=True),
        *_required(name=sa.String(64), size=sa.BigInteger, written_at=sa.Double),
    )
    op.create_table(
        "chunks",
        _reference("blob", "CASCADE", primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        *_required(data=sa.LargeBinary),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Compressing arrays of floats costs time and saves little.
        op.execute("ALTER TABLE chunks ALTER COLUMN data SET STORAGE EXTERNAL")
