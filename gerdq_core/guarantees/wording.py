"""Numbers inside sentences."""

import math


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


def cutoff(confidence: float) -> str:
    """A threshold, to three digits after the leading nines."""
    return f"{confidence:.{3 + leading_nines(confidence)}f}" if confidence < 1 else "1"


def leading_nines(confidence: float) -> int:
    return int(-math.log10(max(1 - confidence, 1e-12)))
