"""Nodes' columns as far as their features tell them, for a graph that was stored without its table."""

import re
from collections.abc import Sequence

import numpy as np

from gerdq_core.base.arrays import IntArray
from gerdq_core.data.graph import Graph

_MOST_COLUMNS = 100
_PARTS = re.compile(r"([^=:]*)([=:]?)(.*)", re.DOTALL)


def readable_features(names: Sequence[str]) -> list[int]:
    """The features that mean something to a person: all but the entries of a vector."""
    return [k for k, name in enumerate(names) if not re.search(r"\[\d+\]$", name)]


def columns_from_features(graph: Graph, nodes: IntArray) -> dict[str, list[str | None]]:
    """A number as it is, a category by its value, and a text by its words in alphabetical order."""
    groups: dict[str, list[int]] = {}
    parts = [_PARTS.findall(name)[0] for name in graph.feature_names]
    for k in readable_features(graph.feature_names):
        groups.setdefault(parts[k][0], []).append(k)
    rows, columns = graph.features[nodes], {}
    for name, members in list(groups.items())[:_MOST_COLUMNS]:
        block, (_, kind, _) = rows[:, members], parts[members[0]]
        if kind:
            cells = np.split(block.indices, block.indptr[1:-1])
            joint = " " if kind == ":" else ", "
            columns[name] = [joint.join(sorted(parts[members[k]][2] for k in cell)) or None for cell in cells]
        else:
            columns[name] = [None if np.isnan(value) else f"{value:.7g}" for value in block.toarray()[:, 0]]
    return columns
