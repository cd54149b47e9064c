"""The three jobs: fit every stage, fit those that follow given scores, or apply a fitted model."""

from collections.abc import Callable
from dataclasses import fields, replace
from importlib import import_module

import numpy as np

from gerdq_core import preflight
from gerdq_core.backbones.base import BackboneFactory
from gerdq_core.base.progress import Progress, silent
from gerdq_core.compute.runtime import memory_errors_explained
from gerdq_core.config import CalibrateConfig, JobConfig
from gerdq_core.data.example import planted
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL, Labels, Scores, Task
from gerdq_core.data.model_file import ModelFile
from gerdq_core.data.targets import Targets, on_targets
from gerdq_core.errors import InputError
from gerdq_core.features import sentences
from gerdq_core.pipeline import forward
from gerdq_core.pipeline.fitting import fit
from gerdq_core.pipeline.model import Model
from gerdq_core.pipeline.plain_calibrator import numbers_of
from gerdq_core.pipeline.result import Result
from gerdq_core.pipeline.scoring import run_score as run_score


@memory_errors_explained()
def run_gerdq(
    graph: Graph,
    labels: Labels,
    config: JobConfig,
    progress: Progress = silent,
    own: BackboneFactory | None = None,
    embed: sentences.Embed = sentences.embed,
    memory: int | None = None,
) -> Result:
    """Reweight the edges, train the backbone and calibrate it. `own` takes the place of the named backbone.

    The job is refused before a step that needs more than `memory` bytes.
    """
    if labels.timed is not None:
        if own:
            raise InputError("A timeline cannot be fitted around your own module; leave `module` out.")
        return _with_model(*forward.fit(graph, labels, config, progress), labels)
    targets, task = _divide(graph, labels, config, lambda kept: preflight.check_gerdq(graph.size, kept, config, None))
    findings, model = fit(graph, targets, task, config, progress, own=own, embed=embed, memory=memory)
    return _with_model(Result.of(graph, task, findings), model, labels)


@memory_errors_explained()
def run_calibrate(
    graph: Graph, labels: Labels, scores: Scores, config: CalibrateConfig, progress: Progress = silent
) -> Result:
    """Calibrate the user's own logits, or with no calibrator and no open-world step only measure them."""
    targets, task = _divide(
        graph, labels, config, lambda kept: preflight.check_calibrate(graph.size, kept, scores.classes, config, None)
    )
    findings, model = fit(graph, targets, task, JobConfig.of(config.to_dict()), progress, scores)
    return _with_model(Result.of(graph, task, replace(findings, calibrator=numbers_of(model))), model, labels)


def warm_up() -> None:
    """Run a tiny job on the CPU, so that the next finds its modules imported and its kernels loaded."""
    graph, y = planted(120, 3, features=40, words=True)
    labels = Labels(("a", "b"), np.where((y < 2) & (np.arange(len(y)) < 60), y, NO_LABEL).astype(np.int32))
    options = {"device": "cpu", "training": {"epochs": 1, "folds": 2}, "gerdq": {"episodes": 1, "steps": 1}}
    run_gerdq(graph, labels, JobConfig.of(options))
    import_module("gerdq_core.backbones.tabular.kernel")


def _with_model(result: Result, file: ModelFile, labels: Labels) -> Result:
    model = Model(**{each.name: getattr(file, each.name) for each in fields(file)})
    return replace(result, model=model, applied=(model, labels))


def _divide(
    graph: Graph, labels: Labels, config: CalibrateConfig, check: Callable[[Labels], Task]
) -> tuple[Targets, Task]:
    """Choose the node types that get a class, and give their labels their roles."""
    config.check_columns(graph.feature_names)
    targets = Targets.choose(graph, labels, config.target_types)
    kept, dropped = on_targets(labels, targets.mask(graph))
    task = check(kept)
    return targets, replace(task, warnings=(*targets.warnings, *dropped, *task.warnings))
