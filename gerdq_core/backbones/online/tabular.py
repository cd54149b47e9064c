"""`kernel` and `trees` for new nodes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from gerdq_core.backbones.online.base import Neighbourhood, Told, stacked
from gerdq_core.backbones.tabular import kernel, trees
from gerdq_core.base.arrays import FloatArray, StateDict, unnest
from gerdq_core.features.neighbour_labels import of_unlabelled


class _TabularFolds(ABC):
    def __init__(self, states: Sequence[StateDict]) -> None:
        designs = [unnest("design", state) for state in states]
        self._told, self._prior = Told.of(designs), stacked(designs, "prior")
        self._kept = [design["kept"] for design in designs]
        self._key = self._told.nodes.tobytes() + self._told.classes.tobytes()

    @abstractmethod
    def _of_rows(self, fold: int, x: FloatArray) -> FloatArray: ...

    def logits(self, around: Neighbourhood) -> FloatArray:
        if self._key not in around.shared:
            y = around.labels(self._told)
            around.shared[self._key] = of_unlabelled(around.summaries.paths, y, self._prior, around.count)
        folds = enumerate(zip(around.shared[self._key], self._kept, strict=True))
        return np.stack([self._of_rows(k, np.hstack([around.rows, labels])[:, kept]) for k, (labels, kept) in folds])


class KernelFolds(_TabularFolds):
    def __init__(self, states: Sequence[StateDict]) -> None:
        super().__init__(states)
        self._arrays = [{name: state[name] for name in kernel.ARRAYS} for state in states]

    def _of_rows(self, fold: int, x: FloatArray) -> FloatArray:
        return kernel.logits_of(x, **self._arrays[fold])


class TreesFolds(_TabularFolds):
    def __init__(self, states: Sequence[StateDict]) -> None:
        super().__init__(states)
        self._boosters = [trees.boosters_of(state) for state in states]

    def _of_rows(self, fold: int, x: FloatArray) -> FloatArray:
        return trees.logits_of(x, self._boosters[fold])
