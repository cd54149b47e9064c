"""What the open-world step reads, and what it gives."""

from dataclasses import dataclass

import torch

from gerdq_core.arrays import FloatArray, Matrix, State
from gerdq_core.edges import Edges
from gerdq_core.findings import OpenWorld


@dataclass(frozen=True, eq=False)
class Observed:
    """A graph and a model's view of it.

    Shapes:
        embedding: [N, D] unit rows made without labels, before any diffusion.
        logits, probs: [N, C] raw and calibrated; out of fold on labelled nodes, unless declared as seen.
    """

    edges: Edges
    embedding: FloatArray
    x: Matrix
    logits: FloatArray
    probs: FloatArray
    device: torch.device


@dataclass(frozen=True, eq=False)
class Estimate:
    """`p_unknown` is [N] float64; `state` is what `apply` needs on a newer graph."""

    p_unknown: FloatArray
    summary: OpenWorld
    warnings: tuple[str, ...]
    state: State
