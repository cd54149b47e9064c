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
from gerdq_core.features.scope import WHOLE
from gerdq_core.features.sentences import Sentences
from gerdq_core.pipeline.values import Setup, Subjects, Surroundings


@dataclass(frozen=True, eq=False)
class FeatureEncoding:
    """Encodes features. `encoding` is an encoder, or for a graph without features its nodes' spectral embedding."""

    encoding: Encoder | FloatArray
    projection: Projection | None

    @classmethod
    def fit(cls, setup: Setup, graph: Graph) -> tuple[Self, Inputs]:
        config, name = setup.config, setup.config.text_encoder
        sentences = None if name is None else Sentences.fit(graph, name, setup.embed, setup.device)
        inputs = Inputs.fit(graph, config.training.features, config.seed, setup.device, sentences)
        return cls(inputs.encoder or inputs.x, inputs.projection if config.open_world else None), inputs

    @classmethod
    def restore(cls, file: ModelFile) -> Self:
        state = unnest("inputs", file.state)
        projection = Projection(**axes) if (axes := unnest("projection", state)) else None
        if "structure" in state:
            return cls(state["structure"], projection)
        config, sentences = file.job_config, None
        if config.text_encoder is not None:
            saved = unnest("sentences", state)
            sentences = Sentences(
                config.text_encoder, tuple(saved["columns"].tolist()), saved["centre"], probe=saved.get("probe")
            )
        return cls(Encoder.restore(file.feature_names, config.training.features, state, sentences), projection)

    def check(self, setup: Setup) -> None:
        """Load the text encoder, if there is one, and refuse another than was fitted with."""
        if isinstance(self.encoding, Encoder) and self.encoding.sentences:
            replace(self.encoding.sentences, embed=setup.embed, device=setup.device).check()

    def apply(self, setup: Setup, subjects: Subjects, around: Surroundings | None = None) -> Inputs:
        encoder: Encoder | None
        if isinstance(self.encoding, Encoder):
            saved = self.encoding.sentences
            encoder = replace(self.encoding, sentences=saved and replace(saved, embed=setup.embed, device=setup.device))
            x = encoder.transform(subjects.graph)
        else:
            # A new eigendecomposition would turn the axes, so old nodes stay put and new ones join their neighbours.
            old = (subjects.previous >= 0)[:, None]
            placed = np.where(old, self.encoding[subjects.previous], 0)
            scope, edges = (around.scope, around.graph.edges) if around else (WHOLE, subjects.graph.edges)
            x, encoder = np.where(old, placed, scope.diffuse(placed, edges, device=CPU)[: len(placed)]), None
        return Inputs(subjects.graph, x, encoder, setup.config.seed, setup.device, self.projection)

    def state(self) -> StateDict:
        state = nest("projection", self.projection.state()) if self.projection else {}
        if isinstance(self.encoding, Encoder):
            state |= nest("sentences", self.encoding.sentences.state()) if self.encoding.sentences else {}
            return nest("inputs", state | self.encoding.state())
        return nest("inputs", state | {"structure": self.encoding})
