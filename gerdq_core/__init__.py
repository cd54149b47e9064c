"""Calibrated confidence and reweighted edges for graphs that hold unknown kinds of nodes.

Names load on first use, so that the API and the client can import this package without torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gerdq_core.errors import GerdqError, InputError, ResourceError
    from gerdq_core.model import Model
    from gerdq_core.notebook import calibrate
    from gerdq_core.predictions import Predictions
    from gerdq_core.result import Result

__all__ = ["GerdqError", "InputError", "Model", "Predictions", "ResourceError", "Result", "calibrate"]

_MODULES = {"Model": "model", "Predictions": "predictions", "Result": "result", "calibrate": "notebook"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'errors')}"), name)
