"""The shared fast paths against plain torch."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch.testing import assert_close

from gerdq_core.backbones.neural.blocks import Blocks
from gerdq_core.backbones.neural.noise import dropout, seeded
from gerdq_core.backbones.neural.rows import Features
from gerdq_core.backbones.neural.training import Adam, Recipe, descend, set_aside
from gerdq_core.compute.sparse import Sparse
from tests import methods
from tests.methods import CPU


def test_a_sparse_product_has_the_gradients_of_the_dense_one():
    matrix = sp.random_array((7, 5), density=0.4, format="csr", dtype=np.float32, rng=0)
    sparse, dense = Sparse.of(matrix, CPU), torch.tensor(matrix.toarray(), requires_grad=True)
    h = torch.arange(15.0).view(5, 3).requires_grad_()
    sparse.values.requires_grad_()

    found = torch.autograd.grad((sparse @ h).sin().sum(), [h, sparse.values])
    expected = torch.autograd.grad((dense @ h).sin().sum(), [h, dense])

    assert_close(found[0], expected[0])
    assert_close(found[1], expected[1][matrix.nonzero()], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("count", [10, 140])
def test_rows_of_features_multiply_as_a_slice_does(count):
    x, nodes = methods.small()[0], np.random.default_rng(0).permutation(150)[:count]

    assert_close(Features(sp.csr_array(x), CPU).rows(nodes) @ torch.eye(12), torch.tensor(x[nodes]))


def test_a_field_holds_the_nodes_within_reach_nearest_first():
    field = Blocks(methods.path(9), np.array([4]), 2, CPU)

    assert field.nodes.tolist() == [4, 3, 5, 2, 6]
    assert [block.n_out for block in field.blocks] == [3, 1]


def test_a_block_holds_the_normalised_operators():
    edges = methods.uneven(methods.small()[1])
    (block,) = Blocks(edges, None, 1, CPU).blocks

    assert (edges.degree == 0).any()
    np.testing.assert_allclose(block.normalised @ torch.eye(150), methods.dense_ahat(edges), atol=1e-6)
    np.testing.assert_allclose(block.mean @ torch.eye(150), edges.neighbour_mean().toarray(), atol=1e-6)


def test_dropout_drops_each_rows_share_and_keeps_the_mean():
    with seeded(0, CPU):
        dropped = dropout(torch.ones(3, 40_001), torch.tensor([[0], [0.3], [0.9]]), training=True)

    assert (dropped == 0).float().mean(1).tolist() == pytest.approx([0, 0.3, 0.9], abs=0.01)
    assert dropped.mean(1).tolist() == pytest.approx([1, 1, 1], abs=0.05)


def test_adam_follows_the_published_update_whatever_the_gradients_layout():
    weight = torch.arange(6.0).view(2, 3).requires_grad_()
    slope = torch.tensor([[1.0, -2], [3, -4], [5, -6]])
    optimiser = Adam([weight], 0.1)
    expected, mean, square = weight.detach().clone(), 0, 0

    for t in (1, 2, 3):
        optimiser.minimise((weight.T * slope).sum(), weight_decay=0.5)
        gradient = slope.T + 0.5 * expected
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        expected -= 0.1 * mean / (1 - 0.9**t) / ((square / (1 - 0.999**t)).sqrt() + 1e-8)

    assert_close(weight.detach(), expected)


def test_early_stopping_restores_the_best_epoch():
    module = torch.nn.ParameterList([torch.zeros(())])
    recipe = Recipe(epochs=100, patience=4, learning_rate=1, weight_decay=0)

    # A constant gradient moves the parameter by 1 in each epoch.
    epochs = descend(module, recipe, lambda _: -module[0], lambda: abs(module[0] - 3))

    assert (epochs, module[0].item()) == (7, pytest.approx(3, abs=1e-4))


def test_setting_aside_spares_a_classs_only_label():
    y = np.array([0] * 21 + [1])

    kept, aside = set_aside(y, np.arange(22), seed=0)

    assert y[aside].tolist() == [0] * 4
    assert sorted([*kept, *aside]) == list(range(22))
