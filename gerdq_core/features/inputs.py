"""A graph made ready for the networks."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch

from gerdq_core.base.arrays import FloatArray, Matrix
from gerdq_core.config import FeatureScaling
from gerdq_core.data.graph import Graph
from gerdq_core.features.embedding import Projection, spectral_embedding
from gerdq_core.features.encoding import Encoder
from gerdq_core.features.sentences import Sentences


@dataclass(frozen=True, eq=False)
class Inputs:
    """A graph with the `x` that backbones read: encoded features, or a spectral embedding if it has none.

    Dates alone count as none, since they say nothing of which nodes are alike. The tabular backbones still read them.
    """

    graph: Graph
    x: Matrix
    encoder: Encoder | None
    seed: int
    device: torch.device
    saved_projection: Projection | None = None

    @staticmethod
    def fit(
        graph: Graph, scaling: FeatureScaling, seed: int, device: torch.device, sentences: Sentences | None = None
    ) -> "Inputs":
        if set(graph.feature_names) <= set(graph.dates):
            return Inputs(graph, spectral_embedding(graph.edges, device=device), None, seed, device)
        encoder = replace(Encoder.fit(graph, scaling), sentences=sentences)
        return Inputs(graph, encoder.transform(graph), encoder, seed, device)

    @property
    def names(self) -> tuple[str, ...]:
        """The feature in each column of `described`; none for a spectral embedding."""
        return () if self.encoder is None else self.encoder.columns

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
