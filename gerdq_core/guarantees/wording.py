"""Numbers inside sentences."""

import math
from decimal import ROUND_CEILING, Context
from typing import Literal

Tone = Literal["good", "warn", "bad", "neutral"]


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def percent(share: float) -> str:
    """A measured share. Only exactly none reads as 0%, and only exactly all as 100%."""
    if share in (0, 1):
        return f"{share:.0%}"
    return "under 0.1%" if share < 0.0005 else "over 99.9%" if share >= 0.9995 else f"{share:.1%}"


def level(share: float) -> str:
    """A share that the user chose, with all its digits."""
    return f"{100 * share:.10g}%"


def certainty(risk: float) -> str:
    """Write 1 less a risk, of which three digits are kept, rounded up."""
    return level(1 - float(Context(3, ROUND_CEILING).create_decimal(f"{risk:.10g}")))


def span(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.1%} to {interval[1]:.1%}"


def cutoff(confidence: float) -> str:
    """A threshold, to three digits after the leading nines, or to three that are significant."""
    if confidence < 0.1:
        return f"{confidence:.3g}"
    return f"{confidence:.{3 + leading_nines(confidence)}f}" if confidence < 1 else "1"


def leading_nines(confidence: float) -> int:
    return int(-math.log10(max(1 - confidence, 1e-12)))
