"""A label set with more labels added to it."""

from dataclasses import dataclass, replace

import numpy as np

from gerdq_core.base.arrays import BoolArray, IntArray
from gerdq_core.data.labels import NO_LABEL, Labels, Split
from gerdq_core.data.timed_labels import TimedLabels
from gerdq_core.errors import InputError


@dataclass(frozen=True)
class LabelChanges:
    """How many of the new labels were for unlabelled nodes, differed from the earlier label, or repeated it."""

    added: int
    changed: int
    unchanged: int
    new_classes: tuple[str, ...]


def extend(base: Labels, more: Labels) -> tuple[Labels, LabelChanges]:
    """The base's labels and `more`, which win where they differ.

    A label for an unlabelled node is selected, unless its split is `random`. A node that had a label was not
    chosen now, so it keeps its standing, and its split unless `more` gives another: a corrected test label stays
    one. Labels without a split are for training where others have one.
    """
    if base.timed is not None or more.timed is not None:
        return _extend_timeline(base, more)
    classes = sorted({*base.classes, *more.classes})
    old, new = _codes(base, classes), _codes(more, classes)
    given, had = new != NO_LABEL, old != NO_LABEL
    y = np.where(given, new, old)
    split = None
    if base.split is not None or more.split is not None:
        earlier = np.where(had, Split.TRAIN if base.split is None else base.split, Split.NONE)
        later = np.where(given, Split.NONE if more.split is None else more.split, Split.NONE)
        split = np.where(later != Split.NONE, later, earlier).astype(np.int8)
        split[given & (split == Split.NONE)] = Split.TRAIN
    selected = (given & ~had) | (False if base.selected is None else base.selected)
    frame = base.frame
    if split is not None:
        drawn, drawn_before = _random(more), _random(base)
        if drawn.any() and frame is not None:
            # The new sample speaks for every node. One from a part of the graph would tilt it.
            split[drawn_before & ~drawn] = Split.TRAIN
            selected, frame = selected | drawn_before, None
        elif drawn_before.any() and frame is None and not drawn.any():
            frame = ~had | drawn_before
        selected &= split != Split.RANDOM
    used = np.unique(y[y != NO_LABEL])
    kept = tuple(classes[k] for k in used)
    y = np.where(y == NO_LABEL, NO_LABEL, np.searchsorted(used, y)).astype(np.int32)
    changes = LabelChanges(
        added=int((given & ~had).sum()),
        changed=int((given & had & (new != old)).sum()),
        unchanged=int((given & (new == old)).sum()),
        new_classes=tuple(name for name in kept if name not in base.classes),
    )
    return Labels(kept, y, split, selected if selected.any() else None, frame), changes


def difference(labels: Labels, base: Labels) -> Labels:
    """The labels that `base` lacks or has otherwise, without their splits."""
    if labels.timed is not None:
        return replace(labels, timed=labels.timed.take(_rows_differ(labels, base)))
    return Labels(labels.classes, np.where(_differs(labels, base), labels.y, NO_LABEL))


def count_dropped(earlier: Labels, later: Labels, given: Labels) -> int:
    """Count the earlier labels that `later` lacks or has otherwise, on nodes for which none was `given`."""
    if earlier.timed is not None:
        untouched = given.timed.find(earlier.timed) < 0 if given.timed else True
        return int((earlier.timed.labelled & untouched & _rows_differ(earlier, later)).sum())
    return int(((earlier.y != NO_LABEL) & (given.y == NO_LABEL) & _differs(earlier, later)).sum())


def without_frame(labels: Labels) -> Labels:
    """Restate the labels for a table, which cannot say what a sample was drawn from.

    A sample of only a part of the unlabelled nodes becomes selected labels, or it would be read as one of them all.
    """
    if labels.frame is None or labels.split is None or labels.frame[labels.y == NO_LABEL].all():
        return replace(labels, frame=None)
    drawn = _random(labels)
    selected = drawn if labels.selected is None else drawn | labels.selected
    return Labels(labels.classes, labels.y, np.where(drawn, Split.VAL, labels.split).astype(np.int8), selected)


def _extend_timeline(base: Labels, more: Labels) -> tuple[Labels, LabelChanges]:
    """A row replaces that of its node and time, unless it has no label."""
    if any(each.timed is None and each.count for each in (base, more)):
        raise InputError(
            "Labels with a time cannot be joined with labels that have none; give every table a column named time, "
            "or upload the labels as a set of their own."
        )
    classes = sorted({*base.classes, *more.classes})
    old, new = _rows(base, classes), _rows(more, classes)
    at = old.find(new)
    before = np.append(old.y, NO_LABEL)[at]
    given, had = new.labelled, before != NO_LABEL
    kept = np.setdiff1d(np.arange(len(old)), at[given])
    rows = old.take(kept).followed_by(new.take(given | (at < 0)))
    used = np.unique(rows.y[rows.labelled])
    names = tuple(classes[k] for k in used)
    changes = LabelChanges(
        added=int((given & ~had).sum()),
        changed=int((given & had & (new.y != before)).sum()),
        unchanged=int((given & (new.y == before)).sum()),
        new_classes=tuple(name for name in names if name not in base.classes),
    )
    return Labels(names, base.y, timed=rows.recoded(np.searchsorted(used, np.arange(len(classes))))), changes


def _rows(labels: Labels, classes: list[str]) -> TimedLabels:
    none = TimedLabels.asking(np.zeros(0, np.int32), np.zeros(0, np.int64))
    return none if labels.timed is None else labels.timed.recoded(list(map(classes.index, labels.classes)))


def _rows_differ(one: Labels, other: Labels) -> BoolArray:
    classes = sorted({*one.classes, *other.classes})
    own, theirs = _rows(one, classes), _rows(other, classes)
    return own.y != np.append(theirs.y, NO_LABEL)[theirs.find(own)]


def _random(labels: Labels) -> BoolArray:
    return (labels.y != NO_LABEL) & (False if labels.split is None else labels.split == Split.RANDOM)


def _differs(one: Labels, other: Labels) -> BoolArray:
    classes = sorted({*one.classes, *other.classes})
    return _codes(one, classes) != _codes(other, classes)


def _codes(labels: Labels, classes: list[str]) -> IntArray:
    return np.array([*map(classes.index, labels.classes), NO_LABEL], np.int32)[labels.y]
