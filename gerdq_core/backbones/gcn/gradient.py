"""The derivative of a loss with respect to every edge weight, from one backward pass on a receptive field."""

import numpy as np
import torch
from torch import Tensor

from gerdq_core.backbones.gcn.backbone import GcnNetwork
from gerdq_core.backbones.gcn.receptive_field import looped_rows, used_columns
from gerdq_core.base.arrays import FloatArray, IntArray, blocks
from gerdq_core.compute.sparse import Pattern, Sparse
from gerdq_core.data.edges import Edges


@torch.enable_grad()
def log_weight_gradient(network: GcnNetwork, edges: Edges, nodes: IntArray, d_logits: FloatArray) -> FloatArray:
    """Compute ∂loss/∂log w [E], given ∂loss/∂logits [len(nodes), C].

    Â_ij = w_ij / sqrt((d_i + 1)(d_j + 1)), so an edge acts through its own entries and through the degrees of its
    ends. Autograd differentiates by both, which spares it a pass over the edges outside the field.
    """
    device, (w1, b1, w2, _) = network.backbone.device, network.parameters

    def tensor(array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=device)

    degree = tensor(edges.degree).requires_grad_()
    scale = (degree + 1).rsqrt()
    second, second_edges = looped_rows(edges, nodes)
    inner, second = used_columns(second)
    first, first_edges = looped_rows(edges, inner)
    weights = [tensor(rows.data).requires_grad_() for rows in (first, second)]
    patterns = [Pattern(rows.indptr, rows.indices, rows.shape[1], device) for rows in (first, second)]
    at_inner, at_nodes = (scale.index_select(0, tensor(rows))[:, None] for rows in (inner, nodes))

    pooled = Sparse(patterns[0], weights[0] * scale.index_select(0, patterns[0].tensors[1]))
    sent, rest = network.backbone.first_layer(w1)
    summed = at_inner * (pooled @ tensor(sent))
    hidden = ((summed if rest is None else summed @ tensor(rest)) + tensor(b1)).relu()
    logits = at_nodes * (Sparse(patterns[1], weights[1]) @ (at_inner * (hidden @ tensor(w2))))
    # Given a gradient to start from, autograd would import SymPy, which takes each job's process a second.
    gradients = torch.autograd.grad((logits * tensor(d_logits.astype(np.float32))).sum(), [degree, *weights])

    by_degree, *by_entry = (gradient.numpy(force=True) for gradient in gradients)
    by_edge = np.zeros(len(edges) + 1, np.float32)
    np.add.at(by_edge, np.r_[first_edges, second_edges], np.concatenate(by_entry))
    for block in blocks(len(edges)):
        by_edge[block] += by_degree.take(edges.low[block]) + by_degree.take(edges.high[block])
        by_edge[block] *= edges.weight[block]
    return by_edge[:-1]
