"""Rounds of collective inference with shared weights, from PyG's layers.

    u = X·U + sum over the paths k of conv_k(relu(X·U), the told labels)
    p = the label where one is told, and softmax(z) elsewhere
    h = relu(u + conv_read(p))
    z = z + relu(conv_send(h))·V

u is computed once, with a path for each direction and type, and z starts from a node's own columns X. A round reads
the neighbours' probabilities, sets them against each node's columns in h, and sends back what that implies. Only z
lasts from one round to the next, so the network can reach far with few parameters. Labels enter as inputs after UniMP
(Shi et al., 2021), and paths are kept apart as in R-GCN (Schlichtkrull et al., 2018) and Dir-GNN (Rossi et al., 2023).
"""

import warnings
from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn
from torch_geometric import EdgeIndex
from torch_geometric.nn import GraphConv

ROUNDS = 5
# PyG multiplies by way of torch's sparse tensors, which announce themselves on first use.
warnings.filterwarnings("ignore", r"Sparse (CS[RC] tensor support|invariant checks)", UserWarning)


Links = Sequence[tuple[EdgeIndex, Tensor]]
"""The edges and weights of each path."""


def link(matrix: sp.csr_array, device: torch.device) -> tuple[EdgeIndex, Tensor]:
    """Convert a path. Row i of `matrix` [N, N] holds the weights with which node i reads its neighbours."""
    entries = matrix.tocoo()
    ends = torch.as_tensor(np.stack([entries.col, entries.row]), dtype=torch.int64, device=device)
    index = EdgeIndex(ends, sparse_size=matrix.shape, sort_order="col")
    return index, torch.as_tensor(entries.data, dtype=torch.float32, device=device)


class Rounds(nn.Module):
    """The first path holds all neighbours, and is the one that the rounds use."""

    prior: Tensor

    def __init__(self, features: int, hidden: int, paths: int, prior: Tensor) -> None:
        super().__init__()
        classes = len(prior)
        self.register_buffer("prior", prior)
        self.start, self.embed = nn.Linear(features, classes), nn.Linear(features, hidden)
        convs = [GraphConv((hidden + classes, 1), hidden, bias=False) for _ in range(paths)]
        self.paths = nn.ModuleList(convs)
        self.read, self.send = GraphConv(classes, hidden, bias=False), GraphConv(hidden, hidden)
        self.update = nn.Linear(hidden, classes)
        with torch.no_grad():
            self.start.weight.zero_()
            self.start.bias.copy_(prior.log())
            for layer in (self.update, *(conv.lin_rel for conv in convs)):
                layer.weight.mul_(0.1)
            for conv in (self.read, self.send):
                conv.lin_rel.weight.mul_(0.7)
                conv.lin_root.weight.mul_(0.7)

    def forward(self, x: Tensor, told: Tensor, links: Links) -> Tensor:
        """Compute logits [N, C]. `told` [N, C] is 1 at each label that may be read."""
        logits, own, known = self.start(x), self.embed(x), told.sum(dim=1, keepdim=True)
        sent = torch.cat([own.relu(), 2 * (told - known * self.prior)], dim=1)
        for conv, path in zip(self.paths, links, strict=True):
            own = own + conv((sent, None), *path)
        free, fixed = 2 - 2 * known, 2 * (told - self.prior)
        for _ in range(ROUNDS):
            beliefs = torch.addcmul(fixed, free, logits.softmax(dim=1))
            hidden = (own + self.read(beliefs, *links[0])).relu_()
            logits = logits + self.update(self.send(hidden, *links[0]).relu_())
        return logits
