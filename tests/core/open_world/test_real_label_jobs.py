"""Whole jobs on labels as teams get them."""

import io
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit

from gerdq_core import InputError, Model, guarantees
from gerdq_core.config import CalibrateConfig, JobConfig
from gerdq_core.data.labels import NONE_OF_THESE, Labels, Scores, Split
from gerdq_core.metrics.calibration import expected_calibration_error
from gerdq_core.pipeline import run_calibrate, run_gerdq
from tests.graphs import draw_labels, planted

QUICK = {"device": "cpu", "backbone": "linear", "reweighter": "none", "controls": False}


def run(graph, labels, **options):
    return run_gerdq(graph, labels, JobConfig.of(QUICK | options))


def scored_again(result):
    file = io.BytesIO()
    result.model.save(file)
    return Model.load(io.BytesIO(file.getvalue())).predict(result.graph, device="cpu").predictions


def rare_class():
    """A graph where a tenth is fraud, and the true log odds, which one column decides."""
    rng = np.random.default_rng(0)
    y = (rng.random(6000) < 0.1).astype(np.int32)
    x = rng.standard_normal((6000, 8))
    x[:, 0] += 1.5 * y
    graph = replace(planted(6000, 2, features=8, degree=2, homophily=0)[0], features=sp.csr_array(x.astype(np.float32)))
    return graph, y, np.log(1 / 9) + 1.5 * x[:, 0] - 1.5**2 / 2


def cases_and_controls(y, random=0):
    split = np.zeros(len(y), np.int8)
    split[np.r_[np.flatnonzero(y)[:150], np.flatnonzero(y == 0)[:150]]] = Split.VAL
    split[len(y) - random :] = Split.RANDOM
    return Labels(("ok", "fraud"), np.where(split > 0, y, -1), split)


@pytest.mark.parametrize(
    ("random", "prior", "method", "error"),
    [(0, {"fraud": 0.08, "ok": 0.92}, "prior", 0.02), (400, None, "random labels", 0.03), (0, None, "estimated", 0.07)],
)
def test_as_many_cases_as_controls_still_give_the_rare_class_its_probability(random, prior, method, error):
    graph, y, _ = rare_class()

    result = run(graph, cases_and_controls(y, random), class_prior=prior)

    rest = result.predictions.unlabelled
    p = result.predictions.probs[rest, 1]
    assert expected_calibration_error(p, y[rest] == 1) < error
    assert result.report.methods["class_mix"] == method
    assert any("class mix is not the graph's" in line for line in result.report.warnings) == (method == "estimated")
    np.testing.assert_allclose(scored_again(result).probs[rest, 1], p, atol=1e-5)


def test_a_class_weighted_model_keeps_its_decisions_and_gets_true_probabilities():
    graph, y, log_odds = rare_class()
    scores = Scores(("ok", "fraud"), np.c_[np.zeros(6000), log_odds + np.log(9)])
    labels = Labels(scores.classes, np.where(np.arange(6000) < 1000, y, -1))

    found = run_calibrate(graph, labels, scores, CalibrateConfig(device="cpu")).predictions

    assert found.predicted.tolist() == (log_odds > -np.log(9)).tolist()
    assert np.abs(found.probs[:, 1] - expit(log_odds)).mean() < 0.02
    assert found.confidence[found.predicted == 1].mean() == pytest.approx(y[found.predicted == 1].mean(), abs=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"class_prior": {"c0": 30, "c1": 70}}, "sum to 100"),
        ({"class_prior": {"c0": 1, "c1": 0}}, 'above 0, and does not for "c1"'),
        ({"class_prior": {"c0": 0.5, "C1": 0.5}}, 'names "C1"'),
        ({"class_prior": {"c0": 1}}, 'lacks "c1"'),
        ({"class_prior": [0.5, 0.5]}, "must be a mapping"),
        ({"age_column": "born"}, 'age_column names "born"'),
    ],
)
def test_a_prior_or_age_that_does_not_fit_is_refused(options, message):
    graph, y = planted(100, 2)
    with pytest.raises(InputError, match=message):
        run(graph, draw_labels(y, 40), **options)


def test_new_nodes_are_not_unknown_when_only_older_ones_have_labels():
    graph, y = planted(2000, 2, features=3, signal=1)
    graph = replace(graph, features=sp.csr_array(np.c_[graph.features.toarray()[:, :2], np.arange(2000)], dtype="f"))

    found = run(graph, Labels(("a", "b"), np.where(np.isin(np.arange(2000), np.arange(0, 1000, 3)), y, -1)))

    assert found.report.open_world.labels_look_random is False
    assert not found.predictions.p_unknown.any() and not scored_again(found).p_unknown.any()


@pytest.mark.parametrize("second_answer", ["new", NONE_OF_THESE, None], ids=["named too", "refused", "skipped"])
def test_a_review_teaches_a_new_class_and_leaves_the_rest_unknown(second_answer):
    graph, y = planted(2500, 5, signal=0.6)
    labels = draw_labels(y, 300, known=3)
    queue = guarantees.review_queue(run(graph, labels).predictions, reason="likely_unknown", limit=60)
    reviewed = np.array([item.node for item in queue.items])
    classes = ("c0", "c1", "c2", "new", NONE_OF_THESE)
    truth = np.where(y == 4, classes.index(second_answer or NONE_OF_THESE), y)
    selected = np.isin(np.arange(2500), reviewed) & ((y < 4) | (second_answer is not None))

    result = run(graph, Labels(classes, np.where(selected, truth, labels.y), selected=selected))

    found = result.predictions
    rest, right = found.unlabelled, found.predicted == truth
    assert (right & (found.confidence > 0.5))[rest & (truth == 3)].mean() > 0.85
    assert result.report.open_world.unknown_share == pytest.approx((truth[rest] == 4).mean(), abs=0.06)
    assert expected_calibration_error(found.confidence[rest], right[rest]) < 0.06
    np.testing.assert_allclose(scored_again(result).confidence[rest], found.confidence[rest], atol=1e-4)
