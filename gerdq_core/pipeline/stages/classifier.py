"""The stage from features and reweighted edges to logits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gerdq_core.base.arrays import IntArray, State, nest, unnest
from gerdq_core.data.model_file import ModelFile
from gerdq_core.methods import candidates
from gerdq_core.pipeline.stages.base import Fitting, Scoring, Stage
from gerdq_core.selection.backbone import select_backbone
from gerdq_core.selection.crossfit import mean_logits
from gerdq_core.selection.trained import CrossFitted


@dataclass(frozen=True, eq=False)
class Classifier(Stage):
    """The networks whose logits are averaged, and the nodes whose own logits come from training on their label."""

    activity, share = "predicting", 0.05
    backbone: str
    networks: Sequence[State]
    trained_on: IntArray

    @classmethod
    def fit(cls, run: Fitting) -> Self:
        """Set the other candidates against the backbone that chose the weights. The controls stay that one's."""
        names = candidates(run.config.backbone, run.config.preset)
        if len(names) > 1 and not run.own:
            assert isinstance(run.trained, CrossFitted)
            trained, run.backbone = select_backbone(names, run.trained, run.create_backbone, run.edges)
            run.methods["backbone"] = run.backbone.choice
            run.adopt(trained)
        return cls(run.methods["backbone"], [network.state() for network in run.trained.networks], run.trained_on)

    @classmethod
    def restore(cls, file: ModelFile) -> Self:
        networks = [unnest(f"networks/{number}", file.state) for number in range(file.networks)]
        return cls(file.methods["backbone"], networks, file.state["trained_on"])

    def apply(self, run: Scoring) -> None:
        networks = list(map(run.create_backbone(self.backbone).restore, self.networks))
        run.logits = mean_logits(networks, [run.edges] * len(networks))
        run.trained_on = np.flatnonzero(np.isin(run.previous, self.trained_on))

    def state(self) -> State:
        state: State = {"trained_on": self.trained_on}
        for number, network in enumerate(self.networks):
            state |= nest(f"networks/{number}", network)
        return state
