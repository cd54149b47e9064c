"""Online predictions, for nodes that the graph has never held."""

from typing import Any

import fastapi
from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from app.api.context import Running, Service
from app.api.schemas import Request
from app.errors import NotFound
from app.store import jobs, model_names
from gerdq_core.client.replies.models import Predicted
from gerdq_core.errors import TooLargeError

router = APIRouter(tags=["Models"])

MOST_NODES = 1000
MOST_EDGES = 10_000


class NewNodes(Request):
    nodes: list[dict[str, Any]] = Field(
        description=f"At most {MOST_NODES:,} rows with the upload's columns. With none, the model is only loaded.",
        examples=[[{"id": "u9001", "age": 31, "plan": "free"}]],
    )
    edges: list[dict[str, Any]] = Field(
        [],
        description=f"At most {MOST_EDGES:,} rows, each between one of these nodes and another, new or of the graph.",
        examples=[[{"source": "u9001", "target": "u17"}]],
    )


@router.post("/jobs/{job_id}/predict", response_model=Predicted)
async def predict_by_job(job_id: str, rows: NewNodes, request: fastapi.Request, service: Running) -> Response:
    """Predict new nodes with the job's model and graph. Nothing is stored."""

    def check() -> None:
        with service.db.read() as tx:
            jobs.get_fitted(tx, job_id)

    await run_in_threadpool(check)
    return await _predict(service, job_id, rows, request)


@router.post("/models/{name}/predict", response_model=Predicted)
async def predict_by_name(name: str, rows: NewNodes, request: fastapi.Request, service: Running) -> Response:
    """The same, with the job that the name points at."""

    def job_id() -> str:
        with service.db.read() as tx:
            return model_names.get(tx, name).job_id

    try:
        return await _predict(service, await run_in_threadpool(job_id), rows, request)
    except NotFound:
        # The name may have moved on, and its job been deleted, while this call waited.
        return await _predict(service, await run_in_threadpool(job_id), rows, request)


async def _predict(service: Service, job_id: str, rows: NewNodes, request: fastapi.Request) -> Response:
    for what, count, most in (("nodes", len(rows.nodes), MOST_NODES), ("edges", len(rows.edges), MOST_EDGES)):
        if count > most:
            raise TooLargeError(
                f"The request has {count:,} {what}, and the limit is {most:,}; divide it, or score a version."
            )
    return Response(await service.predictions.predict(job_id, await request.body()), media_type="application/json")
