"""What a job returns: its result, and the model that gives another result on a newer graph."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from gerdq_core.backbones.own_module import OwnModule
from gerdq_core.base.arrays import FloatArray
from gerdq_core.base.progress import silent
from gerdq_core.config import ScoreConfig
from gerdq_core.data.findings import Findings
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Labels, Task
from gerdq_core.data.model_file import ModelFile
from gerdq_core.data.predictions import Predictions
from gerdq_core.data.pyg import graph_of
from gerdq_core.errors import InputError
from gerdq_core.pipeline.runner import score
from gerdq_core.reporting import Report, build_report

MODEL_FILE = "model.npz"


class Model(ModelFile):
    """A fitted job."""

    def predict(self, data: Any, *, module: Any = None, device: str = "auto") -> "Result":
        """Apply the model to a PyG `Data` or a `Graph`, without training.

        `module` is needed when, and only when, the model was fitted around your own PyG module.
        """
        graph = data if isinstance(data, Graph) else graph_of(data, self.feature_names)
        own, unlabelled = None if module is None else OwnModule(module), Labels.empty(len(graph.node_ids))
        return Result.of(graph, *score(graph, unlabelled, self, ScoreConfig(device=device), silent, own))


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A job's outputs. `multiplier` [R] has one value for each edge row, and is None for a calibrate job."""

    graph: Graph
    predictions: Predictions
    multiplier: FloatArray | None
    report: Report
    model: Model | None = None

    @staticmethod
    def of(graph: Graph, task: Task, findings: Findings, model: Model | None = None) -> "Result":
        multiplier = None if findings.multiplier is None else graph.per_row(findings.multiplier)
        return Result(graph, findings.predictions, multiplier, build_report(graph, task, findings), model)

    def __repr__(self) -> str:
        return "\n".join(self.report.summary)

    @property
    def edge_weight(self) -> torch.Tensor:
        """The given weight × the multiplier, float32 on the CPU: one for each column of `edge_index`."""
        if self.multiplier is None:
            raise InputError("Calibrating given scores reweights no edges; leave out `logits` to run GERDQ.")
        return torch.tensor(self.graph.weight * self.multiplier, dtype=torch.float32)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the predictions, edges, report, plots and model into `folder`."""
        from gerdq_core.reporting.files import write_all

        write_all(Path(folder), self.graph, self.predictions, self.multiplier, self.report)
        if self.model is not None:
            self.model.save(Path(folder) / MODEL_FILE)
