import numpy as np
from numpy.testing import assert_allclose

from gerdq_core import backbones
from gerdq_core.config import TrainingSettings
from tests.methods import CPU, small, split_on, uneven


def train(name, edges):
    x, _, y = small()
    return backbones.create(name, x, 3, TrainingSettings(epochs=20), CPU).train(edges, [split_on(y)])[0]


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def test_it_is_ridge_logistic_regression_on_three_views_of_the_features():
    x, edges, y = small()
    edges = uneven(edges)
    # With under 64 features the projection only centres and turns them, which a ridge does not notice.
    z = far = unit(x - x.mean(0, dtype=np.float64))
    looped = edges.adjacency().toarray() + np.eye(len(x))
    step = looped / looped.sum(1, keepdims=True)
    for _ in range(10):
        far = 0.1 * z + 0.9 * step @ far
    rows = np.c_[np.hstack([z, unit(step @ z), unit(far)]) / np.sqrt(3), np.ones(len(x))]
    weights = np.zeros((rows.shape[1], 3))
    for _ in range(5000):
        odds = np.exp(rows[:30] @ weights)
        weights -= 0.05 * (rows[:30].T @ (odds / odds.sum(1, keepdims=True) - np.eye(3)[y[:30]]) + 0.1 * weights)

    assert_allclose(train("linear", edges).logits(edges), rows @ weights, atol=5e-3)


def test_the_blend_is_the_mean_of_the_two_trained_alone():
    edges = small()[1]

    gcn, linear, blend = (train(name, edges).logits(edges) for name in ("gcn", "linear", "gcn+linear"))

    assert_allclose(blend, (gcn + linear) / 2, atol=1e-6)
