"""Threads and devices."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import torch
from threadpoolctl import ThreadpoolController

from gerdq_core.errors import ResourceError

Item = TypeVar("Item")
Output = TypeVar("Output")
CPU = torch.device("cpu")


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()


def use_threads(count: int) -> None:
    """Limit this process to `count` CPU threads."""
    torch.set_num_threads(count)
    _pools().limit(limits=count, user_api="blas")


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Limit torch to `count` threads inside the block."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def side_by_side(work: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
    """Map `work`, which must release the GIL, over the process's threads, with one thread for each item."""
    threads = min(torch.get_num_threads(), len(items))
    with torch_threads(1):
        if threads <= 1:
            return [work(item) for item in items]
        with _pools().limit(limits=1, user_api="blas"), ThreadPoolExecutor(threads) as pool:
            return list(pool.map(work, items))


def pick_device(name: str) -> torch.device:
    """Resolve a device's name: `auto` is CUDA where there is a GPU, and otherwise the CPU."""
    device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)
    if device.type == "cuda" and (device.index or 0) >= (count := torch.cuda.device_count()):
        raise ResourceError(
            f'device is "{name}", but this worker sees {count} CUDA GPUs; set device to "auto" or "cpu".'
        )
    return device


@contextmanager
def memory_errors_explained() -> Iterator[None]:
    advice = "set training.max_neighbours, or lower training.hidden"
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise ResourceError(f'The GPU ran out of memory; set device to "cpu", {advice}.') from error
    except MemoryError as error:
        raise ResourceError(f"The job ran out of memory; give the worker more, {advice}.") from error
