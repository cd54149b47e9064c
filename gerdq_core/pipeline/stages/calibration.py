"""The stage from logits to class probabilities."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gerdq_core import calibrators
from gerdq_core.base.arrays import FloatArray, StateDict, nest, unnest
from gerdq_core.base.quoting import abridged, quoted
from gerdq_core.calibrators.base import Scored
from gerdq_core.calibrators.pointwise import Pointwise
from gerdq_core.config import JobConfig
from gerdq_core.data.labels import Supervision
from gerdq_core.data.model_file import ModelFile
from gerdq_core.features.inputs import Inputs
from gerdq_core.pipeline.values import Logits, Probabilities, Setup, Weights
from gerdq_core.selection.trained import CrossFitted, Holdout

_FEW_LABELS = 5


@dataclass(frozen=True, eq=False)
class Calibration:
    """With `keeps_decisions`, the user's own model keeps its predicted classes."""

    calibrator: str
    parameters: StateDict
    keeps_decisions: bool

    @classmethod
    def fit(
        cls, setup: Setup, inputs: Inputs, weights: Weights, trained: CrossFitted | Holdout, supervision: Supervision
    ) -> tuple[Self, Probabilities]:
        """Fit on the held-out labels."""
        config, is_given = setup.config, not trained.networks
        source = trained.judged if isinstance(trained, CrossFitted) else None
        scored = Scored(trained.logits, inputs.x, weights.edges, trained.seen, setup.device)
        fitting = supervision.y, trained.held_out, config.seed, is_given or source is not None
        fitted = calibrators.calibrate(config.calibrator, scored, *fitting, source)
        stage = cls(fitted.name, fitted.state, _keeps_decisions(is_given, config))
        warnings = _no_split(supervision) if is_given else _few_labels(supervision)
        return stage, replace(
            stage._found(fitted.probs, trained.logits), methods={"calibrator": fitted.name}, warnings=warnings
        )

    @classmethod
    def restore(cls, file: ModelFile) -> Self:
        keeps_decisions = _keeps_decisions(file.takes_scores, file.job_config)
        return cls(file.methods["calibrator"], unnest("calibrator", file.state), keeps_decisions)

    def apply(self, setup: Setup, inputs: Inputs, weights: Weights, logits: Logits) -> Probabilities:
        scored = Scored(logits.values, inputs.x, weights.edges, logits.trained_on, setup.device)
        return self._found(calibrators.restore(self.calibrator, self.parameters).probabilities(scored), logits.values)

    def _found(self, probs: FloatArray, logits: FloatArray) -> Probabilities:
        return Probabilities(probs, np.zeros(len(probs)), logits.argmax(axis=1) if self.keeps_decisions else None)

    def of_logits(self, logits: FloatArray) -> FloatArray:
        """Apply a calibrator that reads nothing else."""
        calibrator = calibrators.restore(self.calibrator, self.parameters)
        assert isinstance(calibrator, Pointwise)
        return calibrator.apply(logits.astype(np.float64))

    def state(self) -> StateDict:
        return nest("calibrator", self.parameters)


def _keeps_decisions(is_given: bool, config: JobConfig) -> bool:
    return is_given and bool(config.calibrator == "auto" or config.class_prior)


def _no_split(supervision: Supervision) -> tuple[str, ...]:
    if supervision.has_masks or not len(supervision.labelled):
        return ()
    return (
        "The labels have no split, so all were taken as unseen by your model. If it trained on some, "
        "mark those `train`: otherwise the confidences come out too high.",
    )


def _few_labels(supervision: Supervision) -> tuple[str, ...]:
    counts = np.bincount(supervision.y[supervision.labelled], minlength=len(supervision.classes))
    rare = [f"{quoted(supervision.classes[k])} ({counts[k]})" for k in np.flatnonzero(counts < _FEW_LABELS)]
    warning = f"Classes with fewer than {_FEW_LABELS} labels will seldom be predicted or checked"
    return (f"{warning}: {abridged(rare, len(rare))}.",) if rare else ()
