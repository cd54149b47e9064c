"""The stage that moves the class probabilities from the labels' class mix to the graph's."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gerdq_core.base.arrays import FloatArray, IntArray, StateDict
from gerdq_core.base.quoting import quoted
from gerdq_core.data.labels import Supervision
from gerdq_core.data.model_file import ModelFile
from gerdq_core.open_world import class_mix
from gerdq_core.open_world.anchor import FEWEST_RANDOM
from gerdq_core.pipeline.values import Probabilities, Setup, Subjects
from gerdq_core.selection.folds import make_folds
from gerdq_core.selection.out_of_fold import OutOfFold

_FOLDS = 5
_WORTH_A_WARNING = 1.5
"""The ratio between a class's shares of the labels and of the graph."""


@dataclass(frozen=True, eq=False)
class ClassMix:
    """Multiplies the log probabilities by `scale`, and adds `offsets` [C]."""

    offsets: FloatArray
    scale: float = 1.0

    @classmethod
    def fit(
        cls, setup: Setup, subjects: Subjects, found: Probabilities, supervision: Supervision, held_out: IntArray
    ) -> tuple[Self | None, Probabilities]:
        """Follow the best witness: the user's prior, then a random sample, then the unlabelled nodes' own scores."""
        config, sample, y = setup.config, _random_sample(subjects, found, supervision, held_out), supervision.y
        automatic = config.calibrator == "auto" and "class_mix" not in found.methods
        if config.class_prior is not None:
            prior = np.array([config.class_prior[name] for name in setup.classes])
            weight = found.predictions(setup.classes, subjects).served * (1 - found.p_unknown) + 1e-12
            stage = cls(class_mix.match_prior(found.probs, weight, prior / prior.sum()))
            return stage, replace(stage.apply(found), methods=found.methods | {"class_mix": "prior"})
        if automatic and len(sample) >= FEWEST_RANDOM:
            stage = cls(*class_mix.fit_to_sample(found.probs[sample], y[sample]))
            probs = _out_of_fold(found.probs, y, sample, config.seed).merged(stage.shifted(found.probs))
            return stage, replace(found, probs=probs, methods=found.methods | {"class_mix": "random labels"})
        if not (automatic and config.open_world):
            return None, found
        offsets, found = _estimated(setup, subjects, found, replace(supervision, train=held_out, val=held_out[:0]))
        return cls(offsets), cls(offsets).apply(found)

    @classmethod
    def restore(cls, file: ModelFile) -> Self | None:
        state = file.state
        return cls(state["class_offsets"], float(state.get("class_scale", 1))) if "class_offsets" in state else None

    def apply(self, found: Probabilities) -> Probabilities:
        return replace(found, probs=self.shifted(found.probs))

    def shifted(self, probs: FloatArray) -> FloatArray:
        return class_mix.shifted(probs, self.offsets, self.scale)

    def state(self) -> StateDict:
        return {"class_offsets": self.offsets, "class_scale": np.array(self.scale)}


def _random_sample(subjects: Subjects, found: Probabilities, supervision: Supervision, held_out: IntArray) -> IntArray:
    """List the held-out labels that stand for the whole graph: `random` ones, or random ones that a review added to."""
    look_random = found.open_world and found.open_world.labels_look_random
    if len(supervision.reviewed) and look_random and supervision.frame is None:
        earlier = np.setdiff1d(held_out, supervision.reviewed)
        if not len(supervision.random) and np.isin(supervision.y[supervision.reviewed], supervision.y[earlier]).all():
            return earlier
    if not supervision.frame_covers(subjects.unlabelled):
        return held_out[:0]
    return np.intersect1d(supervision.random, held_out)


def _out_of_fold(probs: FloatArray, y: IntArray, sample: IntArray, seed: int) -> OutOfFold:
    folds = make_folds(y, sample, _FOLDS, seed)
    fits = [class_mix.fit_to_sample(probs[fold.split.train], y[fold.split.train]) for fold in folds]
    return OutOfFold(
        folds, [class_mix.shifted(probs[fold.held_out], *fit) for fold, fit in zip(folds, fits, strict=True)]
    )


def _estimated(
    setup: Setup, subjects: Subjects, found: Probabilities, calibrated_on: Supervision
) -> tuple[FloatArray, Probabilities]:
    """Estimate the offsets without a witness, and warn when they matter.

    EM assumes that labels were picked by class. Where they were picked by anything else, it takes one cautious step.
    """
    steps = 1 if found.open_world and found.open_world.labels_look_random is False else class_mix.EM_STEPS
    left_out = np.where(subjects.classified, found.p_unknown, 1)
    offsets = class_mix.adjust_to_class_mix(found.probs, left_out, calibrated_on, steps)
    if np.abs(offsets).max() <= np.log(_WORTH_A_WARNING):
        return offsets, found
    k = int(np.abs(offsets).argmax())
    labelled = found.probs[calibrated_on.train, k].mean()
    warning = (
        f"The labels' class mix is not the graph's: {quoted(setup.classes[k])} is {labelled:.0%} of the labels, and "
        f"perhaps {labelled * np.exp(offsets[k]):.0%} of the graph. The probabilities were shifted to that rough "
        "estimate; give class_prior, or label a random sample, to get them right."
    )
    return offsets, replace(
        found, methods=found.methods | {"class_mix": "estimated"}, warnings=(*found.warnings, warning)
    )
