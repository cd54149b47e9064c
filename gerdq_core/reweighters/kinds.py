"""Naming the kinds of edge that a policy lowered."""

import numpy as np

from gerdq_core.base.arrays import FloatArray
from gerdq_core.data.findings import EdgeKind
from gerdq_core.data.graph import Graph
from gerdq_core.features.edge_kinds import EdgeKinds

_LOWERED = 0.7
"""A kind is named when its median multiplier is at most this share of the other rows'."""
_FEWEST_ROWS = 10


def lowered_kinds(graph: Graph, multiplier: FloatArray) -> tuple[EdgeKind, ...]:
    """List the kinds that fell clearly below the other rows, the lowest first. `multiplier` is [E] or [2, E]."""
    kinds, proper, by_row = EdgeKinds.fit(graph), graph.edge_of_row >= 0, graph.per_row(multiplier)
    raw, found = kinds.raw(graph), []
    for kind in (*kinds.of_type(graph), *kinds.of_value(raw, kinds.columns.scores(raw), most=None)):
        own, others = by_row[proper & kind.rows], by_row[proper & ~kind.rows]
        if min(len(own), len(others)) >= _FEWEST_ROWS and np.median(own) <= _LOWERED * np.median(others):
            found.append(EdgeKind(kind.name, len(own), float(np.median(own)), float(np.median(others))))
    return tuple(sorted(found, key=lambda kind: kind.multiplier / kind.others))


def sentence(kinds: tuple[EdgeKind, ...]) -> str:
    """Say which kinds fell most; nothing when none stands out."""
    named = [f"{kind.name} (median {kind.multiplier:.2g}, the other rows {kind.others:.2g})" for kind in kinds[:3]]
    return f" It lowered most the edges with {'; '.join(named)}." if named else ""
