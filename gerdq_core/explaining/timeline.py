"""Explaining a node as of a time. Parts of its star are swapped with those of typical stars."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray, TextArray
from gerdq_core.base.times import DAY
from gerdq_core.explaining import words
from gerdq_core.explaining.reasons import Kind
from gerdq_core.explaining.shapley import effects, typical_of
from gerdq_core.timeline.plan import LABELS, Feature, Plan
from gerdq_core.timeline.unrolling import Stars


class TimelineReasons:
    def __init__(self, plan: Plan, node_ids: TextArray, sample: Stars, predict: Callable[[Stars], FloatArray]) -> None:
        """`predict` gives the stars' probabilities and p_unknown."""
        self._plan, self._ids, self._sample, self._predict, self._scores = (
            plan,
            node_ids,
            sample,
            predict,
            predict(sample),
        )
        subjects: list[tuple[Kind, str]] = [
            ("edges", f.stream.name) if f.stream else ("column", f.column) for f in plan.features
        ]
        self._parts = list(dict.fromkeys(subjects))
        self._part = np.array(list(map(self._parts.index, subjects)))

    def explain(
        self, star: Stars, event: int, class_name: str
    ) -> tuple[float, FloatArray, Callable[[int], tuple[Kind, str, str]]]:
        """Give the base, each part's effect, and what tells a part in words. `star` has one row."""
        typical = self._sample.take(typical_of(self._scores[:, event]))
        differs = (np.nan_to_num(typical.own, nan=np.pi) != np.nan_to_num(star.own, nan=np.pi)).any(axis=0)
        own, near = np.unique(self._part[differs]), np.unique(star.neighbour[0])
        of_columns = np.where(np.isin(self._part, own), np.searchsorted(own, self._part), -1)
        of_places = len(own) + np.searchsorted(near, star.neighbour[0])

        def evaluate(is_own: BoolArray, chosen: IntArray) -> FloatArray:
            is_own, other = np.c_[is_own, np.ones(len(is_own), bool)], typical.take(chosen)
            kept = is_own[:, of_places]
            mixed = {
                name: np.where(kept, getattr(star, name), getattr(other, name))
                for name in ("neighbour", "row", "stream", "age")
            }
            records = np.where(is_own[:, of_columns], star.own, other.own)
            return self._predict(
                replace(other, own=records, near=np.where(kept[:, :, None], star.near, other.near), **mixed)
            )[:, event]

        def told(part: int) -> tuple[Kind, str, str]:
            if part >= len(own):
                return self._neighbour(star, int(near[part - len(own)]))
            kind, name = self._parts[own[part]]
            columns = np.flatnonzero(self._part == own[part])
            fact = self._edges if kind == "edges" else self._labels if name == LABELS else self._column
            return kind, name, fact(name, columns, star.own[0])

        return *effects(evaluate, len(own) + len(near)), told

    def _usual(self, column: int) -> float:
        values = self._sample.own[:, column]
        return float(np.median(known)) if len(known := values[~np.isnan(values)]) else np.nan

    def _strangest(self, columns: list[int], record: FloatArray) -> int:
        """The column in which the node lies furthest from the middle of the sample."""
        sample, own = self._sample.own[:, columns], record[columns]
        lead = np.abs((sample < own).sum(axis=0) - (sample > own).sum(axis=0))
        return columns[int(lead.argmax())]

    def _column(self, name: str, columns: IntArray, record: FloatArray) -> str:
        first, features = self._plan.features[columns[0]], self._plan.features
        if first.statistic == "age":
            what = "The node came to be" if name == "time" else f"{name} was"
            return (
                f"{what} {words.counted(record[columns[0]], 'day')} ago; typical is "
                f"{words.number(self._usual(columns[0]))}"
            )
        if first.statistic == name:
            return f"{name} is {words.number(record[columns[0]])}; typical is {words.number(self._usual(columns[0]))}"
        levels = [
            features[k].statistic[len(name) + 1 :]
            for k in columns
            if record[k] and features[k].statistic[len(name) :][:1] in ("=", ":")
        ]
        return f"{name} is {', '.join(levels[:5])}" if levels else f"The value of {name}"

    def _labels(self, _: str, columns: IntArray, record: FloatArray) -> str:
        ever = {self._plan.features[k].statistic: record[k] for k in columns if self._plan.features[k].window == np.inf}
        if not ever["count"]:
            return "No earlier label of it is known"
        shares = {name: ever[f"mean {name}"] for name in self._plan.label_classes}
        name = max(shares, key=lambda name: shares[name])
        count = round(shares[name] * ever["count"])
        return f"Was {name} in {count:,} of its {words.counted(ever['count'], 'earlier label')}"

    def _edges(self, name: str, columns: IntArray, record: FloatArray) -> str:
        features, thing = self._plan.features, "edge" if name == "edges" else f"{name} edge"
        counts = [k for k in columns.tolist() if features[k].statistic == "count"]
        if not record[counts].any():
            return f"Has no {thing} yet"
        k = self._strangest(counts, record)
        verb = "Sent" if (stream := features[k].stream) and stream.outgoing else "Received"
        facts = [
            f"{verb} {words.counted(record[k], thing)} {_when(features[k])}, where typical is "
            f"{words.number(self._usual(k))}"
        ]
        for statistic in ("since last", "mean"):
            if known := [k for k in columns.tolist() if features[k].statistic == statistic and not np.isnan(record[k])]:
                k = self._strangest(known, record)
                facts.append(self._fact(k, float(record[k])))
        return "; ".join(facts)

    def _fact(self, k: int, value: float) -> str:
        feature, usual = self._plan.features[k], self._usual(k)
        if feature.statistic == "since last":
            return f"the last was {words.counted(value, 'day')} ago (typical {words.number(usual)})"
        column, is_flag, category = feature.column.partition("=")
        if is_flag and column:
            return f"{column} is {category} for {value:.0%} of them {_when(feature)} (typical {usual:.0%})"
        return f"{feature.column} averages {words.number(value)} {_when(feature)} (typical {words.number(usual)})"

    def _neighbour(self, star: Stars, node: int) -> tuple[Kind, str, str]:
        if node < 0:
            return "edges", "edges", f"Has only {words.counted(int(star.present.sum()), 'edge')} to learn from"
        place, name = (
            int((star.neighbour[0] == node).argmax()),
            self._ids[node] if node < len(self._ids) else "a new node",
        )
        stream, age = self._plan.streams[star.stream[0, place]], float(star.age[0, place])
        link = ("" if stream.name == "edges" else f" by {stream.name}") + (
            "" if np.isnan(age) else f" {words.counted(age, 'day')} ago"
        )
        record = np.full(len(self._plan.features), np.nan)
        record[self._plan.heard] = star.near[0, place]
        told = np.flatnonzero([each.column == LABELS and not each.stream for each in self._plan.features])
        theirs = f"; {self._labels('', told, record)}" if len(told) and np.nansum(record[told]) else ""
        return "neighbour", name, f"Linked{link} to {name}{theirs}"


def _when(feature: Feature) -> str:
    if feature.window == np.inf:
        return "in all"
    hours = feature.window < 1 and feature.window * DAY > 0
    return f"in the last {words.counted(feature.window * (24 if hours else 1), 'hour' if hours else 'day')}"
