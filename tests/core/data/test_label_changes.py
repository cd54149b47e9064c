import numpy as np

from gerdq_core.data.label_changes import LabelChanges, extend
from gerdq_core.data.labels import Labels, Split

NONE, TRAIN, VAL, TEST, RANDOM = Split


def labels(letters, split=None, **more):
    classes = tuple(sorted(set(letters) - {"."}))
    y = np.array([classes.index(letter) if letter != "." else -1 for letter in letters])
    return Labels(classes, y, None if split is None else np.array(split), **more)


def test_new_labels_win_and_only_those_on_new_nodes_are_selected():
    found, changes = extend(labels("bcd.."), labels(".cba."))
    assert (found.classes, found.y.tolist(), found.split) == (("a", "b", "c"), [1, 2, 1, 0, -1], None)
    assert found.selected.tolist() == [False, False, False, True, False]
    assert changes == LabelChanges(added=1, changed=1, unchanged=1, new_classes=("a",))


def test_a_corrected_test_label_stays_one_and_new_labels_train():
    found, _ = extend(labels("aab..", [TRAIN, TEST, VAL, NONE, NONE]), labels(".b.a."))
    assert found.split.tolist() == [TRAIN, TEST, VAL, TRAIN, NONE]


def test_a_random_sample_is_not_selected_and_keeps_the_frame_that_it_was_drawn_from():
    sampled, _ = extend(labels("ab..."), labels("..a..", [NONE, NONE, RANDOM, NONE, NONE]))
    assert (sampled.split.tolist(), sampled.selected, sampled.frame) == ([TRAIN, TRAIN, RANDOM, NONE, NONE], None, None)
    reviewed, _ = extend(sampled, labels("...b."))
    assert reviewed.frame.tolist() == [False, False, True, True, True]
    assert reviewed.selected.tolist() == [False, False, False, True, False]


def test_samples_from_different_frames_are_not_pooled():
    base = labels("ab...", [TRAIN, RANDOM, NONE, NONE, NONE], frame=np.array([0, 1, 1, 0, 0], bool))
    found, _ = extend(base, labels("....a", [NONE] * 4 + [RANDOM]))
    assert (found.split.tolist(), found.frame) == ([TRAIN, TRAIN, NONE, NONE, RANDOM], None)
    assert found.selected.tolist() == [False, True, False, False, False]
