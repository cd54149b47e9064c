"""How long work tells its caller where it stands."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, float], None]
"""Called with the stage's name and the fraction done, from 0 to 1."""


def silent(stage: str, fraction: float) -> None:
    """Report nothing."""


def within(progress: Progress, start: float, end: float) -> Progress:
    """Let one step count from 0 to 1 while the whole goes from `start` to `end`."""
    return lambda stage, fraction: progress(stage, start + fraction * (end - start))
