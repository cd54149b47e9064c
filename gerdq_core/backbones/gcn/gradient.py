"""The derivative of a loss with respect to every edge weight, from one backward pass on a receptive field."""

import numpy as np
from numba import njit

from gerdq_core.backbones.gcn.backbone import GcnNetwork
from gerdq_core.backbones.gcn.field import Field
from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.compute.sparse_product import product
from gerdq_core.data.edges import Edges


def log_weight_gradient(network: GcnNetwork, edges: Edges, nodes: IntArray, d_logits: FloatArray) -> FloatArray:
    """[E] ∂loss/∂log w, given ∂loss/∂logits [len(nodes), C].

    With Â_ij = w_ij / sqrt((d_i + 1)(d_j + 1)) and u_ij = Â_ij · ∂loss/∂Â_ij over both layers, an edge acts
    directly, and through the degrees of its ends:

        ∂loss/∂log w_ij = u_ij + u_ji - w_ij · (t_i + t_j),   t_i = sum_k (u_ik + u_ki) / (2 (d_i + 1))
    """
    field, (w1, b1, w2, _) = Field.around(edges, nodes), network.parameters
    d_logits = d_logits.astype(np.float32)
    projected = network.backbone.project(w1)
    hidden = np.maximum(product(field.first, projected) + b1, 0)
    d_hidden = product(field.second.T, d_logits) @ w2.T * (hidden > 0)
    votes = np.zeros((edges.n_nodes, w2.shape[1]), np.float32)
    votes[field.inner] = hidden @ w2

    direct, at_node = np.zeros(len(edges), np.float32), np.zeros(edges.n_nodes, np.float32)
    graph = (edges.indptr, edges.neighbour, edges.edge, edges.weight, 1 / np.sqrt(edges.degree + 1))
    _add_layer(*graph, nodes.astype(np.int64), d_logits, votes, direct, at_node)
    _add_layer(*graph, field.inner, d_hidden, projected, direct, at_node)
    at_node /= 2 * (edges.degree + 1)
    return direct - edges.weight * (at_node[edges.low] + at_node[edges.high])


@njit(cache=True, nogil=True, fastmath=True)
def _add_layer(
    indptr: IntArray,
    neighbour: IntArray,
    edge: IntArray,
    weight: FloatArray,
    scale: FloatArray,
    rows: IntArray,
    d_output: FloatArray,
    inputs: FloatArray,
    direct: FloatArray,
    at_node: FloatArray,
) -> None:
    """Add one layer's u_ij to its edge and to both its ends. The extra turn of the loop is the self-loop."""
    for row, node in enumerate(rows):
        stop = indptr[node + 1]
        for k in range(indptr[node], stop + 1):
            other = neighbour[k] if k < stop else node
            u = np.float32(0)
            for unit in range(inputs.shape[1]):
                u += d_output[row, unit] * inputs[other, unit]
            u *= scale[node] * scale[other]
            if k < stop:
                u *= weight[edge[k]]
                direct[edge[k]] += u
            at_node[node] += u
            at_node[other] += u
