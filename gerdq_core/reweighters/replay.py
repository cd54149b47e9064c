"""The replay buffer. It holds the keys of states: the states themselves can be thousands of numbers each."""

from typing import NamedTuple

import numpy as np

from gerdq_core.base.arrays import FloatArray, IntArray


class Transitions(NamedTuple):
    keys: IntArray
    actions: IntArray
    rewards: FloatArray
    next_keys: IntArray


class Replay:
    """Keeps the newest `capacity` transitions."""

    def __init__(self, capacity: int, rng: np.random.Generator) -> None:
        keys, actions, next_keys = np.empty((3, capacity), np.int64)
        self._columns = Transitions(keys, actions, np.empty(capacity, np.float32), next_keys)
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
        return Transitions._make(np.take(column, slots) for column in self._columns)
