"""The replay buffer. It holds the keys of states: the states themselves can be thousands of numbers each."""

from typing import NamedTuple

import numpy as np

from gerdq_core.arrays import FloatArray, IntArray


class Transitions(NamedTuple):
    keys: IntArray
    actions: IntArray
    rewards: FloatArray
    next_keys: IntArray


class Replay:
    """Keeps the newest `capacity` transitions."""

    def __init__(self, capacity: int, rng: np.random.Generator) -> None:
        self._columns = [np.empty(capacity, kind) for kind in (np.int64, np.int64, np.float32, np.int64)]
        self._capacity, self._written, self._rng = capacity, 0, rng

    def __len__(self) -> int:
        return min(self._written, self._capacity)

    def add(self, transitions: Transitions) -> None:
        count = min(len(transitions.keys), self._capacity)
        slots = (self._written + np.arange(count)) % self._capacity
        for column, values in zip(self._columns, transitions, strict=True):
            column[slots] = values[len(values) - count :]
        self._written += count

    def sample(self, count: int) -> Transitions:
        slots = self._rng.integers(len(self), size=count)
        keys, actions, rewards, next_keys = (column[slots] for column in self._columns)
        return Transitions(keys, actions, rewards, next_keys)
