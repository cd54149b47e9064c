"""The report's warnings."""

from collections.abc import Iterator, Sequence

from gerdq_core.base.quoting import listing
from gerdq_core.guarantees.wording import counted, percent, span
from gerdq_core.metrics.summary import Metrics
from gerdq_core.metrics.uncertainty import rate_interval
from gerdq_core.reporting.report import SCORED_ON, Report

_FEW_LABELS = 200
_LARGE_GAP = 0.1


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
        if report.typical:
            yield from bin_warnings(metrics, f"known-class {SCORED_ON[report.evaluated_on]}")
    if report.open_world.metrics:
        yield from bin_warnings(report.open_world.metrics, "known and unknown test")
    if formulas:
        yield (
            f"A spreadsheet would run {len(formulas):,} of the ids and class names as formulas, such as "
            f'"{formulas[0][:60]}". They have a leading apostrophe in CSV, but not in exact CSV or in Parquet.'
        )


def outdated_sample(new_classes: Sequence[str]) -> Iterator[str]:
    if new_classes:
        yield (
            f"The random sample has nodes of no known class, and none of the new {listing(new_classes)}. If it was "
            "answered before that was named, correct those answers: until then the unknown share may be too high."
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
