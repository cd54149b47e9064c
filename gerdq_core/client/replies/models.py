"""Named models, their online predictions, and how they do in service."""

from datetime import datetime
from typing import TYPE_CHECKING

from gerdq_core.client.replies.record import Record
from gerdq_core.explaining.reasons import Explanation
from gerdq_core.watching.alerts import Gap
from gerdq_core.watching.correction import Correction
from gerdq_core.watching.figures import Bin, Figures, Period, SegmentFigures

if TYPE_CHECKING:
    import pandas as pd


class ModelSettings(Record):
    follow: bool = True
    """Whether the served probabilities are corrected by the outcomes."""
    positive_class: str | None = None
    """The class that matters. By default the rarer of two."""
    value_column: str | None = None
    """A node column of amounts, which the ledger keeps from now on."""
    default_class: str | None = None
    """The outcome of a prediction that nothing is heard of within `default_after_days`."""
    default_after_days: int | None = None
    retention_days: int | None = None
    """Older predictions are deleted. By default none is."""
    webhook: str | None = None
    """Where alerts are sent. Replies show its host alone."""


class NamedModel(Record):
    name: str
    job_id: str
    model_id: str = ""
    """The job that fitted the model."""
    version: int
    """1 for the name's first model, and one more for each other. A newer graph of the same model is no new version."""
    created_at: datetime
    """When the name was pointed at this job."""
    settings: ModelSettings = ModelSettings()
    alerts: int = 0
    """How many are open."""


class Prediction(Record):
    """One of a type that gets no class has only its id."""

    id: str
    predicted: str | None
    confidence: float | None
    p_unknown: float | None
    probs: dict[str, float] | None
    explanation: Explanation | None = None
    """There if the call asked for reasons."""


class Predicted(Record):
    job_id: str
    """The job whose model answered."""
    predictions: tuple[Prediction, ...]
    warnings: tuple[str, ...]
    """Keys and categories that the model never saw, and values far outside its range."""

    def to_frame(self) -> "pd.DataFrame":
        """Give `id, predicted, confidence, p_unknown, prob_<class>…`, as a job's predictions have them."""
        import pandas as pd

        return pd.DataFrame(
            {name: getattr(each, name) for name in ("id", "predicted", "confidence", "p_unknown")}
            | {f"prob_{name}": value for name, value in (each.probs or {}).items()}
            for each in self.predictions
        )


class LedgerEntry(Record):
    id: str
    time: datetime
    job_id: str
    predicted: str
    confidence: float
    p_unknown: float
    probs: dict[str, float]
    """As they were served."""
    uncorrected_probs: dict[str, float]
    outcome: str | None
    known_at: datetime | None
    value: float | None
    categories: dict[str, str | None]


class OutcomesTaken(Record):
    matched: int
    corrected: int
    """How many predictions had another outcome before."""
    unmatched: int
    unmatched_ids: tuple[str, ...]
    """The first few."""
    warnings: tuple[str, ...]


class Alert(Record, Gap):
    id: str
    created_at: datetime


class Monitor(Record):
    name: str
    class_name: str | None
    """The class that matters, if there is one."""
    whole: Figures
    periods: tuple[Period, ...]
    reliability: tuple[Bin, ...]
    columns: tuple[str, ...]
    """What `by` can name."""
    segments: tuple[SegmentFigures, ...]
    """The values of the column `by`."""
    worst_segment: SegmentFigures | None
    alerts: tuple[Alert, ...]
    correction: Correction | None
    """The one in force."""


class Influence(Record):
    kind: str
    name: str
    effect: float
    """Its mean absolute effect on the probability of the predicted class, over a sample of nodes."""
