"""The stage from raw features to what the backbones read."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gerdq_core.base.arrays import FloatArray, State, nest, unnest
from gerdq_core.data.model_file import ModelFile
from gerdq_core.features.embedding import Projection, diffuse
from gerdq_core.features.encoding import Encoder
from gerdq_core.features.inputs import Inputs
from gerdq_core.pipeline.stages.base import Fitting, Scoring, Stage

_ENCODER = ("is_count", "centre", "scale")


@dataclass(frozen=True, eq=False)
class FeatureEncoding(Stage):
    """Encodes features. `encoding` is an encoder, or for a graph without features its nodes' spectral embedding."""

    activity, share = "preparing features", 0.02
    encoding: Encoder | FloatArray
    projection: Projection | None

    @classmethod
    def fit(cls, run: Fitting) -> Self:
        run.inputs = inputs = Inputs.fit(run.graph, run.config.training.features, run.config.seed, run.device)
        return cls(inputs.encoder or inputs.x, inputs.projection if run.config.open_world else None)

    @classmethod
    def restore(cls, file: ModelFile) -> Self:
        state = unnest("inputs", file.state)
        projection = Projection(**axes) if (axes := unnest("projection", state)) else None
        if not file.feature_names:
            return cls(state["structure"], projection)
        scaling = file.job_config.training.features
        return cls(Encoder(file.feature_names, scaling, *(state[name] for name in _ENCODER)), projection)

    def apply(self, run: Scoring) -> None:
        if isinstance(self.encoding, Encoder):
            x, encoder = self.encoding.transform(run.graph), self.encoding
        else:
            # A new eigendecomposition would turn the axes, so old nodes stay put and new ones join their neighbours.
            old = (run.previous >= 0)[:, None]
            placed = np.where(old, self.encoding[run.previous], 0)
            x, encoder = np.where(old, placed, diffuse(placed, run.graph.edges)), None
        run.inputs = Inputs(run.graph, x, encoder, run.config.seed, run.device, self.projection)

    def state(self) -> State:
        state = nest("projection", self.projection.state()) if self.projection else {}
        if isinstance(self.encoding, Encoder):
            return nest("inputs", state | {name: getattr(self.encoding, name) for name in _ENCODER})
        return nest("inputs", state | {"structure": self.encoding})
