import numpy as np
import pytest
from scipy import special, stats

from gerdq_core.metrics.calibration import expected_calibration_error
from gerdq_core.metrics.uncertainty import (
    ece_difference_interval,
    ece_floor,
    ece_interval,
    mean_interval,
    rate_interval,
)


@pytest.mark.parametrize(("hits", "n"), [(0, 10), (3, 10), (10, 10), (990, 1000)])
def test_rate_interval_is_clopper_pearson(hits, n):
    assert rate_interval(hits, n) == pytest.approx(tuple(stats.binomtest(hits, n).proportion_ci()))


def test_mean_interval_is_students():
    values = np.array([0.1, 0.5, -0.2, 0.9])
    assert mean_interval(values) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))


@pytest.mark.parametrize(("n", "shape"), [(40, (3, 1)), (700, (3, 0.4)), (150, (20, 0.3))])
def test_floor_matches_resampling_the_nodes(n, shape):
    rng = np.random.default_rng(1)
    confidence = rng.beta(*shape, n)
    errors = [expected_calibration_error(c, rng.random(n) < c) for c in rng.choice(confidence, (2000, n))]
    assert ece_floor(confidence) == pytest.approx((np.mean(errors), np.quantile(errors, 0.95)), rel=0.08)


@pytest.mark.parametrize(("n", "power", "shape"), [(30, 1, 0.5), (150, 1, 0.1), (150, 3, 0.1), (1000, 1.5, 0.5)])
def test_interval_covers_the_true_ece(n, power, shape):
    # Accuracy is confidence ** power, so every bin errs the same way and the true ECE is the mean gap.
    rng = np.random.default_rng(0)
    truth = (special.beta(5, shape) - special.beta(4 + power, shape)) / special.beta(4, shape)
    samples = rng.beta(4, shape, (200, n))
    low, high = np.array([ece_interval(c, rng.random(n) < c**power) for c in samples]).T
    assert np.mean((low <= truth) & (truth <= high)) >= 0.93
    assert np.mean(high - low) < 2.6 / np.sqrt(n)


def test_few_labels_without_an_error_prove_little():
    # Fifty right answers in a row happen one time in four at an accuracy of 0.973.
    assert ece_interval(np.ones(50), np.ones(50, bool))[1] > 0.027


def test_paired_interval_matches_resampling_the_nodes():
    rng = np.random.default_rng(0)
    first = rng.beta(4, 1, 600)
    second, correct = first**1.6, rng.random(600) < first**1.4
    differences = [
        expected_calibration_error(first[k], correct[k]) - expected_calibration_error(second[k], correct[k])
        for k in rng.integers(600, size=(2000, 600))
    ]
    interval = ece_difference_interval((first, correct), (second, correct))
    assert interval == pytest.approx(np.quantile(differences, [0.025, 0.975]), abs=0.006)
