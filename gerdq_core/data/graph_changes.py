"""How a version of a graph differs from its parent, and what becomes of the parent's labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gerdq_core.base.arrays import BoolArray, IntArray
from gerdq_core.data.label_changes import extend
from gerdq_core.data.labels import NO_LABEL, Labels, Split


@dataclass(frozen=True)
class GraphChanges:
    """Edges are counted in rows. The edges and labels of a removed node count as removed."""

    nodes_added: int
    nodes_replaced: int
    nodes_removed: int
    edges_added: int
    edges_removed: int
    labels_added: int
    labels_changed: int
    labels_removed: int
    new_classes: tuple[str, ...] = ()


def moved(labels: Labels, rows: IntArray) -> Labels:
    """The labels of other nodes, which are these `rows` of the old ones, or -1 for a node that is new."""
    if labels.timed is not None:
        place = np.full(len(labels.y) + 1, -1, np.int32)
        place[rows] = np.arange(len(rows))
        timed = replace(labels.timed, node=place[labels.timed.node])
        return replace(Labels.empty(len(rows)), classes=labels.classes, timed=timed.take(timed.node >= 0))
    frame = labels.frame
    if (
        frame is None
        and labels.split is not None
        and (drawn := labels.split == Split.RANDOM).any()
        and (rows < 0).any()
    ):
        # The random sample could not have fallen on the new nodes.
        frame = (labels.y == NO_LABEL) | drawn

    def taken(values: NDArray[Any] | None) -> NDArray[Any] | None:
        return None if values is None else np.append(values, np.zeros(1, values.dtype))[rows]

    y = np.append(labels.y, np.int32(NO_LABEL))[rows]
    return Labels(labels.classes, y, taken(labels.split), taken(labels.selected), taken(frame))


def unlabelled(labels: Labels, nodes: BoolArray) -> Labels:
    """The labels without those of these `nodes`. Of a timeline, the rows that only asked go too."""
    if labels.timed is not None:
        return replace(labels, timed=labels.timed.take(labels.timed.labelled & ~nodes[labels.timed.node]))
    return replace(labels, y=np.where(nodes, NO_LABEL, labels.y).astype(np.int32))


def relabelled(old: Labels, new: Labels) -> Labels:
    """The `new` labels in place of the old ones. A blank changes nothing.

    A node keeps its split unless it is given another, with a label or without. Unlike a review's answers, the labels
    count as selected only where `new` says so.
    """
    if old.timed is not None or new.timed is not None:
        return extend(old, new)[0]
    given, had = new.y != NO_LABEL, old.y != NO_LABEL
    unsplit = np.zeros(len(old.y), np.int8)
    earlier, later = (unsplit if each.split is None else each.split for each in (old, new))
    planned = np.where(later != Split.NONE, later, earlier)
    # An earlier random label that is only corrected is no new sample.
    asked = None if old.split is None and new.split is None else np.where(had, later, planned)
    labels, _ = extend(old, replace(new, split=asked))
    labelled, split = labels.y != NO_LABEL, labels.split
    if split is not None:
        split = np.where(labelled & (given | (later == Split.NONE)), split, planned).astype(np.int8)
    selected = had & labelled & (False if labels.selected is None else labels.selected)
    selected |= given & (False if new.selected is None else new.selected)
    return replace(labels, split=split, selected=selected if selected.any() else None)
