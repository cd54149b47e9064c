"""Published scores that rank nodes by how unknown they look. Each is [N], higher for more unknown."""

import numpy as np
from scipy.special import entr, softmax

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.data.edges import Edges
from gerdq_core.open_world.detection_scores import energy


def msp(logits: FloatArray) -> FloatArray:
    """Compute 1 - max softmax(Z)  (Hendrycks & Gimpel, 2017)."""
    return 1 - softmax(logits, axis=1).max(axis=1)


def entropy(logits: FloatArray) -> FloatArray:
    """Compute -sum_c p_c log p_c / log C."""
    return entr(softmax(logits, axis=1)).sum(axis=1) / np.log(logits.shape[1])


def gnnsafe(logits: FloatArray, edges: Edges) -> FloatArray:
    """Compute (I/2 + P/2)^2 energy  (Wu et al., 2023). A node without neighbours keeps its energy."""
    score, mean = energy(logits), edges.neighbour_mean()
    for _ in range(2):
        score = (score + mean @ score) / 2
    return score


def grasp(logits: FloatArray, edges: Edges, labelled: IntArray) -> FloatArray:
    """Compute minus the confidence that spreads from `labelled` (sorted), the safer half of which form a clique.

    Ma et al., 2024. The clique is never built: each member receives the members' sum.
    """
    confidence, adjacency = 1 - msp(logits), edges.adjacency()
    others = np.ones(len(confidence), bool)
    others[labelled] = False
    low, high = np.percentile(confidence[others], [5, 95]) if others.any() else (0, 1)
    safety = (adjacency @ (others & (confidence > high))) / (adjacency @ (others & (confidence < low)) + 1)
    clique = np.zeros(len(confidence), bool)
    clique[labelled[np.argsort(-safety[labelled], kind="stable")[: len(labelled) // 2]]] = True
    degree = edges.degree + clique * clique.sum()
    score = np.where(others, confidence, 1.0)
    for _ in range(8):
        received = adjacency @ score + clique * 1.001 * score[clique].sum()
        score = np.divide(received, degree, out=score, where=degree > 0)
        score[labelled] = np.maximum(score[labelled], 1)
    return -score
