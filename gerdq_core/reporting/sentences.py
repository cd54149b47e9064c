"""The report's findings and warnings, in plain words."""

from collections.abc import Iterator, Sequence

from gerdq_core.guarantees.wording import counted, cutoff, level, percent
from gerdq_core.metrics.summary import Metrics
from gerdq_core.metrics.uncertainty import Interval, rate_interval
from gerdq_core.reporting.report import AllNodeMetrics, AuditReport, Report

SCORED_ON = {"test": "test", "cross-validation": "cross-validated", "validation": "validation"}
_FEW_LABELS = 200
_LARGE_GAP = 0.1


def summary(report: Report) -> tuple[str, ...]:
    """What a reader in a hurry needs, the most pressing first."""
    all_nodes = report.open_world.metrics
    lines = [
        report.drift and report.drift.verdict,
        _unknown(report),
        _acceptance(report),
        report.audit and _audit(report.audit),
        all_nodes and all_nodes.evaluated_on == "test" and _all_nodes(all_nodes),
        _calibration(report),
        report.reweighting and report.reweighting.verdict,
        report.backbone and report.backbone.verdict,
    ]
    return tuple(line for line in lines if isinstance(line, str) and line)


def warnings(report: Report, formulas: Sequence[str]) -> Iterator[str]:
    metrics = report.metrics
    if report.evaluated_on == "validation":
        yield (
            "These figures come from the validation labels, which also chose or calibrated the model, so they "
            "flatter it. For a fair figure, mark some labels as test, or answer an audit."
        )
    if metrics and report.evaluated_on:
        if metrics.n < _FEW_LABELS:
            yield (
                f"The figures rest on only {counted(metrics.n, 'label')}: the true calibration error may be as high "
                f"as {percent(metrics.ece_interval[1])}, and the accuracy as low as "
                f"{percent(metrics.accuracy_interval[0])}."
            )
        yield from bin_warnings(metrics, f"known-class {SCORED_ON[report.evaluated_on]}")
    if report.open_world.metrics:
        yield from bin_warnings(report.open_world.metrics, "known and unknown test")
    if formulas:
        yield (
            f"A spreadsheet would run {len(formulas):,} of the ids and class names as formulas, such as "
            f'"{formulas[0][:60]}". They have a leading apostrophe in CSV, but not in exact CSV or in Parquet.'
        )


def bin_warnings(metrics: Metrics, kind: str) -> Iterator[str]:
    """Name the bin that is furthest off, since a small one hardly shows in the ECE."""
    off = []
    for part in metrics.bins:
        low, high = rate_interval(round(part.accuracy * part.n), part.n, 0.05 / len(metrics.bins))
        if abs(part.confidence - part.accuracy) > _LARGE_GAP and not low <= part.confidence <= high:
            off.append((max(low - part.confidence, part.confidence - high), part))
    if off:
        worst = max(off, key=lambda pair: pair[0])[1]
        others = f" It is also off in {counted(len(off) - 1, 'other bin')}." if len(off) > 1 else ""
        yield (
            f"Confidence is clearly off in the bin from {worst.lower:g} to {worst.upper:g}: it averages "
            f"{percent(worst.confidence)} on {counted(worst.n, f'{kind} node')}, but {percent(worst.accuracy)} "
            f"of them were right ({span(worst.interval)}).{others}"
        )


def span(interval: Interval) -> str:
    return f"{interval[0]:.1%} to {interval[1]:.1%}"


def _unknown(report: Report) -> str:
    found = report.open_world
    if not found.estimated:
        return "This job did not look for unknown nodes: its confidence holds only if every node is of a known class."
    if not found.detected:
        return "There is no sign of nodes outside the known classes. Any that look like known ones would be missed."
    return (
        f"About {found.unknown_share:.0%} of the unlabelled nodes look like none of the known classes "
        f"(plausibly {found.unknown_share_interval[0]:.0%} to {found.unknown_share_interval[1]:.0%})."
    )


def _acceptance(report: Report) -> str:
    target = report.acceptance.target
    precision = level(target.precision)
    if target.threshold is None:
        return f"No node is confident enough to be accepted automatically at {precision} precision."
    pool = "unlabelled nodes" if report.graph.labelled < report.graph.nodes else "nodes"
    nodes = f"{target.accepted:,} of the {report.acceptance.nodes:,} {pool} ({percent(target.coverage)})"
    rule = f"those with a confidence of about {cutoff(target.threshold)} or more"
    offer = f"{nodes} can be accepted automatically at {precision} precision: {rule}."
    if target.certified:
        return f"{offer} An audit has proven this, with probability {level(1 - target.delta)}."
    if evidence := _contradiction(report, target.threshold):
        expected = f"The model expects {precision} precision on {nodes}, {rule}"
        return f"Do not accept nodes automatically yet. {expected}, but {evidence}."
    offer += " This is estimated, not proven" + (": the audit fell short" if report.audit else "")
    if plan := target.next_audit:
        source = f" with min_confidence {plan.min_confidence}" if plan.min_confidence else ""
        return f"{offer}. A new audit of {plan.size:,} nodes{source} is likely to prove a threshold."
    return f"{offer}."


def _contradiction(report: Report, threshold: float) -> str | None:
    audited = [check for check in report.audit.metrics.curve if check.threshold >= threshold] if report.audit else []
    sources = {
        "the audit contradicts": audited[-1] if audited else None,
        "the test labels contradict": report.acceptance.tested,
    }
    for source, check in sources.items():
        if check and check.interval[1] < report.acceptance.target.precision:
            return f"{source} it: {percent(check.precision)} of {check.n:,} were right"
    return None


def _audit(audit: AuditReport) -> str:
    metrics = audit.metrics
    source = f" with a confidence of {metrics.min_confidence:g} or more" if metrics.min_confidence else ""
    missing = f", and {audit.missing:,} had no answer, which counts as wrong" if audit.missing else ""
    return (
        f"In an audit of {counted(audit.n, 'random node')}{source}, {percent(metrics.accuracy)} were right "
        f"({span(metrics.accuracy_interval)}), where confidence promised {percent(metrics.confidence)}; "
        f"{metrics.unknown:,} were of no known class{missing}."
    )


def _all_nodes(metrics: AllNodeMetrics) -> str:
    before = "" if metrics.before.ece == metrics.ece else f", against {percent(metrics.before.ece)} without p_unknown"
    return (
        f"Over all {metrics.n:,} test nodes, {metrics.unknown:,} of them unknown, "
        f"the calibration error is {percent(metrics.ece)}{before}."
    )


def _calibration(report: Report) -> str:
    metrics = report.metrics
    if metrics is None or report.evaluated_on is None:
        return "No label was left to score the predictions with; an audit can measure them."
    raw = report.comparison.get("raw")
    before = f", against {percent(raw.ece)} for the raw model" if raw and raw.ece != metrics.ece else ""
    verdict = "no more" if metrics.ece <= metrics.ece_floor_95 else "more"
    return (
        f"On {counted(metrics.n, f'known-class {SCORED_ON[report.evaluated_on]} node')}, accuracy is "
        f"{percent(metrics.accuracy)} and the calibration error (ECE) is {percent(metrics.ece)}{before}. "
        f"That is {verdict} than chance alone gives a perfectly calibrated model on this many nodes "
        f"(up to {percent(metrics.ece_floor_95)})."
    )
