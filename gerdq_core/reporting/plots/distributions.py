"""Histograms of p_unknown, entropy and the edge multipliers."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gerdq_core.data.findings import Driver
from gerdq_core.guarantees.wording import percent
from gerdq_core.reporting.plots import style
from gerdq_core.reporting.report import HISTOGRAM_BINS, Histogram, Report

_EDGES = np.linspace(0, 1, HISTOGRAM_BINS + 1)
_GROUPS = {
    "all": ("All nodes", style.BLUE),
    "unlabelled": ("Unlabelled nodes", style.BLUE),
    "right": ("Predicted right", style.BLUE),
    "wrong": ("Predicted wrong", style.PURPLE),
    "known": ("Known class", style.BLUE),
    "unknown": ("Unknown class", style.ORANGE),
    "same": ("Ends of one predicted class", style.BLUE),
    "different": ("Ends of two predicted classes", style.ORANGE),
    "unclassified": ("An end that gets no class", style.GREY),
}
_MOST_DRIVERS = 8


def unknown(report: Report) -> Figure:
    found = report.open_world
    tile = next((tile for tile in report.tiles if tile.topic == "unknown"), None)
    test = {name: counts for name, counts in found.histogram.items() if name != "unlabelled"}
    figure, (axes,) = style.canvas(
        "How likely each node is to be of no known class",
        f"{tile.title}: {tile.value} ({tile.detail})." if tile else "",
        columns=2 if test else 1,
    )
    _stacked(axes[0], {"unlabelled": found.histogram["unlabelled"]}, "Nodes")
    style.heading(axes[0], "Unlabelled nodes", f"{sum(found.histogram['unlabelled']):,} in all")
    if test:
        _overlaid(axes[1], test)
        style.heading(axes[1], "Test nodes", "By their true label")
    for panel in axes:
        style.as_percent(panel.xaxis, "p_unknown")
    return figure


def entropy(report: Report) -> Figure:
    stages = {"Before: the raw model": report.entropy.get("before"), "After": report.entropy["after"]}
    if stages["Before: the raw model"] in (None, stages["After"]):
        stages = {"Predictions": stages["After"]}
    subtitle = "0 is certain of one class, and 1 is evenly torn between all. Mistakes should lie to the right."
    figure, (axes,) = style.canvas("Entropy of the class probabilities", subtitle, len(stages))
    for panel, (name, groups) in zip(axes, stages.items(), strict=True):
        _overlaid(panel, groups or {})
        style.heading(panel, name)
        style.label(panel.xaxis, "Entropy / log(number of classes)")
    top = max(panel.get_ylim()[1] for panel in axes)
    for panel in axes:
        panel.set_ylim(0, top)
    return figure


def multipliers(report: Report) -> Figure:
    assert report.reweighting
    found = report.reweighting
    drivers = sorted(found.drivers, key=lambda driver: -driver.importance)[:_MOST_DRIVERS]
    subtitle = (
        f"{percent(found.lowered_share)} of the edges were lowered; the mean multiplier is {found.mean_multiplier:.2f}."
    )
    figure, (axes,) = style.canvas("Edge multipliers", subtitle, columns=2 if drivers else 1)
    _stacked(axes[0], found.histogram, "Edges")
    style.heading(axes[0], "Distribution", "1 leaves an edge as it was uploaded")
    style.label(axes[0].xaxis, "Multiplier")
    if drivers:
        _drivers(axes[1], drivers)
    return figure


def _drivers(panel: Axes, drivers: list[Driver]) -> None:
    style.heading(panel, "What drove the policy", "Properties of an edge, shuffled one at a time")
    panel.barh(np.arange(len(drivers)), [driver.importance for driver in drivers], 0.36, color=style.BLUE)
    for row, driver in enumerate(drivers):
        way = "" if abs(driver.correlation) < 0.1 else f" (lowered when {'low' if driver.correlation > 0 else 'high'})"
        name = driver.name.replace("_", " ") + way
        panel.annotate(
            name, (0, row - 0.24), (4, 0), textcoords="offset points", size=9.5, color=style.INK, parse_math=False
        )
    panel.set(ylim=(max(len(drivers), 4) - 0.6, -0.7), xlim=(0, max(0.1, 1.05 * drivers[0].importance)), yticks=[])
    style.as_percent(panel.xaxis, "Share of the effect on the multipliers")


def _stacked(panel: Axes, groups: Histogram, unit: str) -> None:
    below = np.zeros(HISTOGRAM_BINS)
    for group, counts in groups.items():
        name, colour = _GROUPS[group]
        panel.bar(_EDGES[:-1] + _EDGES[1] / 2, counts, 0.92 * _EDGES[1], below, color=colour, label=name)
        below += counts
    panel.set(xlim=(0, 1), ylim=(0, 1.05 * below.max()))
    style.as_count(panel.yaxis, unit)
    if "unlabelled" not in groups:
        style.legend(panel)


def _overlaid(panel: Axes, groups: Histogram) -> None:
    for group, counts in groups.items():
        name, colour = _GROUPS[group]
        shares = np.array(counts) / sum(counts)
        panel.stairs(shares, _EDGES, color=colour, fill=True, alpha=0.16)
        panel.stairs(shares, _EDGES, color=colour, linewidth=2, label=f"{name} ({sum(counts):,})")
    panel.set_xlim(0, 1)
    style.as_percent(panel.yaxis, "Share of the group")
    style.legend(panel, "upper center")
