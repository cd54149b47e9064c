"""The stage that moves the class probabilities from the labels' class mix to the graph's."""

from dataclasses import dataclass
from typing import Self

from gerdq_core.base.arrays import FloatArray, State
from gerdq_core.data.model_file import ModelFile
from gerdq_core.open_world.class_mix import adjust_to_class_mix, shifted
from gerdq_core.pipeline.stages.base import Fitting, Run, Stage


@dataclass(frozen=True, eq=False)
class ClassMix(Stage):
    """Adds `offsets` [C] to the log probabilities."""

    activity, share = "finding unknown nodes", 0.01
    offsets: FloatArray

    @classmethod
    def fit(cls, run: Fitting) -> Self | None:
        if not run.config.open_world or run.config.calibrator != "auto" or run.given_scores:
            return None
        stage = cls(adjust_to_class_mix(run.probs, run.p_unknown, run.supervision))
        stage.apply(run)
        return stage

    @classmethod
    def restore(cls, file: ModelFile) -> Self | None:
        return cls(file.state["class_offsets"]) if "class_offsets" in file.state else None

    def apply(self, run: Run) -> None:
        run.probs = shifted(run.probs, self.offsets)

    def state(self) -> State:
        return {"class_offsets": self.offsets}
