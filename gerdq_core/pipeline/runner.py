"""Runs the stages in order: to fit them, or to score a newer graph with a model file's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.special import softmax

from gerdq_core import preflight
from gerdq_core.backbones.base import BackboneFactory
from gerdq_core.base.arrays import BoolArray
from gerdq_core.base.progress import Progress, within
from gerdq_core.compute.gpu_room import device_with_room
from gerdq_core.compute.runtime import memory_errors_explained
from gerdq_core.config import ScoreConfig
from gerdq_core.data.findings import Findings
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL, Labels, Scores, Split, Task, divide
from gerdq_core.data.model_file import OWN_MODULE, ModelFile
from gerdq_core.data.targets import Targets, on_targets
from gerdq_core.errors import InputError
from gerdq_core.features import sentences
from gerdq_core.pipeline.caution import few_edges_warning
from gerdq_core.pipeline.drift import DriftBaseline, measure_drift
from gerdq_core.pipeline.plain_calibrator import numbers_of
from gerdq_core.pipeline.stages import stages_of
from gerdq_core.pipeline.stages.base import Fitting, Scoring, Stage


def fit_stages(kinds: Sequence[type[Stage]], run: Fitting, progress: Progress) -> list[Stage]:
    stages = []
    for kind, run.progress in _in_turn(kinds, progress):
        if stage := kind.fit(run):
            stages.append(stage)
    return stages


@memory_errors_explained()
def score(
    graph: Graph,
    labels: Labels,
    file: ModelFile,
    config: ScoreConfig,
    progress: Progress,
    own: BackboneFactory | None,
    embed: sentences.Embed = sentences.embed,
    scores: Scores | None = None,
) -> tuple[Task, Findings]:
    """Apply a model file's stages to a graph, and take the graph's labels as test labels."""
    preflight.check_scores(file, scores.classes if scores else None)
    needed = preflight.estimate_gpu_bytes(preflight.Workload.of_scoring(graph.size, file))
    device, moved = device_with_room(config.device, needed)
    run, _ = start_scoring(graph, file, device, own, embed)
    labels, dropped = on_targets(labels, run.target)
    run.warnings += moved + dropped
    if scores is not None:
        run.logits = scores.logits[:, [scores.classes.index(name) for name in file.classes]]
    for kind, _part in _in_turn(stages_of(file), progress):
        if stage := kind.restore(file):
            stage.apply(run)
    predictions, is_new = run.predictions(), run.previous < 0
    run.drift = measure_drift(DriftBaseline.restore(file), predictions, run.previous)
    run.warn(*few_edges_warning(graph, predictions.classified & ~is_new, predictions.classified & is_new))
    findings = run.findings({"raw": softmax(run.logits, axis=1)}, cross_fitted=False)
    return _task(labels, file, run.label_used), replace(findings, calibrator=numbers_of(file) if scores else None)


def start_scoring(
    graph: Graph, file: ModelFile, device: torch.device, own: BackboneFactory | None, embed: sentences.Embed
) -> tuple[Scoring, Targets]:
    """Refuse a graph that does not suit the model, and match its nodes with the fitted ones."""
    warnings = preflight.check_score(graph.size, graph.feature_names, file, None)
    if len(graph.source):
        edges = {"weighted": bool((graph.weight != 1).any()), "typed": graph.edge_type is not None}
        warnings += preflight.check_edges(file, edge_feature_names=graph.edge_feature_names, **edges)
    if file.methods["backbone"] == OWN_MODULE and own is None:
        raise InputError("This model was fitted around your own module; pass that module as `module` to predict.")
    targets = Targets(file.target_types, file.left_out_types)
    targets = targets if file.job_config.target_types else targets.extended(graph)
    position = {node: k for k, node in enumerate(file.node_ids)}
    previous = np.array([position.get(node, -1) for node in graph.node_ids])
    run = Scoring(
        graph=graph,
        classes=file.classes,
        config=file.job_config,
        device=device,
        methods=dict(file.methods),
        label_used=(previous >= 0) & DriftBaseline.restore(file).label_used[previous],
        own=own,
        embed=embed,
        target=targets.mask(graph),
        warnings=(*warnings, *targets.warnings),
        previous=previous,
    )
    return run, targets


def _in_turn(kinds: Sequence[type[Stage]], progress: Progress) -> Iterator[tuple[type[Stage], Progress]]:
    """Announce each stage, and yield it with its own part of the progress."""
    starts = np.cumsum([0, *(kind.share for kind in kinds)])
    starts *= 0.97 / starts[-1]
    for kind, start, end in zip(kinds, starts, starts[1:], strict=False):
        progress(kind.activity, start)
        yield kind, within(progress, start, end)
    progress("reporting", starts[-1])


def _task(labels: Labels, file: ModelFile, label_used: BoolArray) -> Task:
    """Take as test labels those of the nodes that the model did not learn from; with masks, only `test`."""
    usable = ~label_used if labels.split is None else ~label_used & (labels.split == Split.TEST)
    as_test = replace(labels, y=np.where(usable, labels.y, NO_LABEL), split=np.full(len(usable), Split.TEST, np.int8))
    unknown = [name for name in file.job_config.unknown_classes if name in labels.classes]
    return divide(as_test, unknown, file.classes)
