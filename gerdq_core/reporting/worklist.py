"""Whom to act on: the unlabelled nodes of one class, by the value that is expected of working each."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.data.predictions import Predictions


@dataclass(frozen=True, eq=False)
class Worklist:
    """The `nodes`, best first, with the `score` of the class and the `expected_value` of each."""

    nodes: IntArray
    score: FloatArray
    expected_value: FloatArray


def worklist(
    predictions: Predictions,
    class_index: int,
    gain: FloatArray | float = 1,
    cost: FloatArray | float = 0,
    capacity: int | None = None,
    settled: Mapping[int, bool] | None = None,
    min_score: float | None = None,
) -> Worklist:
    """List the nodes whose score × `gain` − `cost` is positive. A blank gain or cost counts as 0.

    `settled` tells, for some nodes, whether a person found them to be of the class. They go by that answer.
    With `min_score` the list holds just the nodes that such a threshold accepts, whatever their value.
    """
    score = predictions.score(class_index).copy()
    score[list(settled or ())] = list((settled or {}).values())
    value = score * np.nan_to_num(gain) - np.nan_to_num(cost)
    is_listed = value > 0 if min_score is None else predictions.score(class_index) >= min_score
    nodes = np.flatnonzero(predictions.served & is_listed)
    nodes = nodes[np.argsort(-value[nodes], kind="stable")][:capacity]
    return Worklist(nodes, score[nodes], value[nodes])
