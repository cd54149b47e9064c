"""The labels of a timeline: many for a node, each as of a time."""

from dataclasses import dataclass, replace

import numpy as np

from gerdq_core.base.arrays import BoolArray, IntArray
from gerdq_core.base.times import NO_TIME, Times

ASKED = -1
"""In place of a class: the row asks for a prediction."""


@dataclass(frozen=True, eq=False)
class TimedLabels:
    """One row for each node and time, in the uploaded order.

    Shapes:
        node: [L] positions in the graph.
        time: [L] as of when the row holds.
        y: [L] positions in the label set's classes, or ASKED.
        known_at: [L] when the label was learned, or NO_TIME: such a label is never an input.
        is_test: [L] labels that only score the job. Their rows are asked too.
    """

    node: IntArray
    time: Times
    y: IntArray
    known_at: Times
    is_test: BoolArray

    @staticmethod
    def asking(node: IntArray, time: Times) -> "TimedLabels":
        count = len(node)
        return TimedLabels(node, time, np.full(count, ASKED, np.int32), np.full(count, NO_TIME), np.zeros(count, bool))

    def __len__(self) -> int:
        return len(self.node)

    @property
    def labelled(self) -> BoolArray:
        return self.y != ASKED

    @property
    def asked(self) -> BoolArray:
        return ~self.labelled | self.is_test

    def take(self, rows: IntArray | BoolArray) -> "TimedLabels":
        return TimedLabels(*(column[rows] for column in vars(self).values()))

    def followed_by(self, more: "TimedLabels") -> "TimedLabels":
        return TimedLabels(*map(np.concatenate, zip(vars(self).values(), vars(more).values(), strict=True)))

    def recoded(self, codes: IntArray | list[int]) -> "TimedLabels":
        """Give class k the number `codes[k]`."""
        return replace(self, y=np.array([*codes, ASKED], np.int32)[self.y])

    def first_alike(self) -> IntArray:
        """Find [L] the first row with each row's node and time."""
        order = np.lexsort((self.time, self.node))
        starts = np.ones(len(self), bool)
        starts[1:] = (np.diff(self.node[order]) != 0) | (np.diff(self.time[order]) != 0)
        first = np.empty(len(self), np.int64)
        first[order] = order[starts][np.cumsum(starts) - 1]
        return first

    def find(self, other: "TimedLabels") -> IntArray:
        """Find the row with the node and time of each of the `other` rows, or -1."""
        first = self.followed_by(other).first_alike()[len(self) :]
        return np.where(first < len(self), first, -1)
