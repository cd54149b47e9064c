"""One node among its neighbours."""

from typing import Any

import numpy as np
from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.api.context import Finished
from app.api.schemas import Limit
from app.errors import NotFound
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.reporting.tables import as_decimal

router = APIRouter(prefix="/jobs/{job_id}", tags=["Acting on the result"])


class Prediction(BaseModel):
    id: str
    predicted: str
    confidence: float
    p_unknown: float
    label: str | None = Field(description="The class that the job was given for this node.")


class Neighbour(Prediction):
    input_weight: float = Field(description="The mean of the rows that name this pair.")
    multiplier: float
    weight: float


class Node(Prediction):
    probs: dict[str, float]
    degree: int = Field(description="All neighbours, listed or not.")
    neighbours: list[Neighbour] = Field(description="The most lowered first, and then the heaviest.")


@router.get("/nodes/{node_id:path}")
def get_node(node_id: str, results: Finished, limit: Limit = 100) -> Node:
    """Percent-encode the id; slashes may stay as they are."""
    graph, predictions, multipliers = results.graph(), results.predictions(), results.multiplier()
    found = np.flatnonzero(graph.node_ids == np.array(node_id, object))
    if not len(found):
        raise NotFound(f"The graph of this job has no node {node_id!r}; ids are matched exactly as uploaded.")
    node = int(found[0])

    def describe(k: int) -> dict[str, Any]:
        return {
            "id": graph.node_ids[k],
            "predicted": predictions.classes[predictions.predicted[k]],
            "confidence": predictions.confidence[k],
            "p_unknown": predictions.p_unknown[k],
            "label": None if predictions.given[k] == NO_LABEL else predictions.classes[predictions.given[k]],
        }

    rows = np.flatnonzero((graph.source == node) != (graph.target == node))
    ends = np.where(graph.source[rows] == node, graph.target[rows], graph.source[rows])
    others, first, pair = np.unique(ends, return_index=True, return_inverse=True)
    weight = np.bincount(pair, graph.weight[rows]) / np.bincount(pair)
    multiplier = np.ones(len(others)) if multipliers is None else as_decimal(multipliers[rows[first]])
    neighbours = [
        Neighbour(
            **describe(others[k]), input_weight=weight[k], multiplier=multiplier[k], weight=weight[k] * multiplier[k]
        )
        for k in np.lexsort((-weight, multiplier))[:limit]
    ]
    probs = dict(zip(predictions.classes, predictions.probs[node].tolist(), strict=True))
    return Node(**describe(node), probs=probs, degree=len(others), neighbours=neighbours)
