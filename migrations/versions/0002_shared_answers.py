"""Audits of one class, in stages and deleted; a review's answers; and the job that a job reruns."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for name in ("class_name", "stages", "reserve", "purpose"):
        op.add_column("audits", sa.Column(name, sa.JSON))
    op.add_column("audits", sa.Column("size_below", sa.Integer, nullable=False, server_default="0"))
    op.add_column("audits", sa.Column("deleted_at", sa.Double))
    op.add_column("reports", sa.Column("audit_changes", sa.Integer, nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("rerun_of", sa.String(32)))
    op.create_table(
        "reviews",
        sa.Column("job_id", sa.String(32), sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("answers", sa.JSON, nullable=False),
    )
