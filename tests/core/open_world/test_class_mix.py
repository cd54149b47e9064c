import numpy as np
import pytest
from scipy.special import softmax

from gerdq_core.data.labels import Supervision
from gerdq_core.open_world import adjust_to_class_mix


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
