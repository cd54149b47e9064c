"""A graph made ready for the networks, and the same preparation repeated on a newer graph."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from gerdq_core.base.arrays import FloatArray, IntArray, Matrix, State, nest, unnest
from gerdq_core.config import FeatureScaling
from gerdq_core.data.edges import Edges
from gerdq_core.data.graph import Graph
from gerdq_core.data.model_file import ModelFile
from gerdq_core.features.embedding import Projection, diffuse, spectral_embedding
from gerdq_core.features.encoding import Encoder

_ENCODER = ("is_count", "centre", "scale")


@dataclass(frozen=True, eq=False)
class Inputs:
    """`x` is what the backbone reads: encoded features, or a spectral embedding of a graph that has none."""

    graph: Graph
    x: Matrix
    encoder: Encoder | None
    seed: int
    device: torch.device
    saved_projection: Projection | None = None

    @staticmethod
    def fit(graph: Graph, scaling: FeatureScaling, seed: int, device: torch.device) -> "Inputs":
        if not graph.feature_names:
            return Inputs(graph, spectral_embedding(graph.edges, device=device), None, seed, device)
        encoder = Encoder.fit(graph, scaling)
        return Inputs(graph, encoder.transform(graph), encoder, seed, device)

    @staticmethod
    def restore(graph: Graph, model: ModelFile, previous: IntArray, device: torch.device) -> "Inputs":
        """`previous` [N] is each node's position in the graph that the model was fitted on, or -1."""
        state, config = unnest("inputs", model.state), model.job_config
        axes = unnest("projection", state)
        projection = Projection(**axes) if axes else None
        if not model.feature_names:
            x = _extended(state["structure"], previous, graph.edges)
            return Inputs(graph, x, None, config.seed, device, projection)
        encoder = Encoder(model.feature_names, config.training.features, *(state[name] for name in _ENCODER))
        return Inputs(graph, encoder.transform(graph), encoder, config.seed, device, projection)

    @cached_property
    def described(self) -> Matrix:
        """The features for label-free comparisons of nodes, scaled by `auto` whatever the backbone reads."""
        if self.encoder is None or self.encoder.scaling == "auto":
            return self.x
        return replace(self.encoder, scaling="auto").transform(self.graph)

    @cached_property
    def projection(self) -> Projection:
        return self.saved_projection or Projection.fit(self.described, self.seed, device=self.device)

    @cached_property
    def embedding(self) -> FloatArray:
        return self.projection.transform(self.described)

    def state(self, with_projection: bool) -> State:
        state = nest("projection", self.projection.state()) if with_projection else {}
        if self.encoder is None:
            return state | {"structure": self.x}
        return state | {name: getattr(self.encoder, name) for name in _ENCODER}


def _extended(structure: FloatArray, previous: IntArray, edges: Edges) -> FloatArray:
    """A new eigendecomposition would turn the axes, so old nodes stay put and new ones join their neighbours."""
    old = (previous >= 0)[:, None]
    placed = np.where(old, structure[previous], 0)
    return np.where(old, placed, diffuse(placed, edges))
