"""Online predictions."""

import json
import time
from typing import Any

import fastapi
from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from app.api.context import Running, Service
from app.api.schemas import IdempotencyKey, Request
from app.errors import NotFound
from app.store import jobs
from app.store.idempotency import Idempotency
from app.watching import serving
from app.watching.book import Book
from app.watching.review import correction_at
from gerdq_core.base.times import DAY
from gerdq_core.client.replies.models import Predicted
from gerdq_core.config import time_of
from gerdq_core.errors import InputError, TooLargeError
from gerdq_core.watching.correction import Correction

router = APIRouter(tags=["Models"])

MOST_NODES = 1000
MOST_EDGES = 10_000
MOST_EXPLAINED = 100
Rows = list[dict[str, Any]]


class NewNodes(Request):
    nodes: Rows = Field(
        [],
        description=f"At most {MOST_NODES:,} rows with the upload's columns. With none, the model is only loaded.",
        examples=[[{"id": "u9001", "age": 31, "plan": "free"}]],
    )
    edges: Rows = Field(
        [],
        description=f"At most {MOST_EDGES:,} rows, each between one of these nodes and another, new or of the graph.",
        examples=[[{"source": "u9001", "target": "u17"}]],
    )
    tables: dict[str, Rows] = Field(
        {}, description="For a graph that was made from tables: more of their rows, by table."
    )
    as_of: str | None = Field(None, description="Predict as of this time, in ISO 8601; by default now.")
    reasons: bool = Field(
        False, strict=True, description=f"Explain each prediction, of at most {MOST_EXPLAINED} nodes."
    )


@router.post("/jobs/{job_id}/predict", response_model=Predicted)
async def predict_by_job(job_id: str, rows: NewNodes, request: fastapi.Request, service: Running) -> Response:
    """Predict nodes with the job's model and graph. Nothing is stored."""

    def check() -> None:
        with service.db.read() as tx:
            jobs.get_fitted(tx, job_id)

    _check(rows)
    await run_in_threadpool(check)
    return Response(
        await service.predictions.ask(job_id, "predict", await request.body()), media_type="application/json"
    )


@router.post("/models/{name}/predict", response_model=Predicted)
async def predict_by_name(
    name: str, rows: NewNodes, request: fastapi.Request, service: Running, idempotency_key: IdempotencyKey = None
) -> Response:
    """The same, with the job that the name points at.

    The answer follows the outcomes, and is recorded in the ledger.
    """
    _check(rows)
    now, body = int(time.time() * 1e6), await request.body()
    if (as_of := now if rows.as_of is None else time_of(rows.as_of)) is None or as_of > now + DAY:
        raise InputError("as_of has not come yet, and a prediction under a name is recorded as of that time.")
    idempotency = Idempotency.of(idempotency_key and f"{name} {idempotency_key}", body.decode(errors="replace"))

    def prepare() -> tuple[Book, Correction | None, dict[str, Any] | None]:
        book = Book.open(service.db, name)
        if book.ledger.model_id is None:
            raise NotFound(f"There is no model {name!r}; PUT /models/NAME names a job's model.")
        return book, _correction(service, book, as_of), serving.repeated(book, idempotency)

    async def answer() -> dict[str, Any]:
        book, correction, first = await run_in_threadpool(prepare)
        assert book.ledger.job_id
        if first is not None:
            return first
        told = await service.predictions.ask(book.ledger.job_id, "serve", body, value_column=book.settings.value_column)
        return await run_in_threadpool(serving.record_call, book, json.loads(told), as_of, correction, idempotency)

    try:
        reply = await answer()
    except NotFound:
        # The name may have moved on, and its job been deleted, while this call waited.
        reply = await answer()
    return Response(json.dumps(reply), media_type="application/json")


def _correction(service: Service, book: Book, as_of: int) -> Correction | None:
    """A replay of the past has to fit its own, which the calls as of that time share."""
    model_id, found = book.ledger.model_id or "", book.ledger.review or {}
    if found.get("model_id") != model_id and book.ledger.review is None:
        return None
    if found.get("model_id") == model_id and as_of >= found["newest_known_at"]:
        return correction_at(book, model_id, as_of)
    key = book.name, model_id, book.ledger.revision, as_of
    return service.cache.remember(key, lambda: correction_at(book, model_id, as_of), lambda _: 0)


def _check(rows: NewNodes) -> None:
    most_nodes = MOST_EXPLAINED if rows.reasons else MOST_NODES
    counts = ("nodes", len(rows.nodes), most_nodes), ("edges", len(rows.edges), MOST_EDGES)
    for what, count, most in (*counts, ("rows of tables", sum(map(len, rows.tables.values())), MOST_NODES)):
        if count > most:
            raise TooLargeError(
                f"The request has {count:,} {what}, and the limit is {most:,}; divide it, or score a version."
            )
