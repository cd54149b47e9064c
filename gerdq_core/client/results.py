"""What a finished job gives, and acting on it."""

from io import BytesIO
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp

from gerdq_core.client import uploads
from gerdq_core.client.connection import Connection, route
from gerdq_core.client.records import Audit, AuditOutcome, Job, Node, parse
from gerdq_core.guarantees import Threshold
from gerdq_core.reporting import Report

if TYPE_CHECKING:
    import pandas as pd
    import torch

    from gerdq_core.pipeline.model import Model

_FILES = {
    "predictions": "predictions.csv",
    "edges": "edges.csv",
    "adjacency": "adjacency.npz",
    "model": "model.npz",
    "report": "report.json",
    "report.html": "report.html",
}
_REVIEW_COLUMNS = ["id", "reason", "detail", "predicted", "runner_up", "label", "confidence", "p_unknown"]


class Results:
    """Get one from `Client.wait` or `Client.results`. Each method asks the server anew."""

    job: Job

    def __init__(self, connection: Connection, job: Job) -> None:
        self._connection, self.job = connection, job

    def __repr__(self) -> str:
        return f"Results(job={self.job.id!r})"

    def report(self) -> Report:
        return parse(Report, self._connection.get(self._route("report")))

    def predictions(self) -> "pd.DataFrame":
        """`id, predicted, confidence, p_unknown, prob_<class>…`, in the node table's order. Ids stay text."""
        return self._table("predictions").to_pandas()

    def edges(self) -> "pd.DataFrame":
        """`row, source, target, input_weight, multiplier, weight`, in the uploaded order."""
        return self._table("edges").to_pandas()

    def edge_weight(self) -> "torch.Tensor":
        """The `weight` column in float32: for an uploaded `Data`, one for each column of its `edge_index`."""
        import torch

        return torch.tensor(self._table("edges", ["weight"])["weight"].to_numpy(), dtype=torch.float32)

    def adjacency(self) -> sp.csr_array:
        """The weights as a symmetric matrix, in node order."""
        return sp.csr_array(sp.load_npz(BytesIO(self._connection.content(self._route("adjacency")))))

    def model(self) -> "Model":
        """Download the fitted model, which predicts without a server. This imports torch."""
        from gerdq_core.pipeline.model import Model

        return Model.load(BytesIO(self._connection.content(self._route("model"))))

    def plot(self, name: str = "reliability", format: Literal["png", "svg"] = "png") -> bytes:
        return self._connection.content(f"{self._route('plots', name)}.{format}")

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Write every file of `gerdq run` into `folder`, and return their paths."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        files = {self._route(name): file for name, file in _FILES.items() if name in self.job.artifacts}
        # The plots' names come from the server, and must not lead out of the folder.
        plots = (Path(name).name for name in self._connection.get(self._route("plots")))
        files |= {self._route("plots", name): f"{name}.png" for name in plots}
        return [self._connection.save(path, Path(folder) / file) for path, file in files.items()]

    def threshold(self, precision: float = 0.95, *, delta: float = 0.05, audit: Audit | str | None = None) -> Threshold:
        """The confidence from which nodes are right at this rate: estimated, or proven by the newest answered audit."""
        query = {"precision": precision, "delta": delta, "audit_id": audit and _id(audit)}
        return parse(Threshold, self._connection.get(self._route("threshold"), **query))

    def draw_audit(self, size: int, *, min_confidence: float = 0.0, seed: int | None = None) -> Audit:
        """A random sample of the nodes whose label the job did not use, for you to label."""
        body = {"size": int(size), "min_confidence": float(min_confidence), "seed": None if seed is None else int(seed)}
        return parse(Audit, self._connection.post(self._route("audits"), repeatable=False, json=body))

    def audit(self, audit_id: str) -> Audit:
        return parse(Audit, self._connection.get(self._route("audits", audit_id)))

    def audit_sheet(self, audit: Audit | str) -> bytes:
        """A CSV of `id, label` to fill in, safe to open in a spreadsheet."""
        return self._connection.content(self._route("audits", _id(audit), "sheet"))

    def answer_audit(self, audit: Audit | str, labels: uploads.Upload) -> AuditOutcome:
        """Give the answers, as a table or a mapping of id to label, in place of any earlier ones."""
        with uploads.opened(labels=uploads.label_table(labels)) as files:
            path = self._route("audits", _id(audit), "labels")
            return parse(AuditOutcome, self._connection.post(path, repeatable=True, files=files))

    def review_queue(
        self, limit: int = 100, *, reason: Literal["likely_unknown", "torn", "label_looks_wrong"] | None = None
    ) -> "pd.DataFrame":
        """The nodes most worth a person's look, each with its reason."""
        import pandas as pd

        items = self._connection.items(self._route("review-queue"), limit, reason=reason)
        return pd.DataFrame(islice(items, max(limit, 0)), columns=_REVIEW_COLUMNS)

    def prediction_sets(self, coverage: float = 0.9) -> "pd.DataFrame":
        """`id, size, in_<class>…`: sets that hold the class of a known-class node with this probability."""
        return self._table("prediction-sets", coverage=coverage).to_pandas()

    def node(self, node_id: str | int, *, neighbours: int = 100) -> Node:
        """One node's prediction, with its most lowered neighbours."""
        return parse(Node, self._connection.get(self._route("nodes", str(node_id)), limit=neighbours))

    def _route(self, *segments: str) -> str:
        return route("jobs", self.job.id, *segments)

    def _table(self, name: str, columns: list[str] | None = None, **query: Any) -> pa.Table:
        content = self._connection.content(self._route(name), format="parquet", **query)
        return pq.ParquetFile(pa.BufferReader(content)).read(columns)


def _id(audit: Audit | str) -> str:
    return audit if isinstance(audit, str) else audit.id
