"""The nodes most worth a look, and the labels that people give them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from app.api import sheets
from app.api.context import Db, Finished
from app.api.downloads import CSV, Exact, serves
from app.api.multipart import UploadRoute
from app.api.schemas import Cursor, Limit, next_cursor, position
from app.store import reviews
from gerdq_core import guarantees
from gerdq_core.client.replies.labelling import ReviewProgress
from gerdq_core.data.labels import NONE_OF_THESE
from gerdq_core.errors import InputError
from gerdq_core.guarantees.answers import SheetPreview, preview_sheet, slip_warnings
from gerdq_core.guarantees.review import Doubt, Reason

router = APIRouter(prefix="/jobs/{job_id}", tags=["Review"], route_class=UploadRoute)

NewClasses = Annotated[dict[str, int], Field(description="The answers that are no class of the job, with counts.")]


@dataclass(frozen=True)
class ReviewItem(Doubt):
    id: str
    answer: str | None


class ReviewQueue(BaseModel):
    counts: dict[Reason, int]
    classes: list[str]
    new_classes: NewClasses
    items: list[ReviewItem]
    next_cursor: str | None


class ReviewAnswers(BaseModel):
    answers: dict[str, str]
    n_answered: int
    new_classes: NewClasses


@router.get("/review-queue")
def get_review_queue(
    results: Finished, db: Db, reason: Reason | None = None, limit: Limit = 100, cursor: Cursor = None
) -> ReviewQueue:
    """The nodes most worth a person's look. The reasons take turns, and suspects of every cluster come early."""
    start, ids, given = position(cursor) or 0, results.node_ids(), get_review_answers(results, db)
    queue = guarantees.review_queue(results.predictions(), limit, start, reason)
    items = [
        ReviewItem(
            id=ids[item.node],
            answer=given.answers.get(ids[item.node]),
            **{field.name: getattr(item, field.name) for field in fields(Doubt)},
        )
        for item in queue.items
    ]
    return ReviewQueue(
        counts=queue.counts,
        classes=list(results.predictions().classes),
        new_classes=given.new_classes,
        items=items,
        next_cursor=next_cursor(start + limit, queue.counts[reason] if reason else sum(queue.counts.values())),
    )


@router.get("/review/labels")
def get_review_answers(results: Finished, db: Db) -> ReviewAnswers:
    with db.read() as tx:
        answers = reviews.get(tx, results.job.id)
    new_classes = _new_classes(answers, sheets.known_labels(results))
    return ReviewAnswers(answers=answers, n_answered=len(answers), new_classes=new_classes)


@router.patch("/review/labels")
def add_review_answers(body: sheets.Answers, results: Finished, db: Db) -> ReviewProgress:
    """Add or correct labels for any of the job's nodes, and leave the rest. Any new text names a new class."""
    known = sheets.known_labels(results)
    given = body.checked(_classified(results), known, "the nodes that this job classifies")
    with db.write() as tx:
        earlier = reviews.get(tx, results.job.id, lock=True)
        clashes = body.clashes(earlier, given)
        answers, replaced = sheets.merged(earlier, given | clashes)
        reviews.put(tx, results.job.id, answers)
    named = [*known, *_new_classes(earlier, known)]
    warnings = slip_warnings({node: label for node, label in given.items() if label}, named, "names a new class")
    new_classes = _new_classes(answers, known)
    return ReviewProgress(
        n_answered=len(answers), new_classes=new_classes, replaced=replaced, clashes=clashes, warnings=tuple(warnings)
    )


@router.get("/review/sheet", **serves(CSV, sheets.XLSX))
def download_review_sheet(
    request: Request,
    results: Finished,
    db: Db,
    reason: Reason | None = None,
    limit: Limit = 100,
    attributes: sheets.WithAttributes = False,
    format: sheets.SheetFormat = "csv",
    exact: Exact = False,
) -> Response:
    """`id, label` to fill in for the start of the queue, with any answers so far."""
    predictions, given = results.predictions(), get_review_answers(results, db)
    nodes = np.array([item.node for item in guarantees.review_queue(predictions, limit, 0, reason).items], int)
    content = (nodes, given.answers, [*predictions.classes, *given.new_classes])
    return sheets.send(request, results, "review", *content, attributes=attributes, format=format, exact=exact)


@router.post("/review/sheet")
def add_review_sheet(
    sheet: sheets.Uploaded,
    results: Finished,
    db: Db,
    dry_run: sheets.Preview = False,
    accept_unrecognised: sheets.AcceptUnrecognised = False,
    replace_changed: Annotated[sheets.Replace, Query(alias="replace")] = None,
) -> SheetPreview:
    """Add a sheet's labels to those given so far. A label that is not a class yet has to be accepted."""
    expected, earlier = _classified(results), get_review_answers(results, db)
    given = sheet.answers(results, expected)
    preview = preview_sheet(given, earlier.answers, expected, [*sheets.known_labels(results), *earlier.new_classes])
    if not preview.answers:
        raise InputError(f"{sheet.name} gives a label to none of this job's nodes.")
    if not dry_run:
        if not accept_unrecognised:
            sheets.require_recognised(preview, "new classes")
        with db.write() as tx:
            answers, kept = sheets.with_sheet(
                reviews.get(tx, results.job.id, lock=True), preview.answers, replace_changed
            )
            reviews.put(tx, results.job.id, answers)
        preview = replace(preview, warnings=(*preview.warnings, *kept))
    # A review has no fixed list of nodes to fall short of.
    return replace(preview, n=preview.n_answered, missing=0, blank=0)


def _classified(results: Finished) -> Mapping[str, int]:
    target, positions = results.predictions().target, results.positions()
    return positions if target is None else {node: k for node, k in positions.items() if target[k]}


def _new_classes(answers: Mapping[str, str], known: list[str]) -> dict[str, int]:
    old = {*known, NONE_OF_THESE}
    return dict(Counter(label for label in answers.values() if label not in old).most_common())
