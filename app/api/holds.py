"""Keeping people who label at the same time off each other's nodes."""

import time
from itertools import islice

import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.api.context import Db, Finished
from app.api.schemas import Request
from app.store import jobs
from app.store.schema import holds

router = APIRouter(prefix="/jobs/{job_id}", tags=["Audits"])

_SECONDS, _HELD = 120, 3


class HoldRequest(Request):
    holder: str = Field(pattern=r"^[A-Za-z0-9]{1,64}$", description="A random name that the caller keeps.")
    nodes: list[str] = Field(max_length=200, description="The ids that the caller would label next, in order.")


class Holds(BaseModel):
    taken: list[str] = Field(description="Those of the nodes that someone else holds.")


@router.post("/holds")
def hold_nodes(body: HoldRequest, results: Finished, db: Db) -> Holds:
    """Hold the first three free nodes for two minutes, in place of the caller's earlier ones. It bars no answer."""
    known, now, of_job = results.positions(), time.time(), holds.c.job_id == results.job.id
    wanted = {node: int(known[node]) for node in body.nodes if node in known}
    with db.write() as tx:
        jobs.get(tx, results.job.id, lock=True)
        tx.execute(sa.delete(holds).where(of_job, (holds.c.ends_at < now) | (holds.c.holder == body.holder)))
        taken = set(tx.scalars(sa.select(holds.c.node).where(of_job)))
        for node in islice((node for node in wanted.values() if node not in taken), _HELD):
            row = {"job_id": results.job.id, "node": node, "holder": body.holder, "ends_at": now + _SECONDS}
            tx.execute(sa.insert(holds).values(row))
    return Holds(taken=[name for name, node in wanted.items() if node in taken])
