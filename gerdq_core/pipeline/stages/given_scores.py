"""The stage that stands for the user's own model, whose logits a calibrate job brings."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gerdq_core.base.arrays import IntArray, StateDict
from gerdq_core.data.model_file import ModelFile
from gerdq_core.pipeline.stages.base import Fitting, Scoring, Stage


@dataclass(frozen=True, eq=False)
class GivenScores(Stage):
    """Remembers the nodes that the user's model `trained_on`."""

    activity, share = "calibrating", 0.0
    trained_on: IntArray

    @classmethod
    def fit(cls, run: Fitting) -> Self:
        return cls(run.trained_on)

    @classmethod
    def restore(cls, file: ModelFile) -> Self:
        return cls(file.state["trained_on"])

    def apply(self, run: Scoring) -> None:
        run.trained_on = np.flatnonzero(np.isin(run.previous, self.trained_on))

    def online(self, run: Scoring) -> None:
        """A new node brings its own logits."""

    def state(self) -> StateDict:
        return {"trained_on": self.trained_on}
