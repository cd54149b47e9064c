"""The rows that a tabular model reads, and the labels that it may see in them."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gerdq_core.backbones.base import TrainingSplit
from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray, StateDict
from gerdq_core.data.edges import Edges
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.features import neighbour_labels
from gerdq_core.features.neighbour_labels import NeighbourLabels
from gerdq_core.features.tables import Tables

_CHUNK = 1 << 14


@dataclass(frozen=True, eq=False)
class Design:
    """One training split's view of the graph.

    Shapes:
        y: [N] the split's training labels, and NO_LABEL elsewhere.
        prior: [C] their shares.
        kept: the summaries that the model reads.
    """

    tables: Tables
    y: IntArray
    prior: FloatArray
    kept: IntArray

    @staticmethod
    def fit(tables: Tables, edges: Edges, split: TrainingSplit, n_classes: int) -> tuple["Design", FloatArray]:
        """Also give the rows of `split.train`. Of summaries that are equal on those rows, the first is kept."""
        y = np.full(len(split.y), NO_LABEL, np.int32)
        y[split.train] = split.y[split.train]
        counts = np.bincount(y[split.train], minlength=n_classes) + 0.5
        whole = Design(tables, y, counts / counts.sum(), np.arange(0))
        rows = whole._reader(edges)(split.train)
        distinct: dict[bytes, int] = {}
        for k in range(rows.shape[1]):
            column = np.where(np.isnan(rows[:, k]), np.inf, rows[:, k].round(5) + 0)
            if (column != column[0]).any():
                distinct.setdefault(hashlib.sha256(column.tobytes()).digest(), k)
        kept = np.array(list(distinct.values()) or [0])
        return replace(whole, kept=kept), rows[:, kept]

    def keeping(self, columns: BoolArray) -> "Design":
        return replace(self, kept=self.kept[columns])

    def apply(self, model: Callable[[FloatArray], FloatArray], edges: Edges, nodes: IntArray | None) -> FloatArray:
        """Compute [len(nodes), C] from a few rows at a time."""
        nodes, read = np.arange(len(self.y)) if nodes is None else nodes, self._reader(edges)
        logits = np.empty((len(nodes), len(self.prior)), np.float32)
        for start in range(0, len(nodes), _CHUNK):
            logits[start : start + _CHUNK] = model(read(nodes[start : start + _CHUNK])[:, self.kept])
        return logits

    def names(self, edges: Edges) -> list[str]:
        """Name each kept summary by the uploaded column behind it."""
        names = self.tables.under(edges).names
        return [names[k] if k < len(names) else neighbour_labels.NAME for k in self.kept]

    def state(self) -> StateDict:
        told = np.flatnonzero(self.y != NO_LABEL)
        return {"told": told, "classes": self.y[told], "prior": self.prior, "kept": self.kept}

    @staticmethod
    def restore(tables: Tables, state: StateDict) -> "Design":
        return Design(tables, tables.labels(state["told"], state["classes"]), state["prior"], state["kept"])

    def _reader(self, edges: Edges) -> Callable[[IntArray], FloatArray]:
        summaries = self.tables.under(edges)
        labels = NeighbourLabels(summaries.paths, self.y, self.prior)
        return lambda nodes: np.hstack([summaries.of(nodes), labels.of(nodes)])
