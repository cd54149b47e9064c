"""logits = Â · dropout(relu(Â·X·W1 + b1)) · W2 + b2  (Kipf & Welling, 2017)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch

from gerdq_core.backbones.base import TrainingSplit
from gerdq_core.backbones.gcn import autograd_trainer, cpu_trainer
from gerdq_core.backbones.gcn.parameters import Parameters, Schedule
from gerdq_core.backbones.gcn.receptive_field import ReceptiveField, normalised_rows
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
        self._normalised: tuple[Edges, sp.csr_array] | None = None

    def train(self, edges: Edges, lessons: Sequence[TrainingSplit]) -> list["GcnNetwork"]:
        return self.train_apart([edges] * len(lessons), lessons)

    def train_apart(self, edges: Sequence[Edges], lessons: Sequence[TrainingSplit]) -> list["GcnNetwork"]:
        """Train on each split with weights of its own. The name `lessons` is part of the released interface."""
        splits, schedule = lessons, self._schedule
        classes, seeds = [split.y[split.train] for split in splits], [split.seed for split in splits]
        starts = [Parameters.glorot(self._x.shape[1], schedule.hidden, self._n_classes, seed) for seed in seeds]

        def field(k: int) -> ReceptiveField:
            return ReceptiveField.around(edges[k], splits[k].train, self._max_neighbours, seeds[k])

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
        """Compute Â. The last one is kept, since the folds' networks read the same weights one after another."""
        last = self._normalised
        if last is None or last[0] is not edges:
            last = self._normalised = (edges, normalised_rows(edges, np.arange(edges.n_nodes)))
        return last[1]


@dataclass(frozen=True, eq=False)
class GcnNetwork:
    backbone: Gcn
    parameters: Parameters
    epochs: int

    def logits(self, edges: Edges, nodes: IntArray | None = None) -> FloatArray:
        if nodes is None:
            first = second = self.backbone.normalise(edges)
        else:
            field = ReceptiveField.around(edges, nodes)
            first, second = field.first, field.second
        w1, b1, w2, b2 = self.parameters
        hidden = product(first, self.backbone.project(w1))
        hidden += b1
        return product(second, np.maximum(hidden, 0, out=hidden) @ w2) + b2

    def state(self) -> StateDict:
        return {**self.parameters._asdict(), "epochs": np.array(self.epochs)}
