"""What every calibrator must do."""

from dataclasses import replace
from functools import cache
from typing import get_args

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from gerdq_core import calibrators
from gerdq_core.calibrators.cagcn_st import SelfTraining
from gerdq_core.calibrators.learned import Learned
from gerdq_core.config import CalibratorName, TrainingSettings
from gerdq_core.data.edges import Edges
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.errors import InputError
from tests import methods
from tests.methods import log_loss, noisy_scores, scores_alone

NAMES = [name for name in get_args(CalibratorName) if name not in ("auto", "none")]
ON_THE_GRAPH = ["cagcn", "cagcn-st", "gats", "gets", "wats"]
NODES = np.arange(30, 120)
each_calibrator = pytest.mark.parametrize("name", NAMES)
each_graph_calibrator = pytest.mark.parametrize("name", ON_THE_GRAPH)


@pytest.fixture(autouse=True)
def schedule(monkeypatch):
    """Shortens every published schedule, to two epochs unless the test asks for more."""

    def shorten(epochs):
        for kind in map(calibrators.kind_of, ON_THE_GRAPH):
            if issubclass(kind, Learned):
                monkeypatch.setattr(kind, "published", replace(kind.published, epochs=epochs, learning_rate=0.03))
            else:
                plan = SelfTraining(stages=2, epochs=2, gcn=TrainingSettings(epochs=epochs, hidden=8))
                monkeypatch.setattr(kind, "published", plan)

    shorten(2)
    return shorten


@pytest.fixture
def fitted(name, schedule):
    schedule(30)
    return _fitted(name)


def under_confident():
    scored, y = noisy_scores(0.4, trained_on=np.arange(30))
    return scored, np.where(np.arange(150) < 120, y, NO_LABEL)


@cache
def _fitted(name):
    return calibrators.calibrate(name, *under_confident(), NODES, 0, cross_validate=False)


def applied(calibration, **changes):
    scored = replace(under_confident()[0], **changes)
    return calibrators.restore(calibration.name, calibration.state).probabilities(scored)


@each_calibrator
def test_it_gives_probabilities_with_a_lower_log_loss(name, fitted):
    scored, y = noisy_scores(0.4)

    assert fitted.probs.dtype == np.float64
    assert_allclose(fitted.probs.sum(1), 1)
    assert log_loss(fitted.probs, y) < 0.9 * log_loss(softmax(scored.logits, axis=1), y)


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("vector", "gets", "cagcn-st")])
def test_it_never_changes_a_predicted_class(name, fitted):
    assert_array_equal(fitted.probs.argmax(1), under_confident()[0].logits.argmax(1))


@pytest.mark.parametrize("name", [name for name in [*NAMES, "auto"] if name != "cagcn-st"])
def test_it_cools_logits_that_are_far_too_sharp(name, schedule):
    schedule(15)
    scored, y = noisy_scores(6, trained_on=np.arange(30))

    probs = calibrators.calibrate(name, scored, y, NODES, 0, cross_validate=False).probs

    assert probs.max(1).mean() == pytest.approx((probs.argmax(1) == y).mean(), abs=0.08)


@each_graph_calibrator
def test_weights_of_one_equal_no_weights(name, fitted):
    edges = under_confident()[0].edges

    assert_array_equal(applied(fitted, edges=Edges.from_pairs(150, edges.high, edges.low)), applied(fitted))


@each_graph_calibrator
def test_weight_zero_equals_deleting_the_edge(name, fitted):
    zeroed, deleted = methods.zeroed_and_deleted(methods.uneven(under_confident()[0].edges))

    assert_allclose(applied(fitted, edges=zeroed), applied(fitted, edges=deleted), atol=1e-6)


@each_graph_calibrator
def test_halving_one_edge_changes_the_output_after_an_earlier_pass(name, fitted):
    scored = under_confident()[0]
    hub, halved = methods.halved_at_hub(scored.edges)
    calibrator = calibrators.restore(name, fitted.state)

    before, after = (calibrator.probabilities(replace(scored, edges=edges)) for edges in (scored.edges, halved))

    assert not np.allclose(after[hub], before[hub], rtol=1e-5, atol=0)


@each_calibrator
def test_the_same_seed_gives_the_same_bytes_in_any_order_of_nodes(name):
    first, second = (calibrators.calibrate(name, *under_confident(), nodes, 3, False) for nodes in (NODES, NODES[::-1]))

    assert_array_equal(first.probs, second.probs)


@each_calibrator
def test_a_saved_calibrator_scores_a_larger_graph_with_sparse_features(name, fitted, tmp_path):
    scored = under_confident()[0]
    x, edges = methods.grown(scored.x, scored.edges)
    larger = replace(scored, logits=np.vstack([scored.logits, scored.logits[:40]]), x=sp.csr_array(x), edges=edges)
    np.savez(tmp_path / "calibrator.npz", **fitted.state)

    with np.load(tmp_path / "calibrator.npz", allow_pickle=False) as state:
        probs = calibrators.restore(name, dict(state)).probabilities(larger)

    assert probs.shape == (190, 3)
    assert_allclose(probs[:150], fitted.probs, atol=1e-5)


@pytest.mark.parametrize("name", [*NAMES, "auto", "none"])
@pytest.mark.parametrize(
    ("logits", "y"),
    [([[2.0, 0, 1]], [1]), ([[0.0, 0, 0]] * 2, [0, 1]), ([[900.0, 0, -900], [0, 30, 0]], [0, 1])],
    ids=["one label", "constant rows", "all right and a class without labels"],
)
def test_tiny_graphs_give_probabilities(name, logits, y):
    probs = calibrators.calibrate(name, scores_alone(logits), np.array(y), np.arange(len(y)), 0, True).probs

    assert (probs >= 0).all()
    assert_allclose(probs.sum(1), 1)


@pytest.mark.parametrize("name", ["temperature", "vector", "gats", "cagcn-st"])
def test_cross_validated_rows_come_from_fits_that_never_saw_their_label(name, monkeypatch):
    scored, y = noisy_scores()
    kind, left_out = calibrators.kind_of(name), []
    whole = calibrators.calibrate(name, scored, y, NODES, 0, cross_validate=False)
    method = "fit" if name in ON_THE_GRAPH else "learn"
    original = getattr(kind, method)

    def recording(*arguments):
        calibrator = original(*arguments)
        seen = arguments[1][NODES] != NO_LABEL if method == "fit" else np.isin(scored.logits[NODES, 0], arguments[0])
        left_out.append((NODES[~seen], calibrator))
        return calibrator

    monkeypatch.setattr(kind, method, recording)
    crossed = calibrators.calibrate(name, scored, y, NODES, 0, cross_validate=True)

    assert sorted(np.concatenate([nodes for nodes, _ in left_out])) == NODES.tolist()
    for nodes, calibrator in left_out:
        assert_allclose(crossed.probs[nodes], calibrator.probabilities(scored)[nodes])
    assert_array_equal(np.delete(crossed.probs, NODES, 0), np.delete(whole.probs, NODES, 0))


@methods.needs_cuda
@each_graph_calibrator
def test_cuda_predicts_as_the_cpu_does_and_fits(name, fitted):
    scored, y = under_confident()
    cuda = torch.device("cuda")

    on_cuda = calibrators.calibrate(name, replace(scored, device=cuda), y, NODES, 0, False)

    assert_allclose(applied(fitted, device=cuda), fitted.probs, atol=1e-4)
    assert log_loss(on_cuda.probs[NODES], y[NODES]) == pytest.approx(log_loss(fitted.probs[NODES], y[NODES]), abs=0.15)


def test_only_none_works_without_labels():
    scored, y = noisy_scores()

    measured = calibrators.calibrate("none", scored, y, methods.NOBODY, 0, True)

    assert_allclose(measured.probs, softmax(scored.logits, axis=1), atol=1e-6)
    with pytest.raises(InputError, match="no label to fit on"):
        calibrators.calibrate("auto", scored, y, methods.NOBODY, 0, True)


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(InputError, match=r"temperature, vector.*not 'platt'"):
        calibrators.restore("platt", {})
