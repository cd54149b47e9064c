"""Stars as an ordinary graph, on which GERDQ's policy and the GNNs run unchanged. No two stars share a node."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
import torch

from gerdq_core import backbones
from gerdq_core.backbones.base import make_split
from gerdq_core.backbones.gcn import Gcn
from gerdq_core.base.arrays import FloatArray, IntArray, StateDict, nest, unnest
from gerdq_core.base.progress import Progress
from gerdq_core.config import DEFAULT_GCN, JobConfig, TrainingSettings
from gerdq_core.data.edges import Edges
from gerdq_core.data.findings import Reweighting
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.features.inputs import Inputs
from gerdq_core.reweighters import default, fixed, policy
from gerdq_core.selection.crossfit import CrossFit
from gerdq_core.selection.folds import Fold
from gerdq_core.timeline.plan import Plan
from gerdq_core.timeline.scales import Scales
from gerdq_core.timeline.unrolling import Stars


@dataclass(frozen=True, eq=False)
class StarReader:
    """Reads the `near` columns of neighbours, and the same `own` columns of a record, as normal scores."""

    own: IntArray
    near: IntArray
    scales: Scales

    def read(self, stars: Stars, plan: Plan) -> tuple[Graph, FloatArray]:
        """Give the graph, whose first nodes are the centres and whose rows follow `stars.present`, and its features."""
        star, place = np.nonzero(stars.present)
        x = self.scales.scores(np.vstack([stars.own[:, self.own], stars.near[star, place][:, self.near]]))
        x *= min(1, 4 / np.sqrt(x.shape[1]))
        kinds = sorted({_kind(plan, k) for k in range(len(plan.streams))})
        codes = np.array([kinds.index(_kind(plan, k)) for k in range(len(plan.streams))], np.int32)
        graph = Graph(
            np.full(len(x), "", object),
            star.astype(np.int32),
            np.arange(len(stars), len(x), dtype=np.int32),
            np.ones(len(star)),
            sp.csr_array((len(x), 0), dtype=np.float32),
            (),
            edge_type=codes[stars.stream[star, place]],
            edge_type_names=tuple(kinds),
            edge_features=sp.csr_array(stars.age[star, place][:, None]),
            edge_feature_names=("age",),
        )
        return graph, x


@dataclass(frozen=True, eq=False)
class StarNetworks:
    """The edges' multipliers: by a `policy`, or else one `uniform`. And a `backbone`'s networks, one for each fold."""

    reader: StarReader
    policy: StateDict
    uniform: float
    backbone: str
    networks: Sequence[StateDict]

    @staticmethod
    def fit(
        stars: Stars,
        y: IntArray,
        folds: Sequence[Fold],
        reader: StarReader,
        plan: Plan,
        name: str,
        config: JobConfig,
        device: torch.device,
        progress: Progress,
    ) -> tuple["StarNetworks", Reweighting]:
        """The `folds` are over the `stars`, whose classes are `y`. The last network trains on them all."""
        (graph, x), n_classes = reader.read(stars, plan), plan.n_classes
        y = np.pad(y, (0, len(x) - len(y)), constant_values=NO_LABEL)
        folds = [replace(fold, split=make_split(y, fold.split.train, fold.split.seed)) for fold in folds]
        backbone = backbones.create(name, x, n_classes, config.training, device)
        if config.reweighter == "gerdq" and len(graph.source):
            gcn = backbone if isinstance(backbone, Gcn) else Gcn(x, n_classes, TrainingSettings(**DEFAULT_GCN), device)
            inputs, plain = Inputs(graph, x, None, config.seed, device), replace(config, controls=False)
            found = default.reweight(inputs, backbone, gcn, folds, y[:0], plain, progress)
            multiplier, summary, saved, networks = found.multiplier, found.summary, found.policy, found.trained.networks
        else:
            (multiplier, summary), saved = fixed.multipliers(config, len(graph.edges)), {}
            networks = CrossFit.train(backbone, graph.edges.scaled(multiplier), folds).networks
        final = backbone.train(graph.edges.scaled(multiplier), [make_split(y, np.arange(len(stars)), config.seed)])
        uniform = summary.uniform_multiplier if summary.choice == "uniform" else None
        return StarNetworks(
            reader, saved, uniform or 1.0, name, [each.state() for each in (*networks, *final)]
        ), summary

    def apply(
        self, stars: Stars, plan: Plan, numbers: Sequence[int], config: JobConfig, device: torch.device
    ) -> tuple[FloatArray, list[FloatArray]]:
        """Compute the multipliers [n, K], 0 in an empty place, and the logits [n, C] of the
        networks of these numbers.
        """
        multiplier = np.where(stars.present, np.float32(self.uniform), np.float32(0))
        if not (self.policy or numbers):
            return multiplier, []
        graph, x = self.reader.read(stars, plan)
        if self.policy and len(graph.source):
            multiplier[stars.present] = graph.per_row(policy.apply_saved(self.policy, graph, x, device))
        if not numbers:
            return multiplier, []
        edges = Edges.from_pairs(len(x), graph.source, graph.target, multiplier[stars.present])
        backbone = backbones.create(self.backbone, x, plan.n_classes, config.training, device)
        return multiplier, [backbone.restore(self.networks[k]).logits(edges, np.arange(len(stars))) for k in numbers]

    def state(self) -> StateDict:
        """It holds the last network alone."""
        state: StateDict = {"own": self.reader.own, "near": self.reader.near, "quantiles": self.reader.scales.quantiles}
        state |= {"uniform": np.array(self.uniform), "backbone": np.array(self.backbone)}
        return state | nest("policy", self.policy) | nest("network", self.networks[-1])

    @staticmethod
    def restore(state: StateDict) -> "StarNetworks":
        reader = StarReader(state["own"], state["near"], Scales(state["quantiles"]))
        uniform, backbone = state["uniform"].item(), state["backbone"].item()
        return StarNetworks(reader, unnest("policy", state), uniform, backbone, [unnest("network", state)])


def _kind(plan: Plan, stream: int) -> str:
    return f"{plan.streams[stream].name} {'sent' if plan.streams[stream].outgoing else 'received'}"
