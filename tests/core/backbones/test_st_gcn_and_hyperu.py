import numpy as np
import pytest
import torch
from scipy.special import logsumexp, softmax

from gerdq_core.backbones.hyperu import HyperU, HyperUModule
from gerdq_core.backbones.neural.noise import seeded
from gerdq_core.backbones.st_gcn import WARM_UP, StGcn, TunedModule, TuningRecipe, constrained, sample_edges
from gerdq_core.config import TrainingSettings
from tests import methods
from tests.methods import CPU, on_whole_graph, small


def fresh(kind, **recipe):
    with seeded(0, CPU):
        return kind(12, 3, TuningRecipe(hidden=8, **recipe)).eval().requires_grad_(False)


def by_the_formula(module, x, edges, hyper):
    h = x
    for depth, layer in enumerate(module.network):
        h = np.maximum(h, 0) if depth else h
        (w, v), (b, offset) = np.hsplit(layer.weight.numpy(), 2), layer.bias.numpy()
        graph = (methods.dense_ahat(edges) + np.eye(len(x))) @ h @ w + b
        u_weight, u_bias = layer.u_weight.numpy(), layer.u_bias.numpy()
        h = layer.gain.item() * graph + (hyper @ u_weight) * (h @ v) + (hyper @ u_bias) * offset
    return h


def test_st_gcn_follows_the_layer_formula():
    x, edges = small()[0], methods.uneven(small()[1])
    module = fresh(TunedModule)
    module.network[1].gain.fill_(0.7)

    expected = by_the_formula(module, x, edges, module.lam.numpy())

    np.testing.assert_allclose(module(*on_whole_graph(module, x, edges)), expected, atol=1e-5)
    assert constrained(module.lam).tolist() == pytest.approx([0.3, 0.05, 0.05, 0.05, 5e-4], rel=1e-3)


def test_predictions_read_lam_only_through_u():
    module = fresh(TunedModule)
    arguments = on_whole_graph(module, *small()[:2])

    def moved_by_lam():
        before = module(*arguments)
        module.lam.add_(1)
        return not torch.equal(module(*arguments), before)

    assert moved_by_lam()
    for layer in module.network:
        layer.u_weight.zero_(), layer.u_bias.zero_()
    assert not moved_by_lam()


@pytest.mark.parametrize(("kind", "tuned"), [(StGcn, {"rho"}), (HyperU, {"rho", "slope"})])
def test_validation_steps_tune_and_training_steps_train(kind, tuned):
    x, edges, y = small()

    def after(steps):
        backbone = kind(x, 3, TrainingSettings(epochs=steps, hidden=8), CPU)
        return dict(backbone.train(edges, [methods.split_on(y)])[0].module.named_parameters())

    before, trained, validated = (after(WARM_UP + extra) for extra in (1, 2, 3))

    hyperparameters = {"lam", *(f"spread.{name}" for name in tuned)}
    assert {name for name in before if torch.equal(before[name], trained[name])} == hyperparameters
    assert {name for name in before if not torch.equal(trained[name], validated[name])} == hyperparameters


def test_sampled_edges_keep_their_weight_in_both_directions():
    edges = methods.uneven(small(2000)[1])

    with seeded(0, CPU):
        sample = sample_edges(edges, 0.3)

    kept = sample.weight > 0
    assert kept.mean() == pytest.approx(0.3, abs=0.03)
    assert (sample.weight[kept] == edges.weight[kept]).all()
    assert (sample.adjacency() != sample.adjacency().T).nnz == 0


def test_hyperu_averages_probabilities_and_energy_over_its_draws():
    x, edges, _ = small()
    module = fresh(HyperUModule, samples=4)
    for layer in module.network:
        layer.u_weight.mul_(20)
    draws = np.array([by_the_formula(module, x, edges, (module.lam + 0.5 * noise).numpy()) for noise in module.noise])

    expected = np.log(softmax(draws, axis=2).mean(0)) + logsumexp(draws, axis=2, keepdims=True).mean(0)

    np.testing.assert_allclose(module(*on_whole_graph(module, x, edges)), expected, atol=1e-4)


def test_hyperu_without_samples_is_one_pass_at_lam():
    x, edges, _ = small()
    module = fresh(HyperUModule, samples=0)

    expected = by_the_formula(module, x, edges, module.lam.numpy())

    np.testing.assert_allclose(module(*on_whole_graph(module, x, edges)), expected, atol=1e-5)


def test_hyperparameter_uncertainty_is_positive_and_vanishes_with_sigma():
    module = fresh(HyperUModule, samples=10)
    arguments = on_whole_graph(module, *small()[:2])

    wide = module.uncertainty(*arguments)
    module.spread["rho"].fill_(-30)

    assert wide.min() > 1e-8
    assert module.uncertainty(*arguments).abs().max() < 1e-12


def test_hyperu_penalty_is_the_kl_from_a_standard_normal():
    module = fresh(HyperUModule)
    normal = torch.distributions.Normal

    expected = torch.distributions.kl_divergence(normal(module.lam, 0.5), normal(0, 1)).sum()

    assert module.penalty(20).item() == pytest.approx(expected.item() / 20, rel=1e-5)
