"""What every backbone of tables must do."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize

from gerdq_core import backbones
from gerdq_core.backbones.base import make_split
from gerdq_core.backbones.logistic import fit_logistic
from gerdq_core.backbones.relational.sampling import around, thinned
from gerdq_core.backbones.tabular.kernel import matern
from gerdq_core.config import TrainingSettings
from gerdq_core.methods import BACKBONES
from tests.methods import CPU, NOBODY, needs_cuda
from tests.payments import complaints, graph_of, payments, tables_of

each_backbone = pytest.mark.parametrize("name", [name for name, entry in BACKBONES.items() if entry.tabular])
each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
TRAIN = np.arange(250)


def train(name, tables, y, edges=None, epochs=30, device=CPU, nodes=TRAIN, seed=0, classes=2):
    backbone = backbones.create(name, tables, classes, TrainingSettings(epochs=epochs), torch.device(device))
    return backbone.train(tables.graph.edges if edges is None else edges, [make_split(y, nodes, seed)])[0]


def restore(name, tables, state, device=CPU):
    return backbones.create(name, tables, 2, TrainingSettings(), torch.device(device)).restore(state)


@cache
def trained(name, sign="amount"):
    graph, y = payments(sign)
    tables = tables_of(graph)
    return tables, train(name, tables, y)


@each_backbone
@pytest.mark.parametrize("sign", ["direction", "type", "amount"])
def test_it_learns_a_class_that_shows_only_in_the_edges(name, sign):
    (graph, y), (_, network) = payments(sign), trained(name, sign)

    # Calling every account honest would be right two times in three.
    assert (network.logits(graph.edges).argmax(1) == y)[250:].mean() > 0.82


@each_backbone
def test_weight_zero_equals_deleting_the_edge(name):
    (tables, network), graph = trained(name), payments()[0]
    kept = np.arange(len(graph.edges)) % 3 > 0
    rows = graph.per_row(kept) > 0
    columns = {key: getattr(graph, key)[rows] for key in ("source", "target", "weight", "edge_type", "edge_features")}
    deleted = replace(graph, **columns)

    without = restore(name, tables_of(deleted, tables.readout), network.state()).logits(deleted.edges)

    assert_allclose(network.logits(graph.edges.scaled(kept)), without, atol=1e-3)
    assert np.abs(without - network.logits(graph.edges)).mean() > 0.05


@each_backbone
def test_multipliers_count_against_each_other(name):
    edges, network = payments()[0].edges, trained(name)[1]
    uneven = np.random.default_rng(0).choice([1, 0.03], len(edges))

    before, after, halved = (network.logits(edges.scaled(each)) for each in (1, uneven, uneven / 2))

    assert np.abs(after - before).max() > 0.05
    assert_allclose(halved, after, atol=1e-3)
    assert_array_equal(network.logits(edges.scaled(0.3)), before)


@each_backbone
def test_some_nodes_get_the_rows_of_the_whole_graph(name):
    (tables, network), nodes = trained(name), np.array([77, 3, 440, 3])
    edges, fresh = tables.graph.edges, restore(name, tables_of(tables.graph), network.state())

    assert_allclose(fresh.logits(edges, nodes), network.logits(edges)[nodes], atol=1e-4)
    assert fresh.logits(edges, NOBODY).shape == (0, 2)


@each_backbone
def test_the_seed_alone_decides_and_the_callers_random_state_is_left(name):
    tables, y = trained(name)[0], payments()[1]
    state = torch.manual_seed(99).get_state()

    first, again, other = (train(name, tables, y, epochs=3, seed=s).logits(tables.graph.edges) for s in (0, 0, 1))

    assert_array_equal(again, first)
    assert not np.allclose(other, first)
    assert torch.equal(torch.get_rng_state(), state)


@each_backbone
def test_a_saved_network_finds_its_labels_in_a_graph_with_the_nodes_in_another_order(name, tmp_path):
    (tables, network), graph = trained(name), payments()[0]
    previous = np.random.default_rng(0).permutation(500)
    place = np.argsort(previous).astype(np.int32)
    newer = replace(graph, source=place[graph.source], target=place[graph.target], features=graph.features[previous])
    np.savez(tmp_path / "network.npz", **network.state())

    with np.load(tmp_path / "network.npz", allow_pickle=False) as state:
        again = restore(name, tables_of(newer, tables.readout, previous), dict(state))

    # A sum in another order may cross a tree's threshold now and then.
    assert np.isclose(again.logits(newer.edges), network.logits(graph.edges)[previous], atol=1e-3).mean() > 0.97
    assert again.epochs == network.epochs


@each_backbone
@pytest.mark.parametrize("rows", [1, 0], ids=["one edge", "no edge"])
def test_a_tiny_graph_that_lacks_a_class_gives_finite_logits(name, rows):
    graph = graph_of([0][:rows], [1][:rows], np.zeros((3, 1)))

    logits = train(name, tables_of(graph), np.arange(3), epochs=2, nodes=np.arange(2), classes=3).logits(graph.edges)

    assert logits.shape == (3, 3)
    assert np.isfinite(logits).all()


@each_device
@pytest.mark.parametrize("most_nodes", [30_000, 600], ids=["whole", "in pieces"])
def test_the_network_infers_a_class_from_what_neighbours_report(device, most_nodes, monkeypatch):
    monkeypatch.setattr("gerdq_core.backbones.relational.backbone._MOST_NODES", most_nodes)
    monkeypatch.setattr("gerdq_core.backbones.relational.backbone._SEEDS", 150)
    graph, y = complaints()
    nodes = np.sort(np.random.default_rng(0).permutation(900)[:400])

    network = train("relational", tables_of(graph), y, epochs=80, device=device, nodes=nodes)

    assert network.module.prior.device.type == device
    assert np.delete(network.logits(graph.edges).argmax(1) == y, nodes).mean() > 0.93


@needs_cuda
def test_cuda_predicts_as_the_cpu_does_and_learns_types_and_directions():
    (tables, network), (graph, y) = trained("relational", "type"), payments("type")

    moved = restore("relational", tables, network.state(), "cuda")
    logits = train("relational", tables, y, device="cuda").logits(graph.edges)

    assert_allclose(moved.logits(graph.edges), network.logits(graph.edges), atol=1e-3)
    assert (logits.argmax(1) == y)[250:].mean() > 0.82


def test_thinning_keeps_short_rows_and_the_expected_sum_of_long_ones():
    star = graph_of(np.zeros(200, int), np.arange(1, 201), weight=np.linspace(0.1, 2, 200)).edges.adjacency()
    rng = np.random.default_rng(0)

    draws = [thinned(star, 12, rng) for _ in range(300)]

    assert_array_equal(draws[0][1:].toarray(), star[1:].toarray())
    assert np.mean([draw[[0]].nnz for draw in draws]) == pytest.approx(12, rel=0.05)
    assert np.mean([draw[[0]].sum() for draw in draws]) == pytest.approx(210, rel=0.05)


def test_a_piece_grows_hop_by_hop():
    path = graph_of(np.arange(19), np.arange(1, 20)).edges.adjacency()

    assert around(path, np.array([10]), 5, np.random.default_rng(0)).tolist() == [8, 9, 10, 11, 12]


def test_the_kernel_is_materns():
    # At distance 5: (1 + 5) exp(-5).
    assert_allclose(matern(np.array([[3.0, 4.0], [0, 0]]), np.zeros((1, 2))), [[0.0404277], [1]], atol=1e-6)


def test_logistic_regression_reaches_the_penalised_optimum():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((60, 2))
    x, y = x - x.mean(0), (x[:, 0] + rng.standard_normal(60) > 0).astype(int)

    weights, bias, _ = fit_logistic(x, y, np.array([0.5, 0.5]), 3.0, 200)

    # With two classes the columns are -w/2 and w/2, which together pay ridge/4 times the squared w.
    def loss(w):
        return np.logaddexp(0, -(2 * y - 1) * (x @ w[:2] + w[2])).sum() + 0.75 * w @ w

    assert_allclose(np.diff(np.vstack([weights, bias])).ravel(), minimize(loss, np.zeros(3)).x, atol=2e-3)
