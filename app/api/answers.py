"""An audit's answers: given one by one, or on a sheet."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Depends, Query, Request, Response

from app.api import sheets
from app.api.context import Db, Finished
from app.api.downloads import CSV, Exact, serves
from app.api.multipart import UploadRoute
from app.store import audits, findings
from gerdq_core.base.quoting import quoted
from gerdq_core.client.replies.labelling import AuditOutcome, AuditProgress
from gerdq_core.errors import InputError
from gerdq_core.guarantees.answers import SheetPreview, answer_warnings, preview_sheet, slip_warnings
from gerdq_core.guarantees.ranking import Ranking
from gerdq_core.guarantees.wording import counted
from gerdq_core.reporting.all_nodes import score_all_nodes

router = APIRouter(prefix="/jobs/{job_id}/audits/{audit_id}", tags=["Audits"], route_class=UploadRoute)


def _stored(audit_id: str, results: Finished, db: Db) -> audits.Audit:
    with db.read() as tx:
        return audits.get(tx, results.job.id, audit_id)


Stored = Annotated[audits.Audit, Depends(_stored)]
ReplaceAll = Annotated[bool, Query(alias="replace", description="Drop all earlier answers, other people's too.")]


@router.patch("/labels")
def add_audit_answers(body: sheets.Answers, stored: Stored, results: Finished, db: Db) -> AuditProgress:
    """Add or correct answers, and leave the rest. Any number of people may do so at once."""
    known = sheets.known_labels(results)
    given = body.checked(set(results.node_ids()[stored.nodes]), known, "the nodes of this audit")
    with db.write() as tx:
        stored = audits.get(tx, stored.job_id, stored.id, lock=True)
        clashes = body.clashes(stored.answers or {}, given)
        answers, replaced = sheets.merged(stored.answers or {}, given | clashes)
        audits.answer(tx, stored, answers)
    warnings = slip_warnings({node: label for node, label in given.items() if label}, known, "counts as unknown")
    missing = stored.size - len(answers)
    return AuditProgress(
        n=stored.size,
        n_answered=len(answers),
        missing=missing,
        replaced=replaced,
        clashes=clashes,
        warnings=tuple(warnings),
    )


@router.post("/labels")
def answer_audit(
    sheet: sheets.Uploaded, stored: Stored, results: Finished, db: Db, replace_all: ReplaceAll = False
) -> AuditOutcome:
    """Add a sheet's answers to the earlier ones, which stay. A label outside the job's classes means unknown."""
    predictions, ids = results.predictions(), results.node_ids()[stored.nodes].tolist()
    given = sheet.answers(results, set(ids))
    if not (answers := {node: given[node] for node in ids if node in given}):
        raise _wrong_sheet(sheet, f"gives a label to none of the {len(ids):,} nodes of this audit", ids[0])
    extra = len(given) - len(answers)
    with db.write() as tx:
        stored = audits.get(tx, stored.job_id, stored.id, lock=True)
        answers, warnings = sheets.with_sheet({} if replace_all else stored.answers or {}, answers, None)
        audits.answer(tx, stored, answers)
    warnings += answer_warnings(predictions.classes, [answers.get(node) for node in ids])
    if extra:
        warnings.append(f"Labels of nodes that are not in this audit were ignored: {extra:,}.")
    audit = findings.answered(results, replace(stored, answers=answers))
    floor = 0.0 if audit.is_for_one_class else audit.min_confidence
    metrics = score_all_nodes(predictions, Ranking.of(predictions), audit.nodes, audit.y, "audit", floor)
    return AuditOutcome(n=len(ids), missing=len(ids) - len(answers), metrics=metrics, warnings=tuple(warnings))


@router.get("/sheet", **serves(CSV, sheets.XLSX))
def download_audit_sheet(
    request: Request,
    stored: Stored,
    results: Finished,
    attributes: sheets.WithAttributes = False,
    format: sheets.SheetFormat = "csv",
    exact: Exact = False,
) -> Response:
    """`id, label` to fill in, with any answers so far. It shows no prediction, which would sway the answers."""
    content = (np.array(stored.nodes), stored.answers or {}, results.predictions().classes)
    return sheets.send(request, results, "audit", *content, attributes=attributes, format=format, exact=exact)


@router.post("/sheet")
def add_audit_sheet(
    sheet: sheets.Uploaded,
    stored: Stored,
    results: Finished,
    db: Db,
    dry_run: sheets.Preview = False,
    accept_unrecognised: sheets.AcceptUnrecognised = False,
    replace_changed: Annotated[sheets.Replace, Query(alias="replace")] = None,
) -> SheetPreview:
    """Add a sheet's answers to those given so far. A blank row changes nothing."""
    ids, known = results.node_ids()[stored.nodes].tolist(), sheets.known_labels(results)
    given = sheet.answers(results, set(ids))
    preview = preview_sheet(given, stored.answers or {}, set(ids), known)
    if not given:
        raise _wrong_sheet(sheet, "has no answers in its label column", ids[0])
    if len(preview.strangers) > len(preview.answers):
        counts = f"it answers {counted(len(preview.strangers), 'node')} that this one did not draw"
        raise _wrong_sheet(sheet, f"seems to belong to another audit: {counts}", ids[0])
    if dry_run:
        return preview
    if not accept_unrecognised:
        sheets.require_recognised(preview, "unknown")
    with db.write() as tx:
        stored = audits.get(tx, stored.job_id, stored.id, lock=True)
        answers, kept = sheets.with_sheet(stored.answers or {}, preview.answers, replace_changed)
        audits.answer(tx, stored, answers)
    preview = preview_sheet(given, stored.answers or {}, set(ids), known)
    return replace(preview, warnings=(*preview.warnings, *kept))


def _wrong_sheet(sheet: sheets.Sheet, fault: str, example: str) -> InputError:
    return InputError(f"{sheet.name} {fault}. Fill in this audit's own sheet, which begins with {quoted(example)}.")
