"""Named models: a name that callers keep, while the job behind it changes."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Path, Query
from pydantic import Field

from app.api.context import Db, Running
from app.api.schemas import Cursor, Limit, Page, Request, position
from app.dispatch.webhooks import allowed_url, host_of
from app.store import jobs, ledgers, model_names, reports
from app.store.layers import StoredGraph
from app.watching.review import review
from gerdq_core.base.quoting import listing, quoted
from gerdq_core.client.replies.models import NamedModel
from gerdq_core.client.replies.record import parse
from gerdq_core.data.node_columns import number_column
from gerdq_core.errors import InputError

router = APIRouter(prefix="/models", tags=["Models"])
_Days = Annotated[int | None, Field(ge=0, le=36_500, strict=True)]


class ModelRequest(Request):
    job_id: str = Field(description="A job that has succeeded. A score job serves its source's model on its own graph.")
    expected_job_id: str | None = Field(
        None, description='Refuse unless the name points at this job, or for "" at none.'
    )


class SettingsRequest(Request):
    """What is left out stays as it is, and null clears a setting."""

    follow: bool = Field(True, strict=True)
    positive_class: str | None = None
    value_column: str | None = None
    default_class: str | None = None
    default_after_days: _Days = None
    retention_days: _Days = None
    webhook: str | None = Field(None, max_length=2000)


@router.put("/{name}")
def name_model(name: Annotated[str, Path(pattern=f"^{model_names.NAME}$")], body: ModelRequest, db: Db) -> NamedModel:
    """Point the name at a job, at once."""
    with db.write() as tx:
        model_names.point(tx, name, body.job_id, body.expected_job_id)
    return _reviewed(db, name)


@router.post("/{name}/roll-back")
def roll_back_model(name: str, db: Db) -> NamedModel:
    """Point the name at the model that it had before this one."""
    with db.write() as tx:
        model_names.go_back(tx, name)
    return _reviewed(db, name)


@router.patch("/{name}")
def configure_model(name: str, body: SettingsRequest, service: Running) -> NamedModel:
    """Change how the name is watched."""
    given = body.model_dump(exclude_unset=True)
    with service.db.read() as tx:
        job = jobs.get(tx, model_names.get(tx, name).job_id)
        classes = [row.name for row in reports.get(tx, job.id).report.classes]
    for setting in ("positive_class", "default_class"):
        if given.get(setting) not in (None, *classes):
            raise InputError(f"{setting} names {quoted(given[setting])}, but the classes are {listing(classes)}.")
    if body.value_column is not None:
        given["value_column"] = number_column(StoredGraph.open(service.db, job.graph_id).schema(), body.value_column)
    if body.webhook is not None:
        given["webhook"] = str(allowed_url(body.webhook, service.settings))
    with service.db.write() as tx:
        ledgers.lock(tx, name)
        settings = ledgers.get(tx, name).settings | given
        if (settings.get("default_class") is None) != (settings.get("default_after_days") is None):
            raise InputError("Give default_class and default_after_days together.")
        ledgers.note_change(tx, name, settings=settings)
    return _reviewed(service.db, name)


@router.get("")
def list_models(db: Db, limit: Limit = 100, cursor: Cursor = None) -> Page[NamedModel]:
    with db.read() as tx:
        found, after = model_names.listing(tx, limit, position(cursor))
        return Page(items=[_view(tx, each) for each in found], next_cursor=after)


@router.get("/{name}")
def get_model(name: str, db: Db) -> NamedModel:
    with db.read() as tx:
        return _view(tx, model_names.get(tx, name))


@router.get("/{name}/history")
def list_model_history(name: str, db: Db, limit: Limit = 100, cursor: Cursor = None) -> Page[NamedModel]:
    """Every job that the name has pointed at. The earlier ones may have been deleted."""
    with db.read() as tx:
        found, after = model_names.history(tx, name, limit, position(cursor))
        return Page(items=[_view(tx, each) for each in found], next_cursor=after)


@router.delete("/{name}", status_code=204)
def delete_model(
    name: str, db: Db, ledger: Annotated[bool, Query(description="Also delete all that was served under it.")] = False
) -> None:
    """Delete the name with its history. The jobs stay, and by default so does its ledger."""
    with db.write() as tx:
        if not ledger or ledgers.get(tx, name).job_id:
            model_names.delete(tx, name)
        if ledger:
            ledgers.delete(tx, name)
        else:
            ledgers.note_change(tx, name)


def _reviewed(db: Db, name: str) -> NamedModel:
    review(db, name)
    return get_model(name, db)


def _view(tx: sa.Connection, pointer: model_names.Pointer) -> NamedModel:
    settings = ledgers.get(tx, pointer.name).settings
    settings |= {"webhook": host_of(url)} if (url := settings.get("webhook")) else {}
    return parse(
        NamedModel, vars(pointer) | {"settings": settings, "alerts": len(ledgers.open_alerts(tx, pointer.name))}
    )
