"""A finished job's results. Plots and the page are drawn from the stored report when they are asked for."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from app.api.context import Finished
from app.api.downloads import BINARY, CSV, PARQUET, Exact, TableFormat, conditional, send_blob, send_table, serves
from app.errors import NotFound
from app.store.blobs import Blob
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
    """The weights as a symmetric SciPy sparse `.npz`, in node order."""
    return send_blob(request, _file(results, "adjacency"), "adjacency.npz")


@router.get("/model", **serves(BINARY))
def download_model(request: Request, results: Finished) -> Response:
    """The fitted model, which `gerdq_core` loads to predict offline."""
    return send_blob(request, _file(results, "model"), "model.npz")


@router.get("/report", response_model=Report, responses={304: serves()["responses"][304]})
def get_report(request: Request, results: Finished) -> Response:
    """An answered audit adds to the report, which then has a new ETag."""
    stored = results.stored_report()
    return conditional(request, stored.etag, lambda: Response(stored.body, media_type="application/json"))


@router.get("/report.html", **serves("text/html"))
def get_report_page(request: Request, results: Finished) -> Response:
    """The report as one self-contained page."""
    from gerdq_core.reporting import page

    stored = results.stored_report()
    return conditional(request, f"{stored.etag}-html", lambda: HTMLResponse(page.render(stored.report)))


@router.get("/plots")
def list_plots(results: Finished) -> list[str]:
    """The names of the plots that the report has the figures for."""
    from gerdq_core.reporting import plots

    return list(plots.available(results.report()))


@router.get("/plots/{name}.{format}", **serves(*_IMAGES.values()))
def get_plot(request: Request, results: Finished, name: str, format: Literal["png", "svg"]) -> Response:
    from gerdq_core.reporting import plots

    stored = results.stored_report()
    report = stored.report
    if name not in (names := plots.available(report)):
        raise NotFound(f"This job has no plot {name!r}; it has {', '.join(names) or 'none'}.")
    return conditional(
        request,
        f"{stored.etag}-{name}-{format}",
        lambda: Response(plots.render(report, name, format), media_type=_IMAGES[format]),
    )


@router.get("/plots/{name}", **serves(_IMAGES["png"]))
def get_png_plot(request: Request, results: Finished, name: str) -> Response:
    """Without an extension a plot is a PNG."""
    return get_plot(request, results, name, "png")


def _file(results: Finished, artifact: str) -> Blob:
    job = results.job
    if artifact not in job.artifacts:
        raise NotFound(f"This {job.kind} job has no {artifact}; it has {', '.join(job.artifacts)}.")
    return results.file(artifact)
