"""What a job returns: its result, and the model that gives another result on a newer graph.

The client loads and saves a model without torch, so what needs torch is imported where it is used.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gerdq_core.base.arrays import FloatArray
from gerdq_core.base.progress import silent
from gerdq_core.base.quoting import listing
from gerdq_core.config import ScoreConfig
from gerdq_core.data.findings import Findings
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Labels, Scores, Task
from gerdq_core.data.model_file import ModelFile
from gerdq_core.data.predictions import Predictions
from gerdq_core.data.single_score import paired
from gerdq_core.errors import InputError
from gerdq_core.pipeline.plain_calibrator import numbers_of
from gerdq_core.preflight import check_scores
from gerdq_core.reporting import Report, build_report

if TYPE_CHECKING:
    import torch

    from gerdq_core.pipeline.online import Predictor

MODEL_FILE = "model.npz"


class Model(ModelFile):
    """A fitted job."""

    def predict(
        self,
        data: Any,
        *,
        module: Any = None,
        device: str = "auto",
        logits: Any = None,
        class_names: Sequence[str] | None = None,
        positive_class: str | int | None = None,
    ) -> "Result":
        """Apply the model to a PyG `Data`, a `HeteroData` or a `Graph`, without training.

        `module` is needed when, and only when, the model was fitted around your own PyG module. So are `logits` when
        it was fitted on such; they, `class_names` and `positive_class` are as in `gerdq_core.calibrate`.
        """
        from gerdq_core.backbones.own_module import OwnModule
        from gerdq_core.data.pyg import node_rows
        from gerdq_core.pipeline.runner import score

        graph, config = self._graph(data), ScoreConfig(device=device)
        own = None if module is None else OwnModule(module, weighted=self.reweighting != "none")
        count, scores = len(graph.node_ids), None
        if logits is not None:
            scores = self._scores(node_rows(data, logits), count, class_names, positive_class)
        scored = score(graph, Labels.empty(count), self, config, silent, own, scores=scores)
        return Result.of(graph, *scored).laid_out_as(data)

    def online(self, data: Any) -> "Predictor":
        """Load the model with its graph, to predict nodes that the graph has never held."""
        from gerdq_core.pipeline.online import Predictor

        return Predictor(self, self._graph(data))

    def calibrate(
        self, logits: Any, *, class_names: Sequence[str] | None = None, positive_class: str | int | None = None
    ) -> FloatArray:
        """Turn your own model's later `logits` [n, C] into class probabilities, column for column, without a graph.

        With `positive_class`, both are [n]. p_unknown needs the graph: use `predict` or `online`.
        """
        from gerdq_core.pipeline.stages.calibration import Calibration
        from gerdq_core.pipeline.stages.class_mix import ClassMix

        scores = self._scores(logits, len(logits), class_names, positive_class)
        if numbers_of(self) is None:
            raise InputError("This calibrator also reads the graph; call predict(data, logits=...) instead.")
        probs = Calibration.restore(self).of_logits(scores.logits[:, list(map(scores.classes.index, self.classes))])
        probs = mix.shifted(probs) if (mix := ClassMix.restore(self)) else probs
        probs = probs[:, [self.classes.index(name) for name in scores.classes]]
        return probs if positive_class is None else probs[:, 1]

    def _graph(self, data: Any) -> Graph:
        from gerdq_core.data.pyg import graph_of

        return data if isinstance(data, Graph) else graph_of(data, self.feature_names, self.directed)

    def _scores(
        self, logits: Any, count: int, class_names: Sequence[str] | None, positive_class: str | int | None
    ) -> Scores:
        """Name the columns of `logits`. One column becomes two, of which the positive class is the second."""
        from gerdq_core.data.pyg import class_names_of, scores_of
        from gerdq_core.data.pyg.tensors import as_vector

        if positive_class is None:
            scores = scores_of(logits, count, class_names)
        else:
            if not isinstance(positive_class, str):
                (positive_class,) = class_names_of(np.array([positive_class], int), class_names)
            other = next(name for name in self.classes if name != positive_class)
            both = scores_of(np.column_stack([np.zeros(count), as_vector("logits", logits, count)]), count, None)
            scores = paired(both.logits, other, positive_class, (other, positive_class))
        if self.takes_scores and class_names is None and not set(scores.classes) & set(self.classes):
            raise InputError(f"Name the columns of logits in class_names; the classes are {listing(self.classes)}.")
        check_scores(self, scores.classes)
        return scores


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
