"""Repeating a training step without launching each of its small kernels from Python."""

from collections.abc import Callable
from functools import cache

import torch

_WARM_UP = 2
"""These steps run as usual, so that whatever is made on first use exists before the capture."""


def repeat(step: Callable[[], None], times: int, device: torch.device) -> None:
    """Run `step` this often; on a GPU, by capturing it once as a CUDA graph and replaying that.

    The step must keep its state in tensors that it changes in place, and read no value back to the host.
    """
    if device.type != "cuda" or times <= _WARM_UP:
        for _ in range(times):
            step()
        return
    with torch.cuda.device(device):
        # Neither the capture nor the backward passes before it may use the default stream.
        side, graph = _side_stream(device), torch.cuda.CUDAGraph()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(_WARM_UP):
                step()
        with torch.cuda.graph(graph, stream=side):
            step()
        torch.cuda.current_stream().wait_stream(side)
        for _ in range(times - _WARM_UP):
            graph.replay()
        torch.cuda.synchronize()


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """Make one stream for each device, since cuBLAS keeps a workspace for every stream that it meets."""
    return torch.cuda.Stream(device)
