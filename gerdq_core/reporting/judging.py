"""Bringing a report's verdicts into line with all the evidence: a measurement beats an estimate."""

from dataclasses import replace

from gerdq_core.data.labels import Truth
from gerdq_core.data.predictions import Predictions
from gerdq_core.guarantees.audit import UNANSWERED, Audit
from gerdq_core.guarantees.evidence import Evidence
from gerdq_core.guarantees.planning import AuditPlan
from gerdq_core.guarantees.ranking import Ranking
from gerdq_core.guarantees.threshold import DEFAULT_PRECISION, find_threshold
from gerdq_core.reporting import all_nodes, by_class, cautions, headlines, measured, verdicts
from gerdq_core.reporting.opening import headline
from gerdq_core.reporting.report import AuditReport, Report

PRECISIONS = (0.99, 0.98, DEFAULT_PRECISION, 0.9, 0.8)
RANDOM_SAMPLE = 100


def with_audit(report: Report, predictions: Predictions, audit: Audit) -> Report:
    """A job's report with what an answered audit adds, in place of any earlier audit."""
    return with_evidence(report, predictions, Evidence((audit,)))


def with_evidence(report: Report, predictions: Predictions, evidence: Evidence, audit: Audit | None = None) -> Report:
    """A job's report as its audits and test labels leave it. `audit`, by default the newest, is the one that it shows.

    An audit of one class is never used.
    """
    audits = tuple(each for each in evidence.audits if not each.is_for_one_class)
    shown = audit if audit in audits else audits[-1] if audits else None
    stale = set(cautions.bin_warnings(report.audit.metrics, "audited") if report.audit else ())
    report = _with_shown_audit(report, predictions, shown)
    fresh = cautions.bin_warnings(report.audit.metrics, "audited") if report.audit else ()
    found = replace(report.open_world, measured=measured.most_telling(predictions, report.open_world, audits))
    report = replace(report, open_world=found, warnings=(*(w for w in report.warnings if w not in stale), *fresh))

    evidence = in_light_of(report, replace(evidence, audits=audits))
    options = tuple(find_threshold(predictions, level, audit=shown, evidence=evidence) for level in PRECISIONS)
    target = options[PRECISIONS.index(DEFAULT_PRECISION)]
    # Beside a proof, an estimate that promises more nodes at a higher precision would only mislead.
    options = tuple(
        row
        for k, row in enumerate(options)
        if row.certified or not any(o.certified and o.accepted < row.accepted for o in options[k:])
    )
    largest = max((each.answered() for each in audits if each.is_uniform), key=lambda each: len(each.y), default=None)
    settled = largest is not None and len(largest.y) >= min(RANDOM_SAMPLE, predictions.unlabelled.sum())
    wants_sample = found.is_unsupported and predictions.unlabelled.any() and not settled
    report = replace(
        _with_audited_classes(report, predictions, largest),
        acceptance=replace(report.acceptance, target=target, options=options, pool=verdicts.pool(report)),
        random_sample=AuditPlan(RANDOM_SAMPLE, 0.0) if wants_sample else None,
        sample_audit_id=largest.id if largest and settled and measured.doubt(found) else None,
        marks=headlines.marks(report),
    )
    report = _with_measured_drift(report)
    said = verdicts.verdicts(report)
    opening = headline(replace(report, verdicts=said))
    if opening.tone == "bad":
        # A model that says nothing is calibrated too, which is no merit.
        said = tuple(replace(each, tone="neutral") if each.tone == "good" else each for each in said)
    summary = tuple(each.text for each in said)
    return replace(report, headline=opening, verdicts=said, summary=summary, tiles=headlines.tiles(report))


def in_light_of(report: Report, evidence: Evidence) -> Evidence:
    """The evidence with what only the report knows, so that any threshold agrees with the report's own."""
    tested = report.acceptance.tested
    counts = (tested.threshold, round(tested.precision * tested.n), tested.n) if tested else None
    return replace(evidence, doubt=measured.doubt(report.open_world), test_counts=counts)


def _with_shown_audit(report: Report, predictions: Predictions, audit: Audit | None) -> Report:
    section = None
    if audit is not None:
        # An audit that is still being answered must not make the model look wrong.
        scored = audit.answered() if (audit.y != UNANSWERED).any() else audit
        ranking, floor = Ranking.of(predictions), audit.min_confidence
        metrics = all_nodes.score_all_nodes(predictions, ranking, scored.nodes, scored.y, "audit", floor)
        missing = int((audit.y == UNANSWERED).sum())
        section = AuditReport(audit.id, len(audit.nodes), missing, int(ranking.accepted(floor)), metrics)
    found = report.open_world
    if found.metrics is None or found.metrics.evaluated_on == "audit":
        found = replace(found, metrics=section.metrics if section and section.metrics.auroc is not None else None)
    return replace(report, audit=section, open_world=found)


def _with_audited_classes(report: Report, predictions: Predictions, audit: Audit | None) -> Report:
    """A class is off if an audit of all nodes says so, or typical labels do and no larger audit disagrees."""
    figures = by_class.class_figures(predictions, Truth(audit.nodes, audit.y)) if audit else None
    rows = []
    for k, row in enumerate(report.classes):
        audited = figures[k] if figures and figures[k].n else None
        by_labels = row.miss is not None and report.typical and not (audited and audited.n >= row.n)
        rows.append(replace(row, audited=audited, off=by_labels or bool(audited and audited.miss)))
    return replace(report, classes=tuple(rows))


def _with_measured_drift(report: Report) -> Report:
    drift = report.estimated_drift or report.drift
    if drift is None:
        return report
    count, target = report.open_world.measured, report.acceptance.target
    signs = [
        (measured.is_far_off(count), "the measured share of unknown nodes is not the estimated one"),
        (target.basis == "contradicted", "the accepted nodes are wrong more often than the model expects"),
        (report.audit is not None and verdicts.is_overconfident(report.audit), "the audit found it overconfident"),
        (any(row.off for row in report.classes), "a class's probability is off"),
    ]
    if not (reasons := [reason for shows, reason in signs if shows]):
        return replace(report, drift=drift, estimated_drift=None)
    overruled = replace(drift, retrain=True, verdict=f"Retrain with labels from this graph: {'; '.join(reasons)}.")
    return replace(report, drift=overruled, estimated_drift=drift)
