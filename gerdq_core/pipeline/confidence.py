"""From logits to confidences that hold over every node: the calibrator, then the open-world step."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from gerdq_core import calibrators, open_world
from gerdq_core.base.arrays import FloatArray, State, nest
from gerdq_core.base.progress import Progress
from gerdq_core.base.quoting import abridged, quoted
from gerdq_core.calibrators.base import Scored
from gerdq_core.calibrators.temperature import fit_temperature
from gerdq_core.config import CalibrateConfig
from gerdq_core.data.findings import Findings, OpenWorld
from gerdq_core.data.labels import Supervision
from gerdq_core.data.predictions import Predictions
from gerdq_core.features.inputs import Inputs
from gerdq_core.pipeline.trained import Trained

_FEW_LABELS = 5


@dataclass(frozen=True, eq=False)
class Confidence:
    findings: Findings
    state: State


def make_confident(
    inputs: Inputs,
    trained: Trained,
    supervision: Supervision,
    config: CalibrateConfig,
    methods: dict[str, str],
    progress: Progress,
) -> Confidence:
    """A user's own model has no networks here, and keeps its predicted classes unless the calibrator is named."""
    progress("calibrating", 0)
    own_scores, cross_fitted = not trained.networks, trained.source is not None or not trained.networks
    edges = inputs.graph.edges if trained.multiplier is None else inputs.graph.edges.scaled(trained.multiplier)
    scored = Scored(trained.logits, inputs.x, edges, trained.seen, inputs.device)
    fitting = (supervision.y, trained.held_out, config.seed, cross_fitted)
    calibration = calibrators.calibrate(config.calibrator, scored, *fitting, own_scores, trained.source)
    probs, summary = calibration.probs, None
    p_unknown: FloatArray = np.zeros(edges.n_nodes)
    state, warnings = nest("calibrator", calibration.state), _few_labels(supervision, own_scores)

    if config.open_world:
        progress("finding unknown nodes", 0.2)
        observed = observe(inputs, trained.logits, probs)
        estimate = open_world.estimate(observed, supervision, trained.seen, config.seed, trained.source is None)
        p_unknown, summary = estimate.p_unknown, with_clusters(inputs, observed, estimate, supervision.classes)
        state, warnings = state | nest("open_world", estimate.state), (*warnings, *estimate.warnings)
        if config.calibrator == "auto" and not own_scores:
            state["class_offsets"] = open_world.adjust_to_class_mix(probs, p_unknown, supervision)
            probs = offset(probs, state["class_offsets"])

    label_used, held_out = np.zeros((2, edges.n_nodes), bool)
    label_used[supervision.labelled], label_used[supervision.unknown] = True, config.open_world
    held_out[trained.held_out] = True
    findings = Findings(
        predictions=Predictions(supervision.classes, probs, p_unknown, label_used, supervision.y, held_out),
        cross_fitted=cross_fitted,
        methods=methods | {"calibrator": calibration.name, "device": inputs.device.type},
        multiplier=trained.multiplier,
        controls=_comparison(trained, supervision, config.controls),
        reweighting=trained.reweighting,
        open_world=summary,
        warnings=warnings,
        backbone=trained.backbone,
    )
    return Confidence(findings, state)


def observe(inputs: Inputs, logits: FloatArray, probs: FloatArray) -> open_world.Observed:
    return open_world.Observed(inputs.graph.edges, inputs.embedding, logits, probs, inputs.device)


def with_clusters(
    inputs: Inputs, observed: open_world.Observed, estimate: open_world.Estimate, classes: tuple[str, ...]
) -> OpenWorld:
    clusters = open_world.describe_clusters(inputs.graph, observed, estimate, classes, inputs.seed)
    return replace(estimate.summary, clusters=clusters)


def offset(probs: FloatArray, log_offsets: FloatArray) -> FloatArray:
    shifted = probs * np.exp(log_offsets)
    return shifted / shifted.sum(axis=1, keepdims=True)


def _comparison(trained: Trained, supervision: Supervision, wanted: bool) -> dict[str, FloatArray]:
    """`raw` as it is, and every other row at a temperature of its own, so that only the edge weights differ."""
    nodes = trained.held_out
    rows = {"raw": softmax(trained.controls["raw"], axis=1)} if "raw" in trained.controls else {}
    for name, logits in trained.controls.items() if wanted and len(nodes) else ():
        temperature = fit_temperature(logits[nodes], supervision.y[nodes])
        rows["temperature" if name == "raw" else name] = softmax(logits / temperature, axis=1)
    return rows


def _few_labels(supervision: Supervision, own_scores: bool) -> tuple[str, ...]:
    if own_scores:
        if supervision.has_masks or not len(supervision.labelled):
            return ()
        return (
            "The labels have no split, so all were taken as unseen by your model. If it trained on some, "
            "mark those `train`: otherwise the confidences come out too high.",
        )
    counts = np.bincount(supervision.y[supervision.labelled], minlength=len(supervision.classes))
    rare = [f"{quoted(supervision.classes[k])} ({counts[k]})" for k in np.flatnonzero(counts < _FEW_LABELS)]
    warning = f"Classes with fewer than {_FEW_LABELS} labels will seldom be predicted or checked"
    return (f"{warning}: {abridged(rare, len(rare))}.",) if rare else ()
