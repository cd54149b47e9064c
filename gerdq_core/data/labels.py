"""Labels and scores as the user gave them, and what a job may do with each label."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.base.quoting import listing
from gerdq_core.data.timed_labels import TimedLabels
from gerdq_core.errors import InputError

NO_LABEL = -1
NONE_OF_THESE = "none of these"
"""The label of a node that someone looked at and found to be of no known class. It is never a class."""
WIDE_FRAME = 0.9
_FEWEST_EARLIER = 20


class Split(IntEnum):
    NONE = 0
    TRAIN = 1
    VAL = 2
    TEST = 3
    RANDOM = 4
    """Drawn uniformly from the nodes with no other label, unknown ones included."""


@dataclass(frozen=True, eq=False)
class Labels:
    """A label set.

    Shapes:
        classes: the distinct labels, sorted.
        y: [N] int32 position in `classes`, or NO_LABEL.
        split: [N] int8 of `Split`, or None when no masks were given.
        selected: [N] whether a label was added to an earlier set, as a review's answers are; None when none was.
        frame: [N] the nodes that the `random` labels could have fallen on; None for all those with no other label.
        timed: the rows of a timeline. No node then has a label in `y`.
    """

    classes: tuple[str, ...]
    y: IntArray
    split: IntArray | None = None
    selected: BoolArray | None = None
    frame: BoolArray | None = None
    timed: TimedLabels | None = None

    @staticmethod
    def empty(n_nodes: int) -> "Labels":
        return Labels((), np.full(n_nodes, NO_LABEL, np.int32))

    @property
    def count(self) -> int:
        return int(((self.y if self.timed is None else self.timed.y) != NO_LABEL).sum())

    @property
    def is_empty(self) -> bool:
        """Whether it neither labels nor asks about any node."""
        return not (self.count or self.timed)


@dataclass(frozen=True, eq=False)
class Scores:
    """The output of the user's own model: `logits` [N, C], finite, in node order, with `classes` sorted."""

    classes: tuple[str, ...]
    logits: FloatArray


@dataclass(frozen=True, eq=False)
class Supervision:
    """Every label that fitting may read. Test labels are not here, so they cannot leak.

    Shapes:
        y: [N] position in `classes` on `train` and `val`, NO_LABEL elsewhere.
        train, val: sorted nodes of known classes. Without masks all are in `train`.
        unknown: sorted nodes that the user marked as of no known class.
        random: sorted nodes of the random sample. Each is in `val` or `unknown` too.
        selected, frame: as in `Labels`, but `selected` lists nodes.
    """

    classes: tuple[str, ...]
    y: IntArray
    train: IntArray
    val: IntArray
    unknown: IntArray
    has_masks: bool
    random: IntArray = field(default_factory=lambda: np.arange(0))
    selected: IntArray = field(default_factory=lambda: np.arange(0))
    frame: BoolArray | None = None

    @property
    def labelled(self) -> IntArray:
        """`train` and `val` together, sorted."""
        return np.union1d(self.train, self.val)

    @property
    def reviewed(self) -> IntArray:
        """The known-class labels that a review added, unless they outnumber the earlier ones, as a second batch may."""
        added = np.intersect1d(np.setdiff1d(self.selected, self.random), self.labelled)
        return added if len(self.labelled) - len(added) >= max(len(added), _FEWEST_EARLIER) else added[:0]

    def frame_share(self, nodes: IntArray | BoolArray) -> float:
        """The share of these nodes that the random sample could have fallen on."""
        return 1.0 if self.frame is None or self.frame[nodes].all() else float(self.frame[nodes].mean())

    def frame_covers(self, nodes: IntArray | BoolArray) -> bool:
        """Tell whether the random sample stands for nearly all of these nodes."""
        return self.frame_share(nodes) >= WIDE_FRAME


@dataclass(frozen=True, eq=False)
class Truth:
    """Labels that only score: `y` is each of `nodes`' class, or NO_LABEL for a node of no known class."""

    nodes: IntArray
    y: IntArray


@dataclass(frozen=True, eq=False)
class Task:
    """A label set divided into what is fitted and what is only scored."""

    supervision: Supervision
    test: Truth
    warnings: tuple[str, ...]


def divide(labels: Labels, unknown_classes: Sequence[str] = (), classes: Sequence[str] | None = None) -> Task:
    """Give each label its role.

    The classes are those with a label outside `test`, unless a model already fixes `classes`.
    Any other label counts as unknown.
    """
    if absent := sorted(set(unknown_classes) - set(labels.classes)):
        raise InputError(
            f"unknown_classes names {listing(absent)}, which no node has as its label; "
            f"the labels are {listing(labels.classes)}."
        )
    unknown_classes = [*unknown_classes, NONE_OF_THESE]
    split = np.full(len(labels.y), Split.TRAIN) if labels.split is None else labels.split
    split = np.where(labels.y == NO_LABEL, Split.NONE, split)
    fitted = np.isin(split, (Split.TRAIN, Split.VAL, Split.RANDOM))
    if classes is None:
        classes = [labels.classes[k] for k in np.unique(labels.y[fitted]) if labels.classes[k] not in unknown_classes]
    elif both := sorted(set(unknown_classes) & set(classes)):
        raise InputError(f"unknown_classes names {listing(both)}, which the model predicts; remove it from the list.")
    position = {name: k for k, name in enumerate(classes)}
    y = np.array([*(position.get(name, NO_LABEL) for name in labels.classes), NO_LABEL], np.int32)[labels.y]
    known = y != NO_LABEL

    warnings = []
    in_use = {labels.classes[k] for k in np.unique(labels.y[split != Split.NONE])}
    if strays := sorted(in_use - set(classes) - set(unknown_classes)):
        warnings.append(f"Nodes labelled {listing(strays)} count as unknown: the model has no such class.")
    if unused := int(((labels.y != NO_LABEL) & (split == Split.NONE)).sum()):
        warnings.append(f"{unused:,} labelled nodes are in no split, and their labels were not used.")
    supervision = Supervision(
        classes=tuple(classes),
        y=np.where(fitted, y, NO_LABEL),
        train=np.flatnonzero(known & (split == Split.TRAIN)),
        val=np.flatnonzero(known & np.isin(split, (Split.VAL, Split.RANDOM))),
        unknown=np.flatnonzero(fitted & ~known),
        has_masks=labels.split is not None,
        random=np.flatnonzero(split == Split.RANDOM),
        selected=np.flatnonzero(fitted & (False if labels.selected is None else labels.selected)),
        frame=labels.frame,
    )
    test = np.flatnonzero(split == Split.TEST)
    return Task(supervision, Truth(test, y[test]), tuple(warnings))
