"""What a job returns: its result, and the model that gives another result on a newer graph.

The client loads and saves a model without torch, so what needs torch is imported where it is used.
"""

from dataclasses import dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gerdq_core.base.arrays import FloatArray
from gerdq_core.base.progress import silent
from gerdq_core.config import ScoreConfig
from gerdq_core.data.findings import Findings
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Labels, Task
from gerdq_core.data.model_file import ModelFile
from gerdq_core.data.predictions import Predictions
from gerdq_core.errors import InputError
from gerdq_core.reporting import Report, build_report

if TYPE_CHECKING:
    import torch

MODEL_FILE = "model.npz"


class Model(ModelFile):
    """A fitted job."""

    def predict(self, data: Any, *, module: Any = None, device: str = "auto") -> "Result":
        """Apply the model to a PyG `Data`, a `HeteroData` or a `Graph`, without training.

        `module` is needed when, and only when, the model was fitted around your own PyG module.
        """
        from gerdq_core.backbones.own_module import OwnModule
        from gerdq_core.data.pyg import graph_of
        from gerdq_core.pipeline.runner import score

        graph = data if isinstance(data, Graph) else graph_of(data, self.feature_names, self.directed)
        own = None if module is None else OwnModule(module, weighted=self.reweighting != "none")
        scored = score(graph, Labels.empty(len(graph.node_ids)), self, ScoreConfig(device=device), silent, own)
        return Result.of(graph, *scored).laid_out_as(data)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A job's outputs. `multiplier` [R] has one value for each edge row, and is None for a calibrate job.

    For a `HeteroData`, `node_rows` and `edge_rows` say where each type lies in those arrays.
    """

    graph: Graph
    predictions: Predictions
    multiplier: FloatArray | None
    report: Report
    model: Model | None = None
    node_rows: dict[str, slice] | None = None
    edge_rows: dict[tuple[str, str, str], slice] | None = None

    @staticmethod
    def of(graph: Graph, task: Task, findings: Findings, model: Model | None = None) -> "Result":
        found = findings.multiplier if findings.by_direction is None else findings.by_direction
        multiplier = None if found is None else graph.per_row(found)
        return Result(graph, findings.predictions, multiplier, build_report(graph, task, findings), model)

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
        return "\n".join(self.report.summary)

    @property
    def edge_weight(self) -> "torch.Tensor":
        """The given weight × the multiplier, float32 on the CPU: one for each column of `edge_index`."""
        import torch

        if self.multiplier is None:
            raise InputError("Calibrating given scores reweights no edges; leave out `logits` to run GERDQ.")
        return torch.tensor(self.graph.weight * self.multiplier, dtype=torch.float32)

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
        arrays = {
            each.name: value for each in fields(whole) if isinstance(value := getattr(whole, each.name), np.ndarray)
        }
        parts: dict[str, dict[str, Any]] = {
            node_type: {name: array[rows] for name, array in arrays.items()}
            for node_type, rows in self.node_rows.items()
            if whole.target is None or whole.target[rows].any()
        }
        return {node_type: replace(whole, **part) for node_type, part in parts.items()}

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the predictions, edges, report, plots and model into `folder`."""
        from gerdq_core.reporting.files import write_all

        write_all(Path(folder), self.graph, self.predictions, self.multiplier, self.report)
        if self.model is not None:
            self.model.save(Path(folder) / MODEL_FILE)


def _slices(ranges: dict[Any, range]) -> dict[Any, slice]:
    return {name: slice(rows.start, rows.stop) for name, rows in ranges.items()}
