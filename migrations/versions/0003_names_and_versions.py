"""Names and tags, versions of a graph, idempotent uploads, webhooks and named models."""

import re

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for table in ("graphs", "jobs"):
        op.add_column(table, sa.Column("name", sa.Text, nullable=False, server_default=""))
        op.add_column(table, sa.Column("tags", sa.JSON, nullable=False, server_default="[]"))
    for name in ("parent_id", "origin_id"):
        op.add_column("graphs", sa.Column(name, sa.String(32)))
    op.create_index("ix_graphs_origin_id", "graphs", ["origin_id"])
    for table in ("graphs", "label_sets", "score_sets"):
        for name in ("idempotency_key", "request_hash"):
            op.add_column(table, sa.Column(name, sa.String(64)))
        op.create_index(f"ix_{table}_idempotency_key", table, ["idempotency_key"], unique=True)
    op.add_column("jobs", sa.Column("webhook_url", sa.Text))
    op.add_column("jobs", sa.Column("webhook_state", sa.String(16)))
    op.add_column("jobs", sa.Column("webhook_attempts", sa.Integer, nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("webhook_due_at", sa.Double, nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("webhook_error", sa.Text))
    op.create_index("ix_jobs_webhook_state", "jobs", ["webhook_state"])
    op.create_table(
        "model_names",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("name", sa.String(100), nullable=False, index=True),
        sa.Column("job_id", sa.String(32), nullable=False, index=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("is_current", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    _copy_names()


def _copy_names() -> None:
    """In Python, since Postgres cannot look into a JSON value that holds a NUL anywhere."""
    graphs = sa.table("graphs", sa.column("id"), sa.column("name"), sa.column("facts", sa.JSON))
    tx = op.get_bind()
    for graph_id in tx.scalars(sa.select(graphs.c.id)).all():
        name = tx.execute(sa.select(graphs.c.facts).where(graphs.c.id == graph_id)).scalar_one()["name"]
        tx.execute(sa.update(graphs).where(graphs.c.id == graph_id).values(name=re.sub("[\0\ud800-\udfff]", "", name)))
