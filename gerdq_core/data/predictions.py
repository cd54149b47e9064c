"""What a job says about each node."""

from dataclasses import dataclass
from functools import cached_property

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Predictions:
    """Shapes:
    probs: [N, C] float64 class probabilities, given that the node is of a known class.
    p_unknown: [N] float64 chance that it is of none.
    label_used: [N] whether the job read the node's label. Audits draw from the other nodes.
    given: [N] the class of a label that the job read; NO_LABEL elsewhere, and on nodes marked unknown.
    held_out: [N] known-class nodes with a `given` label that the backbone behind their row never trained on.
    """

    classes: tuple[str, ...]
    probs: FloatArray
    p_unknown: FloatArray
    label_used: BoolArray
    given: IntArray
    held_out: BoolArray

    @cached_property
    def predicted(self) -> IntArray:
        return self.probs.argmax(axis=1)

    @cached_property
    def confidence(self) -> FloatArray:
        """The chance that `predicted` is right."""
        return (1 - self.p_unknown) * self.probs.max(axis=1)
