"""Stacking (Wolpert, 1992): weights for several backbones' logits, fitted on their out-of-fold rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.metrics.temperature import fit_temperature
from gerdq_core.selection.out_of_fold import OutOfFold
from gerdq_core.selection.selector import Lead

_SHRINKAGE = 40.0
"""The summed log loss pays this times the squared distance from the simple choice."""
_CLOSE = 0.05
"""In the simple choice, a share falls by e for each such part by which its candidate's log loss trails the best."""
_LEAST_SHARE = 0.05
"""A member with less is not worth keeping, and scoring with."""


def stacking_weights(logits: FloatArray, y: IntArray) -> FloatArray:
    """Find the shares [K] under which the mean of `logits` [K, n, C] has the least log loss at its best temperature.

    They are at least 0, and shrunk towards the simple choice: equal shares among the candidates that are about as good
    as the best. Few labels cannot improve on that.
    """
    count, on_label = len(logits), (np.arange(len(y)), y)
    if count == 1 or not len(y):
        return np.full(count, 1 / count)
    simple = _simple_shares(logits, y)

    def loss_and_gradient(weights: FloatArray) -> tuple[float, FloatArray]:
        log_probs = log_softmax(np.tensordot(weights, logits, 1), axis=1)
        residual = np.exp(log_probs)
        residual[on_label] -= 1
        total = weights.sum()
        apart = weights / total - simple
        # The last term holds the scale, which would grow without end if every label were right.
        loss = -log_probs[on_label].sum() + _SHRINKAGE * apart @ apart + np.log(total) ** 2
        pull = 2 * _SHRINKAGE * (apart - apart @ weights / total) + 2 * np.log(total)
        return loss, np.einsum("knc,nc->k", logits, residual) + pull / total

    weights = minimize(loss_and_gradient, simple + 0.01, jac=True, bounds=[(1e-6, None)] * count).x
    shares = np.where(weights >= _LEAST_SHARE * weights.sum(), weights, 0)
    return shares / shares.sum()


def _simple_shares(logits: FloatArray, y: IntArray) -> FloatArray:
    losses = [-log_softmax(each / fit_temperature(each, y), axis=1)[np.arange(len(y)), y] for each in logits]
    best = min(losses, key=np.mean)
    gaps = [Lead.of(best, own) for own in losses]
    return softmax([-gap.mean / max(_CLOSE * best.mean(), gap.error, 1e-12) for gap in gaps])


@dataclass(frozen=True, eq=False)
class Stack:
    """Candidates that were cross-fitted on the same folds."""

    candidates: Mapping[str, OutOfFold]

    @cached_property
    def weights(self) -> dict[str, float]:
        """The members, each with its share, fitted on all rows."""
        shares = stacking_weights(self._logits, self._first.y)
        return {name: float(share) for name, share in zip(self.candidates, shares, strict=True) if share}

    @cached_property
    def fold_weights(self) -> list[FloatArray]:
        """For each fold, the candidates' shares as fitted on the other folds."""
        others = map(self._first.others, range(len(self._first.folds)))
        return [stacking_weights(self._logits[:, rows], self._first.y[rows]) for rows in others]

    @cached_property
    def out_of_fold(self) -> OutOfFold:
        """Rows whose own labels had no say in the weights."""
        shares = enumerate(self.fold_weights)
        rows = [np.tensordot(weights, self._logits[:, ~self._first.others(k)], 1) for k, weights in shares]
        return OutOfFold(self._first.folds, [each.astype(np.float32) for each in rows])

    @property
    def _first(self) -> OutOfFold:
        return next(iter(self.candidates.values()))

    @cached_property
    def _logits(self) -> FloatArray:
        return np.array([np.concatenate(each.rows) for each in self.candidates.values()], np.float64)
