"""Reliability diagrams: stated confidence against how often it was right."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gerdq_core.guarantees.wording import span
from gerdq_core.metrics.summary import Metrics
from gerdq_core.reporting.plots import style
from gerdq_core.reporting.report import SCORED_ON, AllNodeMetrics, Report


def known_classes(report: Report) -> Figure:
    assert report.metrics and report.evaluated_on
    raw = report.comparison.get("raw")
    panels = [("Predictions", report.metrics, style.BLUE)]
    if raw and raw != report.metrics:
        panels = [("Before: the raw model", raw, style.GREY), ("After", report.metrics, style.BLUE)]
    nodes = f"{report.metrics.n:,} {SCORED_ON[report.evaluated_on]} nodes"
    nodes += "" if report.typical else ", not typical of the graph"
    return _diagrams("Reliability on nodes of known classes", nodes, panels)


def all_nodes(report: Report) -> Figure:
    """The test nodes if they hold unknown ones, with the audit beside them; or else the audit."""
    audit = report.audit.metrics if report.audit else None
    metrics = report.open_world.metrics or audit
    assert metrics
    panels: list[tuple[str, Metrics, str]] = [("Predictions", metrics, style.BLUE)]
    if metrics.before.ece != metrics.ece:
        panels = [("Before: without p_unknown", metrics.before, style.GREY), ("After", metrics, style.BLUE)]
    if audit and metrics.evaluated_on == "test":
        panels.append(
            (f"Audit, confidence ≥ {audit.min_confidence:g}" if audit.min_confidence else "Audit", audit, style.GREEN)
        )
    return _diagrams("Reliability over all nodes, where an unknown node is a wrong answer", _sample(metrics), panels)


def _sample(metrics: AllNodeMetrics) -> str:
    kind = "test" if metrics.evaluated_on == "test" else "audited"
    above = f" with confidence ≥ {metrics.min_confidence:g}" if metrics.min_confidence else ""
    return f"{metrics.n:,} {kind} nodes{above}, {metrics.unknown:,} of them unknown"


def _diagrams(title: str, nodes: str, panels: list[tuple[str, Metrics, str]]) -> Figure:
    subtitle = f"{nodes}. Dashes mark perfect calibration; ranges are 95% intervals."
    figure, axes = style.canvas(title, subtitle, len(panels), heights=(4, 1))
    if len(panels) == 1:
        for panel in axes.flat:
            panel.set_position((0.25, panel.get_position().y0, 0.55, panel.get_position().height))
    tallest = max(part.n for _, metrics, _ in panels for part in metrics.bins)
    for (name, metrics, colour), diagram, counts in zip(panels, *axes, strict=True):
        floor = f", noise floor {metrics.ece_floor:.1%}" if len(panels) < 3 else ""
        style.heading(diagram, name, f"ECE {metrics.ece:.1%} ({span(metrics.ece_interval)}){floor}")
        _diagram(diagram, metrics, colour)
        _counts(counts, metrics, colour, tallest, size=9 if len(panels) < 3 else 7)
    style.label(axes[0, 0].yaxis, "Share that were right")
    style.label(axes[1, 0].yaxis, "Nodes")
    return figure


def _diagram(panel: Axes, metrics: Metrics, colour: str) -> None:
    stated, accuracy, n, low, high = np.array([(b.confidence, b.accuracy, b.n, *b.interval) for b in metrics.bins]).T
    panel.plot([0, 1], [0, 1], color=style.MUTED, linewidth=1, linestyle=(0, (4, 3)))
    panel.vlines(stated, low, high, color=colour, linewidth=1.5, alpha=0.55, clip_on=False)
    area = 36 + 190 * n / metrics.n
    panel.scatter(stated, accuracy, area, color=colour, edgecolor="white", linewidth=0.8, zorder=3, clip_on=False)
    panel.set(xlim=(0, 1), ylim=(0, 1))
    panel.tick_params(labelbottom=False)
    style.as_percent(panel.yaxis)


def _counts(panel: Axes, metrics: Metrics, colour: str, tallest: int, size: int) -> None:
    counts = [part.n for part in metrics.bins]
    bars = panel.bar([part.lower + 0.05 for part in metrics.bins], counts, 0.092, color=colour, alpha=0.55)
    panel.bar_label(bars, [f"{n:,}" if n < 10_000 else f"{n / 1000:.0f}k" for n in counts], size=size, color=style.INK)
    panel.set(xlim=(0, 1), ylim=(0, 1.35 * tallest), yticks=[])
    panel.spines["left"].set_visible(False)
    style.as_percent(panel.xaxis, "Confidence")
