import io
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.stats import chi2

from gerdq_core import backbones
from gerdq_core.config import JobConfig
from gerdq_core.errors import InputError
from gerdq_core.methods import AUTO
from gerdq_core.pipeline import run_gerdq
from gerdq_core.pipeline.model import Model
from tests.graphs import draw_labels, planted
from tests.methods import log_loss, needs_cuda
from tests.payments import complaints, payments

PLAIN = {"device": "cpu", "reweighter": "none", "open_world": False, "calibrator": "temperature"}
THREE_FOLDS = {"folds": 3}


def run(graph, y, labels=300, **options):
    return run_gerdq(graph, draw_labels(y, labels), JobConfig.of(PLAIN | options))


def reloaded(model):
    file = io.BytesIO()
    model.save(file)
    return Model.load(io.BytesIO(file.getvalue()))


def misleading_edges():
    return planted(900, 3, degree=8, homophily=0, signal=0.6)


@cache
def on_payments():
    return run(*payments(), training=THREE_FOLDS)


def test_the_gcn_stays_where_nothing_else_can_help():
    """No line separates the classes, no edge helps, and the labels are too few for trees."""
    graph, rng = planted(900, 2, features=2)[0], np.random.default_rng(0)
    corner = rng.choice([-1, 1], (900, 2))
    features = sp.csr_array(corner + 0.3 * rng.standard_normal((900, 2)), dtype=np.float32)
    graph, y = replace(graph, features=features, weight=0 * graph.weight), (corner.prod(1) > 0).astype(int)

    auto, named = (run(graph, y, 90, backbone=name, calibrator="none") for name in ("auto", "gcn"))

    assert auto.report.methods["backbone"] == auto.report.backbone.choice == "gcn"
    # A line can do no better than guessing, but for the luck of its one fitted temperature on 90 labels.
    luck = 2 * 90 * (np.log(2) - auto.report.backbone.held_out_loss["linear"])
    assert -0.2 < luck < chi2.ppf(0.99, 1)
    assert auto.report.backbone.dropped == ("kernel", "trees", "relational")
    np.testing.assert_allclose(auto.predictions.probs, named.predictions.probs, atol=1e-6)
    assert named.report.backbone is None


def test_the_gcn_loses_its_say_where_edges_mislead_it_and_the_report_says_so():
    graph, y = misleading_edges()

    auto, gcn = (run(graph, y, backbone=name, training=THREE_FOLDS) for name in ("auto", "gcn"))

    assert auto.report.backbone.weights.get("gcn", 0) < 0.15
    assert auto.report.backbone.verdict in auto.report.summary
    assert auto.report.comparison["raw"].accuracy == gcn.report.metrics.accuracy
    assert (auto.predictions.predicted == y).mean() > (gcn.predictions.predicted == y).mean() + 0.1


def test_no_other_tabular_backbone_is_trained_where_the_first_adds_nothing(monkeypatch):
    made, create = [], backbones.create
    monkeypatch.setattr(backbones, "create", lambda name, *arguments: made.append(name) or create(name, *arguments))
    graph, y = planted(900, 3)

    result = run(graph, np.random.default_rng(1).permutation(y), 600, training=THREE_FOLDS)

    assert set(made) == {"gcn", "linear", "kernel"}
    assert result.report.backbone.dropped == ("kernel", "trees", "relational")


def test_tabular_backbones_take_over_where_the_class_is_in_the_edges_columns():
    result, y = on_payments(), payments()[1]
    found = result.report.backbone

    assert found.weights.get("kernel", 0) + found.weights.get("trees", 0) > 0.85
    assert found.held_out_loss["gcn"] > 0.6
    assert (result.predictions.predicted == y)[~result.predictions.label_used].mean() > 0.9


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_the_network_joins_where_its_trial_shows_a_gain_and_scores_again_from_the_file(device):
    graph, y = complaints(1500)

    result = run(graph, y, 600, training={"folds": 2}, device=device)
    again = reloaded(result.model).predict(graph, device="cpu")

    losses, rest = result.report.backbone.held_out_loss, ~result.predictions.label_used
    assert result.report.backbone.weights["relational"] > 0.5
    assert log_loss(result.predictions.probs[rest], y[rest]) < 0.7 * losses["kernel"]
    np.testing.assert_allclose(again.predictions.probs[rest], result.predictions.probs[rest], atol=1e-3)


def test_with_labels_of_pure_noise_every_candidate_and_the_stack_are_at_chance(monkeypatch):
    monkeypatch.setattr("gerdq_core.selection.backbone.pays", lambda *_, **__: True)
    monkeypatch.setattr("gerdq_core.selection.backbone.is_promising", lambda *_: True)
    graph, accuracies = payments(nodes=600)[0], []
    for seed in (1, 2):
        y = np.random.default_rng(seed).permutation(600) % 2

        report = run(graph, y, 600, reweighter="gerdq", training=THREE_FOLDS, controls=False).report

        losses = report.backbone.held_out_loss
        assert set(AUTO) <= set(losses)
        assert min(losses.values()) > np.log(2) - 0.01
        assert report.metrics.nll > np.log(2) - 0.01
        accuracies.append(report.metrics.accuracy)
    # Three standard errors of 1,200 tosses. The folds of one draw share its chance patterns, so one alone can stray.
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.043)


@pytest.mark.parametrize(("calibrator", "atol"), [("temperature", 1e-5), ("gats", 2e-2)])
def test_the_saved_model_holds_the_stack(calibrator, atol):
    """`gats` also reads a node's labelled neighbours, whose rows are out of fold in the job alone."""
    graph, y = planted(400, 3, words=True, features=80)
    result = run(graph, y, 90, reweighter="random", calibrator=calibrator)

    again = reloaded(result.model).predict(graph, device="cpu")

    unlabelled = ~result.predictions.label_used
    assert again.report.methods["backbone"] == "gcn+linear"
    np.testing.assert_allclose(again.predictions.probs[unlabelled], result.predictions.probs[unlabelled], atol=atol)


def test_a_stack_scores_other_accounts_and_names_an_edge_type_that_it_never_saw():
    newer, y = payments(seed=1)
    kinds = np.where(np.arange(len(newer.source)) % 10, newer.edge_type + 1, 0)
    newer = replace(newer, node_ids="new " + newer.node_ids, edge_type=kinds, edge_type_names=("gift", "pay", "refund"))
    model = reloaded(on_payments().model)

    result = model.predict(newer, device="cpu")

    assert (result.predictions.predicted == y).mean() > 0.9
    assert any("type gift" in warning for warning in result.report.warnings)
    with pytest.raises(InputError, match=r"edges lack columns.*amount"):
        model.predict(replace(newer, edge_features=None, edge_feature_names=()), device="cpu")


@pytest.mark.parametrize(("changed", "strangers"), [("", False), ("edges", False), ("columns", False), ("both", True)])
def test_ids_that_name_other_nodes_do_not_get_the_fitted_labels(changed, strangers):
    graph, other, model = payments()[0], payments(seed=1)[0], on_payments().model
    newer = {
        "": graph,
        "edges": replace(other, features=graph.features),
        "columns": replace(graph, features=other.features),
    }.get(changed, other)

    result, renamed = (
        model.predict(replace(newer, node_ids=start + newer.node_ids), device="cpu") for start in ("", "new ")
    )

    assert any("row number" in warning for warning in result.report.warnings) == strangers
    assert np.array_equal(result.predictions.probs, renamed.predictions.probs) == strangers


@pytest.mark.parametrize("name", ["kernel", "trees", "relational"])
def test_a_tabular_backbone_runs_under_the_papers_agent_with_a_class_of_one_label(name):
    graph, y = payments()
    labels = draw_labels(y, 300)
    labels = replace(labels, classes=(*labels.classes, "rare"), y=np.where(np.arange(500) == 0, 2, labels.y))
    options = {"preset": "paper", "backbone": name, "gerdq": {"episodes": 1, "steps": 2}, "training": {"epochs": 25}}

    predictions = run_gerdq(graph, labels, JobConfig.of(options | {"device": "cpu"})).predictions

    assert (predictions.predicted == y).mean() > 0.82
    assert predictions.probs[:, 2].min() > 1e-9


def test_the_paper_preset_keeps_its_gcn():
    graph, y = misleading_edges()

    assert run(graph, y, preset="paper", training={"epochs": 5}).report.methods["backbone"] == "gcn"
