"""Training the relational network: each step hides some training labels, and predicts them from the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn import functional

from gerdq_core.backbones.base import Backbone, TrainingSplit
from gerdq_core.backbones.relational.module import Links, Rounds, link
from gerdq_core.backbones.relational.sampling import around, induced, thinned
from gerdq_core.base.arrays import FloatArray, IntArray, StateDict, nest, unnest
from gerdq_core.config import TrainingSettings
from gerdq_core.data.edges import Edges
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.features.summaries import Summaries
from gerdq_core.features.tables import Tables

_EPOCHS, _HIDDEN, _LEARNING_RATE = 80, 16, 0.03
_PRIOR_PRECISION = 10
"""Of each weight. It stands against the summed log loss, so few labels get much weight decay."""
_LONGEST_GRADIENT = 0.2
_TOLD = 0.7
"""The share of the training labels that a step reads."""
_NEIGHBOURS = 12
"""So many of a node's neighbours along each path are drawn for training. Predictions read them all."""
_MOST_NODES = 30_000
_SEEDS = 500
"""A graph with more nodes than `_MOST_NODES` is read in pieces, each grown around this many training nodes."""
_STRETCH = 25
"""Steps between two samples of the graph."""
_MOST_DEVIATIONS = 4


@dataclass(frozen=True, eq=False)
class RelationalNetwork:
    """`y` [N] holds the labels that it is told. `centre` and `scale` give the standard scores of the columns."""

    tables: Tables
    module: Rounds
    y: IntArray
    centre: FloatArray
    scale: FloatArray
    epochs: int

    def logits(self, edges: Edges, nodes: IntArray | None = None) -> FloatArray:
        summaries = self.tables.under(edges)
        with torch.no_grad():
            links = _links(paths_of(summaries), self.module.prior.device)
            logits = self.module(self.columns(summaries.records.values), self.told(self.y), links).numpy(force=True)
        return logits if nodes is None else logits[nodes]

    def columns(self, records: FloatArray) -> Tensor:
        return torch.as_tensor(standard_scores(records, self.centre, self.scale), device=self.module.prior.device)

    def told(self, y: IntArray) -> Tensor:
        prior = self.module.prior
        return torch.as_tensor(y[:, None] == np.arange(len(prior)), device=prior.device).float()

    def state(self) -> StateDict:
        told = np.flatnonzero(self.y != NO_LABEL)
        state = {"told": told, "classes": self.y[told], "centre": self.centre, "scale": self.scale}
        arrays = {name: tensor.numpy(force=True) for name, tensor in self.module.state_dict().items()}
        return (
            state
            | {"epochs": np.array(self.epochs), "paths": np.array(len(self.module.paths))}
            | nest("module", arrays)
        )


class Relational(Backbone):
    """It trains for a fixed number of steps, and reads `training.epochs`, `hidden` and `learning_rate`."""

    def __init__(self, tables: Tables, n_classes: int, settings: TrainingSettings, device: torch.device) -> None:
        self._tables, self._n_classes, self._device = tables, n_classes, device
        self._epochs, self._hidden = settings.epochs or _EPOCHS, settings.hidden or _HIDDEN
        self._rate = settings.learning_rate or _LEARNING_RATE

    def train(self, edges: Edges, splits: Sequence[TrainingSplit]) -> list[RelationalNetwork]:
        return [self._fit(self._tables.under(edges), split) for split in splits]

    def restore(self, state: StateDict) -> RelationalNetwork:
        tensors = {name: torch.tensor(array) for name, array in unnest("module", state).items()}
        hidden, features = tensors["embed.weight"].shape
        module = _started(features, hidden, int(state["paths"]), tensors["prior"], seed=0)
        module.load_state_dict(tensors)
        y = self._tables.labels(state["told"], state["classes"])
        return RelationalNetwork(
            self._tables, module.to(self._device), y, state["centre"], state["scale"], int(state["epochs"])
        )

    def _fit(self, summaries: Summaries, split: TrainingSplit) -> RelationalNetwork:
        rng, paths = np.random.default_rng(split.seed), paths_of(summaries)
        y = np.full(len(split.y), NO_LABEL, np.int32)
        y[split.train] = split.y[split.train]
        counts = torch.tensor(np.bincount(y[split.train], minlength=self._n_classes) + 0.5, dtype=torch.float32)
        module = _started(
            summaries.records.values.shape[1], self._hidden, len(paths), counts / counts.sum(), split.seed
        )
        network = RelationalNetwork(
            self._tables, module.to(self._device), y, *_standardising(summaries.records.values), self._epochs
        )

        matrices = [parameter for parameter in module.parameters() if parameter.dim() > 1]
        biases = [parameter for parameter in module.parameters() if parameter.dim() == 1]
        groups: list[dict[str, Any]] = [
            {"params": matrices, "weight_decay": _PRIOR_PRECISION / len(split.train)},
            {"params": biases},
        ]
        optimiser = torch.optim.Adam(groups, self._rate, betas=(0.9, 0.99), fused=True)
        batches = self._batches(network, summaries.records.values, paths, rng)
        for step, (x, told, links, hidden, classes) in zip(range(self._epochs), batches, strict=False):
            for group in optimiser.param_groups:
                group["lr"] = self._rate * min(1, (step + 1) / 5, 2.5 * (1 - step / self._epochs))
            optimiser.zero_grad()
            functional.cross_entropy(module(x, told, links)[hidden], classes).backward()
            torch.nn.utils.clip_grad_norm_(module.parameters(), _LONGEST_GRADIENT)
            optimiser.step()
        return network

    def _batches(
        self, network: RelationalNetwork, records: FloatArray, paths: Sequence[sp.csr_array], rng: np.random.Generator
    ) -> Iterator[tuple[Tensor, Tensor, Links, Tensor, Tensor]]:
        """Yield the columns, the told labels and the links, then the nodes whose label is hidden, and their classes."""
        train = np.flatnonzero(network.y != NO_LABEL)
        while True:
            nodes: IntArray = np.arange(len(records))
            seeds, piece = train, paths
            if len(records) > _MOST_NODES:
                seeds = rng.permutation(train)[:_SEEDS]
                nodes = around(paths[0], seeds, _MOST_NODES, rng)
                piece = induced(paths, nodes)
            links = _links([thinned(matrix, _NEIGHBOURS, rng) for matrix in piece], self._device)
            x, labels, seeds = (
                network.columns(records[nodes]),
                network.told(network.y[nodes]),
                np.searchsorted(nodes, seeds),
            )
            for _ in range(_STRETCH):
                chosen = rng.permutation(seeds)[int(_TOLD * len(seeds)) :]
                hidden = torch.as_tensor(chosen, device=self._device)
                yield x, labels.index_fill(0, hidden, 0), links, hidden, labels[hidden].argmax(dim=1)


def paths_of(summaries: Summaries) -> list[sp.csr_array]:
    """List the path of all neighbours, and then one for each type and direction."""
    paths = summaries.paths
    return [paths.both, *([matrix for matrices in paths.types for matrix in matrices] or paths.directions)]


def gains_of(paths: Sequence[sp.csr_array]) -> list[int]:
    return [2, *[1] * (len(paths) - 1)]


def standard_scores(records: FloatArray, centre: FloatArray, scale: FloatArray) -> FloatArray:
    return np.nan_to_num(np.clip((records - centre) * scale, -_MOST_DEVIATIONS, _MOST_DEVIATIONS))


def _links(paths: Sequence[sp.csr_array], device: torch.device) -> Links:
    """Take the mean along each path. A node whose edges there weigh less than one edge hears that much less."""
    gains = gains_of(paths)
    means = [sp.diags_array(gain / np.maximum(m.sum(axis=1), 1)) @ m for gain, m in zip(gains, paths, strict=True)]
    return [link(matrix, device) for matrix in means]


def _standardising(records: FloatArray) -> tuple[FloatArray, FloatArray]:
    present = np.ma.masked_invalid(records[:: -(-len(records) // 50_000)])
    deviation = present.std(axis=0).filled(0)
    scale = np.where(deviation > 1e-4, 1 / np.maximum(deviation, 1e-4), 0)
    return present.mean(axis=0).filled(0).astype(np.float32), scale.astype(np.float32)


def _started(features: int, hidden: int, paths: int, prior: Tensor, seed: int) -> Rounds:
    """Draw the parameters on the host, so that every device starts alike, and leave the caller's generator alone."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return Rounds(features, hidden, paths, prior)
