"""What a finished job gives, and acting on it."""

from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp

from gerdq_core.client.errors import ApiError
from gerdq_core.client.labelling import Labelling, audit_id
from gerdq_core.client.replies.jobs import Job
from gerdq_core.client.replies.labelling import AuditSummary
from gerdq_core.client.replies.models import Influence
from gerdq_core.client.replies.nodes import Node
from gerdq_core.client.replies.record import parse
from gerdq_core.explaining.reasons import Explanation
from gerdq_core.guarantees import Threshold
from gerdq_core.guarantees.threshold import DEFAULT_PRECISION
from gerdq_core.reporting import Report
from gerdq_core.reporting.comparison import Comparison
from gerdq_core.reporting.plots import Picture
from gerdq_core.reporting.report import SegmentRow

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
_MOST_NEIGHBOURS = 1000


def _worklist_query(
    class_name: str, *, gain: float | str = 1, cost: float | str = 0, capacity: int | None = None, reasons: int = 0
) -> dict[str, Any]:
    return {"class": class_name, "gain": gain, "cost": cost, "capacity": capacity, "reasons": reasons}


class Results(Labelling):
    """Get one from `Client.wait` or `Client.results`. Each method asks the server anew."""

    def __repr__(self) -> str:
        return f"Results(job={self.job.id!r})"

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()

    def report(self, *, audit: AuditSummary | str | None = None) -> Report:
        """The report, showing `audit` or else the newest answered one."""
        return parse(Report, self._connection.get(self._route("report"), audit_id=audit and audit_id(audit)))

    def predictions(self) -> "pd.DataFrame":
        """`id, predicted, confidence, p_unknown, prob_<class>…`, in the node table's order. Ids stay text."""
        return self._table("predictions").to_pandas()

    def write_predictions(self, url: str, table: str) -> None:
        """Write the predictions to a table of the SQL database at `url`, in place of earlier ones."""
        from gerdq_core.client.sql import write_predictions

        write_predictions(url, table, self.predictions())

    def explain(self, node_id: str | int, class_name: str | None = None) -> Explanation:
        """Say why a node got its probability of a class; by default of the predicted one."""
        query = {"id": str(node_id), "class": class_name}
        return parse(Explanation, self._connection.get(self._route("explanation"), **query))

    def influences(self) -> list[Influence]:
        """List what matters to the model: the mean effects on a sample of nodes, the largest first."""
        return [parse(Influence, each) for each in self._connection.get(self._route("influences"))]

    def worklist(self, class_name: str, **terms: Any) -> "pd.DataFrame":
        """List the unlabelled nodes whose score × `gain` − `cost` is positive, best first.

        `gain` and `cost` are numbers or node columns. `capacity` limits the rows, and `reasons` adds that many to each.
        """
        return self._table("worklist", **_worklist_query(class_name, **terms)).to_pandas()

    def save_worklist(self, class_name: str, file: str | PathLike[str], **terms: Any) -> Path:
        """Write that list as CSV, or as Parquet to a name that ends in `.parquet`."""
        return self._connection.save_table(self._route("worklist"), file, **_worklist_query(class_name, **terms))

    def segments(
        self, by: str | None = None, *, class_name: str | None = None, value_column: str | None = None
    ) -> list[SegmentRow]:
        """Set expected against observed for each value of the category `by`, or of all. The worst come first."""
        query = {"by": by, "class": class_name, "value_column": value_column}
        return [parse(SegmentRow, each) for each in self._connection.get(self._route("segments"), **query)]

    def edges(self) -> "pd.DataFrame":
        """`row, source, target, input_weight, multiplier, weight`, in the uploaded order."""
        return self._table("edges").to_pandas()

    def edge_weight(self) -> "torch.Tensor":
        """The `weight` column in float32: for an uploaded `Data`, one for each column of its `edge_index`."""
        import torch

        return torch.tensor(self._table("edges", ["weight"])["weight"].to_numpy(), dtype=torch.float32)

    def adjacency(self) -> sp.csr_array:
        """The weights as a matrix in node order: symmetric, unless the graph is directed."""
        return sp.csr_array(sp.load_npz(BytesIO(self._connection.content(self._route("adjacency")))))

    def model(self) -> "Model":
        """Download the fitted model, which predicts without a server."""
        from gerdq_core.pipeline.model import Model

        return Model.load(BytesIO(self._connection.content(self._route("model"))))

    def plot(self, name: str = "reliability", format: Literal["png", "svg"] = "png") -> bytes:
        return Picture(self._connection.content(f"{self._route('plots', name)}.{format}"))

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Write every file of `gerdq run` into `folder`, and return their paths."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        files = {self._route(name): file for name, file in _FILES.items() if name in self.job.artifacts}
        # The plots' names come from the server, and must not lead out of the folder.
        plots = (Path(name).name for name in self._connection.get(self._route("plots")))
        files |= {self._route("plots", name): f"{name}.png" for name in plots}
        return [self._connection.save(path, Path(folder) / file) for path, file in files.items()]

    def threshold(
        self,
        precision: float = 0.95,
        *,
        delta: float = 0.05,
        audit: AuditSummary | str | None = None,
        class_name: str | None = None,
        recall: float | None = None,
        stages: int = 1,
    ) -> Threshold:
        """The score from which nodes reach this precision, or a class this recall.

        It is estimated, or proven by `audit`: by default the newest answered one that can prove it.
        """
        # The server refuses a precision beside a recall, so only the default is left out.
        measure = {"precision": None if recall is not None and precision == DEFAULT_PRECISION else precision}
        query = measure | {"recall": recall, "class": class_name, "stages": None if stages == 1 else stages}
        reply = self._connection.get(self._route("threshold"), **query, delta=delta, audit_id=audit and audit_id(audit))
        return parse(Threshold, reply)

    def accepted(self, threshold: Threshold, *, allow: str | None = None) -> "pd.DataFrame":
        """List the predictions of the nodes that a result of `threshold` counts as accepted.

        One whose `basis` is "doubtful" or "contradicted" is refused, unless `allow` names that basis.
        """
        return self._table("accepted", **self._still(threshold), allow=allow).to_pandas()

    def save_accepted(self, threshold: Threshold, file: str | PathLike[str], *, allow: str | None = None) -> Path:
        """Write those predictions as CSV, or as Parquet to a name that ends in `.parquet`."""
        return self._connection.save_table(self._route("accepted"), file, **self._still(threshold), allow=allow)

    def prediction_sets(self, coverage: float = 0.9, *, per_class: bool = False) -> "pd.DataFrame":
        """`id, size, in_<class>…`: sets that hold the class of a known-class node with this probability.

        That is on average over the nodes, or with `per_class` within every class.
        """
        return self._table("prediction-sets", coverage=coverage, per_class=per_class or None).to_pandas()

    def node(self, node_id: str | int, *, neighbours: int = 100) -> Node:
        """One node's prediction and columns, with its most lowered neighbours."""
        path, limit = self._route("nodes", str(node_id)), min(neighbours, _MOST_NEIGHBOURS)
        reply = page = self._connection.get(path, limit=limit)
        while page.get("next_cursor") and (rest := neighbours - len(reply["neighbours"])):
            page = self._connection.get(path, limit=min(rest, limit), cursor=page["next_cursor"])
            reply["neighbours"] += page["neighbours"]
        return parse(Node, reply)

    def compare(self, other: Job | str) -> Comparison:
        """What differed between this job and another, and how they do on the same nodes."""
        query = {"with": other if isinstance(other, str) else other.id}
        return parse(Comparison, self._connection.get(self._route("comparison"), **query))

    def _still(self, threshold: Threshold) -> dict[str, Any]:
        """The query that gave a threshold. Answers given since then may have moved it, which is refused."""
        measure = {"precision": threshold.precision} if threshold.recall is None else {"recall": threshold.recall}
        query = measure | {"class": threshold.class_name, "delta": threshold.delta, "audit_id": threshold.audit_id}
        if self._connection.get(self._route("threshold"), **query)["threshold"] != threshold.threshold:
            raise ApiError(409, "An audit has changed since this threshold was found; ask for it again.")
        return query

    def _table(self, name: str, columns: list[str] | None = None, **query: Any) -> pa.Table:
        content = self._connection.content(self._route(name), format="parquet", **query)
        return pq.ParquetFile(pa.BufferReader(content)).read(columns)
