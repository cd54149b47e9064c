"""A job's results as files in a folder."""

from datetime import date
from pathlib import Path

import pyarrow as pa
import scipy.sparse as sp

from gerdq_core.base.arrays import FloatArray
from gerdq_core.data.graph import Graph
from gerdq_core.reporting import page, plots, tables
from gerdq_core.reporting.report import Report


def write_all(
    folder: Path | str, graph: Graph, predictions: pa.Table, multiplier: FloatArray | None, report: Report
) -> None:
    """Write the tables, the adjacency, the report and its plots. `multiplier` is [R], or None without edges."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    downloads = {"predictions": predictions}
    if multiplier is not None:
        downloads["edges"] = tables.edges_table(graph, multiplier)
        sp.save_npz(folder / "adjacency.npz", tables.adjacency(graph, multiplier), compressed=False)
    for name, table in downloads.items():
        with (folder / f"{name}.csv").open("wb") as file:
            file.writelines(tables.csv_chunks(tables.batches(table), exact=False))
    (folder / "report.json").write_text(report.to_json(), encoding="utf-8")
    pngs = {name: plots.render(report, name, "png") for name in plots.available(report)}
    (folder / "report.html").write_text(page.render(report, pngs, f"Written on {date.today()}"), encoding="utf-8")
    for name, png in pngs.items():
        (folder / f"{name}.png").write_bytes(png)
