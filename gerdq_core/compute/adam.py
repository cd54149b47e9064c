"""Adam for every network here."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """Fused Adam. Making a `torch.optim.Adam` would import the compiler, which takes seconds."""

    def __init__(self, parameters: Iterable[Tensor], learning_rate: float) -> None:
        self.parameters = [parameter for parameter in parameters if parameter.requires_grad]
        self.learning_rate = learning_rate
        self.means = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.steps = [torch.zeros((), device=parameter.device) for parameter in self.parameters]

    def minimise(self, loss: Tensor, weight_decay: float) -> None:
        """Take one step, on this optimiser's parameters only."""
        self.step(torch.autograd.grad(loss, self.parameters, materialize_grads=True), weight_decay)

    def step(self, gradients: Sequence[Tensor], weight_decay: float = 0) -> None:
        # The fused kernel reads memory in order, so a gradient must be laid out as its parameter is.
        laid_out = [
            gradient if gradient.stride() == mean.stride() else torch.empty_like(mean).copy_(gradient)
            for gradient, mean in zip(gradients, self.means, strict=True)
        ]
        with torch.no_grad():
            adam(
                self.parameters, laid_out, self.means, self.squares, [], self.steps,
                fused=True, amsgrad=False, beta1=0.9, beta2=0.999, eps=1e-8, maximize=False,
                lr=self.learning_rate, weight_decay=weight_decay,
            )  # fmt: skip
