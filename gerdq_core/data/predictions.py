"""What a job says about each node."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Predictions:
    """Shapes:
    probs: [N, C] float64 class probabilities, given that the node is of a known class.
    p_unknown: [N] float64 chance that it is of none.
    label_used: [N] whether the job read the node's label. Audits draw from the other nodes.
    given: [N] the class of a label that the job read; NO_LABEL elsewhere, and on nodes marked unknown.
    held_out: [N] known-class nodes with a `given` label that the backbone behind their row never trained on.
    decided: [N] the classes that the user's own model chose, where they are kept; None for the likeliest class.
    target: [N] whether a node is of a type that gets a class; None when all are. Other nodes' rows mean nothing.
    suspicion: [N] ranks the nodes by how unknown they look, where `p_unknown` is withheld; None to rank by that.
    cluster: [N] a likely-unknown node's position in the report's clusters, or -1; None when there are none.
    """

    classes: tuple[str, ...]
    probs: FloatArray
    p_unknown: FloatArray
    label_used: BoolArray
    given: IntArray
    held_out: BoolArray
    decided: IntArray | None = None
    target: BoolArray | None = None
    suspicion: FloatArray | None = None
    cluster: IntArray | None = None

    @cached_property
    def predicted(self) -> IntArray:
        return self.probs.argmax(axis=1) if self.decided is None else self.decided

    @cached_property
    def confidence(self) -> FloatArray:
        """The chance that `predicted` is right."""
        return (1 - self.p_unknown) * self.probs[np.arange(len(self.probs)), self.predicted]
