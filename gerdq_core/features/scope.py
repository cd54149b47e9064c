"""How code that reads a node's neighbours runs on a few new nodes, at a cost that does not grow with the graph.

Such code passes each sum over a node's edges through a `Scope`. It is run once on the whole graph under `Keeping`,
which stores those sums. It can then be run on a patch under `Extending`, which adds the stored sums to the patch's.
A patch holds the new nodes, then the old nodes that they link to, and only the new edges. So an old node feels the
new ones next to it, and passes nothing of that on to other old nodes, unless the scope is `widened`.

Both runs must make the same calls in the same order, so a branch on the data goes through `constant`.
"""

from collections.abc import Iterable
from typing import Any, TypeVar, cast

import numpy as np
import scipy.sparse as sp
import torch

from gerdq_core.base.arrays import FloatArray, IntArray, Matrix
from gerdq_core.data.edges import Edges
from gerdq_core.features.aggregation import weighted_means
from gerdq_core.features.embedding import diffuse, spread, unit_rows
from gerdq_core.features.pairs import Pairs, entries_of

_Rows = TypeVar("_Rows", bound=Matrix | IntArray)
_Sums = TypeVar("_Sums", bound=FloatArray | IntArray)
_Constant = TypeVar("_Constant", float, bool)
_SMALL = 200
_FURTHER = 48
"""The nodes that `widened` may add for each new one."""
_SPARSE = 0.25
"""Sums of which a smaller share is not 0 are stored sparse."""


class Scope:
    """A whole graph, to which there is nothing to add."""

    is_small = False
    """Whether it has so few nodes that a dense matrix is quicker to make and to use than a sparse one."""

    def constant(self, value: _Constant) -> _Constant:
        """Give a figure of the whole graph."""
        return value

    def joined(self, rows: _Rows) -> _Rows:
        """Give a row for every node, from those of the new nodes."""
        return rows

    def total(self, sums: _Sums) -> _Sums:
        """Complete [N] or [N, K] sums over each node's edges."""
        return sums

    def extremes(self, least: FloatArray, greatest: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Complete [N, K] extremes over each node's edges, which are NaN where there are none."""
        return least, greatest

    def means(self, matrix: sp.csr_array, values: FloatArray) -> FloatArray:
        """Compute `weighted_means` over each node's edges."""
        return weighted_means(matrix, values)

    def links(self, present: sp.csr_array) -> sp.csr_array:
        """Complete [N, N] marks of which nodes are neighbours."""
        return present

    def widened(self, matrix: sp.csr_array) -> "Scope":
        """Give a scope that also holds some old nodes further out, and in which old nodes pass changes on."""
        return self

    def padded(self, rows: FloatArray) -> FloatArray:
        """Add the rows of the nodes that `widened` added."""
        return rows

    def sums(self, matrix: sp.csr_array, values: FloatArray) -> FloatArray:
        """Compute matrix @ values, for the matrix that was `widened`."""
        return matrix @ values

    def diffuse(
        self, embedding: FloatArray, edges: Edges, steps: int = 10, restart: float = 0.1, *, device: torch.device
    ) -> FloatArray:
        """Compute `diffuse` for every node. Only the new nodes' rows of `embedding` are needed."""
        return diffuse(embedding, edges, steps, restart, device)


WHOLE = Scope()


class Keeping(Scope):
    """A whole graph, whose values are appended to `kept`. The caller must not change them afterwards."""

    def __init__(self) -> None:
        self.kept: list[Any] = []

    def constant(self, value: _Constant) -> _Constant:
        self.kept.append(value)
        return value

    def joined(self, rows: _Rows) -> _Rows:
        self.kept.append(rows)
        return rows

    def total(self, sums: _Sums) -> _Sums:
        is_sparse = sums.ndim == 2 and np.count_nonzero(sums) < _SPARSE * sums.size
        self.kept.append(sp.csr_array(sums) if is_sparse else sums)
        return sums

    def extremes(self, least: FloatArray, greatest: FloatArray) -> tuple[FloatArray, FloatArray]:
        self.kept.append((least, greatest))
        return least, greatest

    def means(self, matrix: sp.csr_array, values: FloatArray) -> FloatArray:
        means, missing = weighted_means(matrix, values), np.isnan(values)
        self.kept.append((means, matrix @ ~missing if missing.any() else matrix.sum(axis=1)[:, None]))
        return means

    def links(self, present: sp.csr_array) -> sp.csr_array:
        self.kept.append(Pairs.of(present))
        return present

    def widened(self, matrix: sp.csr_array) -> Scope:
        self.kept.append(Pairs.of(matrix))
        return self

    def padded(self, rows: FloatArray) -> FloatArray:
        return self.joined(rows)

    def sums(self, matrix: sp.csr_array, values: FloatArray) -> FloatArray:
        self.kept.append((values, sums := matrix @ values))
        return sums

    def diffuse(
        self, embedding: FloatArray, edges: Edges, steps: int = 10, restart: float = 0.1, *, device: torch.device
    ) -> FloatArray:
        before = spread(embedding, embedding, edges, steps - 1, restart, device)
        self.kept.append((before, edges.degree))
        return unit_rows(spread(before, embedding, edges, 1, restart, device))


class Extending(Scope):
    """A patch of `new` nodes, and of those at the ascending positions `old` in the graph that gave `kept`.

    Given that graph's `size`, `old` may name nodes of further copies of it, as `Pairs` does. New nodes that link to
    different copies do not feel each other.
    """

    def __init__(self, kept: Iterable[Any], new: int, old: IntArray, size: int | None = None) -> None:
        self._kept, self._new, self._size = iter(kept), new, size
        self._apart, self._old = old, old % size if size else old
        self.is_small = new + len(old) <= _SMALL

    def constant(self, value: _Constant) -> _Constant:
        return cast(_Constant, next(self._kept))

    def joined(self, rows: _Rows) -> _Rows:
        theirs = next(self._kept)[self._old]
        return cast(_Rows, sp.vstack([rows, theirs], "csr") if sp.issparse(rows) else np.concatenate([rows, theirs]))

    def total(self, sums: _Sums) -> _Sums:
        kept, sums = next(self._kept), cast(_Sums, sums.copy())
        if isinstance(kept, np.ndarray):
            sums[self._new :] += kept[self._old]
        else:
            row, entry = entries_of(kept.indptr, self._old)
            sums[self._new + row, kept.indices[entry]] += kept.data[entry]
        return sums

    def extremes(self, least: FloatArray, greatest: FloatArray) -> tuple[FloatArray, FloatArray]:
        (lows, highs), least, greatest = next(self._kept), least.copy(), greatest.copy()
        least[self._new :] = np.fmin(least[self._new :], lows[self._old])
        greatest[self._new :] = np.fmax(greatest[self._new :], highs[self._old])
        return least, greatest

    def means(self, matrix: sp.csr_array, values: FloatArray) -> FloatArray:
        means, counted = (array[self._old] for array in next(self._kept))
        present = ~np.isnan(values)
        sums, weights = matrix @ np.where(present, values, 0), matrix @ present.astype(np.float32)
        sums[self._new :] += np.where(np.isnan(means), 0, means) * counted
        weights[self._new :] += counted
        return np.divide(sums, weights, out=np.full_like(sums, np.nan), where=weights > 0)

    def links(self, present: sp.csr_array) -> sp.csr_array:
        one, other = next(self._kept).among(self._apart)
        ends = self._new + one, self._new + other
        return present + sp.csr_array((np.ones(len(one), np.float32), ends), present.shape)

    def widened(self, matrix: sp.csr_array) -> Scope:
        pairs = next(self._kept)
        return _Widened(self._kept, self._new, self._apart, pairs.beyond(self._apart, _FURTHER * self._new), pairs)

    def diffuse(
        self, embedding: FloatArray, edges: Edges, steps: int = 10, restart: float = 0.1, *, device: torch.device
    ) -> FloatArray:
        """Take every step on the patch, with the rest of the graph at rest as it stood before the last step."""
        before, degree = (array[self._old] for array in next(self._kept))
        looped = edges.degree[:, None] + 1
        share = (1 - restart) / (looped + np.concatenate([np.zeros(self._new, np.float32), degree])[:, None])
        state = np.concatenate([embedding[: self._new], before], dtype=np.float32)
        fixed, adjacency = state * (1 - share * looped), edges.adjacency()
        fixed[: self._new] = restart * state[: self._new]
        for _ in range(steps):
            state = fixed + share * (state + adjacency @ state)
        return unit_rows(state)


class _Widened(Extending):
    """A patch, followed by the `further` old nodes."""

    def __init__(self, kept: Iterable[Any], new: int, old: IntArray, further: IntArray, pairs: Pairs) -> None:
        super().__init__(kept, new, np.concatenate([old, further]), len(pairs.indptr) - 1)
        self._further, self._among = self._old[len(old) :], pairs.induced(self._apart)

    def padded(self, rows: FloatArray) -> FloatArray:
        return np.concatenate([rows, next(self._kept)[self._further]])

    def sums(self, matrix: sp.csr_array, values: FloatArray) -> FloatArray:
        (before, kept), sums = (array[self._old] for array in next(self._kept)), np.zeros_like(values)
        sums[: matrix.shape[0]] = matrix @ values[: matrix.shape[0]]
        sums[self._new :] += kept + self._among @ (values[self._new :] - before)
        return sums
