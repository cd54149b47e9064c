"""The stage from raw features to what the backbones read."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gerdq_core.base.arrays import FloatArray, StateDict, nest, unnest
from gerdq_core.compute.runtime import CPU
from gerdq_core.data.graph import Graph
from gerdq_core.data.model_file import ModelFile
from gerdq_core.features.embedding import Projection
from gerdq_core.features.encoding import Encoder
from gerdq_core.features.inputs import Inputs
from gerdq_core.features.scope import WHOLE, Scope
from gerdq_core.features.sentences import Sentences
from gerdq_core.pipeline.stages.base import Fitting, Scoring, Stage, Step

_ENCODER = ("is_count", "centre", "scale")


@dataclass(frozen=True, eq=False)
class FeatureEncoding(Stage):
    """Encodes features. `encoding` is an encoder, or for a graph without features its nodes' spectral embedding."""

    activity, share = "preparing features", 0.02
    encoding: Encoder | FloatArray
    projection: Projection | None

    @classmethod
    def fit(cls, run: Fitting) -> Self:
        config, sentences = run.config, None
        if config.text_encoder is not None:
            run.progress("encoding the text", 0)
            sentences = Sentences.fit(run.graph, config.text_encoder, run.embed, run.device)
            run.methods["text_encoder"] = config.text_encoder
        run.inputs = inputs = Inputs.fit(run.graph, config.training.features, config.seed, run.device, sentences)
        return cls(inputs.encoder or inputs.x, inputs.projection if run.config.open_world else None)

    @classmethod
    def restore(cls, file: ModelFile) -> Self:
        state = unnest("inputs", file.state)
        projection = Projection(**axes) if (axes := unnest("projection", state)) else None
        if "structure" in state:
            return cls(state["structure"], projection)
        config, sentences = file.job_config, None
        if config.text_encoder is not None:
            saved = unnest("sentences", state)
            sentences = Sentences(config.text_encoder, tuple(saved["columns"].tolist()), saved["centre"])
        arrays = {name: state[name] for name in _ENCODER}
        return cls(Encoder(file.feature_names, config.training.features, **arrays, sentences=sentences), projection)

    def apply(self, run: Scoring) -> None:
        self._encode(run, run.graph, WHOLE)

    def online(self, run: Scoring) -> Step:
        return lambda arriving: self._encode(arriving, arriving.around, arriving.scope)

    def _encode(self, run: Scoring, around: Graph, scope: Scope) -> None:
        encoder: Encoder | None
        if isinstance(self.encoding, Encoder):
            saved = self.encoding.sentences
            encoder = replace(self.encoding, sentences=saved and replace(saved, embed=run.embed, device=run.device))
            x = encoder.transform(run.graph)
        else:
            # A new eigendecomposition would turn the axes, so old nodes stay put and new ones join their neighbours.
            old = (run.previous >= 0)[:, None]
            placed = np.where(old, self.encoding[run.previous], 0)
            joined = scope.diffuse(placed, around.edges, device=CPU)[: len(placed)]
            x, encoder = np.where(old, placed, joined), None
        run.inputs = Inputs(run.graph, x, encoder, run.config.seed, run.device, self.projection)

    def state(self) -> StateDict:
        state = nest("projection", self.projection.state()) if self.projection else {}
        if isinstance(self.encoding, Encoder):
            state |= nest("sentences", self.encoding.sentences.state()) if self.encoding.sentences else {}
            return nest("inputs", state | {name: getattr(self.encoding, name) for name in _ENCODER})
        return nest("inputs", state | {"structure": self.encoding})
