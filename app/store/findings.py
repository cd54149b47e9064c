"""A finished job's report and evidence as they stand now.

They are worked out when asked for and kept until an audit changes, so that storing one answer costs little.
"""

from dataclasses import dataclass, replace

import numpy as np

from app.errors import Conflict
from app.store import audits, inputs, reports
from app.store.results import JobResults
from gerdq_core import guarantees
from gerdq_core.base.arrays import FloatArray, IntArray, TextArray
from gerdq_core.data.labels import NO_LABEL, Split, Truth
from gerdq_core.reporting import judging, upgrading
from gerdq_core.reporting.opening import headline

_BYTES_FOR_A_NODE = 24
_PARSED_SIZE = 4


@dataclass(frozen=True, eq=False)
class Findings:
    """`chosen` is the audit that the caller named, and is one of the evidence's."""

    stored: reports.StoredReport
    evidence: guarantees.Evidence
    chosen: guarantees.Audit | None

    def size(self) -> int:
        nodes = sum(len(sample.nodes) for sample in (*self.evidence.audits, self.evidence.test) if sample)
        return _PARSED_SIZE * len(self.stored.body) + _BYTES_FOR_A_NODE * nodes


def current(results: JobResults, audit_id: str | None = None) -> Findings:
    with results.db.read() as tx:
        changes = reports.audit_changes(tx, results.job.id)
    key = (results.job.id, changes, audit_id)
    return results.remember(key, lambda: _work_out(results, changes, audit_id), Findings.size)


def report(results: JobResults, audit_id: str | None = None) -> reports.StoredReport:
    """The current report. One that no audit has touched is served without loading the predictions."""
    with results.db.read() as tx:
        untouched = audit_id is None and not reports.audit_changes(tx, results.job.id)
    if untouched and (stored := results.stored_report()).version == reports.VERSION and stored.report.headline:
        return stored
    return current(results, audit_id).stored


def answered(results: JobResults, stored: audits.Audit) -> guarantees.Audit:
    """A stored audit with its answers, as the library takes it."""
    return guarantees.answer_audit(results.predictions(), stored.drawn(), answer_texts(results, stored))


def answer_texts(results: JobResults, stored: audits.Audit) -> list[str | None]:
    return [(stored.answers or {}).get(node) for node in results.node_ids()[stored.nodes]]


def test_labels(results: JobResults) -> tuple[IntArray, TextArray]:
    """The nodes whose labels only scored the job, and those labels. For a score job that needs no split."""
    labels = inputs.labels(results.db, results.job)
    is_test = results.job.kind == "score" if labels.split is None else labels.split == Split.TEST
    nodes = np.flatnonzero(is_test & (labels.y != NO_LABEL) & results.predictions().unlabelled)
    return nodes, np.array(labels.classes, object)[labels.y[nodes]]


def scored_rows(results: JobResults) -> tuple[IntArray, FloatArray, IntArray]:
    """The node, the probabilities and the class of each row that the report's figures are measured on."""
    if backtest := results.backtest():
        return backtest
    predictions, test = results.predictions(), current(results).evidence.test
    assert test is not None
    nodes, y = test.nodes[test.y != NO_LABEL], test.y[test.y != NO_LABEL]
    if not len(nodes):
        nodes, y = np.flatnonzero(predictions.held_out), predictions.given[predictions.held_out]
    return nodes, predictions.probs[nodes], y


def _work_out(results: JobResults, changes: int, audit_id: str | None) -> Findings:
    job_id, predictions = results.job.id, results.predictions()
    with results.db.read() as tx:
        if audit_id is not None:
            audits.get(tx, job_id, audit_id)
        stored, tried = reports.get(tx, job_id), [each for each in audits.of_job(tx, job_id) if each.answered_at]
    nodes, names = test_labels(results)
    position = {name: k for k, name in enumerate(predictions.classes)}
    evidence = guarantees.Evidence(
        audits=tuple(answered(results, each) for each in tried if each.answers),
        deleted=tuple(each.drawn() for each in tried if not each.answers),
        order=tuple(each.id for each in sorted(tried, key=lambda each: each.begun_at or each.answered_at or 0)),
        test=Truth(nodes, np.array([position.get(name, NO_LABEL) for name in names], int)),
    )
    chosen = next((each for each in evidence.audits if each.id == audit_id), None)
    if audit_id is not None and chosen is None:
        raise Conflict(f"Audit {audit_id} has no answers yet; answer it first.")

    found, is_old = stored.report, stored.version < reports.VERSION
    if changes or chosen:
        found = upgrading.with_class_figures(found, predictions, evidence.test) if is_old else found
        found = judging.with_evidence(found, predictions, evidence, chosen)
    elif is_old:
        found = upgrading.upgraded(found, predictions, evidence)
    elif found.headline is None:
        found = replace(found, headline=headline(found))
    if found is not stored.report:
        stored = reports.StoredReport(found.to_json().encode())
    return Findings(stored, judging.in_light_of(found, evidence), chosen)
