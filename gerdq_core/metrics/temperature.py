"""The temperature at which logits have their least log loss."""

import math

import numpy as np

from gerdq_core.base.arrays import FloatArray, IntArray

LOWEST = 1e-3
HIGHEST = 1e9


def fit_temperature(logits: FloatArray, y: IntArray) -> float:
    """Find the T between LOWEST and HIGHEST with the least log loss on `logits` [n, C] and `y` [n].

    When every label is right the loss falls for ever as T does. The labels are then smoothed as if one more had
    been seen, spread evenly over the classes, so that n right answers do not claim certainty.
    """
    # Classes run down the rows, because NumPy reduces a short last axis slowly.
    z = np.array(logits.T, np.float64, order="C")
    z -= z.max(axis=0)
    if not z.any():
        return 1.0
    target = z[y, np.arange(len(y))].sum() or z.mean()

    # The loss is convex in 1 / T, and least where the expected logits sum to the labels' logits.
    # Newton's method finds that point in log T, and bisection takes over where it would leave the bracket.
    low, high, t = math.log(LOWEST), math.log(HIGHEST), 0.0
    for _ in range(100):
        p = np.exp(z * math.exp(-t))
        p /= p.sum(axis=0)
        mean = (p * z).sum(axis=0)
        excess, variance = mean.sum() - target, (p * (z - mean) ** 2).sum()
        low, high = (t, high) if excess > 0 else (low, t)
        step = float(excess) * math.exp(t) / max(float(variance), 1e-100)
        if abs(step) < 1e-9 or high - low < 1e-9:
            break
        step = min(max(step, -2), 2)
        t = t + step if low < t + step < high else (low + high) / 2
    return math.exp(t)
