"""Jobs."""

from datetime import datetime
from typing import Any, Literal

from gerdq_core.client.replies.record import Record


class JobProgress(Record):
    stage: str
    fraction: float


class Webhook(Record):
    url: str
    """Its scheme and host alone: the rest may hold a token."""
    state: Literal["pending", "delivered", "failed"]
    attempts: int
    error: str | None
    """What went wrong in the latest attempt."""


class Job(Record):
    """A job as it stood when it was fetched."""

    id: str
    name: str = ""
    tags: tuple[str, ...] = ()
    kind: Literal["gerdq", "calibrate", "score"]
    graph_id: str
    labels_id: str | None
    scores_id: str | None
    source_job_id: str | None
    """The job whose model a `score` job applies."""
    model: str | None = None
    """The name under which a `score` job serves, and in whose ledger it is recorded."""
    rerun_of: str | None = None
    """The job that this one repeats, with more labels or other settings."""
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: JobProgress
    attempt: int
    """How often a worker has taken the job."""
    config: dict[str, Any]
    """Every setting, defaults included."""
    error: str | None
    """Why the job failed, and what to change."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    webhook: Webhook | None = None
    artifacts: dict[str, str]
    """The path of each result, once the job has succeeded."""
