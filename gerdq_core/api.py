"""The public API: DataFrames or a PyG `Data` in, `Result` out."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import torch

from gerdq_core import pipeline, preflight
from gerdq_core.backbones.own_module import OwnModule
from gerdq_core.base.progress import Progress, silent
from gerdq_core.config import CalibrateConfig, JobConfig
from gerdq_core.data.pyg import class_names_of, graph_of, is_hetero, labels_of, node_rows, scores_of, single_score_of
from gerdq_core.errors import InputError
from gerdq_core.formats import Options
from gerdq_core.pipeline.frames import is_frames, read_frames
from gerdq_core.pipeline.result import Result
from gerdq_core.preflight.memory import available_memory


def calibrate(
    data: Any,
    *,
    logits: Any = None,
    module: torch.nn.Module | None = None,
    class_names: Sequence[str] | None = None,
    positive_class: str | int | None = None,
    directed: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Reweight the edges of a graph, and give each of its nodes a calibrated prediction.

    Args:
        data: a dict of DataFrames with the columns of an upload: `nodes`, `edges` and `labels`, or the tables of a
            database by name. The options of an upload then go among the `options`.
            Or a PyG `Data` that has `edge_index` and `y` (negative for no label), and optionally `x`, `edge_weight`,
            `edge_attr`, `edge_type`, `node_type`, `train_mask`, `val_mask`, `test_mask`, `random_mask`, `node_ids` and
            `feature_names`. A `HeteroData` has them on its types.
        logits: [N, C] from your own model, column k being class k. They are calibrated, and nothing is trained.
            For a `HeteroData`, those of the labelled type, or a dict by type.
        module: your own PyG module, called as `module(x, edge_index, edge_weight=...)`. Copies of it are trained
            in place of the backbone.
        class_names: a name for each class number; the numbers themselves by default.
        positive_class: the class, by name or number, of `logits` that are one column.
        directed: whether a pair's two directions may get different multipliers.
        options: the fields of a job, such as `preset="paper"`, `unknown_classes=[5, 6]` or `gerdq={"episodes": 5}`.
    """
    if logits is not None and module is not None:
        raise InputError("Give `logits` to calibrate a trained model, or `module` to train one, but not both.")
    if positive_class is not None and logits is None:
        raise InputError("positive_class names the class of one column of `logits`; give those too, or leave it out.")
    if module is not None and is_hetero(data):
        raise InputError("`module` takes one `x` and one `edge_index`; pass data.to_homogeneous(), or `logits`.")
    if is_frames(data):
        reading = {each.name: options.pop(each.name) for each in fields(Options) if each.name in options}
        graph, labels = read_frames(data, reading | ({"directed": True} if directed else {}))
        class_names = class_names or (labels.classes if logits is not None else None)
    else:
        graph, labels = graph_of(data, directed=directed), labels_of(data, class_names)
    if isinstance(unknown := options.get("unknown_classes"), list | tuple | range):
        numbers = [name for name in unknown if not isinstance(name, str)]
        named = [name for name in unknown if isinstance(name, str)]
        options["unknown_classes"] = [*named, *class_names_of(np.array(numbers, int), class_names)]
    if logits is not None:
        settings, logits = CalibrateConfig.of(options), node_rows(data, logits)
        if positive_class is None:
            scores = scores_of(logits, len(graph.node_ids), class_names)
        else:
            scores = single_score_of(logits, labels, positive_class, class_names, settings.unknown_classes)
        preflight.check_calibrate(graph.size, labels, scores.classes, settings, available_memory())
        return pipeline.run_calibrate(graph, labels, scores, settings, progress).laid_out_as(data)
    if module is not None:
        # The module was written for `data.x` as it is.
        options["training"] = {"features": "raw", **options.get("training", {})}
    config = JobConfig.of(options)
    preflight.check_gerdq(graph.size, labels, config, memory := available_memory())
    own = None if module is None else OwnModule(module, weighted=config.reweighter != "none")
    return pipeline.run_gerdq(graph, labels, config, progress, own, memory=memory).laid_out_as(data)
