"""What a job says about each node."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.base.quoting import listing
from gerdq_core.base.times import Times
from gerdq_core.data.labels import NO_LABEL


@dataclass(frozen=True, eq=False, repr=False)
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
    time: [N] as of when each node was predicted, on a timeline.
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
    time: Times | None = None

    @staticmethod
    def unread(classes: tuple[str, ...], probs: FloatArray, p_unknown: FloatArray, **rest: Any) -> "Predictions":
        """Predictions for nodes of which the job read no label."""
        none = np.zeros(len(probs), bool)
        return Predictions(classes, probs, p_unknown, none, np.full(len(probs), NO_LABEL, np.int32), none, **rest)

    def __repr__(self) -> str:
        return f"<Predictions for {self.classified.sum():,} nodes: classes {listing(self.classes)}>"

    def rows(self, ids: Sequence[str]) -> list[dict[str, Any]]:
        """Give a dict for each node. One of a type that gets no class has None for all but its id."""
        columns = self.predicted, self.confidence, self.p_unknown, self.probs
        rows = [
            {
                "predicted": self.classes[predicted],
                "confidence": confidence,
                "p_unknown": p_unknown,
                "probs": dict(zip(self.classes, probs, strict=True)),
            }
            for predicted, confidence, p_unknown, probs in zip(*(column.tolist() for column in columns), strict=True)
        ]
        return [
            {"id": node, **(row if classified else dict.fromkeys(row))}
            for node, row, classified in zip(ids, rows, self.classified, strict=True)
        ]

    def take(self, rows: IntArray | slice) -> "Predictions":
        arrays = {
            each.name: value for each in fields(self) if isinstance(value := getattr(self, each.name), np.ndarray)
        }
        return replace(self, **{name: array[rows] for name, array in arrays.items()})  # type: ignore[arg-type]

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
