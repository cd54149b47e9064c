"""p_unknown on a timeline: how much further a record lies from the training period's than known nodes' did.

Each node is judged alone, so that no later node has a say. A known node's distance d to its nearest training records
has an exponential tail, which is fitted on the latest training rows. An unknown node's is flat. Their ratio gives the
odds.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gerdq_core.base.arrays import FloatArray, IntArray, blocks
from gerdq_core.base.times import DAY
from gerdq_core.timeline.plan import LABELS, Feature, Plan

_LANDMARKS, _REFERENCE, _NEAREST = 1500, 3000, 5
_TAIL = 0.05
_PRIOR = 0.01
_LEAST_DISTANCE = 2.0
"""One other category, or two deviations in one column, makes no new kind."""
_LEAST_SPREAD = (0.15, 0.3)
"""For a node's own columns, and for its events, which drift more."""
_FURTHEST = 8


@dataclass(frozen=True, eq=False)
class Novelty:
    """One view of the records: some `columns` under a robust `centre` and `scale`, and `landmarks` among them."""

    columns: IntArray
    centre: FloatArray
    scale: FloatArray
    landmarks: FloatArray
    tail: FloatArray
    """Where the known nodes' tail starts, and its mean length."""

    @staticmethod
    def fit(records: FloatArray, nodes: IntArray, plan: Plan, rng: np.random.Generator) -> list["Novelty"]:
        """Fit a view of the own columns and one of the events, on training `records` of `nodes` in order of time."""
        own = [
            k
            for k, each in enumerate(plan.features)
            if not each.stream and each.column != LABELS and each.statistic != "age"
        ]
        wanted = {("mean", np.inf), ("count", plan.windows[1] / DAY)}
        events = [k for k, each in enumerate(plan.features) if each.stream and (each.statistic, each.window) in wanted]
        views = (
            Novelty._of(records, nodes, np.array(part, int), spread, rng)
            for part, spread in zip((own, events), _LEAST_SPREAD, strict=True)
        )
        return [view for view in views if view]

    @staticmethod
    def _of(
        records: FloatArray, nodes: IntArray, columns: IntArray, spread: float, rng: np.random.Generator
    ) -> "Novelty | None":
        columns = columns[(~np.isnan(records[:, columns])).any(axis=0)]
        shuffled = rng.permutation(len(nodes))
        chosen = rng.permutation(shuffled[np.unique(nodes[shuffled], return_index=True)[1]])[:_LANDMARKS]
        if not len(columns) or len(chosen) < 4 * _NEAREST:
            return None
        low, centre, high = np.nanquantile(values := records[:, columns], [0.05, 0.5, 0.95], axis=0)
        is_whole = (np.nan_to_num(values) % 1 == 0).all(axis=0)
        scale = np.where(high > low, (high - low) / 3.3, np.nanstd(values, axis=0))
        scale = np.where(is_whole | (scale == 0), np.maximum(scale, 1), scale)
        view = Novelty(columns, centre, scale, np.zeros(0), np.zeros(2))
        view = Novelty(columns, centre, scale, view._points(records[chosen]), view.tail)
        latest = np.arange(len(nodes))[len(nodes) // 2 :][:: 1 + len(nodes) // (2 * _REFERENCE)]
        distances = np.sort(view._distances(records[latest], nodes[latest, None] == nodes[chosen]))
        start = distances[int((1 - _TAIL) * len(distances))]
        tail = max(start, _LEAST_DISTANCE), max((distances[distances >= start] - start).mean(), spread)
        return Novelty(columns, centre, scale, view.landmarks, np.array(tail))

    @staticmethod
    def p_unknown(views: Sequence["Novelty"], records: FloatArray, plan: Plan) -> FloatArray:
        """Compute it for each record. A node that has had a label of a known class is known, however it changes."""
        told = [k for k, each in enumerate(plan.features) if each == Feature(LABELS, "count", None, np.inf)]
        rows, odds = np.flatnonzero(records[:, told].sum(axis=1) == 0), np.zeros(len(records))
        for view in views:
            odds[rows] = np.maximum(odds[rows], view.odds(records[rows]))
        return odds / (1 + odds)

    def odds(self, records: FloatArray) -> FloatArray:
        """Compute [n] the odds of being unknown."""
        (start, length), distances = (
            self.tail,
            np.concatenate([self._distances(records[b]) for b in blocks(len(records), 4096)]),
        )
        return _PRIOR * length / (_TAIL * start) * np.exp(np.minimum((distances - start) / length, 30))

    def _points(self, records: FloatArray) -> FloatArray:
        """Standard scores, which grow only by their log far out."""
        scores = 2 * np.arcsinh((records[:, self.columns] - self.centre) / self.scale / 2)
        return np.nan_to_num(np.clip(scores, -_FURTHEST, _FURTHEST))

    def _distances(self, records: FloatArray, own: np.ndarray | None = None) -> FloatArray:
        points = self._points(records)
        squared = (points**2).sum(axis=1)[:, None] + (self.landmarks**2).sum(axis=1) - 2 * points @ self.landmarks.T
        squared = squared if own is None else np.where(own, np.inf, squared)
        return np.sqrt(np.maximum(np.partition(squared, _NEAREST - 1, axis=1)[:, _NEAREST - 1], 0))
