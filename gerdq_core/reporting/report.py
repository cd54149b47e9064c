"""The report: plain data that holds all that the page and the plots show. Every figure is a fraction."""

import html
import json
import textwrap
from dataclasses import asdict, dataclass, field
from importlib import import_module
from typing import Any, Literal, TypeAlias

from gerdq_core.data.findings import BackboneChoice, CalibratorNumbers, ColumnImportance, Drift, OpenWorld, Reweighting
from gerdq_core.guarantees.planning import AuditPlan
from gerdq_core.guarantees.threshold import Threshold
from gerdq_core.guarantees.wording import Tone
from gerdq_core.metrics.one_class import ClassFigures
from gerdq_core.metrics.summary import Gain, Metrics
from gerdq_core.metrics.uncertainty import Interval

FORMAT_VERSION = 1
HISTOGRAM_BINS = 20
_SHOWN = 5
Histogram: TypeAlias = dict[str, tuple[int, ...]]
"""For each group, its counts in 20 equal bins over [0, 1], closed on the right."""
Mark: TypeAlias = Literal["better", "worse", ""]
SCORED_ON = {
    "test": "test",
    "cross-validation": "cross-validated",
    "validation": "validation",
    "backtest": "backtested",
}
EvaluatedOn: TypeAlias = Literal["test", "cross-validation", "validation", "backtest"]


@dataclass(frozen=True)
class Verdict:
    topic: str
    tone: Tone
    headline: str
    text: str


@dataclass(frozen=True)
class Tile:
    """A headline figure, ready to show."""

    topic: str
    title: str
    value: str
    detail: str
    tone: Tone


@dataclass(frozen=True)
class GraphCounts:
    nodes: int
    edges: int
    features: int
    labelled: int
    test: int


@dataclass(frozen=True)
class ClassRow(ClassFigures):
    """`accuracy` is the share of the class's `scored` nodes that were predicted right.

    `audited` has the figures from the largest audit of all nodes, and `off` is the verdict of both. `found` counts
    the unlabelled nodes that get the class with a confidence of 0.5 or more. A class is `added` when it has only
    labels from a review; it is `learned` when some are found, and `held_out_recall` is at least a half.
    """

    name: str
    labelled: int
    predicted: int
    scored: int
    accuracy: float | None
    audited: ClassFigures | None = None
    off: bool = False
    found: int = 0
    added: bool = False
    held_out_recall: float | None = None
    learned: bool | None = None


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
    """`target` is the threshold for 95% precision, and `tested` what test nodes gave at its estimate.

    `options` are the thresholds for up to five precisions, and `pool` says which `nodes` they count.
    """

    nodes: int
    target: Threshold
    tested: Check | None
    curve: tuple[CurvePoint, ...]
    options: tuple[Threshold, ...] = ()
    pool: str = ""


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


@dataclass(frozen=True)
class UnknownCount:
    """The unknown nodes in a uniform sample of a frame, which `covers` this share of the unlabelled nodes.

    `expected` is the frame's mean p_unknown, which the sample `contradicts` when it lies outside the `interval`.
    """

    source: Literal["audit", "random"]
    n: int
    unknown: int
    share: float
    interval: Interval
    expected: float
    covers: float
    min_confidence: float
    contradicts: bool


@dataclass(frozen=True, kw_only=True)
class OpenWorldReport(OpenWorld):
    """`estimated` is false when the job did not look for unknown nodes; `p_unknown` is then 0.

    The shares are the job's estimate. `sample` counts among the `random` labels, and `test_unknown` among the test
    labels. `measured` is the audit or sample that the verdicts follow in place of the estimate, if one does.
    """

    estimated: bool
    histogram: Histogram
    metrics: AllNodeMetrics | None
    sample: UnknownCount | None = None
    test_unknown: int = 0
    measured: UnknownCount | None = None

    @property
    def is_vague(self) -> bool:
        """Whether the share's interval is too wide for the estimate to mean anything."""
        return self.unknown_share_interval[1] - self.unknown_share_interval[0] > 0.5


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
    """The newest or chosen audit. It speaks for the `population` nodes that it was drawn from.

    `metrics` leaves out the nodes with a `missing` answer.
    """

    id: str | None
    n: int
    missing: int
    population: int
    metrics: AllNodeMetrics


@dataclass(frozen=True)
class BacktestPeriod:
    """The backtest's rows from `start` to `end`. `expected`, `observed` and `auroc` are of the class that matters."""

    start: str
    end: str
    n: int
    accuracy: float
    ece: float
    nll: float
    expected: float
    observed: float
    interval: Interval
    auroc: float | None


@dataclass(frozen=True)
class Backtest:
    class_name: str
    periods: tuple[BacktestPeriod, ...]


@dataclass(frozen=True)
class Weighted:
    """The figures of `metrics`, with each class weighted by its base rate and not by its share of the labels."""

    accuracy: float
    ece: float


@dataclass(frozen=True)
class Headline:
    """Whether the model may be trusted, in plain words, and the one thing to do next.

    `action` names that step for a program: `label`, `audit`, `retrain`, `review`, `worklist` or `serve`.
    """

    tone: Tone
    verdict: str
    text: str
    next_step: str
    action: str
    class_name: str | None = None


@dataclass(frozen=True)
class SegmentRow:
    """The scored nodes with one `value` of a `column`. `expected` and `observed` count the class that matters, or
    the right answers where there is none. The values are those of `value_column`, summed alike.
    """

    column: str
    value: str
    n: int
    expected: float
    observed: int
    interval: Interval
    is_off: bool
    expected_value: float | None = None
    observed_value: float | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    """`metrics` scores the class probabilities on known-class nodes, and is null when no label can score them.

    `comparison` scores each control on the same nodes. `gains` sets the `gerdq` row, or without one the job's
    own predictions, against each other row. `entropy` is in units of log C, `before` and `after` the job.
    `candidates` scores each backbone that `auto` tried, alone, on those nodes too.

    `summary` is the text of the `verdicts`. `marks` says which of the gains are clear. `typical` is false when the
    labels behind `metrics` are not typical of the graph. `random_sample` is the audit to draw when the labels look
    selected, and `sample_audit_id` an answered one to run the job again with. `estimated_drift` is what `drift` said
    before a measurement overruled it. `calibrator` is there where the job had your own scores, unless it reads the
    graph.
    """

    format_version: int = FORMAT_VERSION
    summary: tuple[str, ...]
    warnings: tuple[str, ...]
    graph: GraphCounts
    methods: dict[str, str]
    evaluated_on: EvaluatedOn | None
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
    candidates: dict[str, Metrics] = field(default_factory=dict)
    columns: tuple[ColumnImportance, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    tiles: tuple[Tile, ...] = ()
    marks: dict[str, dict[str, Mark]] = field(default_factory=dict)
    typical: bool = True
    random_sample: AuditPlan | None = None
    sample_audit_id: str | None = None
    estimated_drift: Drift | None = None
    calibrator: CalibratorNumbers | None = None
    backtest: Backtest | None = None
    headline: Headline | None = None
    worst_segment: SegmentRow | None = None
    weighted: Weighted | None = None

    def __repr__(self) -> str:
        opening = [self.headline.verdict, self.headline.text, self.headline.next_step] if self.headline else []
        return "\n".join(textwrap.fill(line, 100) for line in (*opening, *self.summary[:_SHOWN]))

    def _repr_html_(self) -> str:
        """Show the whole page in a notebook, in a frame that keeps its styles to itself."""
        page = import_module("gerdq_core.reporting.page").render(self)
        return f'<iframe sandbox srcdoc="{html.escape(page)}" style="width: 100%; height: 40em; border: 0"></iframe>'

    def to_json(self) -> str:
        return json.dumps(asdict(self), allow_nan=False, indent=1)

    def to_dict(self) -> dict[str, Any]:
        """The content of `report.json`."""
        return json.loads(self.to_json())
