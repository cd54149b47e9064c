"""Nodes from the most confident down, and what accepting the first of them would give."""

from dataclasses import dataclass

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.data.predictions import Predictions


def is_worth_accepting(confidence: FloatArray | float, precision: float) -> BoolArray:
    """Precision is an average, so sure nodes could carry hopeless ones in. Below half the target, none gets in."""
    return np.asarray(confidence) >= precision / 2


@dataclass(frozen=True, eq=False)
class Ranking:
    """Shapes:
    confidence: [M] descending.
    precision: [M] the mean confidence of the first m + 1 nodes: the precision that the model expects of them.
    """

    confidence: FloatArray
    precision: FloatArray

    @staticmethod
    def of(predictions: Predictions, class_index: int | None = None) -> "Ranking":
        """Rank the nodes that a threshold counts by their confidence, or by one class's score in its place."""
        confidence = np.sort(predictions.score(class_index)[predictions.served])[::-1]
        return Ranking(confidence, confidence.cumsum() / np.arange(1, len(confidence) + 1))

    def __len__(self) -> int:
        return len(self.confidence)

    def accepted(self, threshold: FloatArray | float) -> IntArray:
        """How many nodes have at least this confidence."""
        return len(self) - np.searchsorted(self.confidence[::-1], np.asarray(threshold), side="left")

    def thresholds(self, shares: FloatArray, among: int) -> FloatArray:
        """The distinct thresholds that accept these shares of the first `among` nodes, from strict to loose."""
        ranks = np.clip(np.ceil(shares * among - 1e-9).astype(int), 1, among)
        return np.unique(self.confidence[ranks - 1])[::-1]

    @property
    def positives(self) -> float:
        """How many nodes the model expects to be of the class."""
        return self.positives_among(len(self))

    def positives_among(self, first: int) -> float:
        return first * float(self.precision[first - 1])

    def thresholds_for_recall(self, recalls: FloatArray) -> FloatArray:
        """The distinct strictest thresholds at which the model expects these recalls, from loose to strict."""
        found = self.confidence.cumsum()
        return np.unique(self.confidence[np.searchsorted(found, (recalls - 1e-12) * found[-1])])

    def estimate(self, precision: float) -> float | None:
        """The loosest threshold at which the model expects this precision. Tied nodes go in or out together."""
        last_of_tie = np.append(self.confidence[1:] < self.confidence[:-1], True)
        enough = np.flatnonzero(
            last_of_tie & (self.precision >= precision - 1e-12) & is_worth_accepting(self.confidence, precision)
        )
        return float(self.confidence[enough[-1]]) if len(enough) else None
