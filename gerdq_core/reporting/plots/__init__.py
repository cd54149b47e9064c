"""Plots, drawn on demand from a report alone."""

import io
import re
import threading
from collections.abc import Callable
from importlib import import_module
from typing import Literal

from gerdq_core.errors import InputError
from gerdq_core.reporting.report import Report

# Each name's module and function, imported on first use, and the part of the report that it needs.
_PLOTS: dict[str, tuple[str, str, Callable[[Report], object]]] = {
    "reliability": ("reliability", "known_classes", lambda report: report.metrics),
    "backtest": ("curves", "backtest", lambda report: report.backtest),
    "all-nodes": ("reliability", "all_nodes", lambda report: report.open_world.metrics or report.audit),
    "precision": ("curves", "precision", lambda report: report.acceptance.curve),
    "classes": ("classes", "overview", lambda report: any(row.n or row.audited for row in report.classes)),
    "unknown": ("distributions", "unknown", lambda report: report.open_world.histogram),
    "entropy": ("distributions", "entropy", lambda report: report.entropy),
    "multipliers": ("distributions", "multipliers", lambda report: report.reweighting and report.reweighting.histogram),
    "training": ("curves", "training", lambda report: report.reweighting and report.reweighting.episodes),
}
# Matplotlib shares its fonts and text caches between figures.
_DRAWING = threading.Lock()


class Picture(bytes):
    """The bytes of a PNG or SVG file, which a notebook shows."""

    def __repr__(self) -> str:
        return f"Picture({len(self):,} bytes)"

    def _repr_mimebundle_(self, **_: object) -> dict[str, bytes | str]:
        return {"image/png": bytes(self)} if self.startswith(b"\x89PNG") else {"image/svg+xml": self.decode()}


def available(report: Report) -> tuple[str, ...]:
    """The names of the plots that this report has the data for."""
    return tuple(name for name, (_, _, needs) in _PLOTS.items() if needs(report))


def class_plots(report: Report) -> dict[str, int]:
    """The name of each scored class's own plot, and its position. `available` leaves these out: they may be many."""
    return {f"class-{k}": k for k, row in enumerate(report.classes) if row.n or row.audited}


def render(report: Report, name: str, format: Literal["png", "svg"] = "png", narrow: bool = False) -> bytes:
    """Draw a plot; `narrow` stacks its panels for a phone. The same report gives the same bytes."""
    arguments: tuple[int, ...] = ()
    if name in (classes := class_plots(report)):
        module, function, arguments = "classes", "one_class", (classes[name],)
    elif name in available(report):
        module, function, _ = _PLOTS[name]
    else:
        raise InputError(f'This report has no plot "{name}"; it has {", ".join(available(report))}.')
    file = io.BytesIO()
    with _DRAWING:
        figure = getattr(import_module(f"{__name__}.{module}"), function)(report, *arguments)
        if narrow:
            import_module(f"{__name__}.narrow").stack(figure)
        figure.savefig(file, format=format, dpi=160, metadata={"Date": None} if format == "svg" else None)
    return Picture(_numbered(file.getvalue()) if format == "svg" else file.getvalue())


def _numbered(svg: bytes) -> bytes:
    """Replace the random ids of clip paths and markers; only a global setting would fix their salt."""
    ids: dict[bytes, bytes] = {}
    return re.sub(rb'(?<=["#])[mp][0-9a-f]{10}\b', lambda found: ids.setdefault(found[0], b"i%d" % len(ids)), svg)
