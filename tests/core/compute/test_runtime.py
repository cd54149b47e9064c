import warnings

import pytest
import torch

from gerdq_core import ResourceError
from gerdq_core.compute.runtime import (
    describe_device,
    memory_errors_explained,
    pick_device,
    side_by_side,
    torch_threads,
)


def test_a_driver_that_is_too_old_is_named_with_the_versions(monkeypatch):
    def unavailable():
        warnings.warn(
            "CUDA initialization: The NVIDIA driver on your system is too old (found version 12020). Please update",
            stacklevel=1,
        )
        return False

    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", unavailable)
    monkeypatch.setattr(torch.version, "cuda", "13.0")

    assert pick_device("auto").type == "cpu"
    assert "for CUDA 13.0" in describe_device() and "found version 12020" in describe_device()
    with pytest.raises(ResourceError, match=r"for CUDA 13\.0.*found version 12020\); set device"):
        pick_device("cuda")


def test_torch_failing_to_allocate_on_the_host_gets_the_memory_message():
    with pytest.raises(ResourceError, match="job ran out of memory"), memory_errors_explained():
        torch.empty(2**60, dtype=torch.uint8)


@pytest.mark.parametrize(
    "text", ["CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", "CUDA error: out of memory"]
)
def test_so_do_the_gpus_libraries(text):
    with pytest.raises(ResourceError, match="GPU ran out of memory"), memory_errors_explained():
        raise RuntimeError(text)


def test_other_errors_pass():
    with pytest.raises(RuntimeError, match="size"), memory_errors_explained():
        torch.ones(2) @ torch.ones(3)


def test_work_side_by_side_takes_one_thread_each_and_gives_them_back():
    with torch_threads(3):
        assert side_by_side(lambda k: (k, torch.get_num_threads()), range(4)) == [(k, 1) for k in range(4)]
        assert torch.get_num_threads() == 3
