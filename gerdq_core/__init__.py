"""Calibrated confidence and reweighted edges for graphs that hold unknown kinds of nodes.

Names load on first use, so that the API and the client can import this package without torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gerdq_core.errors import GerdqError, InputError, ResourceError

if TYPE_CHECKING:
    from gerdq_core.api import calibrate
    from gerdq_core.data.predictions import Predictions
    from gerdq_core.pipeline.model import Model
    from gerdq_core.pipeline.online import Predictor
    from gerdq_core.pipeline.result import Result

__all__ = ["GerdqError", "InputError", "Model", "Predictions", "Predictor", "ResourceError", "Result", "calibrate"]

_LAZY = {
    "Model": "pipeline.model",
    "Predictions": "data.predictions",
    "Predictor": "pipeline.online",
    "Result": "pipeline.result",
    "calibrate": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
