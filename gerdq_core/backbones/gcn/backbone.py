"""logits = Â · dropout(relu(Â·X·W1 + b1)) · W2 + b2  (Kipf & Welling, 2017)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import scipy.sparse as sp
import torch

from gerdq_core.backbones.base import TrainingSplit
from gerdq_core.backbones.gcn import autograd_trainer, cpu_trainer
from gerdq_core.backbones.gcn.parameters import Parameters, Schedule
from gerdq_core.backbones.gcn.receptive_field import ReceptiveField, normalised_rows
from gerdq_core.backbones.gcn.sampling import hops_in_an_epoch
from gerdq_core.base.arrays import FloatArray, IntArray, Matrix, StateDict
from gerdq_core.compute.runtime import side_by_side
from gerdq_core.compute.sparse import product
from gerdq_core.config import TrainingSettings
from gerdq_core.data.edges import Edges


class Gcn:
    """Trains GCNs for a fixed number of epochs, and never reads a split's `val`."""

    def __init__(self, x: Matrix, n_classes: int, settings: TrainingSettings, device: torch.device) -> None:
        self._x, self._n_classes, self.device = x, n_classes, device
        self._schedule, self._max_neighbours = Schedule.of(settings), settings.max_neighbours
        self._projection: tuple[FloatArray, FloatArray] | None = None

    def train(self, edges: Edges, splits: Sequence[TrainingSplit]) -> list["GcnNetwork"]:
        return self.train_apart([edges] * len(splits), splits)

    def train_apart(self, edges: Sequence[Edges], splits: Sequence[TrainingSplit]) -> list["GcnNetwork"]:
        """Train on each split with weights of its own."""
        schedule = self._schedule
        classes, seeds = [split.y[split.train] for split in splits], [split.seed for split in splits]
        starts = [Parameters.glorot(self._x.shape[1], schedule.hidden, self._n_classes, seed) for seed in seeds]

        def field(k: int) -> ReceptiveField:
            return ReceptiveField.around(
                edges[k], splits[k].train, self._max_neighbours, seeds[k], hops_in_an_epoch(self._x)
            )

        def on_cpu(k: int) -> Parameters:
            return cpu_trainer.train(self._x, field(k), classes[k], starts[k], schedule, seeds[k])

        if self.device.type == "cpu":
            trained = side_by_side(on_cpu, range(len(splits)))
        else:
            fields = side_by_side(field, range(len(splits)))
            trained = autograd_trainer.train(self._x, fields, classes, starts, seeds, schedule, self.device)
        return [GcnNetwork(self, parameters, schedule.epochs) for parameters in trained]

    def restore(self, state: StateDict) -> "GcnNetwork":
        return GcnNetwork(self, Parameters(*(state[name] for name in Parameters._fields)), int(state["epochs"]))

    def project(self, w1: FloatArray) -> FloatArray:
        """Compute X·W1. The last is kept, since an agent asks one frozen network about many sets of weights."""
        last = self._projection
        if last is None or last[0] is not w1:
            last = self._projection = (w1, product(self._x, w1))
        return last[1]

    def normalise(self, edges: Edges) -> sp.csr_array:
        """Compute Â."""
        return normalised_rows(edges, np.arange(edges.n_nodes))

    def first_layer(self, w1: FloatArray) -> tuple[FloatArray, FloatArray | None]:
        """Split X·W1 into what is summed over the edges, and what then remains to multiply by, if anything.

        Features that are no wider than the hidden layer are summed as they are, which spares a row for every node.
        """
        return (self._dense, w1) if len(w1) <= w1.shape[1] else (self.project(w1), None)

    @cached_property
    def _dense(self) -> FloatArray:
        return self._x if isinstance(self._x, np.ndarray) else self._x.toarray().astype(np.float32, copy=False)


@dataclass(frozen=True, eq=False)
class GcnNetwork:
    backbone: Gcn
    parameters: Parameters
    epochs: int

    def logits(self, edges: Edges, nodes: IntArray | None = None) -> FloatArray:
        first: Callable[[FloatArray], FloatArray]
        if nodes is None:
            first = second = partial(_normalised_product, edges.adjacency(), 1 / np.sqrt(edges.degree[:, None] + 1))
        else:
            field = ReceptiveField.around(edges, nodes)
            first, second = partial(product, field.first), partial(product, field.second)
        w1, b1, w2, b2 = self.parameters
        sent, rest = self.backbone.first_layer(w1)
        hidden = first(sent) if rest is None else first(sent) @ rest
        hidden += b1
        return second(np.maximum(hidden, 0, out=hidden) @ w2) + b2

    def state(self) -> StateDict:
        return {**self.parameters._asdict(), "epochs": np.array(self.epochs)}


def _normalised_product(adjacency: sp.csr_array, scale: FloatArray, values: FloatArray) -> FloatArray:
    """Compute Â·values = S (A + I) S·values, without forming Â. `scale` [N, 1] is the diagonal of S."""
    sent = scale * values
    sums = product(adjacency, sent)
    sums += sent
    sums *= scale
    return sums
