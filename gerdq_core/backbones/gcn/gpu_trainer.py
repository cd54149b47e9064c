"""Training with torch, for a GPU. Small kernels there are bound by launches, so all lessons form one wide network."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
import torch

from gerdq_core.backbones.base import TrainingSplit
from gerdq_core.backbones.gcn import dropout
from gerdq_core.backbones.gcn.field import Field, used_columns
from gerdq_core.backbones.gcn.parameters import Parameters, Schedule
from gerdq_core.backbones.neural.training import Adam
from gerdq_core.base.arrays import Matrix
from gerdq_core.compute.operators import Operator, torch_operator
from gerdq_core.compute.sparse_product import product


@torch.no_grad()
def train(
    x: Matrix,
    field: Field,
    lessons: Sequence[TrainingSplit],
    starts: Sequence[Parameters],
    schedule: Schedule,
    device: torch.device,
) -> list[Parameters]:
    """The networks of the CPU trainer. `field` is around the sorted union of the lessons' nodes.

    Nothing in the loop reads a value back, so the host never waits for the device.
    """
    targets = np.unique(np.concatenate([lesson.train for lesson in lessons]))
    count, width = len(lessons), schedule.hidden

    def stacked(arrays: Sequence[np.ndarray], axis: int) -> torch.Tensor:
        return torch.tensor(np.stack(arrays, axis), device=device)

    share = stacked([np.isin(targets, one.train) / np.float32(len(one.train)) for one in lessons], 0)[..., None]
    y = stacked([np.maximum(one.y[targets], 0).astype(np.int64) for one in lessons], 0)
    onehot = torch.nn.functional.one_hot(y, len(starts[0].b2))
    keys = stacked([dropout.node_keys(field.inner, one.seed).astype(np.int64) for one in lessons], 1)
    w1 = stacked([start.w1 for start in starts], 1)
    b1, w2, b2 = (stacked([start[part] for start in starts], 0) for part in (1, 2, 3))
    optimiser = Adam([part.requires_grad_() for part in (w1, b1, w2, b2)], schedule.learning_rate)
    first, second = _first_layer(field.first, x, device), _Chain([field.second], device)
    least, gain = dropout.threshold(schedule.dropout), 1 / (1 - schedule.dropout)

    for epoch in torch.arange(schedule.epochs, device=device):
        before = first.forward(w1) + b1
        gate = ((before > 0) & dropout.kept(keys, epoch, width, least)) * gain
        pooled = second.forward(before * gate).transpose(0, 1)
        d_logits = (torch.softmax(pooled @ w2 + b2[:, None], dim=2) - onehot) * share
        d_before = second.backward((d_logits @ w2.mT).transpose(0, 1)) * gate
        gradients = (first.backward(d_before), d_before.sum(dim=0), pooled.mT @ d_logits, d_logits.sum(dim=1))
        optimiser.step(gradients, schedule.weight_decay)
    return [
        Parameters(*(part.numpy(force=True).copy() for part in (w1[:, k], b1[k], w2[k], b2[k]))) for k in range(count)
    ]


class _Chain:
    """A product of matrices, applied to [rows, lessons, H] as one matrix of lessons × H columns."""

    def __init__(self, factors: Sequence[Matrix], device: torch.device) -> None:
        self._forward = [torch_operator(factor, device) for factor in reversed(factors)]
        self._backward = [torch_operator(factor.T, device) for factor in factors]

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return self._apply(self._forward, values)

    def backward(self, values: torch.Tensor) -> torch.Tensor:
        return self._apply(self._backward, values)

    @staticmethod
    def _apply(factors: Sequence[Operator], values: torch.Tensor) -> torch.Tensor:
        wide = values.flatten(1)
        for factor in factors:
            wide = factor(wide)
        return wide.unflatten(1, values.shape[1:]).contiguous()


def _first_layer(adjacency: sp.csr_array, x: Matrix, device: torch.device) -> _Chain:
    if isinstance(x, np.ndarray):
        return _Chain([product(adjacency, x)], device)
    outer, adjacency = used_columns(adjacency)
    return _Chain([adjacency, x[outer]], device)
