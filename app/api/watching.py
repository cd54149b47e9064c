"""A named model in service: its ledger, its outcomes and its monitor."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from types import SimpleNamespace
from typing import Annotated, Literal

import pyarrow as pa
import pyarrow.parquet as pq
from fastapi import APIRouter, File, Query, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from app.api import schemas
from app.api.context import Db, Running, UploadLimits
from app.api.downloads import CSV, PARQUET, Exact, serves, stream, tagged
from app.api.multipart import UploadRoute
from app.api.schemas import Cursor, Limit, Page, position
from app.api.uploads import OptionsText, parse_options, refusal
from app.ingest.outcomes import add_as_labels, add_outcomes
from app.store import jobs, ledgers, model_names
from app.store.schema import new_id
from app.watching.book import Book
from app.watching.review import reading, review
from gerdq_core.client.replies.graphs import LabelSet
from gerdq_core.client.replies.models import Alert, LedgerEntry, Monitor, OutcomesTaken
from gerdq_core.client.replies.record import parse
from gerdq_core.data.node_columns import named
from gerdq_core.errors import InputError
from gerdq_core.reporting import tables
from gerdq_core.watching.figures import PeriodLength
from gerdq_core.watching.listing import items_of, table_of

router = APIRouter(prefix="/models/{name}", tags=["Watching"], route_class=UploadRoute)


class OutcomesForm(schemas.Request):
    outcomes: UploadFile = Field(description="A table: id, label, optional time, known_at and split.")
    options: OptionsText = "{}"


class LabelsRequest(schemas.Request):
    graph_id: str | None = Field(None, description="By default the graph of the job that the name points at.")


class Erased(BaseModel):
    erased: int


@router.get("/ledger", response_model=Page[LedgerEntry], responses=serves(CSV, PARQUET)["responses"])
def get_ledger(
    name: str,
    request: Request,
    db: Db,
    id: Annotated[str | None, Query(description="Only this node's rows.")] = None,
    format: Annotated[Literal["json", "csv", "parquet"], Query(description="A file holds every row.")] = "json",
    exact: Exact = False,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[LedgerEntry] | Response:
    """What was served under the name, the latest day first, with the outcomes."""
    book = Book.open(db, name)
    if format == "json":
        start = position(cursor) or 0
        items = (item for head, entries in book.rows(id) for item in items_of(entries, head.job_id))
        found = [parse(LedgerEntry, item) for item in islice(items, start, start + limit + 1)]
        return Page(items=found[:limit], next_cursor=str(start + limit) if len(found) > limit else None)
    book.file()
    read = reading(book, True)
    digests = [read.digest(each.cohort).everyone for each in read.counted]
    classes, columns = (
        sorted({c for each in digests for c in each.classes}),
        sorted({s[0] for each in digests for s in each.segments}),
    )
    pages = (table_of(entries, head.job_id, classes, columns) for head, entries in book.rows(id))
    empty = table_of(None, "", classes, columns)
    if format == "csv":
        batches = (batch for table in chain([empty], pages) for batch in tables.batches(table))
        return tagged(stream(request, tables.csv_chunks(batches, exact), CSV), new_id(), "ledger.csv")
    return tagged(stream(request, _parquet(empty.schema, pages), PARQUET), new_id(), "ledger.parquet")


@router.delete("/ledger")
def erase_from_ledger(name: str, id: str, db: Db) -> Erased:
    """Erase one node's predictions and outcomes."""
    erased = Book.open(db, name).erase(id)
    review(db, name)
    return Erased(erased=erased)


@router.post("/outcomes", response_model=OutcomesTaken)
async def send_outcomes(
    name: str,
    form: Annotated[OutcomesForm, File()],
    service: Running,
    limits: UploadLimits,
    accept_unrecognised: Annotated[bool, Query(description="Take labels that are nearly a class as new ones.")] = False,
) -> OutcomesTaken | Response:
    """Say what became of the nodes. Sending a row again corrects it. It is in effect when the call returns."""
    task = partial(
        add_outcomes, name=name, options=parse_options(form.options), accept_unrecognised=accept_unrecognised
    )
    try:
        return await service.readers.run(task, {"outcomes": [form.outcomes]}, limits)
    except InputError as error:
        return refusal(error)


@router.get("/monitor")
def get_monitor(
    name: str,
    db: Db,
    period: PeriodLength = "week",
    by: Annotated[str | None, Query(description="A category column, whose values are listed as `segments`.")] = None,
) -> Monitor:
    """How the served probabilities have held, period by period, with the open alerts and the correction in force."""
    book = review(db, name)
    read, found = reading(book, False), book.ledger.review or {}
    segments = []
    if by is not None:
        apart = reading(book, True)
        columns = sorted(
            {each[0] for cohort in apart.counted for each in apart.digest(cohort.cohort).everyone.segments}
        )
        segments = apart.segments(named(by, columns, "categories"))
    with db.read() as tx:
        alerts = [
            parse(Alert, row.gap | {"id": row.id, "created_at": row.created_at})
            for row in ledgers.open_alerts(tx, name)
        ]
    figures = {
        "whole": read.whole(),
        "periods": read.periods(period),
        "reliability": read.reliability(),
        "segments": segments,
    }
    judged = {"worst_segment": found["worst"], "correction": found["correction"] if book.settings.follow else None}
    return parse(
        Monitor,
        figures | judged | {"name": name, "class_name": book.headline, "alerts": alerts, "columns": found["columns"]},
    )


@router.post("/labels", status_code=201)
async def outcomes_as_labels(
    name: str, body: LabelsRequest, service: Running, limits: UploadLimits, response: Response
) -> LabelSet:
    """Add the outcomes to a graph's newest labels, as a new set that its next job uses."""

    def served_graph() -> str:
        with service.db.read() as tx:
            return jobs.get(tx, model_names.get(tx, name).job_id).graph_id

    graph_id = body.graph_id or await run_in_threadpool(served_graph)
    record = await service.readers.run(partial(add_as_labels, name=name, graph_id=graph_id), {}, limits)
    response.headers["Location"] = f"/graphs/{graph_id}/labels/{record.id}"
    return parse(LabelSet, record.flat())


def _parquet(schema: pa.Schema, pages: Iterator[pa.Table]) -> Iterator[bytes]:
    """Write a file piece by piece, giving up each as it is done."""
    pieces: list[bytes] = []
    sink = SimpleNamespace(write=lambda data: pieces.append(bytes(data)), closed=False, flush=lambda: None)
    with pq.ParquetWriter(pa.PythonFile(sink, "w"), schema) as writer:
        for page in pages:
            writer.write_table(page)
            yield b"".join(pieces)
            pieces.clear()
    yield b"".join(pieces)
