"""What a threshold is asked to deliver, and which audits can prove it."""

from dataclasses import dataclass
from typing import Literal

from gerdq_core.base.arrays import BoolArray, IntArray
from gerdq_core.base.quoting import quoted
from gerdq_core.data.predictions import Predictions
from gerdq_core.guarantees.audit import Audit
from gerdq_core.guarantees.wording import level


@dataclass(frozen=True)
class Claim:
    """The precision of all predictions, or the precision or recall of the class at position `k`, reaches `level`."""

    measure: Literal["precision", "recall"]
    level: float
    class_name: str | None = None
    k: int | None = None

    def __str__(self) -> str:
        subject = "" if self.class_name is None else f" for {quoted(self.class_name)}"
        return f"{level(self.level)} {self.measure}{subject}"

    @property
    def score_name(self) -> str:
        return "a confidence" if self.class_name is None else f"a score for {quoted(self.class_name)}"

    def hits(self, predictions: Predictions, nodes: IntArray, y: IntArray) -> BoolArray:
        """[n] whether accepting each of these nodes would be right."""
        return y == (predictions.predicted[nodes] if self.k is None else self.k)

    def is_tried_by(self, audit: Audit) -> bool:
        if audit.is_uniform:
            return True
        return audit.class_name == self.class_name and (self.measure == "precision" or audit.size_below > 0)

    def why_not(self, audit: Audit) -> str:
        """Why an audit that does not try this claim cannot prove it."""
        need = " Recall needs every node to have had a chance of being drawn." if self.measure == "recall" else ""
        return f"The audit of {audit.description()} cannot prove {self}. {audit.scope()}{need}"


@dataclass(frozen=True)
class Proof:
    """At `threshold`, the claim's measure is at least `bound`. `counts` says what the audit found there."""

    threshold: float
    bound: float
    counts: str


@dataclass(frozen=True)
class Shortfall:
    """Why an audit proves nothing. `missing` answers counted against it; `labels_needed` is in all."""

    cause: str
    missing: int
    labels_needed: int
