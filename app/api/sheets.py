"""What audits and reviews share: answers that are merged as they arrive, and sheets that go out and come back."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Annotated, Literal

import pyarrow as pa
from anyio import from_thread
from fastapi import Depends, File, Query, Request, Response
from pydantic import Field

from app.api import schemas
from app.api.context import Running, UploadLimits
from app.api.downloads import CSV, conditional
from app.api.uploads import LabelsForm
from app.errors import Conflict
from app.ingest import tasks
from app.store.results import JobResults
from gerdq_core.base.arrays import IntArray
from gerdq_core.base.quoting import abridged, listing, quoted
from gerdq_core.data.labels import NONE_OF_THESE
from gerdq_core.errors import InputError
from gerdq_core.formats import Limits, sheets
from gerdq_core.guarantees.answers import SheetPreview, tidy
from gerdq_core.reporting import tables
from gerdq_core.reporting.cells import formulas

MOST_ANSWERS = 1_000_000
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
SheetFormat = Annotated[Literal["csv", "xlsx"], Query(description="In xlsx, ids stay text and labels are picked.")]
WithAttributes = Annotated[bool, Query(description="Add the nodes' own uploaded columns.")]
Preview = Annotated[bool, Query(description="Say what the sheet would change, but store nothing.")]
AcceptUnrecognised = Annotated[bool, Query(description="Store labels that are no class, and do not refuse them.")]
Replace = Annotated[
    int | None,
    Query(
        ge=0,
        description="Replace the earlier answers that differ, if there are as many as this, which a dry run tells.",
    ),
]
_Text = Annotated[str, Field(max_length=10_000)]


class Answers(schemas.Request):
    answers: dict[_Text, _Text | None] = Field(
        description=f'Labels by node id. "{NONE_OF_THESE}" is for no known class; null or "" takes an answer back.',
        examples=[{"n17": "fraud", "n42": NONE_OF_THESE}],
    )

    saw: dict[_Text, _Text | None] = Field(
        {}, description="The answers that the caller saw, with null for none. If one has changed since, it is kept."
    )

    def clashes(self, earlier: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
        """The stored answers that the caller has not seen, and would overwrite."""
        seen = {node: self.saw[node] for node in given.keys() & self.saw.keys() & earlier.keys()}
        return {node: earlier[node] for node in seen if earlier[node] not in (seen[node], given[node])}

    def checked(self, expected: Collection[str], known: Sequence[str], place: str) -> dict[str, str]:
        """The answers as they are stored, with "" for one that is taken back."""
        if strangers := [node for node in self.answers if node not in expected]:
            raise InputError(f"No answer was stored, because these are not among {place}: {listing(strangers)}.")
        return {node: tidy(label or "", known) for node, label in self.answers.items()}


def known_labels(results: JobResults) -> list[str]:
    return [*results.predictions().classes, *results.job.config.get("unknown_classes", ())]


def merged(earlier: Mapping[str, str], given: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """All answers, and the earlier ones that `given` replaced."""
    replaced = {node: earlier[node] for node, label in given.items() if earlier.get(node, label) != label}
    return {node: label for node, label in {**earlier, **given}.items() if label}, replaced


def with_sheet(
    earlier: Mapping[str, str], given: Mapping[str, str], replace: int | None
) -> tuple[dict[str, str], list[str]]:
    """All answers after a sheet, and a warning if earlier ones that differ were kept."""
    differing = [node for node, label in given.items() if earlier.get(node, label) != label]
    if replace is not None and replace != len(differing):
        raise Conflict(
            f"No answer was stored: the sheet differs from {len(differing):,} earlier answers, not {replace:,}. "
            "Someone may have answered meanwhile; look at the sheet's changes again."
        )
    if replace is not None or not differing:
        return {**earlier, **given}, []
    kept = [f"{quoted(node)} stays {quoted(earlier[node])}, not {quoted(given[node])}" for node in differing]
    return {**given, **earlier}, [f"Earlier answers were kept, unless you replace them: {abridged(kept, len(kept))}."]


def send(
    request: Request,
    results: JobResults,
    name: str,
    nodes: IntArray,
    answers: Mapping[str, str],
    choices: Sequence[str],
    *,
    attributes: bool,
    format: str,
    exact: bool,
) -> Response:
    own = results.attributes(nodes) if attributes else {}
    columns = sheets.sheet_columns(results.node_ids()[nodes].tolist(), answers, own)
    table = pa.table({title: pa.array(cells, pa.string()) for title, cells in columns.items()})
    text = b"".join(tables.csv_chunks(tables.batches(table), exact))

    def respond() -> Response:
        if format == "csv":
            return Response(text, media_type=CSV)
        task = partial(tasks.write_workbook, columns=columns, choices=[*choices, NONE_OF_THESE])
        return Response(from_thread.run(request.app.state.service.readers.run, task, {}, Limits()), media_type=XLSX)

    etag = sha256(text + repr(choices).encode()).hexdigest()[:32]
    return conditional(request, f"{etag}-{format}", respond, f"{name}.{format}")


@dataclass(frozen=True)
class Sheet:
    """An uploaded sheet's name, and its answers as they were written."""

    name: str
    rows: dict[str, str]

    def answers(self, results: JobResults, expected: Collection[str]) -> dict[str, str]:
        """The answers by id, without the apostrophes that our CSV adds or the harm that a spreadsheet does."""
        nodes, labels = (
            {f"'{text}": text for text in formulas(texts) if f"'{text}" not in texts}
            for texts in (expected, results.predictions().classes)
        )
        answers = {nodes.get(node, node): labels.get(label, label) for node, label in self.rows.items() if label}
        return sheets.restore_ids(answers, expected, results.positions())


async def _read(form: Annotated[LabelsForm, File()], service: Running, limits: UploadLimits) -> Sheet:
    task = partial(tasks.read_answers, most=MOST_ANSWERS)
    return Sheet(form.labels.filename or "The file", await service.readers.run(task, {"labels": [form.labels]}, limits))


Uploaded = Annotated[Sheet, Depends(_read)]


def require_recognised(preview: SheetPreview, meaning: str) -> None:
    if slips := preview.unrecognised:
        named = [
            f"{quoted(slip.label)} for {quoted(slip.ids[0])}"
            + (f" ({quoted(slip.suggestion)}?)" if slip.suggestion else "")
            for slip in slips
        ]
        raise InputError(
            f"No answer was stored, because these labels are no class: {abridged(named, len(named))}. Correct them, "
            f'write "{NONE_OF_THESE}" for a node of no known class, or accept them as {meaning}.'
        )
