"""The look that all plots share. It is set on each figure, never globally."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

INK, MUTED, FAINT = "#1c2430", "#5b6675", "#e4e8ee"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PURPLE, GREY = "#0072b2", "#d55e00", "#009e73", "#b0578b", "#7d8794"


def canvas(
    title: str, subtitle: str, columns: int = 1, heights: Sequence[float] = (1,), headed: bool = True, gap: float = 0.2
) -> tuple[Figure, Any]:
    """A slide-shaped figure and its [rows, columns] axes. `headed` leaves room for a heading over each panel."""
    height = 6.2 if len(heights) > 1 else 5.2
    figure = Figure(figsize=(11, height), facecolor="white")
    figure.text(0.02, 1 - 0.4 / height, title, size=16, weight="bold", color=INK)
    figure.text(0.02, 1 - 0.7 / height, subtitle, size=11, color=MUTED)
    top = 1 - (1.5 if headed else 1.0) / height
    margins = {"left": 0.095, "right": 0.97, "bottom": 0.7 / height, "top": top, "wspace": gap, "hspace": 0.08}
    axes = figure.subplots(len(heights), columns, squeeze=False, height_ratios=heights, gridspec_kw=margins)
    for panel in axes.flat:
        panel.set_facecolor("white")
        panel.spines[["top", "right"]].set_visible(False)
        panel.spines[["left", "bottom"]].set_color(GREY)
        panel.tick_params(colors=MUTED, labelsize=10)
        panel.grid(axis="y", color=FAINT)
        panel.set_axisbelow(True)
    return figure, axes


def literal(figure: Figure) -> Figure:
    """Keep users' text, such as a class named $x$, from being read as mathematics."""
    legends = (panel.get_legend() for panel in figure.axes)
    texts: list[Text] = [*figure.texts, *(text for legend in legends if legend for text in legend.get_texts())]
    for text in texts:
        text.set_parse_math(False)
    return figure


def heading(panel: Axes, title: str, detail: str = "") -> None:
    panel.set_title(title, loc="left", size=12, weight="bold", color=INK, pad=23 if detail else 10)
    panel.annotate(detail, (0, 1), (0, 8), "axes fraction", "offset points", size=10, color=MUTED)


def label(axis: Axis, text: str) -> None:
    axis.set_label_text(text, size=11, color=INK)


def as_percent(axis: Axis, text: str = "") -> None:
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(PercentFormatter(1, decimals=0))
    label(axis, text)


def as_count(axis: Axis, text: str = "") -> None:
    axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    label(axis, text)


def legend(panel: Axes, place: Any = "best") -> None:
    panel.legend(loc=place, fontsize=10, labelcolor=INK, facecolor="white", edgecolor="none", framealpha=0.85)
