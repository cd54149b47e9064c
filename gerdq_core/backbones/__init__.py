"""The networks that turn features and weighted edges into logits. Each is imported only when it is asked for."""

from pkgutil import resolve_name
from typing import Any

import torch

from gerdq_core.backbones.base import Backbone
from gerdq_core.base.arrays import Matrix
from gerdq_core.config import TrainingSettings
from gerdq_core.errors import InputError
from gerdq_core.features.tables import Tables
from gerdq_core.methods import BACKBONES


def create(
    name: str, x: Matrix | Tables, n_classes: int, settings: TrainingSettings, device: torch.device, **changes: Any
) -> Backbone:
    """Make the backbone of this name, on the features `x`, or on the tables if it is tabular.

    `changes` replace parts of its published recipe.
    """
    if name not in BACKBONES:
        raise InputError(f"backbone must be one of {', '.join(BACKBONES)}, not {name!r}.")
    return resolve_name(f"{__name__}.{BACKBONES[name].path}")(x, n_classes, settings, device, **changes)
