"""What the steps of a job found, for the report to tell."""

from dataclasses import dataclass, field, replace
from typing import Literal

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.base.times import Times
from gerdq_core.data.graph import Graph
from gerdq_core.data.predictions import Predictions

Choice = Literal["none", "uniform", "random", "learned"]


@dataclass(frozen=True)
class Episode:
    epochs: int
    held_out_loss: float
    lowered_share: float
    mean_reward: float
    td_loss: float


@dataclass(frozen=True)
class Driver:
    """How far one property of an edge moves the policy.

    `importance` is its share of the change in log multipliers when each property in turn is shuffled.
    `correlation` is its rank correlation with the multiplier: positive when edges with little of it are lowered.
    """

    name: str
    importance: float
    correlation: float


@dataclass(frozen=True)
class EdgeKind:
    """Edge rows of one type or with like values, such as "type refund" or "negative rating".

    `multiplier` is their median, and `others` that of all other rows.
    """

    name: str
    rows: int
    multiplier: float
    others: float


@dataclass(frozen=True)
class Reweighting:
    """`kinds` lists the kinds of edge that a learned policy lowered more than the others, the lowest first."""

    applied: bool
    choice: Choice
    lowered_share: float
    verdict: str
    uniform_multiplier: float | None = None
    episodes: tuple[Episode, ...] = ()
    drivers: tuple[Driver, ...] = ()
    kinds: tuple[EdgeKind, ...] = ()


@dataclass(frozen=True)
class BackboneChoice:
    """What backbone `auto` stacked.

    `choice` joins the members by `+`, and `weights` holds their shares. `held_out_loss` has each candidate that was
    cross-fitted, and the stack. The `dropped` candidates could not pay for their time.
    """

    choice: str
    held_out_loss: dict[str, float]
    verdict: str
    weights: dict[str, float] = field(default_factory=dict)
    dropped: tuple[str, ...] = ()


@dataclass(frozen=True)
class ColumnImportance:
    """An uploaded column's share of the trees' gain. `name` may also be "neighbours' age" or "edges' amount"."""

    name: str
    importance: float


@dataclass(frozen=True)
class UnknownCluster:
    """A group of likely-unknown nodes that resemble each other, and may be one new class."""

    size: int
    examples: tuple[str, ...]
    nearest_class: str
    features: tuple[str, ...] = ()


@dataclass(frozen=True)
class OpenWorld:
    """`unknown_share` is the mean p_unknown of the nodes whose label the job did not read.

    `labels_look_random` leaves the `random` labels aside, and is null where the job could not judge.
    `selection_signs` says in words what showed otherwise. `anchored` tells whether the share rests on the
    `random_labels`, of which `random_unknown` were unknown. With selected labels and no anchor, the share counts only
    what the job can support.
    """

    detected: bool
    unknown_share: float
    unknown_share_interval: tuple[float, float]
    evidence: float
    clusters: tuple[UnknownCluster, ...] = ()
    labels_look_random: bool | None = None
    selection_signs: tuple[str, ...] = ()
    anchored: bool = False
    random_labels: int = 0
    random_unknown: int = 0

    @property
    def is_unsupported(self) -> bool:
        """Whether the labels look selected, and no random sample makes up for it."""
        return self.labels_look_random is False and not self.anchored


@dataclass(frozen=True)
class NewNodes:
    """The `count` nodes that get a class and that the fitted graph lacked, on their own."""

    count: int
    unknown_share: float
    mean_confidence: float
    class_mix: dict[str, float]


@dataclass(frozen=True)
class Drift:
    """A newer graph against the one that the model was fitted on. `new` is null when it has no new nodes."""

    new_nodes: int
    removed_nodes: int
    changed_predictions: int
    unknown_share_before: float
    unknown_share_after: float
    mean_confidence_before: float
    mean_confidence_after: float
    class_mix_before: dict[str, float]
    class_mix_after: dict[str, float]
    retrain: bool
    verdict: str
    new: NewNodes | None = None


@dataclass(frozen=True)
class CalibratorNumbers:
    """What turns your model's logits into the job's class probabilities. Numbers that `formula` lacks are null.

    They include the shift to the graph's class mix. C is the number of classes.
    """

    name: str
    formula: str
    offsets: dict[str, float]
    temperature: float | None = None
    scales: dict[str, float] | None = None
    mix: tuple[float, ...] | None = None
    power: float | None = None


@dataclass(frozen=True, eq=False)
class Findings:
    """Everything that the report is made from, but the test labels.

    Shapes:
        multiplier: [E] one for each of `graph.edges`; None when the job has no edges to give.
        by_direction: [2, E] as `Graph.per_row` takes them, where a pair's two directions were weighed apart.
        controls: [N, C] class probabilities of each comparison row that was measured, among `raw`,
            `temperature`, `uniform`, `shuffled` and `gerdq`; out of fold on `predictions.held_out`. Only `raw`
            need have rows for nodes that are neither held out nor tested.
        candidates: the same for each backbone that `auto` cross-fitted, alone and at its best temperature.

    `cross_fitted` tells whether the held-out rows come from cross-validation, or from one validation set
    that also chose the episode or fitted the calibrator. `methods` names what ran, with `auto` resolved.
    With `row_nodes` and `row_times`, one for each held-out row, those rows are a backtest.
    """

    predictions: Predictions
    cross_fitted: bool
    methods: dict[str, str]
    multiplier: FloatArray | None = None
    controls: dict[str, FloatArray] = field(default_factory=dict)
    reweighting: Reweighting | None = None
    open_world: OpenWorld | None = None
    drift: Drift | None = None
    warnings: tuple[str, ...] = ()
    backbone: BackboneChoice | None = None
    by_direction: FloatArray | None = None
    candidates: dict[str, FloatArray] = field(default_factory=dict)
    columns: tuple[ColumnImportance, ...] = ()
    calibrator: CalibratorNumbers | None = None
    row_nodes: IntArray | None = None
    row_times: Times | None = None

    def with_weights(self, graph: Graph, multiplier: FloatArray | None, summary: Reweighting | None) -> "Findings":
        """Add the multipliers, which are [E], or [2, E] by direction."""
        if multiplier is None:
            return self
        by_direction = None if multiplier.ndim == 1 else multiplier
        return replace(
            self, multiplier=graph.edges.pair_multiplier(multiplier), by_direction=by_direction, reweighting=summary
        )
