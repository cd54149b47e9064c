import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gerdq_core.selection.folds import make_folds
from gerdq_core.selection.out_of_fold import OutOfFold
from gerdq_core.selection.racing import pays, race
from gerdq_core.selection.stacking import Stack, stacking_weights


def evidence(y, strength, rng):
    """The exact logits of one Gaussian measurement. Those of independent measurements add."""
    return np.outer(strength * (strength * (y - 0.5) + rng.standard_normal(len(y))), [-0.5, 0.5])


def by_fold(folds, logits):
    return OutOfFold(folds, [logits[fold.held_out] for fold in folds])


def test_many_labels_undo_a_candidates_scale_and_drop_noise():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=20_000)

    logits = np.array([evidence(y, 1.5, rng), 3 * evidence(y, 1, rng), rng.standard_normal((len(y), 2))])

    assert_allclose(stacking_weights(logits, y), [0.75, 0.25, 0], atol=0.02)


def test_few_labels_leave_like_candidates_about_equal():
    rng = np.random.default_rng(0)
    y = np.arange(30) % 2

    shares = [stacking_weights(np.array([evidence(y, 2, rng), evidence(y, 2, rng)]), y)[0] for _ in range(40)]

    assert np.median(np.abs(np.array(shares) - 0.5)) < 0.2


def test_a_folds_weights_owe_nothing_to_its_labels():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    folds, logits = make_folds(y, np.arange(200), 4, 0), {name: evidence(y, 1, rng) for name in "ab"}

    def rows(folds):
        return Stack({name: by_fold(folds, each) for name, each in logits.items()}).out_of_fold.rows

    turned = [type(folds[0])(folds[0].split, folds[0].held_out, 1 - folds[0].y), *folds[1:]]
    assert_array_equal(rows(turned)[0], rows(folds)[0])
    assert not np.allclose(rows(turned)[1], rows(folds)[1])


@pytest.mark.parametrize(("old", "new", "expected"), [(1, 1.5, True), (1, 1.001, False), (7, 9, False)])
def test_a_gain_must_be_clear_and_worth_having(old, new, expected):
    y = np.arange(20_000) % 2
    folds = make_folds(y, np.arange(len(y)), 5, 0)

    before, after = (by_fold(folds, evidence(y, strength, np.random.default_rng(0))) for strength in (old, new))

    assert after.losses.mean() < before.losses.mean()
    assert pays(after, before, share=0.01, errors=1) == expected


class Fixed:
    """A backbone whose every network gives the same logits."""

    def __init__(self, logits):
        self.rows, self.trainings = logits, 0

    def train(self, edges, splits):
        self.trainings += 1
        return [self]

    def logits(self, edges, nodes):
        return self.rows[nodes]


@pytest.mark.parametrize(("strength", "trainings"), [(0.5, 1), (2, 5)])
def test_a_candidate_that_is_far_behind_is_trained_on_one_fold(strength, trainings):
    rng = np.random.default_rng(0)
    y = np.arange(1000) % 2
    stack, candidate = (
        by_fold(make_folds(y, np.arange(1000), 5, 0), evidence(y, 2, rng)),
        Fixed(evidence(y, strength, rng)),
    )

    fit = race(candidate, [None] * 5, stack)

    assert (candidate.trainings, fit is not None) == (trainings, trainings == 5)
