"""What an explanation holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gerdq_core.base.arrays import FloatArray
from gerdq_core.base.quoting import listing, quoted
from gerdq_core.data.labels import NONE_OF_THESE
from gerdq_core.data.spelling import respell
from gerdq_core.errors import InputError

Kind = Literal["column", "edges", "neighbour"]
_LEAST_EFFECT, _MOST_REASONS = 0.002, 10


@dataclass(frozen=True)
class Reason:
    """`name` is an uploaded column, an edge type or a neighbour's id. `effect` is what it adds to the probability."""

    kind: Kind
    name: str
    text: str
    effect: float


@dataclass(frozen=True)
class Explanation:
    """`base`, the probability of a typical node, and the `reasons` and the `rest` add up to the served `probability`.

    That is `prob_<class>`, or for "none of these" it is `p_unknown`. The strongest reasons come first.
    """

    id: str
    class_name: str
    probability: float
    base: float
    reasons: tuple[Reason, ...]
    rest: float

    @staticmethod
    def of(
        node: str,
        class_name: str,
        served: float,
        base: float,
        effects: FloatArray,
        told: Callable[[int], tuple[Kind, str, str]],
    ) -> "Explanation":
        """`told` gives a part's kind, name and text."""
        order = np.argsort(-np.abs(effects), kind="stable")[:_MOST_REASONS].tolist()
        shown = [k for k in order if abs(effects[k]) >= _LEAST_EFFECT] or [k for k in order[:1] if effects[k]]
        reasons = tuple(Reason(*told(k), float(effects[k])) for k in shown)
        return Explanation(
            node, class_name, served, base, reasons, served - base - sum(each.effect for each in reasons)
        )


def event_of(classes: Sequence[str], name: str) -> int:
    """Find a class's position, or the number of classes for being unknown."""
    known = [*classes, NONE_OF_THESE]
    (name,) = respell([NONE_OF_THESE if name == "unknown" and name not in classes else name], known)
    if name not in known:
        raise InputError(f"There is no class {quoted(name)}; the classes are {listing(known)}.")
    return known.index(name)
