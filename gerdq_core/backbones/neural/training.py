"""Gradient descent with early stopping, and the labels that it stops on."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from gerdq_core.backbones.neural.noise import seeded
from gerdq_core.base.arrays import IntArray, StateDict
from gerdq_core.compute.adam import Adam
from gerdq_core.compute.runtime import torch_threads
from gerdq_core.data.edges import Edges

_SMALL_GRAPH = 100_000


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A method's published settings. Training stops after `patience` epochs without progress; 0 is never."""

    epochs: int = 2000
    patience: int = 100
    hidden: int = 64
    dropout: float = 0.5
    learning_rate: float = 0.01
    weight_decay: float = 5e-4


def threads_for(edges: Edges) -> AbstractContextManager[None]:
    """Keep to one thread on a small graph, where threads mostly wait for each other, and long on a busy machine."""
    return torch_threads(1 if edges.n_nodes + len(edges) < _SMALL_GRAPH else torch.get_num_threads())


@contextmanager
def learning(edges: Edges, seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch, turn gradients on, and flush the denormal numbers of weight decay, on which many CPUs crawl."""
    was_flushing = not torch.tensor(1e-30).mul(1e-10).item()
    torch.set_flush_denormal(True)
    try:
        with threads_for(edges), seeded(seed, device), torch.enable_grad():
            yield
    finally:
        torch.set_flush_denormal(was_flushing)


def descend(
    module: nn.Module,
    recipe: Recipe,
    loss: Callable[[int], Tensor],
    check: Callable[[], Tensor],
    every: int = 1,
) -> int:
    """Minimise `loss(epoch)`, and return the number of epochs run.

    With patience, `check` runs in evaluation mode after every `every` epochs, and its lowest point is restored.
    """
    optimiser = Adam(module.parameters(), recipe.learning_rate)
    best, best_epoch, kept = None, 0, None
    for epoch in range(1, recipe.epochs + 1):
        module.train()
        optimiser.minimise(loss(epoch - 1), recipe.weight_decay)
        if not recipe.patience or (epoch % every and epoch < recipe.epochs):
            continue
        module.eval()
        with torch.no_grad():
            score = check().item()
        if best is None or score < best:
            best, best_epoch = score, epoch
            kept = {name: tensor.clone() for name, tensor in module.state_dict().items()}
        elif epoch - best_epoch >= recipe.patience:
            break
    if kept is not None:
        module.load_state_dict(kept)
    return epoch


def set_aside(y: IntArray, nodes: IntArray, seed: int, one_in: int = 5) -> tuple[IntArray, IntArray]:
    """Split `nodes` in two, the second part a share of each class, and never a class's only label.

    When no label can be spared, both parts are all of them.
    """
    shuffled = np.random.default_rng(seed).permutation(nodes)
    by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
    spare = by_class[1:][np.diff(y[by_class]) == 0]
    aside = np.sort(spare[::one_in])
    return np.setdiff1d(nodes, aside), aside if len(aside) else nodes


def classes_of(y: IntArray, nodes: IntArray, device: torch.device) -> Tensor:
    return torch.as_tensor(y[nodes], dtype=torch.int64, device=device)


def weights_of(module: nn.Module) -> StateDict:
    return {name: tensor.cpu().numpy().copy() for name, tensor in module.state_dict().items()}


def load_weights(module: nn.Module, weights: StateDict) -> None:
    module.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
