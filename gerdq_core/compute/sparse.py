"""Sparse matrices that multiply dense tensors, with gradients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn import functional

from gerdq_core.base.arrays import FloatArray, IntArray, Matrix
from gerdq_core.compute.runtime import CPU


@dataclass(frozen=True, eq=False)
class Pattern:
    """Where a CSR matrix has entries. Matrices that share a pattern are transposed only once."""

    indptr: IntArray
    indices: IntArray
    n_columns: int
    device: torch.device

    @cached_property
    def tensors(self) -> tuple[Tensor, Tensor]:
        """`indptr` and `indices` on the device."""
        indptr, indices = (_tensor(array, np.int32, self.device) for array in (self.indptr, self.indices))
        return indptr, indices

    @cached_property
    def transposed(self) -> tuple["Pattern", Tensor]:
        """The transpose's pattern, and where each of its entries lies in this one."""
        numbers = np.arange(len(self.indices), dtype=np.int32)
        flipped = sp.csr_array((numbers, self.indices, self.indptr), (len(self.indptr) - 1, self.n_columns)).tocsc()
        pattern = Pattern(flipped.indptr, flipped.indices, flipped.shape[0], self.device)
        return pattern, torch.from_numpy(flipped.data).to(self.device)


@dataclass(frozen=True, eq=False)
class Sparse:
    """A CSR matrix. `matrix @ dense` passes gradients to `dense` and to `values`."""

    pattern: Pattern
    values: Tensor

    @staticmethod
    def of(matrix: sp.csr_array, device: torch.device) -> "Sparse":
        pattern = Pattern(matrix.indptr, matrix.indices, matrix.shape[1], device)
        return Sparse(pattern, _tensor(matrix.data, np.float32, device))

    @cached_property
    def transposed(self) -> "Sparse":
        pattern, order = self.pattern.transposed
        return Sparse(pattern, self.values.detach().index_select(0, order))

    def __matmul__(self, dense: Tensor) -> Tensor:
        # A weighted embedding bag is a CSR product, with a faster kernel than torch.sparse has.
        indptr, indices = self.pattern.tensors
        table = dense.detach().contiguous()
        product = functional.embedding_bag(
            indices, table, indptr, mode="sum", per_sample_weights=self.values, include_last_offset=True
        )
        return _ThroughTranspose.apply(product, dense, self) if dense.requires_grad else product


class _ThroughTranspose(torch.autograd.Function):
    """Gives `dense` its gradient by the cached transpose; the bag's own backward pass would sort every time."""

    @staticmethod
    def forward(ctx: Any, product: Tensor, dense: Tensor, matrix: Sparse) -> Tensor:
        ctx.matrix = matrix
        return product

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        gradient = gradients[0].contiguous()
        return gradient, ctx.matrix.transposed @ gradient, None


def on_device(matrix: Matrix, device: torch.device) -> Callable[[Tensor], Tensor]:
    """Move a matrix to the device once, and return the function dense -> matrix @ dense."""
    if isinstance(matrix, np.ndarray):
        return _tensor(matrix, np.float32, device).matmul
    return Sparse.of(matrix.tocsr(), device).__matmul__


def multiplier(matrix: Matrix) -> Callable[[FloatArray], FloatArray]:
    """Prepare the function dense -> matrix @ dense for many calls on contiguous float32 arrays."""
    if isinstance(matrix, np.ndarray):
        # BLAS is up to twice as fast on a transposed copy as on a transposed view.
        return np.ascontiguousarray(matrix).__matmul__
    rows = Sparse.of(matrix.tocsr(), CPU)
    indptr, indices = rows.pattern.tensors
    bag = partial(torch.embedding_bag, per_sample_weights=rows.values, include_last_offset=True)
    return lambda dense: bag(torch.from_numpy(dense), indices, indptr)[0].numpy()


def product(matrix: Matrix, dense: FloatArray) -> FloatArray:
    """Compute matrix [n, m] @ dense [m, k] in float32, several times as fast as SciPy at the widths of a GNN."""
    if matrix.shape[1] != len(dense):
        raise ValueError(f"Cannot multiply shapes {matrix.shape} and {dense.shape}.")
    return multiplier(matrix)(np.require(dense, np.float32, ["C", "W"]))


def _tensor(array: np.ndarray, dtype: type, device: torch.device) -> Tensor:
    return torch.as_tensor(np.require(array, dtype, ["C", "W"]), device=device)
