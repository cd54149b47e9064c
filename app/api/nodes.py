"""One node among its neighbours: with its prediction, or as an item to label without it."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal
from unicodedata import normalize

import numpy as np
from fastapi import APIRouter, Query, Request

from app.api.context import Finished
from app.api.schemas import Cursor, Limit, next_cursor, position
from app.errors import NotFound
from app.store import audits
from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.base.quoting import listing, quoted
from gerdq_core.client.replies.nodes import EdgeRow, Item, ItemNeighbour, Neighbour, Node
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.guarantees.review import is_queued
from gerdq_core.reporting.tables import as_decimal

router = APIRouter(prefix="/jobs/{job_id}", tags=["Acting on the result"])

_SHOWN_ROWS = 3
Order = Annotated[Literal["multiplier", "relevance"], Query(description="The most lowered first, or the most telling.")]
NodeId = Annotated[str, Query(description="If no id is exactly this, accents, case and outer spaces are ignored.")]


@router.get("/nodes/{node_id:path}")
def get_node(
    node_id: str, results: Finished, limit: Limit = 100, cursor: Cursor = None, by: Order = "multiplier"
) -> Node:
    """Percent-encode the id; slashes may stay as they are."""
    node, predictions, multipliers = find(results, node_id), results.predictions(), results.multiplier()
    others, rows, pair, weight = _neighbours(results.graph(), node)
    multiplier = (
        np.ones(len(others))
        if multipliers is None
        else as_decimal(np.bincount(pair, multipliers[rows]) / np.bincount(pair))
    )
    start = position(cursor) or 0
    # Labelled neighbours of the rarer classes say most, and then those whose edges the model reads most.
    sizes = np.bincount(predictions.given + 1, minlength=len(predictions.classes) + 1)
    sizes[0] = len(predictions.given) + 1
    order = (-weight * multiplier, sizes[predictions.given[others] + 1]) if by == "relevance" else (-weight, multiplier)
    page = np.lexsort(order)[start : start + limit]

    def predicted(k: int) -> dict[str, Any]:
        if not predictions.classified[k]:
            return {"target": False, "predicted": "", "confidence": 0, "p_unknown": 0}
        figures = {"confidence": predictions.confidence[k], "p_unknown": predictions.p_unknown[k]}
        return {"target": True, "predicted": predictions.classes[predictions.predicted[k]], **figures}

    own, *around = _describe(results, [node, *others[page]])
    around = [each | link for each, link in zip(around, _links(results, node, rows, pair, page), strict=True)]
    weights = (
        {"input_weight": weight[k], "multiplier": multiplier[k], "weight": weight[k] * multiplier[k]} for k in page
    )
    probs = dict(zip(predictions.classes, predictions.probs[node].tolist(), strict=True))
    found = results.stored_report().report.open_world
    return Node(
        **own,
        **predicted(node),
        probs=probs if predictions.classified[node] else {},
        label_used=predictions.label_used[node],
        p_unknown_estimated=found.estimated and not (found.is_unsupported and not predictions.p_unknown[node]),
        degree=len(others),
        neighbours=tuple(
            Neighbour(**each, **predicted(k), **edge)
            for each, k, edge in zip(around, others[page], weights, strict=True)
        ),
        next_cursor=next_cursor(start + limit, len(others)),
    )


@router.get("/node")
def find_node(
    id: NodeId, results: Finished, limit: Limit = 100, cursor: Cursor = None, by: Order = "multiplier"
) -> Node:
    """The same as `nodes/{node_id}`, for any id: a browser cannot put `.` or `..` in a path."""
    return get_node(id, results, limit, cursor, by)


@router.get("/item")
def get_item(id: NodeId, results: Finished, request: Request, limit: Limit = 100, cursor: Cursor = None) -> Item:
    """A node and its neighbours as they were uploaded, for labelling. It holds nothing that the model said."""
    node = find(results, id) if "read" in request.state.scopes else _to_label(results, id)
    start = position(cursor) or 0
    others, rows, pair, weight = _neighbours(results.graph(), node)
    page = np.argsort(-weight, kind="stable")[start : start + limit]
    own, *around = _describe(results, [node, *others[page]])
    around = [each | link for each, link in zip(around, _links(results, node, rows, pair, page), strict=True)]
    neighbours = tuple(ItemNeighbour(**each, input_weight=weight[k]) for each, k in zip(around, page, strict=True))
    return Item(**own, degree=len(others), neighbours=neighbours, next_cursor=next_cursor(start + limit, len(others)))


def _to_label(results: Finished, node_id: str) -> int:
    """A key that may only label sees the nodes of an audit or the queue, and cannot tell whether others exist."""
    node = results.positions().get(node_id)
    with results.db.read() as tx:
        audited = any(node in each.nodes for each in audits.of_job(tx, results.job.id))
    if node is None or not (audited or is_queued(results.predictions(), node)):
        raise NotFound(f"No audit or review of this job asks for a label of {quoted(node_id)}.")
    return node


def find(results: Finished, node_id: str) -> int:
    positions = results.positions()
    if node_id in positions:
        return positions[node_id]
    wanted = _loosely(node_id)
    alike = [other for other in positions if _loosely(other) == wanted]
    if len(alike) != 1:
        hint = f"; it has {listing(alike)}" if alike else ""
        raise NotFound(f"The graph of this job has no node {quoted(node_id)}{hint}.")
    return positions[alike[0]]


def _loosely(node_id: str) -> str:
    return normalize("NFC", node_id).strip().casefold()


def _neighbours(graph: Graph, node: int) -> tuple[IntArray, IntArray, IntArray, FloatArray]:
    """The distinct neighbours; the node's edge rows, with the neighbour of each; and each neighbour's mean weight."""
    rows = np.flatnonzero((graph.source == node) != (graph.target == node))
    ends = np.where(graph.source[rows] == node, graph.target[rows], graph.source[rows])
    others, pair = np.unique(ends, return_inverse=True)
    return others, rows, pair, np.bincount(pair, graph.weight[rows]) / np.bincount(pair)


def _links(results: Finished, node: int, rows: IntArray, pair: IntArray, page: IntArray) -> list[dict[str, Any]]:
    """The edge rows to each neighbour on the page."""
    order, counts = np.argsort(pair, kind="stable"), np.bincount(pair)
    starts = counts.cumsum() - counts
    shown = [rows[order[starts[k] : starts[k] + min(counts[k], _SHOWN_ROWS)]] for k in page]
    table = results.stored_graph.attributes(np.concatenate(shown), "edges") if shown else None
    cells, source = iter(() if table is None else table.to_pylist()), results.graph().source
    return [
        {
            "n_edges": counts[k],
            "edges": [EdgeRow(outgoing=source[row] == node, attributes=next(cells, {})) for row in part],
        }
        for k, part in zip(page, shown, strict=True)
    ]


def _describe(results: Finished, nodes: Sequence[int]) -> list[dict[str, Any]]:
    graph, predictions, columns = results.graph(), results.predictions(), results.attributes(np.array(nodes))
    return [
        {
            "id": graph.node_ids[k],
            "type": None if graph.node_type is None else graph.node_type_names[graph.node_type[k]],
            "label": None if predictions.given[k] == NO_LABEL else predictions.classes[predictions.given[k]],
            "attributes": {name: cells[row] for name, cells in columns.items()},
        }
        for row, k in enumerate(nodes)
    ]
