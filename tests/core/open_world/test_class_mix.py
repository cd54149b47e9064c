import numpy as np
import pytest
from scipy.special import softmax

from gerdq_core.data.labels import Supervision
from gerdq_core.open_world import adjust_to_class_mix
from gerdq_core.open_world.class_mix import fit_to_sample, match_prior, shifted
from tests.methods import sampled


def offsets(probs, p_unknown, y, labelled):
    return adjust_to_class_mix(
        probs, p_unknown, Supervision(("a", "b"), y, labelled, labelled[:0], labelled[:0], False)
    )


def test_balanced_labels_are_shifted_to_the_mix_of_the_known_nodes():
    y = np.repeat([0, 1, 1], [900, 100, 500])
    p_unknown = np.repeat([0.0, 1.0], [1000, 500])
    assert offsets(np.eye(2)[y], p_unknown, y, np.arange(850, 950)) == pytest.approx(np.log([0.9 / 0.5, 0.1 / 0.5]))


@pytest.mark.parametrize("signal", [0.2, 3])
def test_uniform_labels_are_left_alone(signal):
    rng = np.random.default_rng(0)
    y = (rng.random(3000) < 0.2).astype(int)
    probs = softmax(signal * (signal * np.eye(2)[y] + rng.standard_normal((3000, 2))) + np.log([0.8, 0.2]), axis=1)
    for _ in range(100):
        assert not offsets(probs, np.zeros(3000), y, np.sort(rng.choice(3000, 200, replace=False))).any()


def test_a_prior_is_matched_as_bayes_rule_would():
    # Scores made for equal classes, on nodes of which a fifth are of the second: the odds fall to a quarter.
    rng = np.random.default_rng(0)
    x = rng.standard_normal(40_000) + 2 * (np.arange(40_000) % 5 == 0)
    probs = softmax(np.c_[0 * x, 2 * x - 2], axis=1)

    found = match_prior(probs, np.ones(40_000), np.array([0.8, 0.2]))

    assert found[1] - found[0] == pytest.approx(np.log(1 / 4), abs=0.03)
    assert shifted(probs, found).mean(axis=0) == pytest.approx([0.8, 0.2], abs=1e-5)


@pytest.mark.parametrize(("shift", "most"), [(0, 0.12), (-2, 0.4)])
def test_a_sample_moves_the_probabilities_only_as_far_as_it_can_tell(shift, most):
    rng, errors = np.random.default_rng(0), []
    for _ in range(30):
        logits = np.c_[np.zeros(150), rng.normal(0, 1.5, 150)]
        found, _ = fit_to_sample(
            softmax(logits, axis=1), sampled(softmax(logits + np.array([0, shift]), axis=1), rng.integers(10**6))
        )
        errors.append(abs(found[1] - found[0] - shift))
    assert np.mean(errors) < most
