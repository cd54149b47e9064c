"""The `default` preset: a backbone for each fold, on multipliers that have earned their place."""

from gerdq_core.backbones.base import Backbone
from gerdq_core.config import JobConfig
from gerdq_core.crossfit import CrossFit, make_folds
from gerdq_core.labels import Supervision
from gerdq_core.pipeline.inputs import Inputs
from gerdq_core.pipeline.trained import Trained, fixed_multipliers
from gerdq_core.progress import Progress


def train_crossfitted(
    inputs: Inputs, backbone: Backbone, supervision: Supervision, config: JobConfig, progress: Progress
) -> Trained:
    edges, labelled = inputs.graph.edges, supervision.labelled
    folds = make_folds(supervision.y, labelled, config.training.folds, config.seed)
    progress("training", 0)
    multiplier, reweighting = fixed_multipliers(config, len(edges))
    fit = CrossFit.train(backbone, edges.scaled(multiplier), folds)
    logits = fit.logits()
    controls = {} if reweighting.applied else {"raw": logits}
    if reweighting.applied and config.controls:
        controls["raw"] = CrossFit.train(backbone, edges, folds).logits()
    return Trained(logits, labelled, labelled[:0], controls, fit.networks, multiplier, reweighting)
