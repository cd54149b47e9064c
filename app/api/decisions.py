"""What to accept and what to flag. The statistics are in `gerdq_core.guarantees`."""

from hashlib import sha256
from typing import Annotated, Literal
from zlib import crc32

import numpy as np
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from app.api.context import Finished
from app.api.downloads import CSV, PARQUET, Exact, TableFormat, conditional, send_rows, serves
from app.api.schemas import Cursor, Limit, next_cursor, position
from app.store import findings
from gerdq_core import guarantees
from gerdq_core.data.edges import Edges
from gerdq_core.errors import InputError
from gerdq_core.guarantees.audit import LEAST_SHARE, MOST_STAGES
from gerdq_core.guarantees.threshold import DEFAULT_PRECISION
from gerdq_core.reporting import tables

router = APIRouter(prefix="/jobs/{job_id}", tags=["Acting on the result"])

Share = Annotated[float, Query(ge=LEAST_SHARE, le=1 - LEAST_SHARE)]


class PredictionSet(BaseModel):
    id: str
    classes: list[str] = Field(description="The likeliest first. It may be empty.")
    p_unknown: float


class PredictionSets(BaseModel):
    coverage: float
    certified: bool
    reason: str
    mean_size: float
    empty_share: float
    items: list[PredictionSet]
    next_cursor: str | None


class Flag(BaseModel):
    id: str
    p_unknown: float


class UnknownFlags(BaseModel):
    certified: bool
    reason: str
    flagged: int
    items: list[Flag]
    next_cursor: str | None


def _threshold(
    results: Finished,
    precision: Annotated[
        float | None, Query(ge=LEAST_SHARE, le=1 - LEAST_SHARE, description="By default 0.95.")
    ] = None,
    delta: Share = 0.05,
    audit_id: Annotated[str | None, Query(description="By default the newest answered one that can prove it.")] = None,
    class_name: Annotated[str | None, Query(alias="class", description="Threshold this class's score.")] = None,
    recall: Annotated[float | None, Query(ge=LEAST_SHARE, le=1 - LEAST_SHARE, description="Needs `class`.")] = None,
    stages: Annotated[int, Query(ge=1, le=MOST_STAGES, description="Plan `next_audit` with this many stages.")] = 1,
) -> guarantees.Threshold:
    if precision is not None and recall is not None:
        raise InputError("Ask for a precision or for a recall; one threshold cannot be set by both.")
    found = findings.current(results, audit_id)
    return guarantees.find_threshold(
        results.predictions(),
        precision or DEFAULT_PRECISION,
        delta,
        found.chosen,
        class_name=class_name,
        recall=recall,
        stages=stages,
        evidence=found.evidence,
    )


def _newest_whole_audit(
    results: Finished,
    audit_id: Annotated[str | None, Query(description="By default the newest answered with min_confidence 0.")] = None,
) -> guarantees.Audit | None:
    found = findings.current(results, audit_id)
    return found.chosen or next((audit for audit in reversed(found.evidence.audits) if audit.is_uniform), None)


AskedThreshold = Annotated[guarantees.Threshold, Depends(_threshold)]
NewestWholeAudit = Annotated[guarantees.Audit | None, Depends(_newest_whole_audit)]


@router.get("/threshold")
def get_threshold(found: AskedThreshold) -> guarantees.Threshold:
    """The score from which nodes reach this precision or recall: proven with probability 1 − delta, or estimated."""
    return found


@router.get("/accepted", **serves(CSV, PARQUET))
def download_accepted(
    request: Request,
    results: Finished,
    found: AskedThreshold,
    format: TableFormat = "csv",
    exact: Exact = False,
    allow: Annotated[
        Literal["doubtful", "contradicted"] | None, Query(description="Give rows on this basis too.")
    ] = None,
) -> Response:
    """The predictions of exactly the nodes that `threshold` counts as `accepted` for the same parameters."""
    predictions = results.predictions()
    nodes = guarantees.accepted_nodes(predictions, found, allow)

    def respond() -> Response:
        table = tables.predictions_table(results.node_ids(), predictions, nodes)
        return send_rows(request, tables.with_keys(table, results.stored_graph.layout), format, exact)

    etag = f"{results.job.id}-{sha256(np.packbits(nodes).tobytes()).hexdigest()[:32]}-{format}-{exact}"
    return conditional(request, etag, respond, f"accepted.{format}")


@router.get("/prediction-sets", response_model=PredictionSets, responses=serves(CSV, PARQUET)["responses"])
def get_prediction_sets(
    request: Request,
    results: Finished,
    audit: NewestWholeAudit,
    coverage: Share = 0.9,
    mix: Annotated[float, Query(ge=0, le=1, description="With an audit, the neighbours' share of a score.")] = 0.6,
    per_class: Annotated[bool, Query(description="Cover within every class, not only on average.")] = False,
    format: Annotated[Literal["json", "csv", "parquet"], Query(description="A file holds every node.")] = "json",
    exact: Exact = False,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> PredictionSets | Response:
    """For each node, a set that holds its class with probability `coverage`, if it is of a known class."""
    predictions, ids = results.predictions(), results.node_ids()
    edges = _edges(results) if audit and mix and not per_class else None
    sets = guarantees.prediction_sets(predictions, coverage, audit, edges, mix, per_class=per_class)
    if format != "json":
        etag = f"{results.job.id}-{crc32(np.packbits(sets.members).tobytes()):x}-{format}-{exact}"
        table = tables.sets_table(ids, predictions.classes, sets.members, predictions.target)
        return conditional(request, etag, lambda: send_rows(request, table, format, exact), f"prediction-sets.{format}")

    nodes = np.flatnonzero(predictions.classified)
    start, sizes, items = position(cursor) or 0, sets.members.sum(axis=1)[nodes], []
    for node in nodes[start : start + limit]:
        order = np.argsort(-predictions.probs[node], kind="stable")
        classes = [predictions.classes[k] for k in order[sets.members[node, order]]]
        items.append(PredictionSet(id=ids[node], classes=classes, p_unknown=predictions.p_unknown[node]))
    return PredictionSets(
        coverage=coverage,
        certified=sets.certified,
        reason=_qualified(results, sets.reason, sets.certified),
        mean_size=sizes.mean(),
        empty_share=np.mean(sizes == 0),
        items=items,
        next_cursor=next_cursor(start + limit, len(nodes)),
    )


@router.get("/unknown-flags")
def get_unknown_flags(
    results: Finished,
    audit: NewestWholeAudit,
    false_discovery_rate: Share = 0.1,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> UnknownFlags:
    """Nodes flagged as unknown, the most suspect first; on average at most this share are of a known class."""
    predictions, ids, start = results.predictions(), results.node_ids(), position(cursor) or 0
    flags = guarantees.flag_unknown(predictions, false_discovery_rate, audit)
    return UnknownFlags(
        certified=flags.certified,
        reason=_qualified(results, flags.reason, flags.certified),
        flagged=len(flags.nodes),
        items=[Flag(id=ids[node], p_unknown=predictions.p_unknown[node]) for node in flags.nodes[start:][:limit]],
        next_cursor=next_cursor(start + limit, len(flags.nodes)),
    )


def _qualified(results: Finished, reason: str, certified: bool) -> str:
    return reason if certified else f"{findings.current(results).evidence.doubt} {reason}".lstrip()


def _edges(results: Finished) -> Edges:
    graph, multiplier = results.graph(), results.multiplier()
    weight = graph.weight if multiplier is None else graph.weight * multiplier
    return Edges.from_pairs(len(graph.node_ids), graph.source, graph.target, weight)
