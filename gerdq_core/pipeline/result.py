"""What a job returns."""

from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.data.findings import Findings
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Labels, Task
from gerdq_core.data.model_file import ModelFile
from gerdq_core.data.node_columns import numbers
from gerdq_core.data.predictions import Predictions
from gerdq_core.errors import InputError
from gerdq_core.explaining.reasons import Explanation
from gerdq_core.guarantees.audit import class_index
from gerdq_core.reporting import Report, build_report, plots
from gerdq_core.reporting.worklist import worklist

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa
    import torch

    from gerdq_core.pipeline.model import Model

MODEL_FILE = "model.npz"


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A job's outputs. `multiplier` [R] has one value for each edge row, and is None for a calibrate job.

    For a `HeteroData`, `node_rows` and `edge_rows` say where each type lies in those arrays.
    On a timeline, `predictions` has each node's latest asked row, and `asked` the node and the prediction of every
    row. `backtest` has the node, the probabilities and the class of each held-out row.
    `uncorrected` holds the predictions from before a named model's correction.
    """

    graph: Graph
    predictions: Predictions
    multiplier: FloatArray | None
    report: Report
    model: "Model | None" = None
    node_rows: dict[str, slice] | None = None
    edge_rows: dict[tuple[str, str, str], slice] | None = None
    asked: tuple[IntArray, Predictions] | None = None
    backtest: tuple[IntArray, FloatArray, IntArray] | None = None
    uncorrected: Predictions | None = None
    applied: tuple[ModelFile, Labels] | None = None

    @staticmethod
    def of(graph: Graph, task: Task, findings: Findings) -> "Result":
        found = findings.multiplier if findings.by_direction is None else findings.by_direction
        multiplier = None if found is None else graph.per_row(found)
        return Result(graph, findings.predictions, multiplier, build_report(graph, task, findings))

    def laid_out_as(self, data: Any) -> "Result":
        """Note where the types lie, if `data` is a `HeteroData`."""
        from gerdq_core.data.pyg import by_edge_type, by_node_type, is_hetero

        if not is_hetero(data):
            return self
        nodes, edges = (
            by_node_type(data, range(len(self.graph.node_ids))),
            by_edge_type(data, range(len(self.graph.source))),
        )
        return replace(self, node_rows=_slices(nodes), edge_rows=_slices(edges))

    def __repr__(self) -> str:
        return repr(self.report)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()

    def plot(self, name: str = "reliability") -> bytes:
        """Draw one of the report's plots as a PNG, which a notebook shows."""
        return plots.render(self.report, name)

    def table(self) -> "pa.Table":
        """The table `predictions`, as the server has it."""
        from gerdq_core.reporting import tables

        nodes, predictions = self.asked or (slice(None), self.predictions)
        return tables.with_keys(
            tables.predictions_table(self.graph.node_ids[nodes], predictions), self.graph.schema.layout
        )

    def predictions_frame(self) -> "pd.DataFrame":
        """`id, predicted, confidence, p_unknown, prob_<class>…`; on a timeline with `time`, for each asked row."""
        return self.table().to_pandas()

    def explain(self, node_id: str, class_name: str | None = None) -> "Explanation":
        """Say why a node got its probability of a class; by default of the predicted one."""
        return self._explainer.explain(str(node_id), class_name)

    def worklist(self, class_name: str, **terms: Any) -> "pd.DataFrame":
        """List the unlabelled nodes that are worth acting on, best first, on the terms of `worklist_table`."""
        return self.worklist_table(class_name, **terms).to_pandas()

    def worklist_table(
        self,
        class_name: str,
        *,
        gain: float | str = 1,
        cost: float | str = 0,
        capacity: int | None = None,
        reasons: int = 0,
    ) -> "pa.Table":
        """Rank the unlabelled nodes by score × `gain` − `cost`, each of which is a number or a node column."""
        from gerdq_core.reporting import tables

        k = class_index(self.predictions, class_name)
        assert k is not None
        amounts = [numbers(self.graph, each) if isinstance(each, str) else each for each in (gain, cost)]
        listed = worklist(self.predictions, k, amounts[0], amounts[1], capacity)
        table = tables.with_keys(
            tables.worklist_table(self.graph.node_ids, self.predictions, listed), self.graph.schema.layout
        )
        told = [
            [each.text for each in self.explain(node, class_name).reasons if each.effect > 0]
            for node in self.graph.node_ids[listed.nodes]
            if reasons
        ]
        return tables.with_reasons(table, told, reasons)

    @cached_property
    def _explainer(self) -> Any:
        if self.applied is None:
            raise InputError("This result has no model to explain.")
        explainer, online = (import_module(f"gerdq_core.pipeline.{name}") for name in ("explainer", "online"))
        return explainer.Explainer(
            online.Predictor(self.applied[0], self.graph, self.applied[1]), self.graph, self.predictions
        )

    def edges_frame(self) -> "pd.DataFrame":
        """`row, source, target, input_weight, multiplier, weight`."""
        from gerdq_core.reporting import tables

        return tables.edges_table(self.graph, self._multiplier).to_pandas()

    @property
    def _multiplier(self) -> FloatArray:
        if self.multiplier is None:
            raise InputError("Calibrating given scores reweights no edges; leave out `logits` to run GERDQ.")
        return self.multiplier

    @property
    def edge_weight(self) -> "torch.Tensor":
        """The given weight × the multiplier, float32 on the CPU: one for each column of `edge_index`."""
        import torch

        return torch.tensor(self.graph.weight * self._multiplier, dtype=torch.float32)

    @property
    def edge_weight_dict(self) -> dict[tuple[str, str, str], "torch.Tensor"]:
        """`edge_weight` for each edge type of a `HeteroData`, in line with that type's `edge_index`."""
        if self.edge_rows is None:
            raise InputError("edge_weight_dict is for a HeteroData; use edge_weight.")
        weight = self.edge_weight
        return {edge_type: weight[rows] for edge_type, rows in self.edge_rows.items()}

    @property
    def predictions_dict(self) -> dict[str, Predictions]:
        """`predictions` for each node type of a `HeteroData` that gets a class, in line with that type's rows."""
        if self.node_rows is None:
            raise InputError("predictions_dict is for a HeteroData; use predictions.")
        whole = self.predictions
        return {name: whole.take(rows) for name, rows in self.node_rows.items() if whole.classified[rows].any()}

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the predictions, edges, report, plots and model into `folder`."""
        from gerdq_core.reporting.files import write_all

        write_all(Path(folder), self.graph, self.table(), self.multiplier, self.report)
        if self.model is not None:
            self.model.save(Path(folder) / MODEL_FILE)


def _slices(ranges: dict[Any, range]) -> dict[Any, slice]:
    return {name: slice(rows.start, rows.stop) for name, rows in ranges.items()}
