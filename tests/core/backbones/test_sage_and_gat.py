"""With unit weights and copied parameters, both equal PyG's layers."""

import torch
from torch.nn import functional
from torch.testing import assert_close
from torch_geometric.nn import GATConv, SAGEConv

from gerdq_core.backbones.gat import GatModule
from gerdq_core.backbones.neural.training import Recipe
from gerdq_core.backbones.sage import SageModule
from tests.methods import edge_index_of, on_whole_graph, small


def shaken(module):
    torch.manual_seed(0)
    for parameter in module.parameters():
        parameter.data = 0.4 * torch.randn_like(parameter)
    return module.eval()


def test_sage_equals_sageconv_on_nodes_with_neighbours():
    x, edges, _ = small()
    module = shaken(SageModule(12, 3, Recipe()))
    first, second = SAGEConv(12, 64), SAGEConv(64, 3)
    for conv, weight, bias in ((first, module.weight1, module.bias1), (second, module.weight2, module.bias2)):
        conv.lin_r.weight.data, conv.lin_l.weight.data = weight.T.chunk(2)
        conv.lin_l.bias = bias

    expected = second(first(torch.tensor(x), edge_index_of(edges)).relu(), edge_index_of(edges))

    linked = torch.tensor(edges.degree > 0)
    assert_close(module(*on_whole_graph(module, x, edges))[linked], expected[linked], atol=1e-4, rtol=1e-4)


def test_gat_equals_gatconv_in_output_and_gradient():
    x, edges, _ = small()
    module = shaken(GatModule(12, 3, Recipe()))
    first, second = GATConv(12, 8, heads=8), GATConv(64, 3)
    for conv, layer in ((first, module.first), (second, module.second)):
        conv.lin.weight.data, conv.bias.data = layer.weight.T, layer.bias
        conv.att_dst.data, conv.att_src.data = layer.own[None], layer.other[None]

    expected = second(functional.elu(first(torch.tensor(x), edge_index_of(edges))), edge_index_of(edges))
    found = module(*on_whole_graph(module, x, edges))
    (expected.sin().mean() + found.sin().mean()).backward()

    assert_close(found, expected, atol=1e-4, rtol=1e-4)
    assert_close(module.first.weight.grad, first.lin.weight.grad.T)
    assert_close(module.first.other.grad, first.att_src.grad[0])
