"""What makes each graph calibrator the method that it is named for."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.linalg import expm
from scipy.special import softmax
from scipy.stats import norm

from gerdq_core.backbones.gcn import Gcn
from gerdq_core.backbones.neural.noise import seeded
from gerdq_core.calibrators import calibrate
from gerdq_core.calibrators.base import Scored
from gerdq_core.calibrators.cagcn import CaGcn
from gerdq_core.calibrators.cagcn_st import SelfTraining, stages
from gerdq_core.calibrators.gats import Gats
from gerdq_core.calibrators.gets import Gets
from gerdq_core.calibrators.unfolded import unfold
from gerdq_core.calibrators.wats import Wats, wavelets
from gerdq_core.config import TrainingSettings
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.selection.crossfit import CrossFit
from gerdq_core.selection.folds import make_folds
from tests import methods
from tests.methods import CPU, NOBODY, noisy_scores


def fit(kind, scored, y, epochs=10):
    return kind.fit(scored, y, np.arange(30, 120), 0, replace(kind.published, epochs=epochs, patience=0))


def fresh(kind):
    with seeded(0, CPU):
        return kind(3, 12, kind.published).requires_grad_(False)


def hops_that_matter(calibrator):
    """On a path, how far from the first node a change of logits moves its multiplier."""
    logits, x = np.random.default_rng(0).standard_normal((6, 3)), methods.small()[0][:6]

    def multiplier(z):
        return calibrator.multipliers(Scored(z, x, methods.path(6), NOBODY, CPU))[0, 0]

    return [k for k in range(6) if multiplier(logits + np.outer(np.arange(6) == k, [2, 0, -1])) != multiplier(logits)]


def test_cagcn_multiplies_each_row_by_one_positive_number_from_two_hops():
    scored, y = noisy_scores()
    calibrator = fit(CaGcn, scored, y)

    log_odds = np.diff(np.log(calibrator.probabilities(scored)), axis=1) / np.diff(scored.logits.astype(float), axis=1)

    assert_allclose(log_odds[:, 0], log_odds[:, 1], rtol=1e-5)
    assert log_odds.min() > 0 and log_odds.std() > 0.01
    assert hops_that_matter(calibrator) == [0, 1, 2]


def test_cagcn_adds_the_gap_penalty():
    loss = fresh(CaGcn).loss(torch.tensor([[0.7, 0.2, 0.1], [0.5, 0.4, 0.1]]).log(), torch.tensor([0, 1]))

    assert loss.item() == pytest.approx(-np.log(0.7 * 0.4) / 2 + 0.5 * ((1 - 0.5) + 0.1) / 2)


@pytest.mark.parametrize("threshold", [0.6, 1])
def test_pseudo_labels_only_grow_and_spare_the_validation_nodes(threshold):
    scored, y = noisy_scores()
    plan = SelfTraining(3, threshold, 3, TrainingSettings(epochs=20, hidden=16))

    found = stages(scored, np.where(np.arange(150) < 30, y, NO_LABEL), np.arange(30, 60), 0, plan)

    sets = [set(train) for train, _, _ in found]
    assert sets[0] == set(range(30))
    assert all(earlier <= later for earlier, later in pairwise(sets))
    assert not sets[-1] & set(range(30, 60))
    assert len(sets[-1]) == 30 if threshold == 1 else len(sets[-1]) > 60


def test_gats_follows_its_formula():
    scored = noisy_scores(0.5, trained_on=np.arange(10))[0]
    scored = replace(scored, edges=methods.uneven(scored.edges))
    calibrator = fresh(Gats)
    calibrator.g.copy_(torch.tensor([1.5, 0.8])), calibrator.omega.fill_(2), calibrator.base.fill_(0.3)
    z, w = scored.logits, scored.edges.adjacency().toarray()

    g = np.where(np.arange(150) < 10, 1.5, np.where(w[:, :10].any(1), 0.8, 1))
    tau = np.sort((z - z.min(1, keepdims=True)) / np.ptp(z, axis=1, keepdims=True)) @ calibrator.theta.numpy()
    e = z @ z.T / np.outer(g, g)
    alpha = (w + np.eye(150)) * np.exp(np.maximum(e, 0.2 * e))
    c = softmax(z, axis=1).max(1)
    delta = (w * (c[:, None] - c)).sum(1) / (w.sum(1) + 1)
    heads = alpha / alpha.sum(1, keepdims=True) @ (g[:, None] * tau) + 2 * delta[:, None]

    assert_allclose(1 / calibrator.multipliers(scored)[:, 0], 0.3 + np.logaddexp(heads, 0).mean(1), rtol=1e-4)


def test_gats_ignores_the_order_of_classes_and_reads_one_hop():
    scored, y = noisy_scores()
    calibrator = fit(Gats, scored, y)

    permuted = replace(scored, logits=scored.logits[:, [2, 0, 1]])

    assert_allclose(calibrator.multipliers(permuted), calibrator.multipliers(scored), rtol=1e-5)
    assert hops_that_matter(calibrator) == [0, 1]


def test_gats_temperatures_stay_positive():
    calibrator = fresh(Gats)
    calibrator.base.fill_(-50)

    assert_allclose(calibrator.multipliers(noisy_scores()[0]), 1000, rtol=1e-5)


def test_gets_gates_choose_two_experts_and_balance_their_load():
    calibrator, inputs = fresh(Gets), torch.randn(50, 19, generator=torch.Generator().manual_seed(0))
    calibrator.gate_weight.copy_(0.2 * inputs[:19, :7])
    with seeded(1, CPU):
        gates = calibrator.gates(inputs).numpy()
    with seeded(1, CPU):
        clean, deviation = (inputs @ calibrator.gate_weight).numpy(), np.log(2) + 0.01
        noisy = clean + deviation * torch.randn(50, 7).numpy()

    thresholds = np.column_stack([np.sort(np.delete(noisy, e, axis=1))[:, -2] for e in range(7)])
    totals = [gates.sum(0), norm.cdf((clean - thresholds) / deviation).sum(0)]
    assert ((gates > 0) == (noisy > thresholds)).all()
    assert ((gates > 0).sum(1) == 2).all() and np.allclose(gates.sum(1), 1)
    assert calibrator.imbalance.item() == pytest.approx(sum(t.var(ddof=1) / t.mean() ** 2 for t in totals), rel=1e-4)


def test_gets_experts_can_flip_a_prediction():
    scored = replace(noisy_scores()[0], logits=np.tile([2.0, 1.5, 0], (150, 1)))
    calibrator = fresh(Gets)
    calibrator.bias2[:, 1] = 20

    assert (calibrator.probabilities(scored).argmax(1) == 1).all()


def test_gets_trains_every_parameter_and_clips_large_degrees():
    scored, y = noisy_scores()
    start, calibrator = fresh(Gets).state_dict(), fit(Gets, scored, y, epochs=3)

    assert [name for name, value in calibrator.named_parameters() if torch.equal(value, start[name])] == []
    assert np.isfinite(calibrator.probabilities(replace(scored, edges=scored.edges.scaled(1000)))).all()


def test_wavelets_sum_to_the_heat_kernel():
    edges = methods.uneven(methods.small()[1])
    w = edges.adjacency().toarray().astype(float)
    degree = w.sum(1)
    w += np.diag(degree == 0)
    b = -w / np.sqrt(np.outer(w.sum(1), w.sum(1)))

    expected = expm(-2 * (np.eye(150) + b)) @ np.log(1 + 2 * (degree + 1))

    assert_allclose(wavelets(edges, 20).sum(1), expected, rtol=1e-5)


def test_wats_temperatures_ignore_logits_and_features():
    scored, y = noisy_scores()
    calibrator = fit(Wats, scored, y)

    multipliers = calibrator.multipliers(scored)

    assert (calibrator.multipliers(replace(scored, logits=-scored.logits, x=scored.x[::-1])) == multipliers).all()
    assert multipliers.std() > 1e-4


@pytest.mark.parametrize("kind", [CaGcn, Gats, Gets])
def test_a_cross_fitted_node_is_seen_among_logits_of_the_network_that_held_it_out(kind):
    scored, y = noisy_scores()
    scored = replace(scored, edges=methods.uneven(scored.edges))
    backbone = Gcn(scored.x, 3, TrainingSettings(epochs=10, hidden=8), CPU)
    source = CrossFit.train(backbone, scored.edges, make_folds(y, np.arange(12), 3, 0))

    copies, place = unfold(scored, source, kind.hops)

    for fold, network in zip(source.folds, source.networks, strict=True):
        expected = fresh(kind).probabilities(replace(scored, logits=network.logits(scored.edges)))[fold.held_out]
        assert_allclose(fresh(kind).probabilities(copies)[place[fold.held_out]], expected, atol=1e-6)


def test_a_cross_fitted_calibrator_never_learns_from_the_pooled_logits(monkeypatch):
    monkeypatch.setattr(CaGcn, "published", replace(CaGcn.published, epochs=3))
    (scored, y), nodes = noisy_scores(), np.arange(12)
    backbone = Gcn(scored.x, 3, TrainingSettings(epochs=10, hidden=8), CPU)
    source = CrossFit.train(backbone, scored.edges, make_folds(y, nodes, 3, 0))

    one, other = (
        calibrate("cagcn", replace(scored, logits=logits), y, nodes, 0, True, source=source).probs
        for logits in (source.logits(), scored.logits)
    )

    assert (one[nodes] == other[nodes]).all()
    assert (one.argmax(1) == source.logits().argmax(1)).all()
