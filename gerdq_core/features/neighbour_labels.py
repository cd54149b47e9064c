"""Each class's share among a node's labelled neighbours, along each path. A node never counts itself."""

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.features.paths import Paths

NAME = "neighbours' labels"


class NeighbourLabels:
    """log((c + prior) / (sum(c) + 1)) for the class counts c along a path; for two classes, the log odds.

    One step counts c = A·Y. Two steps count c = A·P·Y less the walks that return, P being the mean along the
    second path. So a labelled node's row is what it would be without its label, and can train a model.
    """

    def __init__(self, paths: Paths, y: IntArray, prior: FloatArray) -> None:
        """`y` [N] holds the labels that may be read, and `prior` [C] the classes' shares."""
        self._y, self._prior = y, prior
        told = np.flatnonzero(y != NO_LABEL)
        self._flags = sp.csr_array((np.ones(len(told)), (told, y[told])), (len(y), len(prior)))
        kinds = [paths.directions, *paths.types, *(matrices for _, matrices in paths.values)]
        self._first = [paths.both, *(matrix for matrices in kinds for matrix in matrices)]
        there_and_back = [paths.both, *paths.directions, *(matrix for matrices in paths.types for matrix in matrices)]
        there_and_back += [matrices[-1] for _, matrices in paths.values]
        self._second = [(matrix, *self._back(matrix, told)) for matrix in there_and_back]

    def _back(self, matrix: sp.csr_array, told: IntArray) -> tuple[FloatArray, FloatArray]:
        """[N, C] the labels that each middle node passes back, and [N] the weight of a node's walks to itself."""
        arriving = matrix.sum(axis=0, dtype=np.float64)
        share = 1 / np.maximum(arriving, 1)
        rows = matrix[told].astype(np.float64)
        returning = np.zeros(len(share))
        returning[told] = rows.power(2) @ share
        return (rows.T @ self._flags[told].toarray()) * share[:, None], returning

    def of(self, nodes: IntArray) -> FloatArray:
        """[len(nodes), K] float32."""
        counts = [(matrix[nodes] @ self._flags).toarray() for matrix in self._first]
        own = self._flags[nodes].toarray()
        # In float64, and rounded: the remainder of this subtraction would otherwise give the node's label away.
        counts += [(m[nodes] @ passed - returning[nodes, None] * own).round(7) for m, passed, returning in self._second]
        logs = [np.log((np.maximum(c, 0) + self._prior) / (c.sum(axis=1, keepdims=True) + 1)) for c in counts]
        return np.hstack(
            [each[:, 1:] - each[:, :1] for each in logs] if len(self._prior) == 2 else logs, dtype=np.float32
        )
