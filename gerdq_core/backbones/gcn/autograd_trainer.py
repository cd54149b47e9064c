"""Trains GCNs with autograd, for a GPU. Small kernels are bound by launches there, so all splits train at once."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn import functional

from gerdq_core.backbones.gcn import dropout
from gerdq_core.backbones.gcn.parameters import Parameters, Schedule
from gerdq_core.backbones.gcn.receptive_field import ReceptiveField, used_columns
from gerdq_core.base.arrays import IntArray, Matrix
from gerdq_core.compute.adam import Adam
from gerdq_core.compute.cuda_graphs import repeat
from gerdq_core.compute.sparse import Sparse, product


@torch.enable_grad()
def train(
    x: Matrix,
    fields: Sequence[ReceptiveField],
    classes: Sequence[IntArray],
    starts: Sequence[Parameters],
    seeds: Sequence[int],
    schedule: Schedule,
    device: torch.device,
) -> list[Parameters]:
    """Train the networks that `cpu_trainer` would, one on each field, whose targets have these `classes`.

    The fields are padded to one size, and become the blocks of block-diagonal matrices.
    """
    inner, targets = max(len(field.inner) for field in fields), max(map(len, classes))

    def stacked(arrays: Sequence[np.ndarray], rows: int) -> Tensor:
        padded = [np.pad(array, [(0, rows - len(array))] + [(0, 0)] * (array.ndim - 1)) for array in arrays]
        return torch.as_tensor(np.stack(padded), device=device)

    def diagonal(blocks: Sequence[sp.csr_array], rows: int | None = None, columns: int | None = None) -> Sparse:
        sized = [block.copy() for block in blocks]
        for block in sized:
            block.resize(rows or block.shape[0], columns or block.shape[1])
        return Sparse.of(sp.block_diag(sized, format="csr"), device)

    first: Callable[[Tensor], Tensor]
    if isinstance(x, np.ndarray):
        first = stacked([product(field.first, x) for field in fields], inner).matmul
    else:
        outer, blocks = zip(*(used_columns(field.first) for field in fields), strict=True)
        adjacency, features = diagonal(blocks, inner), diagonal([x[nodes] for nodes in outer])

        def first(weights: Tensor) -> Tensor:
            return (adjacency @ (features @ weights.flatten(0, 1))).unflatten(0, (-1, inner))

    second = diagonal([field.second for field in fields], targets, inner)
    y = stacked(classes, targets).long().flatten()
    share = stacked([np.full(len(each), 1 / len(each), np.float32) for each in classes], targets).flatten()
    keys = [dropout.node_keys(field.inner, seed).astype(np.int64) for field, seed in zip(fields, seeds, strict=True)]
    key, least = stacked(keys, inner), dropout.threshold(schedule.dropout)
    parameters = [stacked(parts, len(parts[0])).requires_grad_() for parts in zip(*starts, strict=True)]
    (w1, b1, w2, b2), optimiser = parameters, Adam(parameters, schedule.learning_rate)

    epoch = torch.zeros((), dtype=torch.int64, device=device)

    def step() -> None:
        hidden = (first(w1) + b1[:, None]).relu() * dropout.kept(key, epoch, schedule.hidden, least)
        pooled = (second @ hidden.flatten(0, 1)).unflatten(0, (-1, targets)) / (1 - schedule.dropout)
        losses = functional.cross_entropy((pooled @ w2 + b2[:, None]).flatten(0, 1), y, reduction="none")
        optimiser.minimise(losses @ share, schedule.weight_decay)
        epoch.add_(1)

    repeat(step, schedule.epochs, device)
    return [Parameters(*parts) for parts in zip(*(part.numpy(force=True) for part in parameters), strict=True)]
