"""A finished job's audits and review."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

from gerdq_core.client import uploads
from gerdq_core.client.connection import Connection, route
from gerdq_core.client.replies.jobs import Job
from gerdq_core.client.replies.labelling import Audit, AuditOutcome, AuditProgress, AuditSummary, ReviewProgress
from gerdq_core.client.replies.record import parse
from gerdq_core.guarantees.answers import SheetPreview
from gerdq_core.guarantees.audit import as_text
from gerdq_core.guarantees.review import Reason

if TYPE_CHECKING:
    import pandas as pd

SheetFormat = Literal["csv", "xlsx"]
_REVIEW_COLUMNS = [
    "id",
    "reason",
    "detail",
    "predicted",
    "runner_up",
    "label",
    "confidence",
    "p_unknown",
    "cluster",
    "answer",
]


class Labelling:
    """The part of `Results` that draws nodes to label, and takes the answers."""

    job: Job

    def __init__(self, connection: Connection, job: Job) -> None:
        self._connection, self.job = connection, job

    def draw_audit(
        self,
        size: int,
        *,
        min_confidence: float = 0.0,
        seed: int | None = None,
        class_name: str | None = None,
        size_below: int = 0,
        extend_to: Sequence[int] = (),
    ) -> Audit:
        """A random sample of the nodes whose label the job did not use, for you to label.

        The arguments are those of `guarantees.draw_audit`, and the fields of a threshold's `next_audit`.
        """
        body = {"size": int(size), "min_confidence": float(min_confidence), "seed": None if seed is None else int(seed)}
        design = {"class": class_name, "size_below": int(size_below), "extend_to": list(map(int, extend_to))}
        given = {name: value for name, value in design.items() if value}
        return parse(Audit, self._connection.post(self._route("audits"), repeatable=False, json=body | given))

    def audits(self) -> Iterator[AuditSummary]:
        """Newest first."""
        return (parse(AuditSummary, item) for item in self._connection.items(self._route("audits")))

    def audit(self, audit_id: str) -> Audit:
        return parse(Audit, self._connection.get(self._route("audits", audit_id)))

    def extend_audit(self, audit: AuditSummary | str) -> Audit:
        """Open the next of the stages that the audit was drawn with."""
        stage = (self.audit(audit) if isinstance(audit, str) else audit).stage + 1
        path = self._route("audits", audit_id(audit), "extend")
        return parse(Audit, self._connection.post(path, repeatable=True, json={"stage": stage}))

    def delete_audit(self, audit: AuditSummary | str) -> None:
        self._connection.delete(self._route("audits", audit_id(audit)))

    def audit_sheet(self, audit: AuditSummary | str, *, attributes: bool = False, format: SheetFormat = "csv") -> bytes:
        """A sheet of `id, label` to fill in, safe to open in a spreadsheet. `attributes` adds the nodes' columns."""
        query = {"attributes": attributes or None, "format": None if format == "csv" else format}
        return self._connection.content(self._route("audits", audit_id(audit), "sheet"), **query)

    def answer_audit(self, audit: AuditSummary | str, labels: uploads.Upload, *, replace: bool = False) -> AuditOutcome:
        """Add answers, as a table or a mapping of id to label. With `replace`, drop all earlier ones."""
        return parse(AuditOutcome, self._upload(labels, "audits", audit_id(audit), "labels", replace=replace))

    def add_answers(self, audit: AuditSummary | str, answers: Mapping[Any, Any]) -> AuditProgress:
        """Add or correct an audit's answers by id, and leave the rest. None takes an answer back."""
        return parse(AuditProgress, self._patch(answers, "audits", audit_id(audit), "labels"))

    def add_sheet(
        self,
        audit: AuditSummary | str,
        sheet: uploads.Upload,
        *,
        dry_run: bool = False,
        accept_unrecognised: bool = False,
        replace: int | None = None,
    ) -> SheetPreview:
        """Add a sheet's answers to an audit. A label that is no class is refused, unless accepted as unknown.

        Earlier answers that differ are kept, unless `replace` is their number, which a dry run tells.
        """
        query = {"dry_run": dry_run, "accept_unrecognised": accept_unrecognised, "replace": replace}
        return parse(SheetPreview, self._upload(sheet, "audits", audit_id(audit), "sheet", **query))

    def review_queue(self, limit: int = 100, *, reason: Reason | None = None) -> "pd.DataFrame":
        """The nodes most worth a person's look, each with its reason and any answer given to it."""
        import pandas as pd

        items = self._connection.items(self._route("review-queue"), limit, reason=reason)
        return pd.DataFrame(islice(items, max(limit, 0)), columns=_REVIEW_COLUMNS).astype({"cluster": "Int64"})

    def review_sheet(
        self, limit: int = 100, *, reason: Reason | None = None, attributes: bool = False, format: SheetFormat = "csv"
    ) -> bytes:
        """The start of the review queue, as a sheet to fill in."""
        query = {"limit": limit, "reason": reason, "attributes": attributes, "format": format}
        return self._connection.content(self._route("review", "sheet"), **query)

    def review_answers(self) -> dict[str, str]:
        return self._connection.get(self._route("review", "labels"))["answers"]

    def add_review_answers(self, answers: Mapping[Any, Any]) -> ReviewProgress:
        """Add or correct labels by id, for `Client.rerun`. Any new text names a new class; None takes one back."""
        return parse(ReviewProgress, self._patch(answers, "review", "labels"))

    def add_review_sheet(
        self,
        sheet: uploads.Upload,
        *,
        dry_run: bool = False,
        accept_unrecognised: bool = False,
        replace: int | None = None,
    ) -> SheetPreview:
        """Add a sheet's labels to the review. A label that is no class yet is refused, unless accepted as a new one."""
        query = {"dry_run": dry_run, "accept_unrecognised": accept_unrecognised, "replace": replace}
        return parse(SheetPreview, self._upload(sheet, "review", "sheet", **query))

    def _route(self, *segments: str) -> str:
        return route("jobs", self.job.id, *segments)

    def _patch(self, answers: Mapping[Any, Any], *segments: str) -> Any:
        texts = {as_text(node): as_text(label) for node, label in answers.items()}
        return self._connection.patch(self._route(*segments), {"answers": texts})

    def _upload(self, labels: uploads.Upload, *segments: str, **query: int | None) -> Any:
        query = {name: value for name, value in query.items() if value is not None}
        with uploads.opened(labels=uploads.label_table(labels)) as files:
            return self._connection.post(self._route(*segments), repeatable=True, files=files, params=query)


def audit_id(audit: AuditSummary | str) -> str:
    return audit if isinstance(audit, str) else audit.id
