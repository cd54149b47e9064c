"""The networks that turn features and weighted edges into logits. Each is imported only when it is asked for."""

from pkgutil import resolve_name
from typing import Any

import torch

from gerdq_core.backbones.base import Backbone
from gerdq_core.base.arrays import Matrix
from gerdq_core.config import TrainingSettings
from gerdq_core.errors import InputError

_BACKBONES = {
    "auto": "gcn:Gcn",
    "gcn": "gcn:Gcn",
    "sage": "sage:Sage",
    "gat": "gat:Gat",
    "st-gcn": "st_gcn:StGcn",
    "hyperu": "hyperu:HyperU",
    "gkde": "gkde:Gkde",
    "oodgat": "oodgat:OodGat",
    "linear": "linear:Linear",
    "gcn+linear": "blend:Blend",
}


def create(
    name: str, x: Matrix, n_classes: int, settings: TrainingSettings, device: torch.device, **changes: Any
) -> Backbone:
    """The backbone of this name, on the features `x`. `changes` replace parts of its published recipe.

    `auto` starts as a GCN; a job may then set other backbones against it.
    """
    if name not in _BACKBONES:
        raise InputError(f"backbone must be one of {', '.join(_BACKBONES)}, not {name!r}.")
    return resolve_name(f"{__name__}.{_BACKBONES[name]}")(x, n_classes, settings, device, **changes)
