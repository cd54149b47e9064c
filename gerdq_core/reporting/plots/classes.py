"""One class's probability: its reliability, and precision against recall."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gerdq_core.base.quoting import quoted
from gerdq_core.guarantees.wording import percent
from gerdq_core.metrics.one_class import ClassFigures
from gerdq_core.reporting.plots import style
from gerdq_core.reporting.report import SCORED_ON, ClassRow, Report

_COLOURS = (style.BLUE, style.ORANGE, style.GREEN, style.PURPLE, "#e69f00", "#56b4e9", style.INK, style.GREY)
_FEWEST_IN_A_BIN = 5


def overview(report: Report) -> Figure:
    """As many classes as colours tell apart: those that are off or new, and then the rarest."""
    scored = [row for row in report.classes if _figures(report, row)[0].n]
    rows = sorted(scored, key=lambda row: (not row.off, not row.added, row.mean_probability or 0))[: len(_COLOURS)]
    chosen = (
        f" The {len(rows)} of {len(scored)} classes that are off, new or rarest." if len(rows) < len(scored) else ""
    )
    figure, (reliability, curve) = _canvas("The probability of each class", _figures(report, rows[0])[1] + chosen)
    letters = enumerate(zip(*(row.name for row in rows), strict=False))
    shared = next((k for k, column in letters if len(set(column)) > 1), 0)
    for row, colour in zip(rows, _COLOURS, strict=False):
        figures = _figures(report, row)[0]
        points = [(part.confidence, part.accuracy) for part in figures.bins if part.n >= _FEWEST_IN_A_BIN]
        reliability.plot(*np.reshape(points, (-1, 2)).T, color=colour, marker="o", markersize=4, clip_on=False)
        _curve(curve, figures, colour, quoted(f"…{row.name[shared:]}" if shared > 8 else row.name, 24))
    style.heading(reliability, "Reliability", "Dashes mark perfect calibration")
    style.heading(curve, "Precision against recall", "From the strictest threshold down")
    style.legend(curve, "lower left")
    return style.literal(figure)


def one_class(report: Report, k: int) -> Figure:
    figures, nodes = _figures(report, report.classes[k])
    figure, (reliability, curve) = _canvas(f"The probability of {quoted(report.classes[k].name, 30)}", nodes)
    stated, found, low, high = np.array([(b.confidence, b.accuracy, *b.interval) for b in figures.bins]).T
    reliability.vlines(stated, low, high, color=style.BLUE, linewidth=1.5, alpha=0.55, clip_on=False)
    reliability.scatter(stated, found, 50, color=style.BLUE, edgecolor="white", zorder=3, clip_on=False)
    _curve(curve, figures, style.BLUE, "")
    curve.axhline(figures.share or 0, color=style.MUTED, linewidth=1, linestyle=(0, (4, 3)))
    truly = f"mean {percent(figures.mean_probability or 0)}, truly {percent(figures.share or 0)}"
    style.heading(reliability, "Reliability", f"ECE {percent(figures.ece or 0)}; {truly}")
    ranked = figures.average_precision is not None
    detail = (
        f"Average precision {figures.average_precision:.2f}, AUROC {figures.auroc:.2f}" if ranked else "Not measured"
    )
    style.heading(curve, "Precision against recall", detail)
    return style.literal(figure)


def _figures(report: Report, row: ClassRow) -> tuple[ClassFigures, str]:
    """An audit's figures, where it is the better sample."""
    if row.audited and (row.audited.n >= row.n or not report.typical):
        return row.audited, f"{row.audited.n:,} audited nodes of known classes."
    typical = "" if report.typical else ", not typical of the graph"
    return row, f"{row.n:,} {SCORED_ON[report.evaluated_on or 'test']} nodes of known classes{typical}."


def _canvas(title: str, subtitle: str) -> tuple[Figure, tuple[Axes, Axes]]:
    figure, ((reliability, curve),) = style.canvas(title, subtitle, columns=2, gap=0.25)
    reliability.plot([0, 1], [0, 1], color=style.MUTED, linewidth=1, linestyle=(0, (4, 3)))
    names = {reliability: ("Stated probability", "Share that are of the class"), curve: ("Recall", "Precision")}
    for panel, (x, y) in names.items():
        panel.set(xlim=(0, 1), ylim=(0, 1.02))
        style.as_percent(panel.xaxis, x)
        style.as_percent(panel.yaxis, y)
    return figure, (reliability, curve)


def _curve(panel: Axes, figures: ClassFigures, colour: str, name: str) -> None:
    points = [(0, figures.curve[0][1]), *figures.curve] if figures.curve else []
    panel.plot(*np.reshape(points, (-1, 2)).T, color=colour, linewidth=2, drawstyle="steps-pre", label=name)
