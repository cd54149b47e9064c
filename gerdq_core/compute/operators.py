"""A matrix as a function on dense tensors, so that one loop serves the CPU and a GPU."""

from collections.abc import Callable

import numpy as np
import torch

from gerdq_core.base.arrays import Matrix
from gerdq_core.compute.sparse import Sparse
from gerdq_core.compute.sparse_product import product

CPU = torch.device("cpu")
Operator = Callable[[torch.Tensor], torch.Tensor]


def operator(matrix: Matrix, device: torch.device) -> Operator:
    """dense -> matrix @ dense, in float32. The matrix goes to the device once."""
    if device.type != "cpu":
        return torch_operator(matrix, device)
    rows = matrix if isinstance(matrix, np.ndarray) else matrix.tocsr()
    return lambda dense: torch.from_numpy(product(rows, dense.numpy()))


def torch_operator(matrix: Matrix, device: torch.device) -> Operator:
    if isinstance(matrix, np.ndarray):
        return torch.tensor(matrix, device=device).matmul
    return Sparse.of(matrix.tocsr(), device).__matmul__
