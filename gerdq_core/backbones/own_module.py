"""The user's own PyG module as a backbone."""

import inspect
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from gerdq_core.backbones.neural.backbone import GraphModule, TorchBackbone
from gerdq_core.backbones.neural.blocks import Blocks
from gerdq_core.backbones.neural.noise import seeded
from gerdq_core.backbones.neural.rows import Rows
from gerdq_core.backbones.neural.training import Recipe
from gerdq_core.base.arrays import Matrix
from gerdq_core.config import TrainingSettings
from gerdq_core.data.edges import Edges
from gerdq_core.errors import InputError


@dataclass(frozen=True)
class OwnModule:
    """A `BackboneFactory` for a module that is called as `module(x, edge_index, edge_weight=...)`.

    Each split trains a reset copy on the whole graph, with dense features; the module given is never changed.
    Unless the edges are `weighted` by the job, it may ignore `edge_weight`, or not take it.
    """

    module: nn.Module
    weighted: bool = True

    def __call__(self, x: Matrix, n_classes: int, settings: TrainingSettings, device: torch.device) -> "OwnBackbone":
        dense = x if isinstance(x, np.ndarray) else x.toarray()
        return OwnBackbone(self.module, dense, n_classes, settings, device, self.weighted)


class Wrapped(GraphModule):
    layers = None

    def __init__(self, inner: nn.Module, weighted: bool = True) -> None:
        super().__init__()
        taken = inspect.signature(inner.forward).parameters
        self.inner, self._passes_weight = inner, weighted or "edge_weight" in taken
        self._passes_weight |= any(parameter.kind == parameter.VAR_KEYWORD for parameter in taken.values())

    def encode(self, x: Rows) -> Tensor:
        assert isinstance(x.matrix, Tensor)
        return x.matrix

    def forward(self, h: Tensor, field: Blocks) -> Tensor:
        edge_index, edge_weight = field.edge_list
        return self.inner(h, edge_index, **({"edge_weight": edge_weight} if self._passes_weight else {}))


class OwnBackbone(TorchBackbone[Wrapped, Recipe]):
    published = Recipe(epochs=400)

    def __init__(
        self,
        module: nn.Module,
        x: Matrix,
        n_classes: int,
        settings: TrainingSettings,
        device: torch.device,
        weighted: bool = True,
    ) -> None:
        super().__init__(x, n_classes, settings, device)
        self.name = type(module).__name__
        self.template = Wrapped(deepcopy(module), weighted).to(device)
        n_nodes = x.shape[0]
        path = Edges.from_pairs(n_nodes, np.arange(n_nodes - 1), np.arange(1, n_nodes))
        if any(isinstance(parameter, nn.UninitializedParameter) for parameter in self.template.parameters()):
            self._call(self.template, path)
        if weighted:
            self._check_weights_matter(path)
        else:
            with seeded(0, device):
                self._call(self.build(self.recipe), path)

    def build(self, recipe: Recipe) -> Wrapped:
        """Make a copy with fresh parameters; frozen ones keep their values."""
        copy = deepcopy(self.template)
        with torch.no_grad():
            for parameter in copy.parameters():
                parameter.fill_(torch.nan)
            # Parents come last, so that their own way of starting a child prevails.
            for part in reversed(list(copy.modules())):
                if callable(reset := getattr(part, "reset_parameters", None)):
                    reset()
            for (name, parameter), given in zip(copy.inner.named_parameters(), self.template.parameters(), strict=True):
                if not parameter.requires_grad:
                    parameter.copy_(given)
                elif parameter.isnan().any():
                    raise InputError(
                        f"{self.name} cannot be trained afresh: no reset_parameters() sets its parameter {name!r}, "
                        "which could carry what it learnt from held-out labels. Add that method to the module."
                    )
        return copy

    def _check_weights_matter(self, path: Edges) -> None:
        with seeded(0, self.device), torch.no_grad():
            used = self.build(self.recipe)
            # A layer that starts at zero would hide the edges.
            for parameter in used.parameters():
                parameter.add_(torch.randn_like(parameter), alpha=0.01)
        fresh = deepcopy(used)
        uneven = path.scaled(np.random.default_rng(0).uniform(0.05, 1, len(path)))
        before, after, expected = self._call(used, path), self._call(used, uneven), self._call(fresh, uneven)
        if _same(before, expected):
            raise InputError(
                f"{self.name} ignores edge_weight, so reweighting cannot change its output. Pass edge_weight to "
                "layers that use it, such as GCNConv or GraphConv; PyG's GraphSAGE and GAT discard it. "
                'Or set reweighter to "none".'
            )
        if not _same(after, expected):
            raise InputError(
                f"{self.name} caches edge_weight: it keeps using the first weights that it saw. "
                "Build its layers with cached=False."
            )

    def _call(self, module: Wrapped, edges: Edges) -> Tensor:
        shape = (edges.n_nodes, self.n_classes)
        try:
            with seeded(0, self.device), torch.no_grad():
                output = module.eval()(module.encode(self.features.whole), Blocks(edges, None, None, self.device))
        except (TypeError, RuntimeError) as error:
            raise InputError(
                f"{self.name} failed when called as module(x, edge_index, edge_weight=...) "
                f"with {self.n_features} features: {error}"
            ) from error
        if (found := tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__) != shape:
            raise InputError(f"{self.name} must return logits of shape {shape}, nodes by known classes, not {found}.")
        return output


def _same(one: Tensor, other: Tensor) -> bool:
    return bool((one - other).abs().max() <= 1e-5 * other.abs().max())
