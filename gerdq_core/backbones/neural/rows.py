"""Rows of the feature matrix on a device, sparse if they came sparse."""

from dataclasses import dataclass, replace
from functools import cached_property

import scipy.sparse as sp
import torch
from torch import Tensor

from gerdq_core.backbones.neural.noise import dropout
from gerdq_core.base.arrays import IntArray, Matrix
from gerdq_core.compute.sparse import Sparse


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows `pick` of `matrix`, or all of them."""

    matrix: Sparse | Tensor
    pick: Tensor | None = None

    @staticmethod
    def of(x: Matrix, device: torch.device) -> "Rows":
        return Rows(Sparse.of(x, device) if sp.issparse(x) else torch.tensor(x, dtype=torch.float32, device=device))

    def __matmul__(self, weight: Tensor) -> Tensor:
        product = self.matrix @ weight
        return product if self.pick is None else product.index_select(0, self.pick)

    def dropout(self, rate: float, training: bool) -> "Rows":
        if not training:
            return self
        if isinstance(self.matrix, Sparse):
            return replace(self, matrix=replace(self.matrix, values=dropout(self.matrix.values, rate, training)))
        return replace(self, matrix=dropout(self.matrix, rate, training))

    def squared(self) -> "Rows":
        if isinstance(self.matrix, Sparse):
            return replace(self, matrix=replace(self.matrix, values=self.matrix.values.square()))
        return replace(self, matrix=self.matrix.square())


@dataclass(frozen=True, eq=False)
class Features:
    x: Matrix
    device: torch.device

    @cached_property
    def whole(self) -> Rows:
        return Rows.of(self.x, self.device)

    def rows(self, nodes: IntArray) -> Rows:
        # For most of the graph, the whole matrix and its cached transpose cost less than a copy.
        if len(nodes) > 0.7 * self.x.shape[0]:
            return replace(self.whole, pick=torch.as_tensor(nodes, device=self.device))
        return Rows.of(self.x[nodes], self.device)
