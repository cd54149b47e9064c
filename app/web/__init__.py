"""The web page: static files that hold no data, and talk to the API from the browser."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse

from gerdq_core.data.examples import WRITERS

router = APIRouter(include_in_schema=False)

_STATIC = Path(__file__).with_name("static")
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {path.relative_to(_STATIC).as_posix(): path for path in _STATIC.rglob("*") if path.suffix in _MEDIA_TYPES}
_HEADERS = {
    # Plots need the API key, so scripts fetch them and show them from blob: addresses.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


@router.get("/")
def page() -> FileResponse:
    return asset("index.html")


@router.get("/static/example/{name}")
def example(name: str, kind: Literal["catalogue", "payments", "timeline"] = "catalogue") -> Response:
    if name not in _example(kind):
        raise HTTPException(404, "The example has no such file.")
    return Response(_example(kind)[name], media_type="text/csv", headers=_HEADERS)


@router.get("/static/{name:path}")
def asset(name: str) -> FileResponse:
    if name not in _FILES:
        raise HTTPException(404, "The web page has no such file.")
    return FileResponse(_FILES[name], media_type=_MEDIA_TYPES[_FILES[name].suffix], headers=_HEADERS)


@cache
def _example(kind: str) -> dict[str, bytes]:
    with TemporaryDirectory() as folder:
        WRITERS[kind](Path(folder))
        return {file.name: file.read_bytes() for file in Path(folder).iterdir()}
