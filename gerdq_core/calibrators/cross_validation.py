"""Out-of-fold probabilities for the labelled nodes, from calibrators that were not fitted on them."""

from collections.abc import Callable

import numpy as np
from scipy.special import log_softmax

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.calibrators.pointwise import Learner
from gerdq_core.selection.folds import Fold
from gerdq_core.selection.out_of_fold import OutOfFold

_POINTWISE_FOLDS = 10


def cross_validate(
    logits: FloatArray, y: IntArray, nodes: IntArray, count: int, predict: Callable[[Fold], FloatArray]
) -> OutOfFold:
    """Predict each of `count` folds of `nodes`, at least two, whose uncalibrated `logits` are [len(nodes), C].

    Nodes are dealt in the order of their loss. Every fold then holds its share of the few errors that decide a
    calibrator, and the folds' calibrators differ far less than those of random folds would.
    """
    order = nodes[np.argsort(log_softmax(logits, axis=1)[np.arange(len(nodes)), y[nodes]], kind="stable")]
    folds = [Fold.holding_out(np.sort(order[k::count]), y, nodes, seed=0) for k in range(min(count, len(nodes)))]
    return OutOfFold(folds, [predict(fold) for fold in folds])


def cross_validate_pointwise(learn: Learner, logits: FloatArray, y: IntArray, nodes: IntArray) -> OutOfFold:
    def predict(fold: Fold) -> FloatArray:
        train = fold.split.train
        return learn(logits[train].astype(float), fold.split.y[train]).apply(logits[fold.held_out].astype(float))

    return cross_validate(logits[nodes].astype(float), y, nodes, _POINTWISE_FOLDS, predict)
