"""The routes and middleware, put together."""

from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.dependencies.models import Dependant
from pydantic import BaseModel

from app import web
from app.api import (
    answers,
    audits,
    comparison,
    context,
    decisions,
    graphs,
    holds,
    jobs,
    models,
    nodes,
    openapi,
    operations,
    predictions,
    problems,
    reasons,
    rerun,
    results,
    review,
    scopes,
    submission,
    versions,
    watching,
)
from app.api.guard import Guard
from app.api.tracing import Tracing, Traffic
from app.ingest.scratch import NoRoom
from app.settings import Settings
from gerdq_core.base.disk import is_full
from gerdq_core.errors import InputError


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        return openapi.complete(super().openapi(), self.state.needs_key)


def create_app(settings: Settings, **options: Any) -> FastAPI:
    """The API. It answers once its lifespan has put a `Service` in `app.state.service`."""
    app = _Api(
        title="GERDQ",
        summary="Calibrated confidence and reweighted edges for graphs that hold unknown kinds of nodes.",
        version=operations.VERSION,
        # These pages would run scripts from other hosts with our origin's rights.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        **options,
    )
    of_results = results, comparison, audits, answers, holds, review, decisions, nodes, reasons
    for routes in (graphs, versions, submission, rerun, jobs, *of_results, models, predictions, watching):
        app.include_router(routes.router, dependencies=[Depends(scopes.require), Depends(_refuse_unknown_query)])
    app.include_router(operations.router, dependencies=[Depends(scopes.require)])
    app.include_router(web.router)
    app.include_router(APIRouter(lifespan=context.lifespan))
    problems.install(app)
    app.exception_handler(OSError)(_no_room)
    app.state.traffic, app.state.needs_key = Traffic(), bool(settings.scopes_by_key())
    app.add_middleware(Guard, settings=settings)
    app.add_middleware(Tracing, traffic=app.state.traffic)
    return app


async def _no_room(_: Request, error: OSError) -> Response:
    """The API writes no file outside the temporary folder."""
    if not is_full(error):
        raise error
    return problems.problem(503, str(NoRoom()))


async def _refuse_unknown_query(request: Request) -> None:
    if request.query_params:
        known = list(_query_names(request.scope["route"].dependant))
        if unknown := [name for name in request.query_params if name not in known]:
            raise InputError(f"There is no parameter {unknown[0]!r}; this route takes {', '.join(known) or 'none'}.")


def _query_names(dependant: Dependant) -> Iterator[str]:
    for parameter in dependant.query_params:
        kind = parameter.field_info.annotation
        yield from kind.model_fields if isinstance(kind, type) and issubclass(kind, BaseModel) else [parameter.alias]
    for dependency in dependant.dependencies:
        yield from _query_names(dependency)
