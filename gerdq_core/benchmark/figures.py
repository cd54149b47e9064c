"""The paper's Figures 4 to 6, from saved results. Each pools the seeds that were run."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gerdq_core.benchmark import protocol, rows
from gerdq_core.benchmark.results import ENTROPY_BINS, Results, Run
from gerdq_core.metrics.calibration import BINS
from gerdq_core.reporting.plots import style

_RELIABILITY = ("gcn", "st-gcn", "gkde", "gerdq+hyperu")
_ENTROPY = ("hyperu", "gerdq+hyperu")


def figures(results: Results) -> dict[str, Figure]:
    return {
        "figure-4": _reliability("Figure 4: reliability on the citation graphs", protocol.CITATION, results),
        "figure-5": _reliability("Figure 5: reliability on the Amazon and Coauthor graphs", protocol.LARGER, results),
        "figure-6": _entropy(results),
    }


def _reliability(title: str, graphs: Sequence[str], results: Results) -> Figure:
    subtitle = (
        "Known-class test nodes. Bars: share right in each bin. Dots: its mean confidence. Pale: under 2% of nodes."
    )
    figure, axes = style.canvas(title, subtitle, len(_RELIABILITY), heights=[1] * len(graphs))
    for graph, panels in zip(graphs, axes, strict=True):
        for method, panel in zip(_RELIABILITY, panels, strict=True):
            panel.plot([0, 1], [0, 1], color=style.MUTED, linewidth=1, linestyle=(0, (4, 3)))
            runs = results.get((graph, method), [])
            if runs:
                _bars(panel, runs)
            note = f"ECE {np.mean([run.ece for run in runs]):.1%}" if runs else "not run"
            panel.text(0.04, 0.86, note, size=10, color=style.INK)
            panel.set(xlim=(0, 1), ylim=(0, 1.08), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
            panel.label_outer()
        style.label(panels[0].yaxis, graph)
    for method, top, bottom in zip(_RELIABILITY, axes[0], axes[-1], strict=True):
        style.heading(top, rows.PAPER[method])
        style.label(bottom.xaxis, "Confidence")
    return figure


def _bars(panel: Axes, runs: Sequence[Run]) -> None:
    counts, stated, right = np.sum([run.bins for run in runs], axis=0)
    for k in np.flatnonzero(counts):
        alpha = 0.8 if counts[k] >= 0.02 * counts.sum() else 0.25
        panel.bar((k + 0.5) / BINS, right[k] / counts[k], 0.92 / BINS, color=style.BLUE, alpha=alpha)
        panel.plot((k + 0.5) / BINS, stated[k] / counts[k], "o", markersize=3, color=style.ORANGE)


def _entropy(results: Results) -> Figure:
    figure, axes = style.canvas("Figure 6: predictive uncertainty on cora", "Test nodes.", len(_ENTROPY))
    borders = np.linspace(0, 1, ENTROPY_BINS + 1)
    axes[0, 1].sharey(axes[0, 0])
    for method, panel in zip(_ENTROPY, axes[0], strict=True):
        runs = results.get(("cora", method), [])
        style.heading(panel, rows.PAPER[method], "" if runs else "not run")
        style.label(panel.xaxis, "Entropy, as a share of its maximum")
        style.as_percent(panel.yaxis, "Share of the group")
        if runs:
            groups = zip(np.sum([run.entropy for run in runs], axis=0), ("Known", "Unknown"), strict=True)
            for (counts, name), colour in zip(groups, (style.BLUE, style.ORANGE), strict=True):
                panel.stairs(counts / max(counts.sum(), 1), borders, fill=True, color=colour, alpha=0.5, label=name)
            style.legend(panel)
    return figure
