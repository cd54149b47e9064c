"""Seeded randomness: starting weights and dropout."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch inside the block, and give the caller's random state back after it."""
    on_gpu = device.type == "cuda"
    with torch.random.fork_rng([device] if on_gpu else []):
        torch.default_generator.manual_seed(int(seed))
        if on_gpu:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(int(seed))
        yield


def glorot(rows: int, columns: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, columns)))


def dropout(h: Tensor, rate: float | Tensor, training: bool) -> Tensor:
    """Apply inverted dropout; `rate` may be a column, one for each row."""
    if not training:
        return h
    # Sixteen bits for each entry are enough, and several times as fast as `bernoulli_`.
    words = torch.empty(h.numel() // 4 + 1, dtype=torch.int64, device=h.device).random_(-(2**63), None)
    draws = words.view(torch.int16)[: h.numel()].view(h.shape).float()
    return h * draws.ge_(rate * 2**16 - 2**15).div_(1 - rate)
