"""The jobs that fit something: GERDQ on a backbone, and calibration of the user's own scores."""

import numpy as np

from gerdq_core import backbones, preflight
from gerdq_core.backbones.base import BackboneFactory
from gerdq_core.base.arrays import nest
from gerdq_core.base.progress import Progress, silent, within
from gerdq_core.compute.runtime import memory_errors_explained, pick_device
from gerdq_core.config import CalibrateConfig, JobConfig
from gerdq_core.data.example import planted
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL, Labels, Scores
from gerdq_core.features.inputs import Inputs
from gerdq_core.pipeline.auto_backbone import challenge
from gerdq_core.pipeline.confidence import make_confident
from gerdq_core.pipeline.crossfitted import train_crossfitted
from gerdq_core.pipeline.drift import baseline
from gerdq_core.pipeline.model import Model, Result
from gerdq_core.pipeline.published import train_as_published
from gerdq_core.pipeline.trained import Trained

OWN_MODULE = "own module"


@memory_errors_explained()
def run_gerdq(
    graph: Graph, labels: Labels, config: JobConfig, progress: Progress = silent, own: BackboneFactory | None = None
) -> Result:
    """Reweight the edges, train the backbone and calibrate it. `own` takes the place of the named backbone."""
    task = preflight.check_gerdq(graph.size, labels, config, None)
    supervision = task.supervision
    progress("preparing features", 0)
    inputs = Inputs.fit(graph, config.training.features, config.seed, pick_device(config.device))
    name = OWN_MODULE if own else "gcn" if config.backbone == "auto" else config.backbone
    arguments = (inputs.x, len(supervision.classes), config.training, inputs.device)
    backbone = own(*arguments) if own else backbones.create(name, *arguments)
    training = within(progress, 0.02, 0.8)
    if config.preset == "default":
        trained = train_crossfitted(inputs, backbone, supervision, task.test.nodes, config, training)
        if config.backbone == "auto" and not own:
            progress("choosing the backbone", 0.8)
            trained = challenge(trained, backbones.create("linear", *arguments), graph.edges)
    else:
        trained = train_as_published(inputs, backbone, supervision, config, training)
    name = trained.backbone.choice if trained.backbone else name
    methods = {"preset": config.preset, "backbone": name, "reweighter": config.reweighter}
    confidence = make_confident(inputs, trained, supervision, config, methods, within(progress, 0.85, 0.97))

    progress("reporting", 0.97)
    findings, reweighting = confidence.findings, trained.reweighting
    assert reweighting is not None
    state = confidence.state | nest("policy", trained.policy) | nest("baseline", baseline(findings.predictions))
    state["trained_on"] = trained.seen
    state |= nest("inputs", inputs.state(with_projection=config.open_world))
    for number, network in enumerate(trained.networks):
        state |= nest(f"networks/{number}", network.state())
    model = Model(
        classes=supervision.classes,
        feature_names=graph.feature_names,
        node_ids=tuple(graph.node_ids),
        config=config.to_dict(),
        methods=findings.methods,
        networks=len(trained.networks),
        reweighting=reweighting.choice,
        uniform_multiplier=reweighting.uniform_multiplier,
        state=state,
    )
    return Result.of(graph, task, findings, model)


@memory_errors_explained()
def run_calibrate(
    graph: Graph, labels: Labels, scores: Scores, config: CalibrateConfig, progress: Progress = silent
) -> Result:
    """Calibrate the user's own logits, or with no calibrator and no open-world step only measure them."""
    task = preflight.check_calibrate(graph.size, labels, scores.classes, config, None)
    supervision = task.supervision
    progress("preparing features", 0)
    inputs = Inputs.fit(graph, "auto", config.seed, pick_device(config.device))
    seen = supervision.train if supervision.has_masks else supervision.train[:0]
    trained = Trained(scores.logits, np.setdiff1d(supervision.labelled, seen), seen, {"raw": scores.logits})
    methods = {"backbone": "uploaded scores"}
    confidence = make_confident(inputs, trained, supervision, config, methods, within(progress, 0.2, 0.95))
    progress("reporting", 0.95)
    return Result.of(graph, task, confidence.findings)


def warm_up() -> None:
    """Run a tiny job on the CPU, so that the next finds its modules imported and its kernels loaded."""
    graph, y = planted(120, 3, features=40, words=True)
    labels = Labels(("a", "b"), np.where((y < 2) & (np.arange(len(y)) < 60), y, NO_LABEL).astype(np.int32))
    options = {"device": "cpu", "training": {"epochs": 1, "folds": 2}, "gerdq": {"episodes": 1, "steps": 1}}
    run_gerdq(graph, labels, JobConfig.of(options))
