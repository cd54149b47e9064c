"""Named models, and their online predictions."""

from datetime import datetime

from gerdq_core.client.replies.record import Record


class NamedModel(Record):
    name: str
    job_id: str
    version: int
    """1 for the name's first job, and one more after each move."""
    created_at: datetime
    """When the name was pointed at this job."""


class Prediction(Record):
    """A new node's. One of a type that gets no class has only its id."""

    id: str
    predicted: str | None
    confidence: float | None
    p_unknown: float | None
    probs: dict[str, float] | None


class Predicted(Record):
    job_id: str
    """The job whose model answered."""
    predictions: tuple[Prediction, ...]
    warnings: tuple[str, ...]
    """Keys and categories that the model never saw."""
