"""Generated graphs as the open-world step sees them, with a nearest-centre classifier for a model."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.special import softmax

from gerdq_core import open_world
from gerdq_core.data.edges import Edges
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL, Supervision
from gerdq_core.features.embedding import diffuse
from gerdq_core.features.inputs import Inputs
from tests.graphs import planted

NONE = np.zeros(0, np.int64)


@dataclass(frozen=True)
class World:
    graph: Graph
    y: np.ndarray
    known: int
    observed: open_world.Observed

    @staticmethod
    def make(nodes=1500, classes=4, known=3, **options):
        graph, y = planted(nodes, classes, **options)
        inputs = Inputs.fit(graph, "auto", 0, torch.device("cpu"))
        smooth = diffuse(inputs.embedding, graph.edges)
        logits = 8 * smooth @ np.array([smooth[y == k].mean(axis=0) for k in range(known)]).T.astype(float)
        return World(
            graph,
            y,
            known,
            open_world.Observed(graph.edges, inputs.embedding, logits, softmax(logits, axis=1), inputs.device),
        )

    @property
    def is_unknown(self):
        return self.y >= self.known

    def only(self, keep):
        """The part of the graph on these nodes, and where each node went."""
        edges, position = self.observed.edges, np.where(keep, np.cumsum(keep) - 1, -1)
        inside = keep[edges.low] & keep[edges.high]
        rows = {name: getattr(self.observed, name)[keep] for name in ("embedding", "logits", "probs")}
        edges = Edges.from_pairs(int(keep.sum()), position[edges.low[inside]], position[edges.high[inside]])
        return replace(self, y=self.y[keep], observed=replace(self.observed, edges=edges, **rows)), position

    def draw(self, count=300, weight=1.0, seed=0):
        weight = weight * ~self.is_unknown
        return np.sort(np.random.default_rng(seed).choice(len(self.y), count, replace=False, p=weight / weight.sum()))

    def supervision(self, labelled, marked=NONE):
        y = np.full(len(self.y), NO_LABEL)
        y[labelled] = self.y[labelled]
        return Supervision(tuple(f"c{k}" for k in range(self.known)), y, np.sort(labelled), NONE, marked, False)

    def estimate(self, labelled, marked=NONE, seen=NONE, **options):
        return open_world.estimate(self.observed, self.supervision(labelled, marked), seen, 0, **options)

    def rest(self, *read):
        return np.setdiff1d(np.arange(len(self.y)), np.concatenate(read))
