"""Fitting a snapshot's stages in turn, around a backbone or around the user's own scores."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import softmax

from gerdq_core import preflight, screening
from gerdq_core.backbones.base import BackboneFactory
from gerdq_core.backbones.gcn.sampling import HUB, hubs_call_for_sampling
from gerdq_core.base.arrays import FloatArray
from gerdq_core.base.progress import Progress, within
from gerdq_core.base.quoting import quoted
from gerdq_core.compute.gpu_room import device_with_room
from gerdq_core.config import JobConfig
from gerdq_core.data.findings import Findings
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Scores, Task
from gerdq_core.data.model_file import GIVEN_SCORES, OWN_MODULE, ModelFile
from gerdq_core.data.targets import Targets
from gerdq_core.features import sentences
from gerdq_core.features.inputs import Inputs
from gerdq_core.methods import candidates
from gerdq_core.metrics.temperature import fit_temperature
from gerdq_core.open_world.few_edges import count_edges
from gerdq_core.pipeline.ages import clock_of
from gerdq_core.pipeline.chain import Chain
from gerdq_core.pipeline.drift import DriftBaseline, missing_shares
from gerdq_core.pipeline.saving import model_file
from gerdq_core.pipeline.stages.calibration import Calibration
from gerdq_core.pipeline.stages.class_mix import ClassMix
from gerdq_core.pipeline.stages.classifier import Classifier, Training
from gerdq_core.pipeline.stages.edge_weights import EdgeWeights
from gerdq_core.pipeline.stages.features import FeatureEncoding
from gerdq_core.pipeline.stages.few_edges import fewest_usual
from gerdq_core.pipeline.stages.unknown import UnknownDetection
from gerdq_core.pipeline.values import Setup, Subjects, Weights
from gerdq_core.pipeline.workshop import Workshop
from gerdq_core.selection.trained import CrossFitted, Holdout

_LATER_EDGES = (
    "The edges have times, and the labels have none, so these figures assume that every label came after all the "
    "edges. "
    "If some came earlier, the model has read their future, and will do worse on later days. To fit on the past as it "
    "stood, give the labels a column time, and a column known_at for when each was learned."
)


@dataclass(frozen=True, eq=False)
class _Learned:
    """The stages that lead to the logits, and their values. `controls` hold logits."""

    edge_weights: EdgeWeights | None
    classifier: Classifier
    weights: Weights
    training: Training
    controls: dict[str, FloatArray]


def fit(
    graph: Graph,
    targets: Targets,
    task: Task,
    config: JobConfig,
    progress: Progress,
    scores: Scores | None = None,
    own: BackboneFactory | None = None,
    embed: sentences.Embed = sentences.embed,
    memory: int | None = None,
) -> tuple[Findings, ModelFile]:
    supervision, count, target = task.supervision, len(graph.node_ids), targets.mask(graph)
    work = preflight.Workload.of_fitting(
        graph.size, len(supervision.classes), len(supervision.labelled), None if scores else config
    )
    device, moved = device_with_room(config.device, preflight.estimate_gpu_bytes(work))
    setup = Setup(supervision.classes, config, device, own, embed, partial(preflight.require_room, work, memory))
    label_used = np.zeros(count, bool)
    label_used[supervision.labelled], label_used[supervision.unknown] = True, config.open_world
    leaks = (
        screening.leaking_columns(graph, supervision, task.test.nodes, target, config.age_column)
        if config.preset == "default" and not own
        else {}
    )
    subjects = Subjects(screening.without(graph, [*leaks]), np.arange(count), target, label_used)

    progress("encoding the text" if config.text_encoder else "preparing features", 0)
    encoding, inputs = FeatureEncoding.fit(setup, subjects.graph)
    learned = _given(scores, subjects, task) if scores else _train(setup, subjects, inputs, task, progress)
    weights, trained = learned.weights, learned.training.trained
    progress("calibrating", 0.85)
    calibration, found = Calibration.fit(setup, inputs, weights, trained, supervision)
    unknown = None
    if config.open_world:
        progress("finding unknown nodes", 0.88)
        unknown, found = UnknownDetection.fit(setup, subjects, inputs, trained, found, supervision)
    mix, found = ClassMix.fit(setup, subjects, found, supervision, trained.held_out)
    chain = Chain(encoding, learned.edge_weights, learned.classifier, calibration, unknown, mix)
    edges = count_edges(graph.edges)
    if (
        not scores
        and config.calibrator != "none"
        and fewest_usual(edges[supervision.labelled])
        and (edges[subjects.unlabelled] == 0).sum() > 0.02 * subjects.unlabelled.sum()
    ):
        caution = chain.fit_caution(setup, subjects, found, supervision.labelled[edges[supervision.labelled] > 0], 1)
        chain, found = replace(chain, caution=caution), caution.apply(found, edges)
    progress("reporting", 0.97)

    predictions = replace(
        found.predictions(setup.classes, subjects),
        given=supervision.y,
        held_out=np.isin(np.arange(count), trained.held_out),
    )
    methods = (
        {"backbone": GIVEN_SCORES}
        if scores
        else {"preset": config.preset, "backbone": "", "reweighter": config.reweighter}
    )
    methods |= {"backbone": learned.classifier.backbone} | (
        {"text_encoder": config.text_encoder} if config.text_encoder else {}
    )
    methods |= found.methods | {"device": device.type}
    warnings = [f"The column {quoted(name)} was left out, because {reason}." for name, reason in leaks.items()]
    warnings += [*moved, *weights.warnings, *found.warnings, *[_LATER_EDGES] * (bool(graph.edge_dates) and not scores)]

    def tempered(logits: FloatArray) -> FloatArray:
        return softmax(logits / fit_temperature(logits[trained.held_out], supervision.y[trained.held_out]), axis=1)

    # All controls but `raw` are at their best temperature, so that only the weights differ.
    controls = {"raw": softmax(learned.controls["raw"], axis=1)} if "raw" in learned.controls else {}
    for name, logits in learned.controls.items() if config.controls and len(trained.held_out) else ():
        controls["temperature" if name == "raw" else name] = tempered(logits)
    findings = Findings(
        predictions,
        cross_fitted=bool(scores) or isinstance(trained, CrossFitted),
        methods=methods,
        controls=controls,
        open_world=found.open_world,
        warnings=tuple(warnings),
        backbone=learned.training.choice,
        candidates={name: tempered(logits) for name, logits in learned.training.candidates.items()},
        columns=learned.training.columns,
    ).with_weights(graph, weights.multiplier, weights.summary)
    state = chain.state() | DriftBaseline.of(predictions).state() | {"missing": missing_shares(subjects.graph)}
    clock, as_of = clock_of(subjects.graph)
    model = model_file(graph, targets, config, findings, state, subjects.graph.feature_names)
    return findings, replace(
        model, networks=len(trained.networks), left_out_columns=tuple(leaks), clock=clock, as_of=as_of
    )


def _given(scores: Scores, subjects: Subjects, task: Task) -> _Learned:
    supervision = task.supervision
    screening.check_unseen(scores.logits, supervision, np.flatnonzero(subjects.unlabelled))
    seen = supervision.train if supervision.has_masks else supervision.train[:0]
    training = Training(Holdout(scores.logits, np.setdiff1d(supervision.labelled, seen), seen))
    return _Learned(
        None, Classifier(GIVEN_SCORES, (), seen), Weights(subjects.graph.edges), training, {"raw": scores.logits}
    )


def _train(setup: Setup, subjects: Subjects, inputs: Inputs, task: Task, progress: Progress) -> _Learned:
    config, supervision, graph = setup.config, task.supervision, subjects.graph
    screening.check_edges_alike(count_edges(graph.edges), supervision.labelled, np.flatnonzero(subjects.unlabelled))
    name, most, warnings = (
        OWN_MODULE if setup.own else candidates(config.backbone, config.preset)[0],
        config.training.max_neighbours,
        [],
    )
    # The published presets sample only when asked.
    if (
        most is None
        and config.preset == "default"
        and hubs_call_for_sampling(graph.edges, supervision.labelled, inputs.x)
    ):
        most = HUB
        warnings.append(
            f"Hubs bring much of the graph into training, so the GCN trained on a sample of {HUB} neighbours of each. "
            "Predictions and the reported figures use all edges. To train on more, set training.max_neighbours."
        )
    workshop = Workshop(setup, inputs, most)
    progress("training", 0.02)
    stage, found = EdgeWeights.fit(workshop, name, supervision, task.test.nodes, within(progress, 0.02, 0.55))
    weights = Weights.of(graph, found.multiplier, found.summary, *warnings)
    progress("predicting", 0.55)
    classifier, training = Classifier.fit(
        workshop, name, found.trained, weights, task.test.nodes, within(progress, 0.55, 0.85)
    )
    return _Learned(stage, classifier, weights, training, found.controls)
