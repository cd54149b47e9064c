"""Nodes that a graph has, laid out as a request's new ones."""

from dataclasses import replace

import numpy as np

from gerdq_core.base.arrays import IntArray
from gerdq_core.data.graph import Graph
from gerdq_core.formats.new_nodes.rows import Patch
from gerdq_core.open_world.few_edges import shuffled_edges


def patch_of(graph: Graph, nodes: IntArray, copy: IntArray, rows: IntArray, owners: IntArray) -> Patch:
    """Make new nodes with the columns of `nodes`.

    The new node `copy[k]` has edge row `rows[k]` in place of `owners[k]`.
    """
    count, sends = len(nodes), graph.source[rows] == owners
    old, other = np.unique(np.where(sends, graph.target[rows], graph.source[rows]), return_inverse=True)
    source, target = np.where(sends, copy, count + other), np.where(sends, count + other, copy)
    around = replace(
        graph.with_rows(rows), source=source, target=target, node_ids=np.full(count + len(old), "", object)
    )
    return Patch(replace(graph.with_nodes(nodes).with_rows(rows[:0]), node_type=None), around, old, ())


def with_few_edges(graph: Graph, nodes: IntArray, most: int) -> Patch:
    """Copy the nodes, each with at most that many of its edges, with all their rows."""
    copy, entry, turn = shuffled_edges(graph.edges, nodes)
    copy, edges = copy[turn < most], graph.edges.edge[entry[turn < most]]
    rows = np.flatnonzero(np.isin(graph.edge_of_row, edges))
    rows = rows[np.argsort(graph.edge_of_row[rows], kind="stable")]
    first, last = (np.searchsorted(graph.edge_of_row[rows], edges, side) for side in ("left", "right"))
    copy = np.repeat(copy, last - first)
    rows = rows[np.arange(len(copy)) + np.repeat(last - np.cumsum(last - first), last - first)]
    return patch_of(graph, nodes, copy, rows, nodes[copy])
