"""Why a node got its class, whom to act on, and how the probabilities hold in each segment."""

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from app.api.context import Finished, Running, Service
from app.api.downloads import CSV, PARQUET, Exact, send_rows, serves, tagged
from app.api.nodes import NodeId, find
from app.store import audits, findings, reviews
from app.store.schema import new_id
from gerdq_core.base.arrays import FloatArray
from gerdq_core.client.replies.models import Influence
from gerdq_core.data import node_columns
from gerdq_core.errors import InputError, TooLargeError
from gerdq_core.explaining.reasons import Explanation
from gerdq_core.guarantees.audit import class_index
from gerdq_core.reporting import segments, tables
from gerdq_core.reporting.report import SegmentRow
from gerdq_core.reporting.worklist import Worklist, worklist

router = APIRouter(prefix="/jobs/{job_id}", tags=["Acting on the result"])

ClassName = Annotated[str | None, Query(alias="class")]
Amount = Annotated[str, Query(description="A number, or a node column of numbers.")]
MOST_EXPLAINED = 10_000
_ROWS_A_CALL = 4
_POINTS = 60


class CurvePoint(BaseModel):
    nodes: int
    expected_value: float
    measured_value: float | None = Field(description="What the test labels or an audit make of the same nodes.")


class WorklistCurve(BaseModel):
    nodes: int
    expected_value: float
    measured_on: Literal["test", "audit"] | None
    points: list[CurvePoint]


def _exact_id(id: NodeId, results: Finished) -> str:
    return results.node_ids()[find(results, id)]


@router.get("/explanation", response_model=Explanation)
async def get_explanation(
    job_id: str, node: Annotated[str, Depends(_exact_id)], service: Running, class_name: ClassName = None
) -> Any:
    """Why the node got its probability of a class: by default the predicted one, and `unknown` for p_unknown."""
    return (await _explain(service, job_id, [node], class_name))[0]


@router.get("/influences")
async def get_influences(results: Finished, service: Running) -> list[Influence]:
    """What matters to the model: the mean of the same effects over a sample of nodes."""
    found = json.loads(await service.predictions.ask(results.job.id, "overall", b"{}"))
    return [Influence(kind=kind, name=name, effect=effect) for kind, name, effect in found]


@dataclass(frozen=True, eq=False)
class _Asked:
    """A worklist as it was asked for, and what people found for its job's nodes."""

    class_name: str
    index: int
    gain: FloatArray | float
    cost: FloatArray | float
    listed: Worklist
    answers: dict[str, str]


def _asked(
    results: Finished,
    class_name: Annotated[str, Query(alias="class")],
    gain: Amount = "1",
    cost: Amount = "0",
    capacity: Annotated[int | None, Query(ge=1, description="The most rows.")] = None,
    min_score: Annotated[
        float | None, Query(ge=0, le=1, description="List just the nodes with this score or more.")
    ] = None,
) -> _Asked:
    predictions = results.predictions()
    k = class_index(predictions, class_name)
    assert k is not None
    with results.db.read() as tx:
        given = [reviews.get(tx, results.job.id), *(each.answers or {} for each in audits.of_job(tx, results.job.id))]
    answers, amounts = (
        {node: label for each in given for node, label in each.items()},
        [_amount(results, each) for each in (gain, cost)],
    )
    settled = {results.positions()[node]: label == predictions.classes[k] for node, label in answers.items()}
    listed = worklist(predictions, k, amounts[0], amounts[1], capacity, settled, min_score)
    return _Asked(predictions.classes[k], k, amounts[0], amounts[1], listed, answers)


Asked = Annotated[_Asked, Depends(_asked)]


def _table(results: Finished, asked: Asked) -> pa.Table:
    ids, nodes = results.node_ids(), asked.listed.nodes
    table = tables.with_keys(
        tables.worklist_table(ids, results.predictions(), asked.listed), results.stored_graph.layout
    )
    own = {"answer": [asked.answers.get(node) for node in ids[nodes]]}
    for name, cells in results.attributes(nodes).items():
        while name in table.column_names or name in own or name.startswith("reason_"):
            name = f"uploaded {name}"
        own |= {name: cells} if any(cells) else {}
    return pa.table(
        {
            **dict(zip(table.column_names, table.columns, strict=True)),
            **{name: pa.array(cells, pa.string()) for name, cells in own.items()},
        }
    )


@router.get("/worklist", **serves(CSV, PARQUET))
async def download_worklist(
    job_id: str,
    request: Request,
    service: Running,
    asked: Asked,
    table: Annotated[pa.Table, Depends(_table)],
    reasons: Annotated[int, Query(ge=0, le=5, description="How many reasons to give each row, in words.")] = 0,
    format: Literal["csv", "parquet", "json"] = "csv",
    exact: Exact = False,
) -> Response:
    """The unlabelled nodes whose score × `gain` − `cost` is positive, best first, with their own columns."""
    if (reasons or format == "json") and len(table) > MOST_EXPLAINED:
        raise TooLargeError(
            f"The list has {len(table):,} rows, and the limit with reasons is {MOST_EXPLAINED:,}; give a capacity."
        )

    async def part(start: int) -> pa.Table:
        rows = table.slice(start, _ROWS_A_CALL)
        found = await _explain(service, job_id, rows["id"].to_pylist(), asked.class_name)
        told = [
            [each["text"] for each in one["reasons"] if each["effect"] > 0]
            or ["Nothing sets it apart from a typical node"]
            for one in found
        ]
        return tables.with_reasons(rows, told, reasons)

    async def chunks(first: pa.Table) -> AsyncIterator[bytes]:
        yield b"".join(tables.csv_chunks(tables.batches(first), exact))
        for start in range(_ROWS_A_CALL, len(table), _ROWS_A_CALL):
            yield b"".join(tables.csv_chunks(tables.batches(await part(start)), exact, header=False))

    if reasons and format == "csv":
        # The first rows come before the reply, so that a model without reasons is refused with a status.
        return tagged(StreamingResponse(chunks(await part(0)), media_type=CSV), new_id(), "worklist.csv")
    if reasons:
        table = pa.concat_tables([await part(start) for start in range(0, max(len(table), 1), _ROWS_A_CALL)])
    if format == "json":
        return Response(json.dumps({"items": table.to_pylist()}), media_type="application/json")
    return tagged(await run_in_threadpool(send_rows, request, table, format, exact), new_id(), f"worklist.{format}")


@router.get("/worklist/curve")
def get_worklist_curve(results: Finished, asked: Asked) -> WorklistCurve:
    """The value of working the first so many rows of the worklist: as expected, and as a fair sample measures it."""
    evidence, predictions = findings.current(results).evidence, results.predictions()
    uniform = max(
        (each.answered() for each in evidence.audits if each.is_uniform), key=lambda each: len(each.y), default=None
    )
    sample = uniform or (evidence.test if evidence.test and len(evidence.test.y) else None)
    listed, totals = asked.listed, np.cumsum(asked.listed.expected_value)
    counts = np.unique(np.linspace(1, len(totals), min(_POINTS, len(totals))).astype(int))
    measured: list[float | None] = [None] * len(counts)
    if sample:
        # The sampled nodes are ranked by the model's score, as the others are, and not by their answers.
        gain, cost = (
            np.broadcast_to(np.nan_to_num(each), len(predictions.probs))[sample.nodes]
            for each in (asked.gain, asked.cost)
        )
        expected, got = (
            predictions.score(asked.index)[sample.nodes] * gain - cost,
            (sample.y == asked.index) * gain - cost,
        )
        scale = predictions.served.sum() / len(got)
        measured = [float(scale * got[expected >= listed.expected_value[count - 1]].sum()) for count in counts]
    points = [
        CurvePoint(nodes=n, expected_value=totals[n - 1], measured_value=m)
        for n, m in zip(counts, measured, strict=True)
    ]
    source = ("audit" if uniform else "test") if sample else None
    return WorklistCurve(
        nodes=len(totals), expected_value=listed.expected_value.sum(), measured_on=source, points=points
    )


@router.get("/segments")
def get_segments(
    results: Finished,
    by: Annotated[str | None, Query(description="A category column; by default all.")] = None,
    class_name: ClassName = None,
    value_column: str | None = None,
) -> list[SegmentRow]:
    """Expected against observed in each segment, on the nodes that the report scores. The worst come first."""
    graph, predictions, (nodes, probs, y) = (
        results.featured_graph(),
        results.predictions(),
        findings.scored_rows(results),
    )
    columns = node_columns.categories(graph)
    columns = columns if by is None else {(name := node_columns.named(by, [*columns], "categories")): columns[name]}
    k = (
        segments.class_that_matters(y, len(predictions.classes))
        if class_name is None
        else class_index(predictions, class_name)
    )
    value = None if value_column is None else node_columns.numbers(graph, value_column)[nodes]
    return segments.segments(columns, nodes, *segments.stated(probs, y, k), value)


def _amount(results: Finished, text: str) -> FloatArray | float:
    with suppress(ValueError):
        if not abs(amount := float(text)) < 1e30:
            raise InputError("gain and cost must be finite numbers, or name node columns.")
        return amount
    return node_columns.numbers(results.featured_graph(), text)


async def _explain(service: Service, job_id: str, ids: list[str], class_name: str | None) -> list[dict[str, Any]]:
    return json.loads(
        await service.predictions.ask(job_id, "explain", json.dumps({"ids": ids, "class": class_name}).encode())
    )
