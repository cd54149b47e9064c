"""Explaining a snapshot's node.

Each mixture of it and a typical node is predicted as a new node, apart from the others.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.data.predictions import Predictions
from gerdq_core.data.schema import owners
from gerdq_core.explaining import words
from gerdq_core.explaining.reasons import Kind
from gerdq_core.explaining.shapley import effects, typical_of
from gerdq_core.formats.new_nodes.rows import Patch

_SAMPLE = 300
_MOST_ROWS = 48
"""Of more edge rows of one type, as a hub has, a sample is read."""
_FEW_NEIGHBOURS = 4
"""Without edge types, so many neighbours can be reasons of their own."""


@dataclass(frozen=True, eq=False)
class Case:
    """One `node`, and its edge `rows`.

    For each row: the `other` end's position in the graph, and whether it `sends`.
    """

    node: Graph
    rows: Graph
    other: IntArray
    sends: BoolArray

    @property
    def types(self) -> IntArray:
        return np.zeros(len(self.other), int) if self.rows.edge_type is None else self.rows.edge_type

    def take(self, rows: IntArray) -> "Case":
        return Case(self.node, self.rows.with_rows(rows), self.other[rows], self.sends[rows])


class SnapshotReasons:
    def __init__(
        self, graph: Graph, served: Predictions, given: IntArray, predict: Callable[[Patch], FloatArray]
    ) -> None:
        """`given` [N] are the labels that the model may read. `predict` gives a patch's probabilities and p_unknown."""
        self._graph, self._served, self._given, self._predict = graph, served, given, predict
        ends = np.concatenate([graph.source, graph.target])
        self._entries = np.argsort(ends, kind="stable").astype(np.int64)
        self._starts = np.r_[0, np.bincount(ends, minlength=len(graph.node_ids)).cumsum()]
        self._fields = graph.schema.nodes
        self._owner = np.array(owners(self._fields, graph.feature_names), int)
        self._samples: dict[int, _Sample] = {}

    def case(self, node: int) -> Case:
        graph, entries = self._graph, self._entries[self._starts[node] : self._starts[node + 1]]
        rows, sends = entries % len(graph.source), entries < len(graph.source)
        other = np.where(sends, graph.target[rows], graph.source[rows])
        return Case(
            graph.with_nodes(np.array([node])),
            graph.with_rows(rows[other != node]),
            other[other != node],
            sends[other != node],
        )

    @staticmethod
    def new_case(patch: Patch, node: int) -> Case:
        """A request's node, without its edges to other new ones."""
        around, count = patch.graph, len(patch.nodes.node_ids)
        other = np.where(around.source == node, around.target, around.source)
        rows = np.flatnonzero(((around.source == node) | (around.target == node)) & (other >= count))
        return Case(
            patch.nodes.with_nodes(np.array([node])),
            around.with_rows(rows),
            patch.old[other[rows] - count],
            around.source[rows] == node,
        )

    def explain(
        self, case: Case, event: int, class_name: str
    ) -> tuple[float, FloatArray, Callable[[int], tuple[Kind, str, str]]]:
        """Give the base, each part's effect, and what tells a part in words."""
        sample = self._sample(0 if case.node.node_type is None else int(case.node.node_type[0]))
        scores = np.c_[self._served.probs[sample.nodes], self._served.p_unknown[sample.nodes]][:, event]
        cases = [self._bounded(each) for each in (case, *map(self.case, sample.nodes[typical_of(scores)].tolist()))]
        features = np.vstack([each.node.features.toarray() for each in cases])
        differs = (np.nan_to_num(features[1:], nan=np.pi) != np.nan_to_num(features[0], nan=np.pi)).any(axis=0)
        columns, types = np.unique(self._owner[differs]), np.unique(np.concatenate([each.types for each in cases]))
        apart = self._apart(cases[0], event)
        # The parts are the types of edge, the neighbours that stand apart, and then the columns.
        of_rows = [np.searchsorted(types, each.types) for each in cases]
        for k, neighbour in enumerate(apart):
            of_rows[0][cases[0].other == neighbour] = len(types) + k
        first = len(types) + len(apart)
        of_features = first + np.minimum(np.searchsorted(columns, self._owner), max(len(columns) - 1, 0))

        def evaluate(is_own: BoolArray, typical: IntArray) -> FloatArray:
            is_own = np.c_[is_own, np.ones(len(is_own), bool)]
            mixed = np.where(is_own[:, of_features], features[0], features[1 + typical])
            kept = [
                is_own[:, of_rows[0]],
                *(~is_own[:, part] & (typical == k)[:, None] for k, part in enumerate(of_rows[1:])),
            ]
            texts = {
                name: np.where(
                    is_own[:, of_features[self._owner == self._place[name]][0]],
                    text[0],
                    np.array([each.node.texts[name][0] for each in cases[1:]], object)[typical],
                )
                for name, text in case.node.texts.items()
                if name in self._place
            }
            return self._predict(self._patch(cases, mixed, texts, *np.nonzero(np.hstack(kept))))[:, event]

        def told(part: int) -> tuple[Kind, str, str]:
            if part >= first:
                own = self._owner == columns[part - first]
                field, names = self._fields[columns[part - first]], np.array(self._graph.feature_names, object)[own]
                return (
                    "column",
                    field.name,
                    words.column_fact(field, names.tolist(), features[0, own], sample.features[:, own]),
                )
            if part >= len(types):
                return self._neighbour(case, int(apart[part - len(types)]), class_name)
            rows = np.flatnonzero((case.types == types[part]) & ~np.isin(case.other, apart))
            if len(np.unique(case.other[rows])) == 1:
                return self._neighbour(case.take(rows), int(case.other[rows[0]]), class_name)
            return self._edges(case.take(rows), int(types[part]), sample, class_name, bool(len(apart)))

        return *effects(evaluate, first + len(columns)), told

    @cached_property
    def _place(self) -> dict[str, int]:
        return {each.name: k for k, each in enumerate(self._fields)}

    def _sample(self, node_type: int) -> "_Sample":
        if node_type not in self._samples:
            graph, chosen = self._graph, self._served.served
            alike = chosen & (True if graph.node_type is None else graph.node_type == node_type)
            nodes = np.random.default_rng(0).permutation(np.flatnonzero(alike if alike.any() else chosen))[:_SAMPLE]
            counts = [
                np.bincount(self.case(node).types, minlength=max(len(graph.edge_type_names), 1)) for node in nodes[:100]
            ]
            self._samples[node_type] = _Sample(nodes, graph.features[nodes], np.median(counts, axis=0))
        return self._samples[node_type]

    @staticmethod
    def _bounded(case: Case) -> Case:
        if len(case.other) <= _MOST_ROWS:
            return case
        groups = (np.flatnonzero(case.types == kind) for kind in np.unique(case.types))
        return case.take(np.concatenate([rows[:: -(-len(rows) // _MOST_ROWS)] for rows in groups]))

    def _apart(self, case: Case, event: int) -> IntArray:
        """Without edge types, choose the neighbours that speak most for the class."""
        if len(self._graph.edge_type_names) > 1:
            return case.other[:0]
        near = np.unique(case.other)
        scores = np.c_[self._served.probs[near], self._served.p_unknown[near]][:, event] + (self._given[near] == event)
        return (
            near[np.argsort(-scores, kind="stable")[:_FEW_NEIGHBOURS]] if len(near) <= 3 * _FEW_NEIGHBOURS else near[:0]
        )

    def _patch(self, cases: list[Case], features: FloatArray, texts: dict, variant: IntArray, row: IntArray) -> Patch:
        """Give each variant those `row`s of the cases' edges, to a copy of the graph of its own."""

        def joined(name: str) -> np.ndarray:
            return np.concatenate([getattr(each.rows, name) for each in cases])[row]

        count, template = len(features), cases[0].rows
        others, sends = (np.concatenate([getattr(each, name) for each in cases])[row] for name in ("other", "sends"))
        old, end = np.unique(variant * len(self._graph.node_ids) + others, return_inverse=True)
        around = replace(
            template,
            node_ids=np.full(count + len(old), "", object),
            source=np.where(sends, variant, count + end),
            target=np.where(sends, count + end, variant),
            weight=joined("weight"),
            edge_type=None if template.edge_type is None else joined("edge_type"),
            edge_features=None
            if template.edge_features is None
            else sp.vstack([each.rows.edge_features for each in cases], "csr")[row],
        )
        nodes = replace(
            cases[0].node.with_rows(row[:0]),
            node_ids=around.node_ids[:count],
            features=sp.csr_array(features),
            texts=texts,
        )
        return Patch(nodes, around, old, ())

    def _labels(self, nodes: IntArray) -> list[str]:
        return [self._served.classes[k] for k in self._given[np.unique(nodes)] if k != NO_LABEL]

    def _neighbour(self, case: Case, node: int, class_name: str) -> tuple[Kind, str, str]:
        name, graph = self._graph.node_ids[node], self._graph
        kind = case.rows.edge_type_names[case.types[case.other == node][0]] if case.rows.edge_type_names else ""
        by = f" by {kind}" if kind else ""
        if own := self._labels(np.array([node])):
            return "neighbour", name, f"Linked{by} to {name}, which is labelled {own[0]}"
        rows = self._entries[self._starts[node] : self._starts[node + 1]][:100_000] % len(graph.source)
        around = np.setdiff1d(np.r_[graph.source[rows], graph.target[rows]], node)
        theirs = self._labels(around[graph.node_ids[around] != case.node.node_ids[0]])
        if theirs and not self._served.classified[node]:
            return "neighbour", name, f"Shares {name}{by} with {words.labelled(theirs, class_name)}"
        looks = (
            f", which looks like {self._served.classes[self._served.predicted[node]]}"
            if self._served.classified[node]
            else ""
        )
        return "neighbour", name, f"Linked{by} to {name}{looks}"

    def _edges(self, case: Case, code: int, sample: "_Sample", class_name: str, others: bool) -> tuple[Kind, str, str]:
        names, rows = case.rows.edge_type_names, case.rows
        kind, total = names[code] if names else "", ""
        amounts = [each.name for each in self._graph.schema.edges if each.kind == "number"]
        if amounts and rows.edge_features is not None and len(case.other):
            values = rows.edge_features[:, [rows.edge_feature_names.index(amounts[0])]].toarray()
            if np.isfinite(values).any():
                total = f", with {amounts[0]} {words.number(float(np.nansum(values)))} in all"
        if labels := self._labels(case.other):
            total += f", linking it to {words.labelled(labels, class_name)}"
        usual = sample.edges[code] if code < len(sample.edges) else 0
        counts = int(case.sends.sum()), int((~case.sends).sum())
        return (
            "edges",
            kind or "edges",
            words.edges_fact(f"other {kind}".strip() if others else kind, *counts, usual, rows.directed, total),
        )


@dataclass(frozen=True, eq=False)
class _Sample:
    """Some `nodes` of one type, their `features`, and their median number of `edges` of each type."""

    nodes: IntArray
    features: sp.csr_array
    edges: FloatArray
