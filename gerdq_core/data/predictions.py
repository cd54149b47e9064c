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

    @cached_property
    def classified(self) -> BoolArray:
        """[N] the nodes that get a class."""
        return np.ones(len(self.probs), bool) if self.target is None else self.target

    @cached_property
    def unlabelled(self) -> BoolArray:
        """[N] the nodes that get a class, and whose label the job did not read."""
        return self.classified & ~self.label_used

    @cached_property
    def served(self) -> BoolArray:
        """[N] the nodes that a threshold counts: the unlabelled ones, or all that get a class when there are none."""
        return self.unlabelled if self.unlabelled.any() else self.classified

    def score(self, class_index: int | None = None) -> FloatArray:
        """[N] the chance that a node is of this class, (1 - p_unknown) prob_<class>; without a class, `confidence`."""
        return self.confidence if class_index is None else (1 - self.p_unknown) * self.probs[:, class_index]
