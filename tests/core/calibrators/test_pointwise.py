"""Temperature, vector and ensemble scaling, and `auto`'s choice among them."""

import numpy as np
import pytest
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from gerdq_core.calibrators import calibrate, restore
from gerdq_core.calibrators.auto import cautious_temperature
from gerdq_core.calibrators.ets import Ets
from gerdq_core.calibrators.temperature import Temperature
from gerdq_core.calibrators.vector import Vector, with_offsets
from gerdq_core.metrics.temperature import fit_temperature
from tests.methods import log_loss, sampled, scores_alone

OFFSET = np.array([1.0, 0, -1, 0])


def random_logits(n, seed=1, spread=3):
    return spread * np.random.default_rng(seed).standard_normal((n, 4))


def with_label_noise(y):
    rng = np.random.default_rng(2)
    return np.where(rng.random(len(y)) < 0.2, rng.integers(4, size=len(y)), y)


def fit(name, logits, y, **options):
    return calibrate(name, scores_alone(logits), np.asarray(y), np.arange(len(y)), 0, True, **options)


def test_temperature_recovers_the_one_that_made_the_labels():
    z = random_logits(5000)

    assert fit_temperature(z, sampled(softmax(z / 2, axis=1))) == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize("scale", [0.01, 0.2, 1, 6, 1e4])
@pytest.mark.parametrize("seed", range(3))
def test_temperature_reaches_the_optimum_at_any_scale(scale, seed):
    z = random_logits(60, seed + 1)
    y = sampled(softmax(z, axis=1))

    best = minimize_scalar(lambda t: log_loss(softmax(z / t, axis=1), y), bounds=(0.2, 5)).x

    assert fit_temperature(scale * z + 7, y) == pytest.approx(scale * best, rel=1e-4)


@pytest.mark.parametrize(
    ("row", "y", "expected"),
    [
        ((0.6, 0.2, 0.2), [0] * 18 + [1, 2], 0.9),
        ((0.8, 0.2), [0] * 16 + [1] * 4, 0.8),
        ((1 - 1e-12, 1e-12), [0] * 700 + [1] * 300, 0.7),
    ],
)
def test_identical_scores_take_the_labels_rate(row, y, expected):
    logits = np.log([row] * len(y))

    calibration = fit("temperature", logits, y)

    assert restore("temperature", calibration.state).apply(logits)[0, 0] == pytest.approx(expected)
    assert calibration.probs[:, 0].mean() == pytest.approx(expected, abs=0.005)


def test_nineteen_right_answers_leave_one_fortieth_of_doubt():
    logits = np.log([(0.6, 0.4)] * 19)

    assert Temperature.learn(logits, np.zeros(19, int)).apply(logits)[0, 1] == pytest.approx(0.025, rel=0.06)


def test_scores_that_are_always_wrong_become_flat_and_keep_their_class():
    probs = fit("temperature", np.log([(0.1, 0.9)] * 20), [0] * 20).probs

    assert probs == pytest.approx(0.5, abs=1e-6)
    assert (probs.argmax(1) == 1).all()


def test_cross_validated_rows_stay_near_the_full_fit():
    z = random_logits(150, spread=8)
    y = sampled(softmax(z, axis=1))

    assert np.abs(fit("temperature", z, y).probs - Temperature.learn(z, y).apply(z)).max(1).mean() < 0.005


def test_vector_recovers_a_planted_offset():
    z = random_logits(8000, spread=2)

    fitted = Vector.learn(z, sampled(softmax(z + OFFSET, axis=1)))

    assert fitted.offset - fitted.offset.mean() == pytest.approx(OFFSET, abs=0.12)
    assert fitted.scale == pytest.approx(1, abs=0.08)


def test_vector_reaches_the_optimum():
    z = random_logits(400, spread=1)
    y = sampled(softmax(z * [2, 1, 0.5, 1] + OFFSET, axis=1))

    best = minimize(lambda v: -log_softmax(z * v[:4] + v[4:], axis=1)[np.arange(400), y].mean(), np.ones(8)).fun

    assert log_loss(Vector.learn(z, y).apply(z), y) == pytest.approx(best, abs=1e-4)


def test_ets_gives_label_noise_to_the_uniform_part():
    z = random_logits(3000, spread=5)
    y = with_label_noise(sampled(softmax(z, axis=1)))

    fitted = Ets.learn(z, y)

    assert 0.1 < fitted.mix[2] < 0.25
    assert log_loss(fitted.apply(z), y) < log_loss(Temperature.learn(z, y).apply(z), y) - 0.02


def test_auto_keeps_temperature_when_it_is_right():
    draws = [random_logits(300, seed) for seed in range(1, 11)]

    assert {fit("auto", z, sampled(softmax(z / 2, axis=1))).name for z in draws} == {"temperature"}


def test_auto_leaves_temperature_on_clear_evidence():
    z = random_logits(1000, spread=5)

    assert fit("auto", z, sampled(softmax(z + 2 * OFFSET, axis=1))).name == "vector"
    assert fit("auto", z, with_label_noise(sampled(softmax(z, axis=1)))).name == "ets"


def test_auto_undoes_class_weights_on_a_rare_class():
    rng = np.random.default_rng(0)
    true_odds = rng.normal(-3, 1.5, 600)
    y = (rng.random(600) < expit(true_odds)).astype(int)

    probs = fit("auto", np.c_[np.zeros(600), true_odds + np.log(9)], y).probs

    assert probs[:, 1].mean() == pytest.approx(y.mean(), abs=0.005)
    assert np.abs(probs[:, 1] - expit(true_odds)).mean() < 0.025


def test_offsets_with_one_scale_are_a_logistic_regression_on_the_log_odds():
    z = random_logits(2000)[:, :2]
    y = sampled(softmax(z / 2 + [1, 0], axis=1))

    expected = LogisticRegression(C=1e9).fit(np.diff(z), y).predict_proba(np.diff(z))

    np.testing.assert_allclose(with_offsets(z, y).apply(z), expected, atol=2e-3)


@pytest.mark.parametrize("truth", [1, 6, 1 / 6, 100, 1 / 100])
def test_with_few_errors_the_prior_steadies_the_temperature_and_can_be_overruled(truth):
    draws = [random_logits(150, seed, spread=14) for seed in range(1, 41)]
    labelled = [(truth * z, sampled(softmax(z, axis=1), seed)) for seed, z in enumerate(draws, 100)]

    def error(learn):
        return np.sqrt(np.mean([np.log(learn(z, y).temperature / truth) ** 2 for z, y in labelled]))

    assert error(cautious_temperature) < (0.8 if truth == 1 else 1.5) * error(Temperature.learn)
