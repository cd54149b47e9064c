"""Applying a fitted model to a newer graph, without training."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import softmax

from gerdq_core import backbones, calibrators, open_world, preflight
from gerdq_core.backbones.base import BackboneFactory
from gerdq_core.base.arrays import BoolArray, FloatArray, unnest
from gerdq_core.base.progress import Progress, silent
from gerdq_core.calibrators.base import Scored
from gerdq_core.compute.runtime import memory_errors_explained, pick_device
from gerdq_core.config import ScoreConfig
from gerdq_core.data.findings import Findings, Reweighting
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL, Labels, Split, Task, divide
from gerdq_core.data.model_file import ModelFile
from gerdq_core.data.predictions import Predictions
from gerdq_core.errors import InputError
from gerdq_core.features.inputs import Inputs
from gerdq_core.pipeline.confidence import observe, offset, with_clusters
from gerdq_core.pipeline.drift import measure_drift
from gerdq_core.pipeline.jobs import OWN_MODULE
from gerdq_core.pipeline.model import Result
from gerdq_core.pipeline.trained import fixed_multipliers
from gerdq_core.reweighters import paper
from gerdq_core.reweighters.policy import apply_saved
from gerdq_core.reweighters.q_network import QNetwork
from gerdq_core.selection.crossfit import mean_logits


@memory_errors_explained()
def run_score(
    graph: Graph,
    labels: Labels,
    model: ModelFile,
    config: ScoreConfig,
    progress: Progress = silent,
    own: BackboneFactory | None = None,
) -> Result:
    """Labels, if the graph has any, only score the predictions. `own` rebuilds a model made around a user's module."""
    warnings = preflight.check_score(graph.size, graph.feature_names, model, None)
    if model.methods["backbone"] == OWN_MODULE and own is None:
        raise InputError("This model was fitted around your own module; pass that module as `module` to predict.")
    progress("preparing features", 0)
    position = {node: k for k, node in enumerate(model.node_ids)}
    previous = np.array([position.get(node, -1) for node in graph.node_ids])
    inputs, fitted = Inputs.restore(graph, model, previous, pick_device(config.device)), model.job_config

    progress("reweighting", 0.2)
    multiplier = _multipliers(model, inputs)
    edges = graph.edges.scaled(multiplier)
    progress("predicting", 0.5)
    create = own or partial(backbones.create, model.methods["backbone"])
    backbone = create(inputs.x, len(model.classes), fitted.training, inputs.device)
    networks = [backbone.restore(unnest(f"networks/{k}", model.state)) for k in range(model.networks)]
    logits = mean_logits(networks, [edges] * len(networks))
    before = unnest("baseline", model.state)
    label_used = (previous >= 0) & before["label_used"][previous]
    trained_on = np.flatnonzero((previous >= 0) & np.isin(previous, model.state["trained_on"]))
    calibrator = calibrators.restore(model.methods["calibrator"], unnest("calibrator", model.state))
    probs = calibrator.probabilities(Scored(logits, inputs.x, edges, trained_on, inputs.device))

    p_unknown: FloatArray = np.zeros(edges.n_nodes)
    summary = None
    if fitted.open_world:
        progress("finding unknown nodes", 0.7)
        observed = observe(inputs, logits, probs)
        estimate = open_world.apply(unnest("open_world", model.state), observed, previous)
        p_unknown, summary = estimate.p_unknown, with_clusters(inputs, observed, estimate, model.classes)
        warnings += tuple(estimate.warnings)
    if "class_offsets" in model.state:
        probs = offset(probs, model.state["class_offsets"])

    progress("reporting", 0.95)
    unlabelled = np.full(edges.n_nodes, NO_LABEL, np.int32)
    predictions = Predictions(model.classes, probs, p_unknown, label_used, unlabelled, np.zeros(edges.n_nodes, bool))
    findings = Findings(
        predictions=predictions,
        cross_fitted=False,
        methods=model.methods | {"device": inputs.device.type},
        multiplier=multiplier,
        controls={"raw": softmax(logits, axis=1)},
        reweighting=_describe(model, multiplier),
        open_world=summary,
        drift=measure_drift(before, predictions, previous),
        warnings=warnings,
    )
    return Result.of(graph, _task(labels, model, label_used), findings)


def _multipliers(model: ModelFile, inputs: Inputs) -> FloatArray:
    edges, config, policy = inputs.graph.edges, model.job_config, unnest("policy", model.state)
    if not len(edges):
        return np.ones(0, np.float32)
    if model.reweighting == "learned" and config.preset == "default":
        return apply_saved(policy, edges, inputs.described, inputs.device)
    if model.reweighting == "learned":
        states = paper.MeanFeatures(inputs.x, edges)
        return paper.greedy_multipliers(QNetwork.restore(policy, inputs.device), states, config.gerdq.low_weight)
    if model.reweighting == "uniform":
        return np.full(len(edges), model.uniform_multiplier, np.float32)
    return fixed_multipliers(config, len(edges))[0]


def _describe(model: ModelFile, multiplier: FloatArray) -> Reweighting:
    share = float((multiplier < 1).sum() / max(len(multiplier), 1))
    verdict = f"The fitted job's reweighting lowered {share:.0%} of this graph's edges."
    if not share:
        verdict = "The fitted job's reweighting leaves this graph's weights as uploaded."
    return Reweighting(share > 0, model.reweighting, share, verdict, model.uniform_multiplier)


def _task(labels: Labels, model: ModelFile, label_used: BoolArray) -> Task:
    """Every label of a node that the model did not learn from is a test label; with masks, only `test` is."""
    usable = ~label_used if labels.split is None else ~label_used & (labels.split == Split.TEST)
    as_test = replace(labels, y=np.where(usable, labels.y, NO_LABEL), split=np.full(len(usable), Split.TEST, np.int8))
    unknown = [name for name in model.job_config.unknown_classes if name in labels.classes]
    return divide(as_test, unknown, model.classes)
