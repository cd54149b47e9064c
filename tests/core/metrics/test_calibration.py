import numpy as np
import pytest
from scipy.stats import norm

from gerdq_core.metrics.calibration import classwise_ece, equal_mass_errors, expected_calibration_error, smooth_ece
from gerdq_core.metrics.summary import paired_gain, score_classes


def test_full_confidence_shares_the_last_bin():
    # |0.75 - 0.94|; a bin of its own for 1.0 would give 0.31.
    assert expected_calibration_error(np.array([0.92, 0.92, 0.92, 1]), np.arange(4) < 3) == pytest.approx(0.19)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("edge", [0.1, 0.3, 0.6, 0.7, 0.9])
def test_bins_are_closed_on_the_right(edge, dtype):
    together = abs(0.5 - (edge - 0.025))
    confidence = np.array([edge - 0.05, edge], dtype)
    assert expected_calibration_error(confidence, np.array([True, False])) == pytest.approx(together, abs=1e-6)


def test_two_classes_use_the_top_label():
    metrics = score_classes(np.array([[0.72, 0.28]] * 2 + [[0.28, 0.72]] * 2), np.array([0, 0, 0, 1]))
    assert (metrics.ece, metrics.accuracy) == pytest.approx((0.03, 0.75))
    assert metrics.nll == pytest.approx(-(3 * np.log(0.72) + np.log(0.28)) / 4)
    assert metrics.brier == pytest.approx((3 * 2 * 0.28**2 + 2 * 0.72**2) / 4)
    (only,) = metrics.bins
    assert (only.lower, only.upper, only.n) == (0.7, 0.8, 4)
    assert only.interval == pytest.approx((0.1941, 0.9937), abs=1e-4)


def test_a_certain_mistake_has_a_finite_loss():
    metrics = score_classes(np.array([[1.0, 0.0]]), np.array([1]))
    assert (metrics.nll, metrics.brier, metrics.ece) == pytest.approx((np.log(1e12), 2, 1))


def test_equal_mass_bins_keep_ties_together():
    confidence, correct = np.array([0.6] * 4 + [0.9] * 4), np.array([1, 0, 0, 0, 1, 1, 1, 1], bool)
    ece, debiased = equal_mass_errors(confidence, correct)
    assert ece == pytest.approx((0.35 + 0.1) / 2)
    assert debiased == pytest.approx(np.sqrt((0.35**2 - 0.25 * 0.75 / 3 + 0.1**2) / 2))


def test_classwise_error_sees_classes_below_the_top():
    probs, y = np.array([[0.5, 0.4, 0.1]] * 2), np.array([0, 2])
    assert classwise_ece(probs, y) == pytest.approx((0 + 0.4 + 0.4) / 3)


@pytest.mark.parametrize("seed", range(3))
def test_smooth_ece_is_the_fixed_point_of_the_kernel_integral(seed):
    rng = np.random.default_rng(seed)
    confidence = rng.beta(3, 0.7, 300)
    correct = rng.random(300) < confidence ** (1 + seed)
    width = smooth_ece(confidence, correct)
    t = (np.arange(1000)[:, None] + 0.5) / 1000
    kernel = sum(norm.pdf(t, sign * confidence + shift, width) for sign in (1, -1) for shift in (-2, 0, 2))
    assert np.abs(kernel @ (correct - confidence) / 300).mean() == pytest.approx(width, abs=3e-4)


def test_gain_is_paired():
    # The same small gain on every node is certain, however much the nodes differ from each other.
    top = np.linspace(0.55, 0.9, 50)
    control, better = (np.column_stack([p, 1 - p]) for p in (top, 1.01 * top))
    gain = paired_gain(better, control, np.zeros(50, int))
    assert (gain.nll, *gain.nll_interval) == pytest.approx([np.log(1.01)] * 3)
    assert gain.ece == pytest.approx(0.01 * top.mean())
    assert 0.006 < gain.ece_interval[0] < gain.ece < gain.ece_interval[1] < 0.008
    assert (gain.accuracy, *gain.accuracy_interval) == (0, 0, 0)
