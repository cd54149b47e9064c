"""Sampled Shapley values (Štrumbelj & Kononenko, 2014): parts of a typical node are swapped for
the node's own in turn.
"""

from collections.abc import Callable

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray

TYPICAL = 4
"""The typical nodes that one is compared with, each in an order of its own."""
_MOST_PARTS = 11
_MOST_SCREENED = 80

Evaluate = Callable[[BoolArray, IntArray], FloatArray]
"""From which parts [V, P] are the node's own, and the typical node [V] that gives the others, to V probabilities."""


def typical_of(scores: FloatArray) -> IntArray:
    """Pick the positions of the nodes around the median score."""
    return np.argsort(scores, kind="stable")[(np.linspace(0.35, 0.65, TYPICAL) * len(scores)).astype(int)]


def effects(evaluate: Evaluate, parts: int) -> tuple[float, FloatArray]:
    """Find the typical nodes' mean probability, and what each part adds to it.

    Of many parts, those that matter least alone are swapped as one, and get no effect of their own.
    """
    chosen = np.arange(parts)
    if parts > _MOST_PARTS:
        alone = np.eye(parts, dtype=bool)[:_MOST_SCREENED]
        ends = np.array([[True] * parts, [False] * parts])
        found = evaluate(np.vstack([ends, ~alone, alone]), np.ones(2 + 2 * len(alone), int))
        without, only = found[2:].reshape(2, -1)
        chosen = np.argsort(-np.abs(found[0] - without) - np.abs(only - found[1]), kind="stable")[: _MOST_PARTS - 1]
    player = np.full(parts, len(chosen))
    player[chosen] = np.arange(len(chosen))
    count, rng = player.max(initial=0) + 1, np.random.default_rng(0)
    # Each order is also taken backwards, so that no part always comes before another.
    turns = np.array(
        [turn for first in (rng.permutation(count) for _ in range(TYPICAL // 2)) for turn in (first, count - 1 - first)]
    )
    is_own = turns[:, None, player] < np.arange(count + 1)[None, :, None]
    found = evaluate(is_own.reshape(TYPICAL * (count + 1), parts), np.repeat(np.arange(TYPICAL), count + 1)).reshape(
        TYPICAL, -1
    )
    added = np.take_along_axis(np.diff(found, axis=1), turns, axis=1).mean(axis=0)
    return float(found[:, 0].mean()), np.where(player < len(chosen), added[player], 0)
