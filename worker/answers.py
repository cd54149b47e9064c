"""What the holder does with a loaded model. Each task takes JSON and gives JSON."""

import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from gerdq_core.data.graph import Graph
from gerdq_core.data.node_columns import Category, categories, numbers
from gerdq_core.pipeline.explainer import Explainer
from gerdq_core.pipeline.online import Answer, Predictor


@dataclass
class Served:
    """A job's model. What only some calls need is loaded by the first of them."""

    job_id: str
    predictor: Predictor
    load_graph: Callable[[], Graph]
    load_explainer: Callable[[Predictor], Explainer]
    _kept: dict[object, Any] = field(default_factory=dict)
    _lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def nbytes(self) -> int:
        return self.predictor.nbytes

    @property
    def is_cold(self) -> bool:
        return "explainer" not in self._kept

    def once(self, key: object, make: Callable[[], Any]) -> Any:
        if key not in self._kept:
            with self._lock:
                if key not in self._kept:
                    self._kept[key] = make()
        return self._kept[key]

    @property
    def explainer(self) -> Explainer:
        return self.once("explainer", lambda: self.load_explainer(self.predictor))


def predict(served: Served, body: dict[str, Any]) -> dict[str, Any]:
    return _predict(served, body)[0]


def serve(served: Served, body: dict[str, Any], value_column: str | None) -> dict[str, Any]:
    """Predict, and add what the ledger keeps of each node: its categories and its value."""
    reply, answer = _predict(served, body)
    if answer is None:
        return reply | {"ledger": {}}
    patch, count, rows = answer.patch, len(answer.patch.nodes.node_ids), []
    assert patch.asked is not None
    new = _columns(patch.nodes, value_column)
    for place in patch.asked[answer.predictions.classified].tolist():
        columns, values = (
            new
            if place < count
            else served.once(("columns", value_column), lambda: _columns(served.load_graph(), value_column))
        )
        node = place if place < count else patch.old[place - count]
        own = {name: each.values[each.codes[node]] for name, each in columns.items()}
        rows.append(
            {"categories": own, "value": None if values is None or np.isnan(values[node]) else float(values[node])}
        )
    return reply | {"ledger": {"kept": rows, "keeps_decisions": answer.predictions.decided is not None}}


def explain(served: Served, body: dict[str, Any]) -> list[dict[str, Any]]:
    explainer = served.explainer
    return [asdict(explainer.explain(node, body["class"])) for node in body["ids"]]


def overall(served: Served, _: dict[str, Any]) -> list[tuple[str, str, float]]:
    explainer = served.explainer
    return served.once("overall", explainer.overall)


TASKS: dict[str, Callable[..., Any]] = {task.__name__: task for task in (predict, serve, explain, overall)}


def _predict(served: Served, body: dict[str, Any]) -> tuple[dict[str, Any], Answer | None]:
    if not any(body.get(part) for part in ("nodes", "edges", "tables")):
        return {"job_id": served.job_id, "predictions": [], "warnings": []}, None
    answer = served.predictor.predict(
        body.get("nodes", []), body.get("edges", []), tables=body.get("tables"), as_of=body.get("as_of")
    )
    rows = answer.rows()
    for row, found in zip(rows, served.explainer.explain_answer(answer) if body.get("reasons") else (), strict=False):
        row["explanation"] = found and asdict(found)
    return {"job_id": served.job_id, "predictions": rows, "warnings": answer.warnings}, answer


def _columns(graph: Graph, value_column: str | None) -> tuple[dict[str, Category], np.ndarray | None]:
    return categories(graph), numbers(
        graph, value_column
    ) if value_column and value_column in graph.feature_names else None
