"""What reweighting hands on."""

from dataclasses import dataclass, field

from gerdq_core.base.arrays import FloatArray, StateDict
from gerdq_core.data.findings import Reweighting
from gerdq_core.selection.trained import CrossFitted, Holdout


@dataclass(frozen=True, eq=False)
class Reweighted:
    """The edges' multipliers, and the backbone that was trained on them.

    Shapes:
        multiplier: [E], or [2, E] by direction.
        controls: [N, C] logits of `raw`, `uniform`, `shuffled` and `gerdq`, where measured.
        policy: the saved Q networks, when the multipliers were learned.
    """

    multiplier: FloatArray
    summary: Reweighting
    trained: CrossFitted | Holdout
    controls: dict[str, FloatArray]
    policy: StateDict = field(default_factory=dict)
