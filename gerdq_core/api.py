"""The public API: PyG `Data` in, `Result` out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from gerdq_core import pipeline, preflight
from gerdq_core.backbones.own_module import OwnModule
from gerdq_core.base.progress import Progress, silent
from gerdq_core.config import CalibrateConfig, JobConfig
from gerdq_core.data.pyg import class_names_of, graph_of, labels_of, scores_of
from gerdq_core.errors import InputError
from gerdq_core.pipeline.model import Result
from gerdq_core.preflight.memory import available_memory


def calibrate(
    data: Any,
    *,
    logits: Any = None,
    module: torch.nn.Module | None = None,
    class_names: Sequence[str] | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Reweight the edges of a PyG `Data`, and give each of its nodes a calibrated prediction.

    Args:
        data: has `edge_index` and `y` (negative for no label), and optionally `x`, `edge_weight`, `train_mask`,
            `val_mask`, `test_mask`, `node_ids` and `feature_names`.
        logits: [N, C] from your own model, column k being class k. They are calibrated, and nothing is trained.
        module: your own PyG module, called as `module(x, edge_index, edge_weight=...)`. Copies of it are trained
            in place of the backbone.
        class_names: a name for each class number; the numbers themselves by default.
        options: the fields of a job, such as `preset="paper"`, `unknown_classes=[5, 6]` or `gerdq={"episodes": 5}`.
    """
    if logits is not None and module is not None:
        raise InputError("Give `logits` to calibrate a trained model, or `module` to train one, but not both.")
    graph = graph_of(data)
    scores = None if logits is None else scores_of(logits, len(graph.node_ids), class_names)
    labels = labels_of(data, class_names)
    if isinstance(unknown := options.get("unknown_classes"), list | tuple | range):
        numbers = [name for name in unknown if not isinstance(name, str)]
        named = [name for name in unknown if isinstance(name, str)]
        options["unknown_classes"] = [*named, *class_names_of(np.array(numbers, int), class_names)]
    if scores is not None:
        settings = CalibrateConfig.of(options)
        preflight.check_calibrate(graph.size, labels, scores.classes, settings, available_memory())
        return pipeline.run_calibrate(graph, labels, scores, settings, progress)
    if module is not None:
        # The module was written for `data.x` as it is.
        options["training"] = {"features": "raw", **options.get("training", {})}
    config = JobConfig.of(options)
    preflight.check_gerdq(graph.size, labels, config, available_memory())
    return pipeline.run_gerdq(graph, labels, config, progress, None if module is None else OwnModule(module))
