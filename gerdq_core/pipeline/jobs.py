"""The three jobs: fit every stage, fit those that follow given scores, or apply a fitted model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module

import numpy as np
from scipy.special import softmax

from gerdq_core import preflight
from gerdq_core.backbones.base import BackboneFactory
from gerdq_core.base.arrays import FloatArray
from gerdq_core.base.progress import Progress, silent
from gerdq_core.compute.gpu_room import device_with_room
from gerdq_core.compute.runtime import memory_errors_explained
from gerdq_core.config import CalibrateConfig, JobConfig, ScoreConfig
from gerdq_core.data.example import planted
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL, Labels, Scores, Task
from gerdq_core.data.model_file import GIVEN_SCORES, OWN_MODULE, ModelFile
from gerdq_core.data.targets import Targets, on_targets
from gerdq_core.features import sentences
from gerdq_core.methods import candidates
from gerdq_core.metrics.temperature import fit_temperature
from gerdq_core.pipeline.drift import DriftBaseline
from gerdq_core.pipeline.model import Model, Result
from gerdq_core.pipeline.plain_calibrator import numbers_of
from gerdq_core.pipeline.runner import fit_stages, score
from gerdq_core.pipeline.stages import ON_GIVEN_SCORES, STAGES
from gerdq_core.pipeline.stages.base import Fitting, Stage
from gerdq_core.selection.trained import Holdout


@memory_errors_explained()
def run_gerdq(
    graph: Graph,
    labels: Labels,
    config: JobConfig,
    progress: Progress = silent,
    own: BackboneFactory | None = None,
    embed: sentences.Embed = sentences.embed,
) -> Result:
    """Reweight the edges, train the backbone and calibrate it. `own` takes the place of the named backbone."""
    targets, task = _divide(graph, labels, config, lambda kept: preflight.check_gerdq(graph.size, kept, config, None))
    backbone = OWN_MODULE if own else candidates(config.backbone, config.preset)[0]
    run = _start(graph, task, config, {"preset": config.preset, "backbone": backbone, "reweighter": config.reweighter})
    run.own, run.embed, run.target = own, embed, targets.mask(graph)
    stages = fit_stages(STAGES, run, progress)
    alone = {name: _tempered(logits, run) for name, logits in run.candidates.items()}
    findings = replace(run.findings(_comparison(run), run.cross_validated), candidates=alone)
    return Result.of(graph, task, findings, _model(run, stages, targets))


@memory_errors_explained()
def run_calibrate(
    graph: Graph, labels: Labels, scores: Scores, config: CalibrateConfig, progress: Progress = silent
) -> Result:
    """Calibrate the user's own logits, or with no calibrator and no open-world step only measure them."""
    targets, task = _divide(
        graph, labels, config, lambda kept: preflight.check_calibrate(graph.size, kept, scores.classes, config, None)
    )
    run = _start(graph, task, JobConfig.of(config.to_dict()), {"backbone": GIVEN_SCORES})
    run.target, supervision = targets.mask(graph), task.supervision
    seen = supervision.train if supervision.has_masks else supervision.train[:0]
    run.adopt(Holdout(scores.logits, np.setdiff1d(supervision.labelled, seen), seen))
    run.controls["raw"] = scores.logits
    model = _model(run, fit_stages(ON_GIVEN_SCORES, run, progress), targets)
    findings = replace(run.findings(_comparison(run), run.cross_validated), calibrator=numbers_of(model))
    return Result.of(graph, task, findings, model)


def run_score(
    graph: Graph,
    labels: Labels,
    model: ModelFile,
    config: ScoreConfig,
    progress: Progress = silent,
    own: BackboneFactory | None = None,
    embed: sentences.Embed = sentences.embed,
    scores: Scores | None = None,
) -> Result:
    """Apply a fitted model to a newer graph. Its labels only score; `own` rebuilds a user's module.

    The model of a calibrate job takes that graph's `scores`.
    """
    return Result.of(graph, *score(graph, labels, model, config, progress, own, embed, scores))


def warm_up() -> None:
    """Run a tiny job on the CPU, so that the next finds its modules imported and its kernels loaded."""
    graph, y = planted(120, 3, features=40, words=True)
    labels = Labels(("a", "b"), np.where((y < 2) & (np.arange(len(y)) < 60), y, NO_LABEL).astype(np.int32))
    options = {"device": "cpu", "training": {"epochs": 1, "folds": 2}, "gerdq": {"episodes": 1, "steps": 1}}
    run_gerdq(graph, labels, JobConfig.of(options))
    import_module("gerdq_core.backbones.tabular.kernel")


def _divide(
    graph: Graph, labels: Labels, config: CalibrateConfig, check: Callable[[Labels], Task]
) -> tuple[Targets, Task]:
    """Choose the node types that get a class, and give their labels their roles."""
    config.check_columns(graph.feature_names)
    targets = Targets.choose(graph, labels, config.target_types)
    kept, dropped = on_targets(labels, targets.mask(graph))
    task = check(kept)
    return targets, replace(task, warnings=(*targets.warnings, *dropped, *task.warnings))


def _start(graph: Graph, task: Task, config: JobConfig, methods: dict[str, str]) -> Fitting:
    supervision, label_used = task.supervision, np.zeros(len(graph.node_ids), bool)
    label_used[supervision.labelled], label_used[supervision.unknown] = True, config.open_world
    trained = None if methods["backbone"] == GIVEN_SCORES else config
    work = preflight.Workload.of_fitting(graph.size, len(supervision.classes), len(supervision.labelled), trained)
    device, warnings = device_with_room(config.device, preflight.estimate_gpu_bytes(work))
    return Fitting(
        graph=graph,
        classes=supervision.classes,
        config=config,
        device=device,
        warnings=warnings,
        methods=methods,
        label_used=label_used,
        supervision=supervision,
        tested=task.test.nodes,
    )


def _model(run: Fitting, stages: Sequence[Stage], targets: Targets) -> Model:
    graph, reweighting = run.graph, run.reweighting
    states = [*(each.state() for each in stages), DriftBaseline.of(run.predictions()).state()]
    return Model(
        classes=run.classes,
        feature_names=graph.feature_names,
        node_ids=tuple(graph.node_ids),
        config=run.config.to_dict(),
        methods=run.methods | {"device": run.device.type},
        networks=len(run.trained.networks),
        reweighting=reweighting.choice if reweighting else "none",
        uniform_multiplier=reweighting.uniform_multiplier if reweighting else None,
        state={name: array for state in states for name, array in state.items()},
        target_types=targets.types,
        left_out_types=targets.left_out,
        directed=graph.directed,
        weighted=bool((graph.weight != 1).any()),
    )


def _comparison(run: Fitting) -> dict[str, FloatArray]:
    """Turn the controls into probabilities: all but `raw` at their best temperature, so that only weights differ."""
    nodes = run.trained.held_out
    rows = {"raw": softmax(run.controls["raw"], axis=1)} if "raw" in run.controls else {}
    for name, logits in run.controls.items() if run.config.controls and len(nodes) else ():
        rows["temperature" if name == "raw" else name] = _tempered(logits, run)
    return rows


def _tempered(logits: FloatArray, run: Fitting) -> FloatArray:
    nodes = run.trained.held_out
    return softmax(logits / fit_temperature(logits[nodes], run.supervision.y[nodes]), axis=1)
