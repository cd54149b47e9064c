"""The stage from logits to class probabilities."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gerdq_core import calibrators
from gerdq_core.base.arrays import FloatArray, StateDict, nest, unnest
from gerdq_core.base.quoting import abridged, quoted
from gerdq_core.calibrators.base import Scored
from gerdq_core.calibrators.pointwise import Pointwise
from gerdq_core.data.labels import Supervision
from gerdq_core.data.model_file import ModelFile
from gerdq_core.pipeline.stages.base import Arriving, Fitting, Run, Scoring, Stage, Step
from gerdq_core.selection.trained import CrossFitted

_FEW_LABELS = 5


@dataclass(frozen=True, eq=False)
class Calibration(Stage):
    activity, share = "calibrating", 0.03
    calibrator: str
    parameters: StateDict
    given_scores: bool

    @classmethod
    def fit(cls, run: Fitting) -> Self:
        """Fit on the held-out labels. A user's own model keeps its predicted classes unless the calibrator is named."""
        config, trained = run.config, run.trained
        source = trained.judged if isinstance(trained, CrossFitted) else None
        fitting = (run.supervision.y, trained.held_out, config.seed, run.cross_validated)
        fitted = calibrators.calibrate(config.calibrator, _scored(run), *fitting, source)
        run.probs, run.methods["calibrator"] = fitted.probs, fitted.name
        _decide(run, run.given_scores)
        run.warnings += _no_split(run.supervision) if run.given_scores else _few_labels(run.supervision)
        return cls(fitted.name, fitted.state, run.given_scores)

    @classmethod
    def restore(cls, file: ModelFile) -> Self:
        return cls(file.methods["calibrator"], unnest("calibrator", file.state), file.takes_scores)

    def apply(self, run: Scoring) -> None:
        run.probs = calibrators.restore(self.calibrator, self.parameters).probabilities(_scored(run))
        _decide(run, self.given_scores)

    def online(self, run: Scoring) -> Step:
        def step(new: Arriving) -> None:
            new.probs = self.of_logits(new.logits)
            _decide(new, self.given_scores)

        return step

    def of_logits(self, logits: FloatArray) -> FloatArray:
        """Apply a calibrator that reads nothing else."""
        calibrator = calibrators.restore(self.calibrator, self.parameters)
        assert isinstance(calibrator, Pointwise)
        return calibrator.apply(logits.astype(np.float64))

    def state(self) -> StateDict:
        return nest("calibrator", self.parameters)


def _decide(run: Run, given_scores: bool) -> None:
    if given_scores and (run.config.calibrator == "auto" or run.config.class_prior):
        run.decided = run.logits.argmax(axis=1)


def _scored(run: Run) -> Scored:
    return Scored(run.logits, run.inputs.x, run.edges, run.trained_on, run.device)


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
