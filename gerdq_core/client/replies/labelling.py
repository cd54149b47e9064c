"""Audits, and the answers given to them and to the review."""

from dataclasses import field
from datetime import datetime

from gerdq_core.client.replies.record import Record
from gerdq_core.reporting.report import AllNodeMetrics


class AuditPurpose(Record):
    """The claim that an audit was drawn for."""

    precision: float | None = None
    recall: float | None = None
    class_name: str | None = None


class AuditSummary(Record):
    id: str
    size: int
    """The nodes of the open stages, those below the floor included."""
    min_confidence: float
    class_name: str | None
    size_below: int
    seed: int
    stages: tuple[int, ...]
    """The total size of each stage."""
    stage: int
    """How many of them are open."""
    purpose: AuditPurpose | None
    description: str
    proves: str
    created_at: datetime
    answered_at: datetime | None
    answered: bool
    """Whether it has any answer."""
    n_answered: int


class Audit(AuditSummary):
    nodes: tuple[str, ...]
    """Ids, in the order drawn."""
    answers: dict[str, str] | None
    classes: tuple[str, ...]


class AuditProgress(Record):
    n: int
    n_answered: int
    missing: int
    replaced: dict[str, str]
    """The earlier answers that this request changed or took back."""
    clashes: dict[str, str] = field(default_factory=dict)
    """Answers that someone else gave meanwhile, which were kept."""
    warnings: tuple[str, ...]


class AuditOutcome(Record):
    n: int
    missing: int
    """Nodes without an answer. Each counts as an error."""
    metrics: AllNodeMetrics
    warnings: tuple[str, ...]


class ReviewProgress(Record):
    n_answered: int
    new_classes: dict[str, int]
    """The answers that are no class of the job, with counts."""
    clashes: dict[str, str] = field(default_factory=dict)
    """Answers that someone else gave meanwhile, which were kept."""
    replaced: dict[str, str]
    """The earlier answers that this request changed or took back."""
    warnings: tuple[str, ...]
