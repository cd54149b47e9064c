"""A finished job's results. Plots and the page are drawn from the report when they are asked for."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse

from app.api.context import Finished
from app.api.downloads import BINARY, CSV, PARQUET, Exact, TableFormat, conditional, send_blob, send_table, serves
from app.errors import NotFound
from app.store import findings, graphs
from app.store.blobs import Blob
from app.store.reports import StoredReport
from gerdq_core.reporting import Report

router = APIRouter(prefix="/jobs/{job_id}", tags=["Results"])

_IMAGES = {"png": "image/png", "svg": "image/svg+xml"}


@router.get("/predictions", **serves(CSV, PARQUET))
def download_predictions(
    request: Request, results: Finished, format: TableFormat = "csv", exact: Exact = False
) -> Response:
    """`id, predicted, confidence, p_unknown, prob_<class>…`, in the node table's order."""
    return send_table(request, _file(results, "predictions"), "predictions", format, exact)


@router.get("/edges", **serves(CSV, PARQUET))
def download_edges(request: Request, results: Finished, format: TableFormat = "csv", exact: Exact = False) -> Response:
    """`row, source, target, input_weight, multiplier, weight`, in the uploaded order."""
    return send_table(request, _file(results, "edges"), "edges", format, exact)


@router.get("/adjacency", **serves(BINARY))
def download_adjacency(request: Request, results: Finished) -> Response:
    """The weights as a SciPy sparse `.npz`, in node order: symmetric, unless the graph is directed."""
    return send_blob(request, _file(results, "adjacency"), "adjacency.npz")


@router.get("/model", **serves(BINARY))
def download_model(request: Request, results: Finished) -> Response:
    """The fitted model, which `gerdq_core` loads to predict offline."""
    return send_blob(request, _file(results, "model"), "model.npz")


def _report(
    results: Finished,
    audit_id: Annotated[str | None, Query(description="The audit to show; by default the newest with answers.")] = None,
) -> StoredReport:
    return findings.report(results, audit_id)


Current = Annotated[StoredReport, Depends(_report)]
Narrow = Annotated[bool, Query(description="Stack the panels, for a phone.")]


@router.get("/report", response_model=Report, responses={304: serves()["responses"][304]})
def get_report(request: Request, stored: Current) -> Response:
    """An answered audit adds to the report, which then has a new ETag."""
    return conditional(request, stored.etag, lambda: Response(stored.body, media_type="application/json"))


@router.get("/report.html", **serves("text/html"))
def get_report_page(request: Request, results: Finished, stored: Current) -> Response:
    """The report as one self-contained page."""
    from gerdq_core.reporting import page

    job = results.job
    with results.db.read() as tx:
        name = graphs.get(tx, job.graph_id).facts["name"]
    about = f"{name}, job {job.id}, {datetime.fromtimestamp(job.finished_at or 0, UTC):%Y-%m-%d %H:%M} UTC"
    return conditional(request, f"{stored.etag}-html", lambda: HTMLResponse(page.render(stored.report, about=about)))


@router.get("/plots")
def list_plots(stored: Current) -> list[str]:
    """The names of the plots that the report has the figures for, but for `class-0`, `class-1` and so on."""
    from gerdq_core.reporting import plots

    return list(plots.available(stored.report))


@router.get("/plots/{name}.{format}", **serves(*_IMAGES.values()))
def get_plot(
    request: Request, stored: Current, name: str, format: Literal["png", "svg"], narrow: Narrow = False
) -> Response:
    from gerdq_core.reporting import plots

    report = stored.report
    if name not in (names := plots.available(report)) and name not in plots.class_plots(report):
        raise NotFound(f"This job has no plot {name!r}; it has {', '.join(names) or 'none'}.")
    return conditional(
        request,
        f"{stored.etag}-{name}-{format}-{narrow:d}",
        lambda: Response(plots.render(report, name, format, narrow), media_type=_IMAGES[format]),
    )


@router.get("/plots/{name}", **serves(_IMAGES["png"]))
def get_png_plot(request: Request, stored: Current, name: str, narrow: Narrow = False) -> Response:
    """Without an extension a plot is a PNG."""
    return get_plot(request, stored, name, "png", narrow)


def _file(results: Finished, artifact: str) -> Blob:
    job = results.job
    if artifact not in job.artifacts:
        raise NotFound(f"This {job.kind} job has no {artifact}; it has {', '.join(job.artifacts)}.")
    return results.file(artifact)
