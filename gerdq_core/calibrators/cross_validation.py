"""Rows for the labelled nodes from calibrators that were not fitted on them."""

from collections.abc import Callable

import numpy as np
from scipy.special import log_softmax

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.calibrators.pointwise import Learner

_POINTWISE_FOLDS = 10


def held_out_rows(
    logits: FloatArray, y: IntArray, folds: int, predict: Callable[[IntArray, IntArray], FloatArray]
) -> FloatArray:
    """[n, C] from `predict(rest, held)`, which gets positions among the n >= 2 rows of `logits` and `y`.

    Rows are dealt in the order of their uncalibrated loss. Every fold then holds its share of the few errors that
    decide a calibrator, and the folds' calibrators differ far less than those of random folds would.
    """
    order = np.argsort(log_softmax(logits, axis=1)[np.arange(len(y)), y], kind="stable")
    rows = np.empty(logits.shape)
    for fold in range(min(folds, len(y))):
        held = np.sort(order[fold::folds])
        rows[held] = predict(np.setdiff1d(order, held), held)
    return rows


def pointwise_rows(learn: Learner, logits: FloatArray, y: IntArray) -> FloatArray:
    def predict(rest: IntArray, held: IntArray) -> FloatArray:
        return learn(logits[rest], y[rest]).apply(logits[held])

    return held_out_rows(logits, y, _POINTWISE_FOLDS, predict)
