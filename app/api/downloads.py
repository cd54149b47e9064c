"""Streamed responses with an ETag and a file name."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq
from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse

from app.store.blobs import Blob
from gerdq_core.reporting import tables

CSV = "text/csv"
PARQUET = "application/vnd.apache.parquet"
BINARY = "application/octet-stream"

TableFormat = Annotated[Literal["csv", "parquet"], Query()]
Exact = Annotated[bool, Query(description="In CSV, put no apostrophe before text that a spreadsheet would run.")]


def serves(*media_types: str) -> dict[str, Any]:
    """A route's OpenAPI description, for one that answers with a file."""
    content: dict[str, Any] = {media_type: {} for media_type in media_types}
    unchanged = {"description": "The ETag in If-None-Match is still current."}
    return {"response_class": Response, "responses": {200: {"content": content}, 304: unchanged}}


def conditional(request: Request, etag: str, respond: Callable[[], Response], file_name: str | None = None) -> Response:
    """304 if the client holds this version, and otherwise `respond()`. `file_name` is never the user's text."""
    held = [tag.strip().removeprefix("W/") for tag in request.headers.get("if-none-match", "").split(",")]
    response = Response(status_code=304) if f'"{etag}"' in held or "*" in held else respond()
    response.headers.update({"ETag": f'"{etag}"', "Cache-Control": "private, no-cache"})
    if file_name:
        response.headers["Content-Disposition"] = f'attachment; filename="{file_name}"'
    return response


def send_blob(request: Request, blob: Blob, file_name: str, media_type: str = BINARY) -> Response:
    length = {"Content-Length": str(blob.size)}
    return conditional(request, blob.id, lambda: StreamingResponse(blob.stream(), 200, length, media_type), file_name)


def send_table(request: Request, blob: Blob, name: str, format: str, exact: bool) -> Response:
    """A stored Parquet file, as it is or as CSV."""
    if format == "parquet":
        return send_blob(request, blob, f"{name}.parquet", PARQUET)

    def respond() -> Response:
        file = pq.ParquetFile(blob.open(), pre_buffer=False)
        return StreamingResponse(tables.csv_chunks(_batches(file), exact), media_type=CSV)

    return conditional(request, f"{blob.id}-{'exact' if exact else 'csv'}", respond, f"{name}.csv")


def _batches(file: pq.ParquetFile) -> Iterator[pa.RecordBatch]:
    for group in range(file.num_row_groups):
        yield from tables.batches(file.read_row_group(group, use_threads=False))
