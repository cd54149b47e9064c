"""The forms that uploads come in, and what their routes share."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from fastapi import Query, Response, UploadFile
from pydantic import Field

from app.api.naming import Tags
from app.api.problems import problem
from app.api.schemas import Request
from app.store import graphs
from app.store.database import Database
from app.store.idempotency import Idempotency
from gerdq_core.errors import InputError
from gerdq_core.formats import Options, glimpse

OptionsText = Annotated[
    str,
    Field(
        description=f"A JSON object with any of: {', '.join(field.name for field in fields(Options))}.",
        examples=['{"on_missing_node": "add"}'],
    ),
]
DryRun = Annotated[bool, Query(description="Read the files and say what they hold, but store nothing.")]


class GraphForm(Request):
    edges: list[UploadFile] = Field(
        [], description="A table: source, target, optional weight and type, and feature columns."
    )
    nodes: list[UploadFile] = Field([], description="A table: id, optional label and split, and feature columns.")
    features: list[UploadFile] = Field([], description="A matrix with one row for each row of nodes.")
    labels: list[UploadFile] = Field([], description="A table: id, label, optional split.")
    graph: list[UploadFile] = Field([], description="Instead of nodes and edges: one file with both.")
    tables: list[UploadFile] = Field([], description="Instead of nodes and edges: tables with foreign keys.")
    files: list[UploadFile] = Field([], description="Files whose content tells which of the parts above they are.")
    name: str = Field("", max_length=200, description="The first file's name when left out.")
    tags: Tags = Field([])
    like: str = Field("", description="A graph's id. The columns are read as its columns were.")
    options: OptionsText = "{}"


class VersionForm(Request):
    nodes: list[UploadFile] = Field([], description="Rows that are added, or that replace a node's by its id.")
    edges: list[UploadFile] = Field([], description="Rows that are added.")
    features: list[UploadFile] = Field([], description="A matrix with one row for each row of nodes.")
    labels: list[UploadFile] = Field([], description="Labels that are added, or that replace a node's.")
    tables: list[UploadFile] = Field([], description="More rows of the tables that the graph was made from.")
    remove_nodes: list[UploadFile] = Field([], description="A table: id. Their edges and labels go too.")
    remove_edges: list[UploadFile] = Field([], description="A table: source, target, optional type.")
    remove_labels: list[UploadFile] = Field([], description="A table: id. These nodes lose their labels.")
    name: str = Field("", max_length=200, description="The parent's when left out.")
    tags: Tags = Field([])
    options: OptionsText = "{}"


class LabelsForm(Request):
    labels: UploadFile = Field(description="A table: id, label.")


class LabelSetForm(Request):
    labels: UploadFile = Field(description="A table: id, label, optional split.")
    base: str = Field("", description="A label set's id. The new set is that one plus these rows, which win.")
    options: OptionsText = "{}"


class ScoresForm(Request):
    scores: UploadFile = Field(description="A table: id, and one column for each class.")
    kind: Literal["logits", "log_probs", "probs"]
    positive_class: str = Field("", description="The class of the table's one score column; the labels name the other.")


def parse_options(text: str) -> Options:
    try:
        options = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"options is not JSON: {error}.") from None
    if not isinstance(options, dict):
        raise InputError('options must be a JSON object, such as {"id_column": "user"}.')
    if re.search("[\ud800-\udfff]", json.dumps(options, ensure_ascii=False)):
        raise InputError("options holds half of a surrogate pair, which is no character.")
    return Options.of(options)


def refusal(error: InputError) -> Response:
    """The problem for an unreadable upload, with the files and columns that options can name."""
    if type(error) is not InputError:
        raise error
    seen = glimpse(error)
    columns = [{"file": column.file, "part": column.part, "name": column.name} for column in seen.columns]
    return problem(
        422,
        str(error),
        files=list(map(asdict, seen.files)),
        columns=columns,
        questions=list(map(asdict, seen.questions)),
    )


def fingerprint(key: str | None, form: Request, graph_id: str = "") -> Idempotency | None:
    """What a repeat of this upload must have in common with it: every field, and each file's name and bytes."""

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(plain, value))
        if isinstance(value, str):
            return value
        digest = hashlib.file_digest(value.file, "sha256").hexdigest()
        value.file.seek(0)
        return value.filename, digest

    return Idempotency.of(key, [graph_id, {name: plain(value) for name, value in form}]) if key else None


def repeated(
    db: Database, table: sa.Table, idempotency: Idempotency | None, graph_id: str | None = None
) -> graphs.Record | None:
    """What an upload with this key made before. The graph that it adds to must exist."""
    with db.read() as tx:
        if graph_id is not None:
            graphs.get(tx, graph_id)
        return graphs.repeated(tx, table, idempotency)


def files_by_part(form: Request, parts: Sequence[str]) -> dict[str, list[UploadFile]]:
    """The parts that hold a file. A browser sends a nameless, empty one for each field that was left blank."""
    found = {part: [file for file in getattr(form, part) if file.filename or file.size] for part in parts}
    return {part: files for part, files in found.items() if files}
