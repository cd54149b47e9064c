import numpy as np
import pytest

from gerdq_core.data.labels import Labels, divide
from gerdq_core.errors import InputError
from gerdq_core.selection.folds import make_folds

#          a  b  spam  a  b  spam  rare  a  -
Y = np.array([0, 1, 3, 0, 1, 3, 2, 0, -1])
LABELS = Labels(("a", "b", "rare", "spam"), Y, np.array([1, 2, 1, 3, 3, 3, 3, 0, 1]))


def test_each_label_gets_its_role():
    task = divide(LABELS, ["spam"])
    fitted = task.supervision

    assert fitted.classes == ("a", "b")
    assert fitted.y.tolist() == [0, 1, -1, -1, -1, -1, -1, -1, -1]
    assert (fitted.train.tolist(), fitted.val.tolist(), fitted.unknown.tolist()) == ([0], [1], [2])
    assert (task.test.nodes.tolist(), task.test.y.tolist()) == ([3, 4, 5, 6], [0, 1, -1, -1])
    assert '"rare"' in task.warnings[0]
    assert task.warnings[1].startswith("1 labelled")


def test_a_misspelt_unknown_class_is_refused():
    with pytest.raises(InputError, match=r'"Spam".*"spam"'):
        divide(LABELS, ["Spam"])


def test_folds_hold_each_node_out_once_and_hide_its_label():
    y = np.arange(60) % 3
    folds = make_folds(y, np.arange(45), 5, seed=0)

    assert sorted(np.concatenate([fold.held_out for fold in folds])) == list(range(45))
    for fold in folds:
        assert np.bincount(fold.y).tolist() == [3, 3, 3]
        assert np.flatnonzero(fold.split.y >= 0).tolist() == sorted(set(range(45)) - set(fold.held_out))
