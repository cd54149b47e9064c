"""The report's tiles, and the marks in its table of gains."""

from gerdq_core.guarantees.wording import Tone, counted, level, percent, span
from gerdq_core.metrics.summary import Gain
from gerdq_core.metrics.uncertainty import Interval
from gerdq_core.reporting import verdicts
from gerdq_core.reporting.report import SCORED_ON, Mark, Report, Tile

_SLIGHT = 0.005
_LARGE_ERROR = 0.05


def tiles(report: Report) -> tuple[Tile, ...]:
    return (_unknown(report), _accepted(report), *_quality(report))


def marks(report: Report) -> dict[str, dict[str, Mark]]:
    """For each control, whether the gain in each figure is clear and is one that the job's predictions have."""
    weights = report.reweighting
    # With every multiplier at 1, the rows differ only by the chance of training again.
    idle = (
        weights is not None
        and "gerdq" in report.comparison
        and weights.choice == "learned"
        and not weights.lowered_share
    )
    # The controls lack the job's shift to the graph's class mix, so on labels of another mix they would seem better.
    idle |= not report.typical and "class_mix" in report.methods and "gerdq" not in report.comparison
    found = {name: gain_marks(gain) for name, gain in report.gains.items()}
    for name, row in found.items():
        for figure in row:
            if idle or (name == "raw" and row[figure] == "better" and not _beats_raw(report, figure)):
                row[figure] = ""
    return found


def gain_marks(gain: Gain) -> dict[str, Mark]:
    return {name: mark(getattr(gain, name), getattr(gain, f"{name}_interval")) for name in ("nll", "ece", "accuracy")}


def mark(gain: float, interval: Interval) -> Mark:
    return "" if abs(gain) < _SLIGHT else "better" if interval[0] > 0 else "worse" if interval[1] < 0 else ""


def _beats_raw(report: Report, figure: str) -> bool:
    """The compared row has a temperature of its own, which the job's predictions may lack."""
    own, raw = getattr(report.metrics, figure), getattr(report.comparison["raw"], figure)
    return bool(own > raw if figure == "accuracy" else own < raw)


def _unknown(report: Report) -> Tile:
    found, tone = report.open_world, verdicts.unknown(report).tone
    if count := found.measured:
        where = "" if count.covers == 1 else f", of {verdicts.frame_of(count)}"
        detail = f"{span(count.interval)}, measured on {counted(count.n, 'node')}{where}"
        return Tile("unknown", "Unknown", percent(count.share), detail, tone)
    if found.test_unknown and not found.detected:
        return Tile("unknown", "Unknown", "Present", f"{found.test_unknown:,} among the test labels", tone)
    if not found.estimated:
        return Tile("unknown", "Unknown", "Not estimated", "the job did not look", tone)
    if found.is_unsupported or found.is_vague:
        why = "the labels look selected" if found.is_unsupported else "an audit can measure it"
        return Tile("unknown", "Unknown", "Not known", why, tone)
    return Tile("unknown", "Looks unknown", percent(found.unknown_share), span(found.unknown_share_interval), tone)


def _accepted(report: Report) -> Tile:
    target = report.acceptance.target
    value, detail = {
        "proven": (percent(target.coverage), "proven by an audit"),
        "estimated": (percent(target.coverage), "estimated, not proven"),
        "doubtful": ("Not known", "the estimate is doubtful; an audit settles it"),
        "contradicted": ("None", target.contradiction),
        "none": ("None", "no node is confident enough"),
    }[target.basis]
    return Tile("acceptance", f"Accepted at {level(target.precision)} precision", value, detail, target.tone)


def _quality(report: Report) -> tuple[Tile, ...]:
    """Accuracy and ECE over all nodes where a sample has them, since figures on known classes alone can flatter."""
    tested, audit, metrics = report.open_world.metrics, report.audit, report.metrics
    samples = [tested] if tested and tested.evaluated_on == "test" else []
    if audit and (verdicts.is_overconfident(audit) or not audit.metrics.min_confidence):
        outweighed = metrics and report.typical and audit.metrics.n < metrics.n / 2 and not audit.metrics.unknown
        if verdicts.is_overconfident(audit) or not outweighed:
            samples.append(audit.metrics)
    if samples:
        metrics = every = max(samples, key=lambda sample: sample.n)
        scope = f"confidence ≥ {every.min_confidence:g}" if every.min_confidence else "all nodes"
        basis = counted(every.n, "test node" if every.evaluated_on == "test" else "audited node")
    elif metrics and (weighted := report.weighted):
        basis = f"{counted(metrics.n, 'label')}, weighted by your base rates"
        return (
            Tile("accuracy", "Accuracy, known classes", percent(weighted.accuracy), basis, "neutral"),
            Tile("ece", "ECE, known classes", percent(weighted.ece), basis, "neutral"),
        )
    elif metrics and report.evaluated_on:
        scope, basis = "known classes", counted(metrics.n, f"{SCORED_ON[report.evaluated_on]} node")
        basis += "" if report.typical else ", not typical of the graph"
    else:
        return ()
    tone: Tone = "warn" if not (samples or report.typical) else "neutral"
    off = metrics.ece_interval[0] > _LARGE_ERROR and tone == "neutral"
    return (
        Tile(
            "accuracy",
            f"Accuracy, {scope}",
            percent(metrics.accuracy),
            f"{span(metrics.accuracy_interval)}; {basis}",
            tone,
        ),
        Tile(
            "ece",
            f"ECE, {scope}",
            percent(metrics.ece),
            f"{span(metrics.ece_interval)}; {basis}",
            "bad" if off else tone,
        ),
    )
