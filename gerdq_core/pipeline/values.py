"""The values that the stages hand on: inputs, weights, logits, probabilities, and then predictions."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch

from gerdq_core.backbones.base import BackboneFactory
from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.config import JobConfig
from gerdq_core.data.edges import Edges
from gerdq_core.data.findings import OpenWorld, Reweighting
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.data.predictions import Predictions
from gerdq_core.features import sentences
from gerdq_core.features.scope import Scope


@dataclass(frozen=True, eq=False)
class Setup:
    """What stays the same for every graph that a model meets. `own` takes the place of the named backbone.

    `require_room` refuses a job that has too little memory for a policy and the tabular backbones.
    """

    classes: tuple[str, ...]
    config: JobConfig
    device: torch.device
    own: BackboneFactory | None = None
    embed: sentences.Embed = sentences.embed
    require_room: Callable[[], None] = lambda: None


@dataclass(frozen=True, eq=False)
class Subjects:
    """The nodes to predict, which are those of `graph`.

    Shapes:
        previous: [N] each one's position in the fitted graph, or -1.
        target, label_used: [N] as in `Predictions`.
    """

    graph: Graph
    previous: IntArray
    target: BoolArray | None
    label_used: BoolArray

    @property
    def classified(self) -> BoolArray:
        return np.ones(len(self.previous), bool) if self.target is None else self.target

    @property
    def unlabelled(self) -> BoolArray:
        return self.classified & ~self.label_used


@dataclass(frozen=True, eq=False)
class Surroundings:
    """For an online call, a `graph` of the subjects, their edges and the old nodes at the other ends.

    Logits are made for the first `count` nodes. While a model is loaded the graph is the whole one, and `scope` keeps
    its sums.
    """

    graph: Graph
    count: int
    scope: Scope


@dataclass(frozen=True, eq=False)
class Weights:
    """The reweighted `edges`. `multiplier` is [E], or [2, E] by direction, and None where there is no such step."""

    edges: Edges
    multiplier: FloatArray | None = None
    summary: Reweighting | None = None
    warnings: tuple[str, ...] = ()

    @staticmethod
    def of(graph: Graph, multiplier: FloatArray, summary: Reweighting | None = None, *warnings: str) -> "Weights":
        return Weights(graph.edges.scaled(multiplier), multiplier, summary, warnings)


@dataclass(frozen=True, eq=False)
class Logits:
    """`values` [N, C], and the nodes whose own row comes from training on their label."""

    values: FloatArray
    trained_on: IntArray = field(default_factory=lambda: np.arange(0))
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Probabilities:
    """The arrays of `Predictions`, with what the steps so far have to tell. `methods` names those that chose one."""

    probs: FloatArray
    p_unknown: FloatArray
    decided: IntArray | None = None
    suspicion: FloatArray | None = None
    cluster: IntArray | None = None
    open_world: OpenWorld | None = None
    methods: dict[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    def predictions(self, classes: tuple[str, ...], subjects: Subjects) -> Predictions:
        given, held_out = np.full(len(self.probs), NO_LABEL, np.int32), np.zeros(len(self.probs), bool)
        optional = self.decided, subjects.target, self.suspicion, self.cluster
        return Predictions(classes, self.probs, self.p_unknown, subjects.label_used, given, held_out, *optional)
