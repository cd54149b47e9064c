import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch_geometric.nn import GAT, GCN, GCNConv, GraphSAGE

from gerdq_core.backbones.own_module import OwnModule
from gerdq_core.config import TrainingSettings
from gerdq_core.errors import InputError
from tests import methods
from tests.methods import CPU, small, split_on


class Net(torch.nn.Module):
    def __init__(self, n_in=12, n_out=3, cached=False):
        super().__init__()
        self.first, self.second = GCNConv(n_in, 8, cached=cached), GCNConv(8, n_out)

    def forward(self, x, edge_index, edge_weight=None):
        return self.second(self.first(x, edge_index, edge_weight).relu(), edge_index, edge_weight)


class Unweighted(Net):
    def forward(self, x, edge_index):
        return super().forward(x, edge_index)


def with_loose_parameter():
    module = Net()
    module.scale = torch.nn.Parameter(torch.ones(()))
    return module


def wrap(module, epochs=30, x=None):
    return OwnModule(module)(sp.csr_array(small()[0] if x is None else x), 3, TrainingSettings(epochs=epochs), CPU)


@pytest.mark.parametrize("make", [Net, lambda: Net(n_in=-1), lambda: GCN(12, 8, 2, 3, dropout=0.2, norm="batch_norm")])
def test_a_module_learns_and_honours_weights(make):
    _, edges, y = small()
    hub, halved = methods.halved_at_hub(edges)

    (network,) = wrap(make()).train(edges, [split_on(y)])

    logits = network.logits(edges)
    assert (logits.argmax(1) == y)[60:].mean() > 0.8
    assert not np.allclose(network.logits(halved)[hub], logits[hub])
    np.testing.assert_array_equal(network.logits(edges, np.array([9, 2])), logits[[9, 2]])
    np.testing.assert_array_equal(*map(network.logits, methods.zeroed_and_deleted(edges)))


def test_training_starts_afresh_and_leaves_the_module_alone():
    _, edges, y = small()
    one, other = Net(), Net()
    before = one.first.lin.weight.clone()

    first, second = (wrap(module, epochs=2).train(edges, [split_on(y)])[0].logits(edges) for module in (one, other))

    np.testing.assert_array_equal(first, second)
    assert torch.equal(one.first.lin.weight, before)


def test_frozen_parameters_keep_their_values():
    _, edges, y = small()
    module = Net()
    module.first.requires_grad_(False)

    (network,) = wrap(module, epochs=2).train(edges, [split_on(y)])

    assert torch.equal(network.module.inner.first.lin.weight, module.first.lin.weight)


def test_a_saved_network_scores_a_larger_graph():
    x, edges, y = small()
    larger_x, larger = methods.grown(x, edges)
    (network,) = wrap(Net(), epochs=2).train(edges, [split_on(y)])

    restored = wrap(Net(), x=larger_x).restore(network.state())

    np.testing.assert_allclose(restored.logits(larger)[:150], network.logits(edges), atol=1e-6)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: GraphSAGE(12, 8, 2, 3), "GraphSAGE ignores edge_weight"),
        (lambda: GAT(12, 8, 2, 3), "GAT ignores edge_weight"),
        (lambda: Net(cached=True), "caches edge_weight.*cached=False"),
        (lambda: Net(n_in=-1, cached=True), "caches edge_weight"),
        (Unweighted, "unexpected keyword argument 'edge_weight'"),
        (lambda: Net(n_in=5), "with 12 features"),
        (lambda: Net(n_out=4), r"shape \(150, 3\).*not \(150, 4\)"),
        (with_loose_parameter, "no reset_parameters.*'scale'"),
    ],
)
def test_an_unusable_module_is_refused_with_the_reason(make, reason):
    with pytest.raises(InputError, match=reason):
        wrap(make())
