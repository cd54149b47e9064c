import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from gerdq_core.open_world.density import logistic_contrast
from gerdq_core.open_world.label_rate import WeightedSample, fit_label_rate, loss_when_all_known, unknown_odds


def test_the_contrast_and_its_correction_match_refitting_without_the_row():
    x = np.random.default_rng(0).standard_normal((120, 8)).astype(np.float32)
    x[:30, 0] += 1
    target, weight = np.arange(120) < 30, np.repeat([1, 1 / 3], [30, 90])
    features = np.c_[x, np.ones(120, np.float32)]

    def refitted(rows):
        return LogisticRegression(C=0.5, tol=1e-8).fit(x[rows], target[rows], weight[rows]).decision_function(x)

    coefficients, correction = logistic_contrast(features, 30, ridge=2)

    logits, rows = features @ coefficients, np.arange(0, 120, 8)
    left_out = np.array([refitted(np.arange(120) != row)[row] for row in rows])
    np.testing.assert_allclose(logits, refitted(np.arange(120)), atol=2e-3)
    np.testing.assert_allclose((logits + correction)[rows], left_out, atol=0.03)
    assert np.abs(logits[rows] - left_out).max() > 0.3


def sample(rng, nodes, known_logit):
    score, habit = rng.standard_normal((2, nodes))
    labelled = rng.random(nodes) < expit(known_logit(score)) * expit(-1 + 0.5 * habit)
    ones = np.ones(nodes)
    return WeightedSample(np.c_[ones, score], np.c_[ones, habit], labelled, ones, np.ones(1))


def fit(drawn):
    return fit_label_rate(drawn, np.array([4.0]), np.array([3.0]))


def test_the_rates_of_a_simulation_are_recovered():
    drawn = sample(np.random.default_rng(0), 40_000, lambda score: 1 + 3 * score)

    found = fit(drawn)

    assert [*found.known, *found.rate] == pytest.approx([1, 3, -1, 0.5], abs=0.15)
    assert loss_when_all_known(drawn) - found.loss > 1000


def test_the_deviation_of_the_share_is_its_spread_over_simulations():
    rng, shares, deviations = np.random.default_rng(0), [], []
    for _ in range(60):
        drawn = sample(rng, 4000, lambda score: 1 + 4 * score)
        found = fit(drawn)
        odds = unknown_odds(drawn.scores @ found.known, drawn.covariates @ found.rate)
        shares.append(expit(odds)[~drawn.labelled].mean())
        deviations.append(found.share_deviation(drawn))
    assert np.mean(deviations) == pytest.approx(np.std(shares), rel=0.3)


def test_a_node_without_a_label_is_likelier_unknown():
    # Of 100 nodes, 20 are unknown and 40 of the other 80 have a label: 20 to 40.
    assert np.exp(unknown_odds(np.log([4.0]), np.zeros(1))) == pytest.approx(0.5)
