import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from gerdq_core.metrics.detection import detection


@pytest.mark.parametrize("digits", [0, 1, 9])
def test_matches_scikit_learn_with_and_without_ties(digits):
    rng = np.random.default_rng(digits)
    unknown = rng.random(300) < 0.3
    score = (rng.normal(size=300) + unknown).round(digits)
    found = detection(score, unknown)
    assert found[:2] == pytest.approx((roc_auc_score(unknown, score), average_precision_score(unknown, score)))


def test_false_alarms_at_the_strictest_threshold_that_catches_95_percent():
    # Nineteen of the twenty unknown nodes score 2 or more, as do two of the four known ones.
    score = np.array([*range(1, 21), 0, 1.5, 2, 30])
    assert detection(score, np.arange(24) < 20).fpr95 == 0.5


@pytest.mark.parametrize("unknown", [True, False])
def test_one_group_gives_nothing(unknown):
    assert detection(np.arange(3.0), np.full(3, unknown)) is None
