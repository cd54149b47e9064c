"""The part of a graph that some nodes' outputs depend on, as one operator for each layer."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from gerdq_core.base.arrays import IntArray
from gerdq_core.compute.sparse import Pattern, Sparse
from gerdq_core.data.edges import Edges


def with_loops(edges: Edges) -> sp.csr_array:
    """Compute A + I, without the edges of weight 0."""
    return edges.adjacency() + sp.eye_array(edges.n_nodes, dtype=np.float32, format="csr")


class Block:
    """One layer's part of A + I. Its `n_out` output nodes are the first of its input nodes.

    Shapes:
        row, column, weight: [M], one for each entry, self-loops included.
        degree: [n_in] weighted degrees in the whole graph.
    """

    def __init__(self, pattern: Pattern, weight: Tensor, degree: Tensor) -> None:
        self.pattern, self.weight, self.degree = pattern, weight, degree
        self.n_out = len(pattern.indptr) - 1
        self.row = torch.as_tensor(np.repeat(np.arange(self.n_out), np.diff(pattern.indptr)), device=pattern.device)
        self.column = pattern.tensors[1].long()
        self._by_head: dict[int, Pattern] = {}

    @cached_property
    def normalised(self) -> Sparse:
        """Ahat = (D+I)^-1/2 (A+I) (D+I)^-1/2."""
        scale = (self.degree + 1).rsqrt()
        return Sparse(self.pattern, self.weight * scale.index_select(0, self.row) * scale.index_select(0, self.column))

    @cached_property
    def mean(self) -> Sparse:
        """P = D^-1 A, where a node without neighbours stands for itself."""
        degree = self.degree.index_select(0, self.row)
        shares = (self.weight / degree).nan_to_num(posinf=0)
        return Sparse(self.pattern, torch.where(self.row == self.column, degree == 0, shares))

    def ends(self, at_row: Tensor, at_column: Tensor) -> tuple[Tensor, Tensor]:
        """Spread two [heads, n_in] tensors over the entries: [heads, M] each."""
        heads = len(at_row)
        return at_row.gather(1, self.row.expand(heads, -1)), at_column.gather(1, self.column.expand(heads, -1))

    def attention(self, scores: Tensor) -> Tensor:
        """Compute alpha_ij = w_ij exp(e_ij) / sum_k w_ik exp(e_ik), for `scores` e [heads, M]."""
        scores = scores + self.weight.log()
        row = self.row.expand_as(scores)
        zeros = scores.new_zeros(len(scores), self.n_out)
        top = zeros.scatter_reduce(1, row, scores.detach(), "amax", include_self=False)
        raised = (scores - top.gather(1, row)).exp()
        return raised / zeros.scatter_add(1, row, raised).gather(1, row)

    def mix(self, alpha: Tensor, h: Tensor) -> Tensor:
        """Compute sum_j alpha_ij h_j for each head: [heads, M] and [n_in, heads, D] give [n_out, heads, D]."""
        n_in, heads, width = h.shape
        if heads not in self._by_head:
            head = np.arange(heads, dtype=np.int32)[:, None]
            indptr = np.append(self.pattern.indptr[:-1] + head * len(self.row), heads * len(self.row))
            indices = (self.pattern.indices * heads + head).ravel()
            self._by_head[heads] = Pattern(indptr, indices, n_in * heads, self.pattern.device)
        mixed = Sparse(self._by_head[heads], alpha.reshape(-1)) @ h.reshape(-1, width)
        return mixed.view(heads, self.n_out, width).transpose(0, 1)


class Blocks:
    """The receptive field of `targets` (None: of every node) under `layers` rounds of mixing.

    Degrees come from the whole graph, so outputs equal those of the whole graph. `nodes` are ordered by their
    distance from the targets, and `blocks` from the input side. With `layers` None the depth is not known:
    the field is the whole graph, and has no blocks.
    """

    def __init__(self, edges: Edges, targets: IntArray | None, layers: int | None, device: torch.device) -> None:
        self.edges, self.device = edges, device
        self.nodes: IntArray = np.arange(edges.n_nodes)
        self.blocks: list[Block] = []
        place = self.nodes.astype(np.int32)
        if layers is not None:
            looped = with_loops(edges)
            sizes = [edges.n_nodes] * (layers + 1)
            if targets is not None:
                self.nodes, sizes = _spread(looped, targets, layers)
                place[self.nodes] = np.arange(len(self.nodes))
                looped = looped[self.nodes[: sizes[max(layers - 1, 0)]]]
            self.blocks = self._cut(looped, place[looped.indices], sizes)
        self._targets = None if targets is None else torch.as_tensor(place[targets], device=device)

    def on_targets(self, output: Tensor) -> Tensor:
        """Take the last layer's rows, in the order that the targets were given."""
        return output if self._targets is None else output.index_select(0, self._targets)

    @cached_property
    def edge_list(self) -> tuple[Tensor, Tensor]:
        """The whole graph as PyG's `edge_index` and `edge_weight`, without the edges of weight 0."""
        entries = self.edges.adjacency().tocoo()
        present = entries.data > 0
        ends = np.array([entries.col[present], entries.row[present]], np.int64)
        return torch.as_tensor(ends, device=self.device), torch.as_tensor(entries.data[present], device=self.device)

    def _cut(self, looped: sp.csr_array, columns: IntArray, sizes: list[int]) -> list[Block]:
        weight = torch.as_tensor(looped.data, device=self.device)
        degree = torch.as_tensor(self.edges.degree[self.nodes], device=self.device)
        shapes = list(zip(sizes[-2::-1], sizes[:0:-1], strict=True))
        blocks = {}
        for n_out, n_in in set(shapes):
            end = looped.indptr[n_out]
            pattern = Pattern(looped.indptr[: n_out + 1], columns[:end], n_in, self.device)
            blocks[n_out, n_in] = Block(pattern, weight[:end], degree[:n_in])
        return [blocks[shape] for shape in shapes]


def _spread(looped: sp.csr_array, targets: IntArray, hops: int) -> tuple[IntArray, list[int]]:
    """List the nodes within `hops` of the targets, nearest first, and how many lie within 0, 1, ... hops."""
    reached = np.zeros(looped.shape[0], bool)
    rings = [np.unique(targets)]
    for _ in range(hops):
        reached[rings[-1]] = True
        touched = np.zeros_like(reached)
        touched[looped[rings[-1]].indices] = True
        rings.append(np.flatnonzero(touched & ~reached))
    return np.concatenate(rings), np.cumsum([len(ring) for ring in rings]).tolist()
