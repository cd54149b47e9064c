"""Answering under a name: the model's answer is corrected, and recorded before it is sent."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np
import sqlalchemy as sa

from app.errors import NotFound
from app.store import ledger_calls, ledger_pages
from app.store.idempotency import Idempotency
from app.store.leases import Lease
from app.watching.book import Book, forecast_of
from gerdq_core.data.node_columns import categories, numbers
from gerdq_core.data.predictions import Predictions
from gerdq_core.watching.correction import Correction
from gerdq_core.watching.entries import Entries, Forecast

if TYPE_CHECKING:
    from gerdq_core import Result


def record_call(
    book: Book, reply: dict[str, Any], time: int, correction: Correction | None, idempotency: Idempotency | None
) -> dict[str, Any]:
    """Correct the holder's `reply`, record it, and return what to send. A repeat gets the first call's answer."""
    told, rows = reply.pop("ledger"), [row for row in reply["predictions"] if row["probs"]]
    uncorrected = [{key: row[key] for key in ("predicted", "p_unknown", "probs")} for row in rows]
    if correction and rows:
        classes, forecast = forecast_of(rows)
        found = correction.apply(forecast, classes, told["keeps_decisions"])
        corrected = Predictions.unread(classes, found.probs, found.p_unknown, decided=found.predicted)
        for row, served in zip(rows, corrected.rows([row["id"] for row in rows]), strict=True):
            row |= served
            if explanation := row.get("explanation"):
                # The correction moves every node alike, and so is no reason of this one's.
                shift = served["probs"].get(explanation["class_name"], served["p_unknown"]) - explanation["probability"]
                explanation |= {"probability": explanation["probability"] + shift, "rest": explanation["rest"] + shift}
    if not rows:
        return reply
    call = {
        "model_id": book.ledger.model_id,
        "time": time,
        "reply": reply,
        "uncorrected": uncorrected,
        "kept": told["kept"],
    }
    try:
        with book.db.write() as tx:
            ledger_calls.add(tx, book.name, json.dumps(call).encode(), idempotency)
    except sa.exc.IntegrityError:
        if first := repeated(book, idempotency):
            return first
        raise NotFound(f"The model {book.name!r} was deleted.") from None
    return reply


def repeated(book: Book, idempotency: Idempotency | None) -> dict[str, Any] | None:
    if idempotency is None:
        return None
    with book.db.read() as tx:
        body = ledger_calls.repeated(tx, idempotency)
    return json.loads(body)["reply"] if body else None


def draft_batch(book: Book, lease: Lease, model_id: str, time: int, result: "Result") -> None:
    """Write a score job's rows as pages that its success will publish."""
    graph, (nodes, served) = result.graph, result.asked or (np.arange(len(result.graph.node_ids)), result.predictions)
    assert result.uncorrected is not None
    rows = np.flatnonzero(served.classified)
    nodes, served, value = nodes[rows], served.take(rows), book.settings.value_column
    entries = Entries.of(
        served.classes,
        graph.node_ids[nodes],
        time if served.time is None else served.time,
        Forecast.of(served),
        Forecast.of(result.uncorrected.take(rows)),
        {name: np.array(each.values, object)[each.codes[nodes]] for name, each in categories(graph).items()},
        numbers(graph, value)[nodes] if value in graph.feature_names and value else None,
    )
    with book.db.write() as tx:
        ledger_pages.drop_drafts(tx, lease.job_id, lease.attempt)
    for day, page in ledger_pages.in_pages(entries):
        content = ledger_pages.contents(page, day, book.digesting)
        with book.db.write() as tx:
            ledger_pages.add(tx, book.name, model_id, lease.job_id, day, content, lease.attempt)
