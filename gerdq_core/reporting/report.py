"""The report: plain data that holds all that the page and the plots show. Every figure is a fraction."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

from gerdq_core.data.findings import BackboneChoice, Drift, OpenWorld, Reweighting
from gerdq_core.guarantees.threshold import Threshold
from gerdq_core.metrics.summary import Gain, Metrics
from gerdq_core.metrics.uncertainty import Interval

FORMAT_VERSION = 1
HISTOGRAM_BINS = 20
Histogram: TypeAlias = dict[str, tuple[int, ...]]
"""For each group, its counts in 20 equal bins over [0, 1], closed on the right."""


@dataclass(frozen=True)
class GraphCounts:
    nodes: int
    edges: int
    features: int
    labelled: int
    test: int


@dataclass(frozen=True)
class ClassRow:
    """`accuracy` is the share of the class's `scored` nodes that were predicted right."""

    name: str
    labelled: int
    predicted: int
    scored: int
    accuracy: float | None


@dataclass(frozen=True)
class CurvePoint:
    """Accepting `confidence >= threshold` takes this share of the unlabelled nodes, at this expected precision."""

    threshold: float
    coverage: float
    expected_precision: float


@dataclass(frozen=True)
class Check:
    """Of `n` checked nodes with `confidence >= threshold`, the share `precision` were right."""

    threshold: float
    coverage: float
    n: int
    precision: float
    interval: Interval


@dataclass(frozen=True)
class Acceptance:
    """`target` is the threshold for 95% precision, and `tested` what test nodes gave at its estimate."""

    nodes: int
    target: Threshold
    tested: Check | None
    curve: tuple[CurvePoint, ...]


@dataclass(frozen=True, kw_only=True)
class AllNodeMetrics(Metrics):
    """Scores `confidence`, with an unknown node counted as a wrong answer. `before` ignores `p_unknown`.

    `auroc`, `aupr` and `fpr95` take unknown as positive, and are null without both kinds of node.
    """

    evaluated_on: Literal["test", "audit"]
    min_confidence: float
    unknown: int
    auroc: float | None
    aupr: float | None
    fpr95: float | None
    before: Metrics
    curve: tuple[Check, ...]


@dataclass(frozen=True, kw_only=True)
class OpenWorldReport(OpenWorld):
    """`estimated` is false when the job did not look for unknown nodes; `p_unknown` is then 0."""

    estimated: bool
    histogram: Histogram
    metrics: AllNodeMetrics | None


@dataclass(frozen=True)
class LoweredEdge:
    source: str
    target: str
    multiplier: float
    source_class: str
    target_class: str


@dataclass(frozen=True, kw_only=True)
class ReweightingReport(Reweighting):
    """`histogram` counts the multipliers by whether an edge's ends have the same predicted class."""

    mean_multiplier: float
    histogram: Histogram
    most_lowered: tuple[LoweredEdge, ...]


@dataclass(frozen=True)
class AuditReport:
    """The newest answered audit. It speaks for the `population` nodes that it was drawn from."""

    id: str | None
    n: int
    missing: int
    population: int
    metrics: AllNodeMetrics


@dataclass(frozen=True, kw_only=True)
class Report:
    """`metrics` scores the class probabilities on known-class nodes, and is null when no label can score them.

    `comparison` scores each control on the same nodes. `gains` sets the `gerdq` row, or without one the job's
    own predictions, against each other row. `entropy` is in units of log C, `before` and `after` the job.
    """

    format_version: int = FORMAT_VERSION
    summary: tuple[str, ...]
    warnings: tuple[str, ...]
    graph: GraphCounts
    methods: dict[str, str]
    evaluated_on: Literal["test", "cross-validation", "validation"] | None
    classes: tuple[ClassRow, ...]
    metrics: Metrics | None
    comparison: dict[str, Metrics]
    gains: dict[str, Gain]
    entropy: dict[str, Histogram]
    acceptance: Acceptance
    open_world: OpenWorldReport
    reweighting: ReweightingReport | None
    drift: Drift | None
    audit: AuditReport | None = None
    backbone: BackboneChoice | None = None

    def to_json(self) -> str:
        return json.dumps(asdict(self), allow_nan=False, indent=1)

    def to_dict(self) -> dict[str, Any]:
        """The content of `report.json`."""
        return json.loads(self.to_json())
