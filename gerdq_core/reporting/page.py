"""The report as one self-contained page, with no script."""

import base64
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from gerdq_core.guarantees.ranking import is_worth_accepting
from gerdq_core.guarantees.wording import cutoff, level
from gerdq_core.reporting import plots
from gerdq_core.reporting.report import CurvePoint, Report
from gerdq_core.reporting.sentences import SCORED_ON, span

if TYPE_CHECKING:
    from jinja2 import Template

_CONTROLS = {
    "raw": ("Raw", "the model alone"),
    "temperature": ("Calibrated", "uploaded weights"),
    "uniform": ("Uniform", "one multiplier for all edges"),
    "shuffled": ("Shuffled", "the multipliers on the wrong edges"),
    "gerdq": ("GERDQ", "a multiplier for each edge"),
}
_PRECISIONS = (0.99, 0.98, 0.95, 0.9, 0.8)


def render(report: Report, pngs: Mapping[str, bytes] | None = None) -> str:
    """A caller that has drawn the plots already passes them as `pngs`, by name."""
    pngs = pngs or {name: plots.render(report, name, "png") for name in plots.available(report)}
    images = {name: base64.b64encode(png).decode() for name, png in pngs.items()}
    options = {
        precision: enough[-1]
        for precision in _PRECISIONS
        if (enough := [point for point in report.acceptance.curve if _reaches(point, precision)])
    }
    return _template().render(vars(report), images=images, options=options, controls=_CONTROLS, scored_on=SCORED_ON)


@cache
def _template() -> "Template":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": lambda share: "–" if share is None else f"{share:.1%}",
        "number": "{:,}".format,
        "span": span,
        "cutoff": cutoff,
        "level": level,
    }
    return environment.get_template("report.html")


def _reaches(point: CurvePoint, precision: float) -> bool:
    return point.expected_precision >= precision and bool(is_worth_accepting(point.threshold, precision))
