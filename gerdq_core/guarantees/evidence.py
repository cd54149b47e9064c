"""What is known of a job besides its predictions. Any of it can refute an estimate; only an audit can prove one."""

from collections.abc import Iterator
from dataclasses import dataclass

from gerdq_core.data.labels import Truth
from gerdq_core.data.predictions import Predictions
from gerdq_core.guarantees.audit import Audit
from gerdq_core.guarantees.claim import Claim
from gerdq_core.guarantees.wording import percent
from gerdq_core.metrics.uncertainty import rate_interval


@dataclass(frozen=True, eq=False)
class Evidence:
    """`audits` have answers, and the oldest comes first. `deleted` ones had answers, and still count as attempts.

    `doubt` is a sentence that says why the model's own estimates cannot be relied on, where they cannot.
    `test_counts` stands in for `test` where only a report is at hand: a threshold, and the right and all test
    nodes at or above it.
    """

    audits: tuple[Audit, ...] = ()
    deleted: tuple[Audit, ...] = ()
    test: Truth | None = None
    doubt: str = ""
    test_counts: tuple[float, int, int] | None = None
    order: tuple[str, ...] = ()
    """The audits' ids, in the order of their first answers. Without it the deleted ones came first."""

    def attempts(self, claim: Claim) -> list[Audit]:
        """The audits that have tried a claim, in turn."""
        tried = [each for each in (*self.deleted, *self.audits) if claim.is_tried_by(each)]
        return sorted(tried, key=lambda each: self.order.index(each.id) if each.id in self.order else len(self.order))

    def contradiction(self, predictions: Predictions, claim: Claim, threshold: float) -> str:
        """The first sample whose exact 95% interval at this threshold lies below the claim, in words; or nothing."""
        for source, right, n in self._counts(predictions, claim, threshold):
            if n and rate_interval(right, n)[1] < claim.level:
                outcome = "right" if claim.measure == "precision" else "found"
                return f"{source} it: {percent(right / n)} of {n:,} were {outcome}"
        return ""

    def _counts(self, predictions: Predictions, claim: Claim, threshold: float) -> Iterator[tuple[str, int, int]]:
        def count(sample: Audit | Truth) -> tuple[int, int]:
            accepted = predictions.score(claim.k)[sample.nodes] >= threshold
            hits = claim.hits(predictions, sample.nodes, sample.y)
            return int((accepted & hits).sum()), int((accepted if claim.measure == "precision" else hits).sum())

        for audit in reversed(self.audits):
            # Counts from two strata cannot simply be added. A missing answer refutes nothing.
            if claim.is_tried_by(audit) and not audit.size_below:
                yield "the audit contradicts", *count(audit.answered())
        if self.test is not None:
            yield "the test labels contradict", *count(self.test)
        elif self.test_counts and claim.k is None and self.test_counts[0] == threshold:
            yield "the test labels contradict", *self.test_counts[1:]
