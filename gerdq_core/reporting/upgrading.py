"""Filling in what a report from 0.2.0 or earlier lacks: figures for each class, verdicts and tiles."""

from dataclasses import replace

import numpy as np

from gerdq_core.data.labels import NO_LABEL, Truth
from gerdq_core.data.predictions import Predictions
from gerdq_core.guarantees.evidence import Evidence
from gerdq_core.reporting import by_class
from gerdq_core.reporting.judging import with_evidence
from gerdq_core.reporting.report import Report


def with_class_figures(report: Report, predictions: Predictions, test: Truth | None) -> Report:
    held_out = np.flatnonzero(predictions.held_out)
    scored = Truth(held_out, predictions.given[held_out]) if report.evaluated_on != "test" else test
    rows = by_class.class_rows(predictions, scored) if scored else report.classes
    found = replace(report.open_world, test_unknown=int((test.y == NO_LABEL).sum()) if test else 0)
    return replace(report, classes=rows, open_world=found)


def upgraded(old: Report, predictions: Predictions, evidence: Evidence) -> Report:
    """The old report with the new fields. What it said stays, unless its own measurements overrule it."""
    new = with_evidence(with_class_figures(old, predictions, evidence.test), predictions, evidence)
    said = old.acceptance.target
    target = replace(
        new.acceptance.target, reason=said.reason, labels_needed=said.labels_needed, next_audit=said.next_audit
    )
    if said.next_audit != new.acceptance.target.next_audit:
        target = replace(target, next_audit_chance=None)
    count = new.open_world.measured
    if new.estimated_drift or target.basis == "doubtful" or (count and count.contradicts):
        return new
    acceptance = replace(new.acceptance, target=target)
    return replace(new, summary=old.summary, warnings=old.warnings, audit=old.audit, acceptance=acceptance)
