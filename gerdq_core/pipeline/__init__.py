"""The three jobs, from a graph and its labels to a result. `stages` holds the steps, and their order.

The jobs load on first use, so that a `Model` can be read and saved without torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gerdq_core.pipeline.jobs import run_calibrate, run_gerdq, run_score, warm_up

__all__ = ["run_calibrate", "run_gerdq", "run_score", "warm_up"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.jobs"), name)
