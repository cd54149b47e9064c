import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch_geometric.nn import GCNConv

from gerdq_core.backbones.base import make_split
from gerdq_core.backbones.gcn import Gcn, autograd_trainer, dropout
from gerdq_core.backbones.gcn.first_layer import MatrixChain, cheapest_factors
from gerdq_core.backbones.gcn.gradient import log_weight_gradient
from gerdq_core.backbones.gcn.parameters import Parameters, Schedule
from gerdq_core.backbones.gcn.receptive_field import ReceptiveField, normalised_rows
from gerdq_core.config import TrainingSettings
from gerdq_core.features.encoding import Encoder
from tests.graphs import planted

CPU = torch.device("cpu")
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]


def case(words=True, features=40):
    graph, y = planted(150, 3, degree=3, words=words, features=features)
    weights = np.random.default_rng(0).uniform(0.1, 2, len(graph.edges))
    weights[::11] = 0
    return Encoder.fit(graph).transform(graph), graph.edges.scaled(weights), y


def dense(x):
    return torch.tensor(x.toarray() if sp.issparse(x) else x, dtype=torch.float64)


def whole_graph_logits(x, edges, weight, parameters, mask=1.0):
    """The textbook formula, dense and in double precision."""
    a = torch.eye(edges.n_nodes, dtype=torch.float64)
    low, high = torch.tensor(edges.low).long(), torch.tensor(edges.high).long()
    a = a.index_put((low, high), weight).index_put((high, low), weight)
    scale = a.sum(dim=1) ** -0.5
    a = scale[:, None] * a * scale
    w1, b1, w2, b2 = parameters
    return a @ (torch.relu(a @ dense(x) @ w1 + b1) * mask) @ w2 + b2


@pytest.mark.parametrize("words", [True, False])
@pytest.mark.parametrize("rate", [0.0, 0.5])
def test_training_on_the_receptive_field_equals_autograd_on_the_whole_graph(words, rate):
    x, edges, y = case(words)
    split = make_split(y, np.arange(12), seed=3)
    (network,) = Gcn(x, 3, TrainingSettings(epochs=25, hidden=21, dropout=rate), CPU).train(edges, [split])

    plain = [dense(part).requires_grad_() for part in Parameters.glorot(40, 21, 3, seed=3)]
    optimiser = torch.optim.Adam(plain, lr=0.01, weight_decay=5e-4)
    keys, weight = torch.tensor(dropout.node_keys(np.arange(150), 3).astype(np.int64)), dense(edges.weight)
    for epoch in torch.arange(25):
        mask = dropout.kept(keys, epoch, 21, dropout.threshold(rate)) / (1 - rate)
        logits = whole_graph_logits(x, edges, weight, plain, mask)
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits[:12], torch.tensor(y[:12])).backward()
        optimiser.step()

    assert len(ReceptiveField.around(edges, split.train).inner) < 75
    np.testing.assert_allclose(network.logits(edges), whole_graph_logits(x, edges, weight, plain).detach(), atol=2e-3)


def test_logits_equal_those_of_gcnconv():
    x, edges, y = case()
    (network,) = Gcn(x, 3, TrainingSettings(epochs=10, hidden=16), CPU).train(edges, [make_split(y, np.arange(30), 0)])
    w1, b1, w2, b2 = map(torch.tensor, network.parameters)
    first, second = GCNConv(40, 16), GCNConv(16, 3)
    first.load_state_dict({"lin.weight": w1.T, "bias": b1})
    second.load_state_dict({"lin.weight": w2.T, "bias": b2})
    index = torch.tensor(np.array([np.r_[edges.low, edges.high], np.r_[edges.high, edges.low]])).long()
    weight = torch.tensor(np.tile(edges.weight, 2))

    expected = second(first(dense(x).float(), index, weight).relu(), index, weight).detach().numpy()

    np.testing.assert_allclose(network.logits(edges), expected, atol=1e-5)
    np.testing.assert_allclose(network.logits(edges, np.array([140, 3, 77])), expected[[140, 3, 77]], atol=1e-5)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("words", [True, False])
def test_the_autograd_trainer_gives_the_networks_of_the_cpu_trainer(device, words):
    x, edges, y = case(words)
    settings = TrainingSettings(epochs=20, hidden=8)
    splits = [make_split(y, np.arange(start, start + 20 + start), seed=start) for start in (0, 5, 9)]
    starts = [Parameters.glorot(40, 8, 3, split.seed) for split in splits]
    weighted = [edges, edges.scaled(0.3), edges]
    fields = [ReceptiveField.around(each, split.train) for each, split in zip(weighted, splits, strict=True)]
    classes, schedule = [y[split.train] for split in splits], Schedule.of(settings)

    batched = autograd_trainer.train(x, fields, classes, starts, [0, 5, 9], schedule, torch.device(device))

    for parameters, network in zip(batched, Gcn(x, 3, settings, CPU).train_apart(weighted, splits), strict=True):
        for found, expected in zip(parameters, network.parameters, strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("device", DEVICES)
def test_one_backward_pass_gives_the_whole_graphs_derivative_for_every_edge(device):
    x, edges, y = case()
    (network,) = Gcn(x, 3, TrainingSettings(epochs=20, hidden=8), torch.device(device)).train(
        edges, [make_split(y, np.arange(30), 0)]
    )
    nodes, d_logits = np.arange(100, 120), np.random.default_rng(1).standard_normal((20, 3))
    weight = dense(edges.weight).requires_grad_()
    (whole_graph_logits(x, edges, weight, map(dense, network.parameters))[nodes] * dense(d_logits)).sum().backward()

    expected = (weight * weight.grad).detach()

    assert (expected != 0).sum() > 50
    np.testing.assert_allclose(log_weight_gradient(network, edges, nodes, d_logits), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("density", "degree", "form"),
    [(0.9, 3, [np.ndarray]), (0.004, 0.3, [sp.csr_array]), (0.02, 8, [sp.csr_array] * 2)],
)
def test_every_form_of_the_first_layer_is_the_same_product(density, degree, form):
    rng = np.random.default_rng(0)
    adjacency = normalised_rows(planted(2000, degree=degree)[0].edges, np.arange(0, 2000, 2))
    x = sp.random_array((2000, 700), density=density, format="csr", dtype=np.float32, rng=rng)
    weights, gradient = rng.random((700, 48), np.float32), rng.random((1000, 48), np.float32)
    gradient[rng.random(gradient.shape) < 0.7] = 0

    factors = cheapest_factors(adjacency, x)
    forward, backward = MatrixChain(*factors).forward(weights), MatrixChain(*factors).backward(gradient)

    matrix = adjacency.toarray() @ x.toarray()
    assert list(map(type, factors)) == form
    np.testing.assert_allclose(forward, matrix @ weights, rtol=1e-4)
    np.testing.assert_allclose(backward, matrix.T @ gradient, rtol=1e-4)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.8])
def test_dropout_drops_its_share_independently(rate):
    keys = torch.tensor(dropout.node_keys(np.arange(2000), 7).astype(np.int64))
    now, later = (dropout.kept(keys, torch.tensor(epoch), 32, dropout.threshold(rate)).numpy() for epoch in (4, 5))

    assert now.mean() == pytest.approx(1 - rate, abs=0.01)
    for one, other in ((now, later), (now[1:], now[:-1]), (now[:, 1:], now[:, :-1])):
        assert abs(np.corrcoef(one.ravel(), other.ravel())[0, 1]) < 0.02


def test_sampled_neighbours_are_few_and_right_on_average():
    edges, targets = planted(60, degree=20)[0].edges, np.arange(5)
    total = np.zeros((5, 60))
    for seed in range(400):
        field = ReceptiveField.around(edges, targets, max_neighbours=4, seed=seed)
        assert np.diff(field.second.indptr).max() == 5
        total[:, field.inner] += field.second.toarray()

    np.testing.assert_allclose(total / 400, normalised_rows(edges, targets).toarray(), atol=0.025)
