"""Named models: a name that callers keep, while the job behind it changes."""

from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import Field

from app.api.context import Db
from app.api.schemas import Cursor, Limit, Page, Request, position
from app.store import model_names
from gerdq_core.client.replies.models import NamedModel
from gerdq_core.client.replies.record import parse

router = APIRouter(prefix="/models", tags=["Models"])


class ModelRequest(Request):
    job_id: str = Field(description="A job that has succeeded. A score job serves its source's model on its own graph.")


@router.put("/{name}")
def name_model(name: Annotated[str, Path(pattern=f"^{model_names.NAME}$")], body: ModelRequest, db: Db) -> NamedModel:
    """Point the name at a job, at once. To go back, point it at a job of its history."""
    with db.write() as tx:
        return parse(NamedModel, vars(model_names.point(tx, name, body.job_id)))


@router.get("")
def list_models(db: Db, limit: Limit = 100, cursor: Cursor = None) -> Page[NamedModel]:
    with db.read() as tx:
        found, after = model_names.listing(tx, limit, position(cursor))
    return Page(items=[parse(NamedModel, vars(each)) for each in found], next_cursor=after)


@router.get("/{name}")
def get_model(name: str, db: Db) -> NamedModel:
    with db.read() as tx:
        return parse(NamedModel, vars(model_names.get(tx, name)))


@router.get("/{name}/history")
def list_model_history(name: str, db: Db, limit: Limit = 100, cursor: Cursor = None) -> Page[NamedModel]:
    """Every job that the name has pointed at. The earlier ones may have been deleted."""
    with db.read() as tx:
        found, after = model_names.history(tx, name, limit, position(cursor))
    return Page(items=[parse(NamedModel, vars(each)) for each in found], next_cursor=after)


@router.delete("/{name}", status_code=204)
def delete_model(name: str, db: Db) -> None:
    """Delete the name with its history. The jobs stay."""
    with db.write() as tx:
        model_names.delete(tx, name)
