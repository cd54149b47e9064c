"""Applying a fitted model to a newer graph."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from gerdq_core import preflight, screening
from gerdq_core.backbones.base import BackboneFactory
from gerdq_core.base.arrays import BoolArray
from gerdq_core.base.progress import Progress, silent, within
from gerdq_core.compute.gpu_room import device_with_room
from gerdq_core.compute.runtime import memory_errors_explained
from gerdq_core.config import ScoreConfig, time_of
from gerdq_core.data.findings import Findings
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL, Labels, Scores, Split, Task, divide
from gerdq_core.data.model_file import OWN_MODULE, ModelFile
from gerdq_core.data.spelling import respell
from gerdq_core.data.targets import Targets, on_targets
from gerdq_core.errors import InputError
from gerdq_core.features import sentences
from gerdq_core.pipeline import forward
from gerdq_core.pipeline.ages import aged, elapsed
from gerdq_core.pipeline.chain import Chain
from gerdq_core.pipeline.drift import DriftBaseline, emptied_columns, measure_drift
from gerdq_core.pipeline.plain_calibrator import numbers_of
from gerdq_core.pipeline.result import Result
from gerdq_core.pipeline.values import Setup, Subjects
from gerdq_core.watching.correction import Correct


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
    if file.methods["backbone"] == OWN_MODULE and own is None:
        raise InputError("This model was fitted around your own module; pass that module as `module` to predict.")
    needed = preflight.estimate_gpu_bytes(preflight.Workload.of_scoring(graph.size, file))
    device, moved = device_with_room(config.device, needed)
    setup, chain = Setup(file.classes, file.job_config, device, own, embed), Chain.restore(file)
    subjects, _, warnings = subjects_of(graph, file, time_of(config.as_of))
    chain.encoding.check(setup)
    given = None if scores is None else scores.logits[:, [scores.classes.index(name) for name in file.classes]]
    weights, logits, found = chain.apply(setup, subjects, given, within(progress, 0, 0.9))
    predictions = chain.cautious(setup, subjects, found).predictions(file.classes, subjects)
    progress("reporting", 0.97)
    labels, dropped = on_targets(labels, subjects.target)
    emptied = emptied_columns(file, subjects.graph, subjects.previous)
    findings = Findings(
        predictions,
        cross_fitted=False,
        methods=file.methods | found.methods | {"device": device.type},
        controls={"raw": softmax(logits.values, axis=1)},
        open_world=found.open_world,
        drift=measure_drift(DriftBaseline.restore(file), predictions, subjects.previous, emptied),
        warnings=(*warnings, *moved, *dropped, *weights.warnings, *logits.warnings, *found.warnings),
        calibrator=numbers_of(file) if scores else None,
    )
    return _task(labels, file, subjects.label_used), findings.with_weights(graph, weights.multiplier, weights.summary)


def subjects_of(graph: Graph, file: ModelFile, as_of: int | None = None) -> tuple[Subjects, Targets, tuple[str, ...]]:
    """Read a graph as the model does, or refuse it, and match its nodes with the fitted ones. Also give warnings."""
    graph = graph.spelt_as(file.schema)
    graph = screening.without(aged(graph, elapsed(graph, file, as_of)), file.left_out_columns)
    warnings = preflight.check_score(graph.size, graph.feature_names, file, None)
    if len(graph.source):
        edges = {"weighted": bool((graph.weight != 1).any()), "typed": graph.edge_type is not None}
        warnings += preflight.check_edges(file, edge_feature_names=graph.edge_feature_names, **edges)
        if edges["weighted"] and file.weighted is False:
            graph = replace(graph, weight=np.sign(graph.weight))
    targets = Targets(file.target_types, file.left_out_types)
    targets = targets if file.job_config.target_types else targets.extended(graph)
    position = {node: k for k, node in enumerate(file.node_ids)}
    previous = np.array([position.get(node, -1) for node in graph.node_ids])
    label_used = (previous >= 0) & DriftBaseline.restore(file).label_used[previous]
    return Subjects(graph, previous, targets.mask(graph), label_used), targets, (*warnings, *targets.warnings)


def _task(labels: Labels, file: ModelFile, label_used: BoolArray) -> Task:
    """Take as test labels those of the nodes that the model did not learn from; with masks, only `test`."""
    usable = ~label_used if labels.split is None else ~label_used & (labels.split == Split.TEST)
    classes = tuple(respell(labels.classes, file.classes))
    as_test = Labels(classes, np.where(usable, labels.y, NO_LABEL), np.full(len(usable), Split.TEST, np.int8))
    return divide(as_test, [name for name in file.job_config.unknown_classes if name in classes], file.classes)


@memory_errors_explained()
def run_score(
    graph: Graph,
    labels: Labels,
    model: ModelFile,
    config: ScoreConfig,
    progress: Progress = silent,
    own: BackboneFactory | None = None,
    embed: sentences.Embed = sentences.embed,
    scores: Scores | None = None,
    correct: Correct | None = None,
) -> Result:
    """Apply a fitted model to a newer graph. Its labels only score; `own` rebuilds a user's module.

    The model of a calibrate job takes that graph's `scores`. `correct` turns the predictions into those to serve.
    """
    if model.is_timeline:
        preflight.check_scores(model, scores.classes if scores else None)
        return replace(forward.score(graph, labels, model, config, progress, correct), applied=(model, labels))
    task, findings = score(graph, labels, model, config, progress, own, embed, scores)
    served = findings if correct is None else replace(findings, predictions=correct(findings.predictions))
    return replace(Result.of(graph, task, served), uncorrected=findings.predictions, applied=(model, labels))
