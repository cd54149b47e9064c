"""A fitted job, which gives another result on a newer graph.

The client loads and saves a model without torch, so what needs torch is imported where it is used.
"""

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np

from gerdq_core.base.arrays import FloatArray
from gerdq_core.base.progress import silent
from gerdq_core.base.quoting import listing
from gerdq_core.config import ScoreConfig
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Labels, Scores
from gerdq_core.data.model_file import ModelFile
from gerdq_core.data.single_score import paired
from gerdq_core.errors import InputError
from gerdq_core.pipeline.frames import is_frames, read_frames
from gerdq_core.pipeline.plain_calibrator import numbers_of
from gerdq_core.pipeline.result import Result
from gerdq_core.preflight import check_scores

if TYPE_CHECKING:
    from gerdq_core.pipeline.online import Predictor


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
        as_of: str | date | None = None,
    ) -> "Result":
        """Apply the model, without training, to a dict of DataFrames, a PyG `Data`, a `HeteroData` or a `Graph`.

        The DataFrames are read as the fitted graph's tables were.

        `module` is needed when, and only when, the model was fitted around your own PyG module. So are `logits` when
        it was fitted on such; they, `class_names` and `positive_class` are as in `gerdq_core.calibrate`.
        """
        from gerdq_core.backbones.own_module import OwnModule
        from gerdq_core.data.pyg import node_rows
        from gerdq_core.pipeline.scoring import run_score

        (graph, labels), config = self._read(data), ScoreConfig.of({"device": device, "as_of": as_of})
        own = None if module is None else OwnModule(module, weighted=self.reweighting != "none")
        count, scores = len(graph.node_ids), None
        if logits is not None:
            scores = self._scores(node_rows(data, logits), count, class_names, positive_class)
        return run_score(graph, labels, self, config, silent, own, scores=scores).laid_out_as(data)

    def online(self, data: Any) -> "Predictor":
        """Load the model with its graph, to predict nodes that the graph has never held."""
        from gerdq_core.pipeline.online import Predictor

        return Predictor(self, *self._read(data))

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

    def _read(self, data: Any) -> tuple[Graph, Labels]:
        from gerdq_core.data.pyg import graph_of

        if is_frames(data):
            return read_frames(data, {}, self.schema if self.schema.columns else None)
        graph = data if isinstance(data, Graph) else graph_of(data, self.feature_names, self.directed)
        return graph, Labels.empty(len(graph.node_ids))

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
