"""How a job's predictions and multipliers lie in the store: an uncompressed `.npz` with a version."""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from app.store.archives import check_version
from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.data.predictions import Predictions

VERSION = 3
"""Format 3 adds `time` and a backtest's rows.

Format 2 adds `decided`, `target`, `suspicion` and `cluster`, which a reader of format 1 would overlook.
"""
Backtest = tuple[IntArray, FloatArray, IntArray]
_BACKTEST = ("backtest_nodes", "backtest_probs", "backtest_y")
_ARRAYS = [field.name for field in fields(Predictions) if field.name != "classes"]


def write(
    file: BinaryIO, predictions: Predictions, multiplier: FloatArray | None, backtest: Backtest | None = None
) -> None:
    arrays = {name: getattr(predictions, name) for name in _ARRAYS} | {"multiplier": multiplier}
    arrays |= dict(zip(_BACKTEST, backtest or (), strict=False))
    present = {name: array for name, array in arrays.items() if array is not None}
    classes = np.frombuffer(json.dumps(predictions.classes).encode(), np.uint8)
    np.savez(file, allow_pickle=False, version=VERSION, classes=classes, **present)


def read_predictions(file: BinaryIO) -> Predictions:
    stored = _open(file)
    classes = tuple(json.loads(stored["classes"].tobytes()))
    return Predictions(classes, **{name: stored[name] for name in _ARRAYS if name in stored})


def read_multiplier(file: BinaryIO) -> FloatArray | None:
    return _open(file).get("multiplier")


def read_backtest(file: BinaryIO) -> Backtest | None:
    nodes, probs, y = map(_open(file).get, _BACKTEST)
    return None if nodes is None or probs is None or y is None else (nodes, probs, y)


def _open(file: BinaryIO) -> Mapping[str, NDArray[Any]]:
    stored = np.load(file, allow_pickle=False)
    check_version(int(stored["version"]), VERSION)
    return stored
