"""Precision against coverage, and the course of training."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gerdq_core.guarantees.threshold import Threshold
from gerdq_core.guarantees.wording import cutoff, level, percent
from gerdq_core.reporting.plots import style
from gerdq_core.reporting.report import AllNodeMetrics, Report

_FEWEST_CHECKED = 20


def precision(report: Report) -> Figure:
    acceptance, target = report.acceptance, report.acceptance.target
    subtitle = f"Accepting the most confident of {acceptance.nodes:,} nodes first."
    samples = [(report.open_world.metrics, "test", "Measured on test nodes", style.ORANGE)]
    samples.append((report.audit.metrics if report.audit else None, "audit", "Measured by the audit", style.GREEN))
    measured = [
        (metrics, name, colour) for metrics, on, name, colour in samples if metrics and metrics.evaluated_on == on
    ]
    subtitle += " Bands are 95% intervals." if measured else " The curve is the model's own estimate."
    figure, ((panel,),) = style.canvas("Precision against coverage", subtitle, headed=False)

    coverage, expected = np.array([(point.coverage, point.expected_precision) for point in acceptance.curve]).T
    line = np.append(0, coverage), np.append(expected[0], expected)
    panel.plot(*line, color=style.BLUE, linewidth=2.5, label="Expected by the model", zorder=3)
    lowest = min(target.precision, expected[-1], *(_measured(panel, *sample) for sample in measured))
    panel.axhline(target.precision, color=style.MUTED, linewidth=1, linestyle=(0, (4, 3)))
    _mark(panel, target)
    panel.set(xlim=(0, 1), ylim=(max(0, lowest - 0.05), 1 + (1.05 - lowest) / 40))
    style.as_percent(panel.xaxis, "Coverage: share of nodes accepted")
    style.as_percent(panel.yaxis, "Precision: share of those that are right")
    style.legend(panel, "lower left" if expected[0] > (1 + lowest) / 2 else "best")
    return figure


def _measured(panel: Axes, metrics: AllNodeMetrics, name: str, colour: str) -> float:
    """Draw a sample's curve, and return its lowest precision."""
    checks = [check for check in metrics.curve if check.n >= min(_FEWEST_CHECKED, metrics.curve[-1].n)]
    if not checks:
        return 1.0
    coverage, right, low, high = np.array([(c.coverage, c.precision, *c.interval) for c in checks]).T
    panel.fill_between(coverage, low, high, color=colour, alpha=0.14, linewidth=0)
    panel.plot(coverage, right, color=colour, linewidth=1.6, marker="o" if len(checks) < 3 else "", label=name)
    return float(right.min())


def _mark(panel: Axes, target: Threshold) -> None:
    if target.threshold is None or target.expected_precision is None:
        return
    name = (
        f"{target.basis.capitalize()} {level(target.precision)}: confidence ≥ "
        f"{cutoff(target.threshold)} accepts {percent(target.coverage)}"
    )
    face = style.INK if target.certified else "white"
    panel.scatter(
        target.coverage,
        target.expected_precision,
        90,
        face,
        edgecolor=style.INK,
        linewidth=2,
        zorder=4,
        clip_on=False,
        label=name,
    )


def backtest(report: Report) -> Figure:
    assert report.backtest
    periods, name = report.backtest.periods, report.backtest.class_name
    subtitle = "Each period is predicted from the time before it. Bars are 95% intervals."
    figure, ((share, right),) = style.canvas("Backtest", subtitle, columns=2)
    at, observed = np.arange(len(periods)), np.array([each.observed for each in periods])
    bars = np.abs(np.array([each.interval for each in periods]).T - observed)
    share.plot(at, [each.expected for each in periods], "o-", color=style.BLUE, linewidth=2, label="Expected")
    share.errorbar(at, observed, bars, fmt="s", color=style.ORANGE, capsize=3, label=f"Observed: {name[:40]}")
    right.plot(at, [each.accuracy for each in periods], "o-", color=style.GREEN, linewidth=2, label="Accuracy")
    right.plot(at, [each.ece for each in periods], "s-", color=style.PURPLE, linewidth=2, label="ECE")
    for panel, title in ((share, "Share of the rarest class"), (right, "Accuracy and calibration error")):
        shown = at[:: -(-len(at) // 4)]
        panel.set_xticks(shown, [periods[k].start[:10] for k in shown])
        panel.set_ylim(bottom=0)
        style.heading(panel, title)
        style.as_percent(panel.yaxis)
        style.legend(panel)
    return style.literal(figure)


def training(report: Report) -> Figure:
    assert report.reweighting
    episodes = report.reweighting.episodes
    curves = {
        "Held-out log loss": [episode.held_out_loss for episode in episodes],
        "Share of edges lowered": [episode.lowered_share for episode in episodes],
        "Mean reward": [episode.mean_reward for episode in episodes],
        "Q-network loss": [episode.td_loss for episode in episodes],
    }
    subtitle = "Each episode trains the backbone, and lets the agent reweight the edges."
    figure, axes = style.canvas("Training of the edge policy", subtitle, columns=2, heights=(1, 1))
    axes[0, 0].get_gridspec().update(hspace=0.5, top=0.8)
    for panel, (name, values) in zip(axes.flat, curves.items(), strict=True):
        panel.set_position(panel.get_subplotspec().get_position(figure))
        marker = "o" if len(values) <= 30 else ""
        panel.plot(np.arange(len(values)) + 1, values, color=style.BLUE, linewidth=2, marker=marker, markersize=4)
        panel.yaxis.set_major_formatter("{x:.4g}")
        panel.locator_params(axis="y", nbins=4)
        style.heading(panel, name)
        style.as_count(panel.xaxis, "Episode" if panel in axes[1] else "")
    axes[0, 1].set_ylim(-0.04, 1.04)
    style.as_percent(axes[0, 1].yaxis)
    return figure
