"""What the open-world step reads, and what it gives."""

from dataclasses import dataclass

import torch

from gerdq_core.base.arrays import FloatArray, IntArray, State
from gerdq_core.data.edges import Edges
from gerdq_core.data.findings import OpenWorld


@dataclass(frozen=True, eq=False)
class Observed:
    """A graph and a model's view of it.

    Shapes:
        embedding: [N, D] unit rows made without labels, before any diffusion.
        logits, probs: [N, C] raw and calibrated; out of fold on labelled nodes, unless declared as seen.
    """

    edges: Edges
    embedding: FloatArray
    logits: FloatArray
    probs: FloatArray
    device: torch.device


@dataclass(frozen=True, eq=False)
class Estimate:
    """Each node's p_unknown, and its summary. `state` is what `apply` needs on a newer graph.

    Shapes:
        p_unknown: [N] float64.
        suspects: [n] the nodes without a label that are more likely unknown than not.
        positions: [n, 2D] theirs, by which they are clustered.
    """

    p_unknown: FloatArray
    summary: OpenWorld
    warnings: tuple[str, ...]
    state: State
    suspects: IntArray
    positions: FloatArray
