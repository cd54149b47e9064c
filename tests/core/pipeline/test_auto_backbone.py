import io
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

from gerdq_core.config import JobConfig
from gerdq_core.pipeline import run_gerdq
from gerdq_core.pipeline.model import Model
from gerdq_core.selection.backbone import SELECTOR
from gerdq_core.selection.selector import Selector
from tests.graphs import draw_labels, planted

PLAIN = {"device": "cpu", "reweighter": "none", "open_world": False, "calibrator": "none"}


class Always(Selector):
    def __init__(self, choice):
        self.__dict__["choose"] = lambda _: choice


def run(graph, y, **options):
    return run_gerdq(graph, draw_labels(y, 300), JobConfig.of(PLAIN | options))


def misleading_edges():
    return planted(900, 3, degree=8, homophily=0, signal=0.6)


def classes_in_opposite_corners():
    """No line separates the classes, and no edge helps."""
    graph, rng = planted(900, 2, features=2)[0], np.random.default_rng(0)
    corner = rng.choice([-1, 1], (900, 2))
    features = sp.csr_array(corner + 0.3 * rng.standard_normal((900, 2)), dtype=np.float32)
    return replace(graph, features=features, weight=0 * graph.weight), (corner.prod(1) > 0).astype(int)


@pytest.mark.parametrize(
    ("blend", "linear", "expected"),
    [(0.14, 0, "gcn"), (0.16, 0, "gcn+linear"), (0.16, 0.3, "gcn+linear"), (0.16, 0.5, "linear"), (-1, 0.14, "gcn")],
)
def test_a_lead_counts_from_one_and_a_half_standard_errors(blend, linear, expected):
    # Each lead over the GCN has a standard error of 0.1, and that of `linear` over the blend one of 0.2.
    noise = np.tile([1, -1], 50) * np.sqrt(0.99)

    assert SELECTOR.choose({"gcn": np.zeros(100), "gcn+linear": noise - blend, "linear": -noise - linear}) == expected


def test_the_gcn_stays_where_the_linear_model_cannot_help():
    graph, y = classes_in_opposite_corners()

    auto, named = run(graph, y), run(graph, y, backbone="gcn")

    assert auto.report.methods["backbone"] == auto.report.backbone.choice == "gcn"
    assert auto.report.backbone.held_out_loss["linear"] == pytest.approx(np.log(2), abs=0.02)
    np.testing.assert_array_equal(auto.predictions.probs, named.predictions.probs)
    assert named.report.backbone is None


def test_the_linear_model_takes_over_where_edges_mislead_the_gcn_and_the_report_says_so():
    graph, y = misleading_edges()

    auto, gcn, linear = (run(graph, y, backbone=name) for name in ("auto", "gcn", "linear"))

    assert auto.report.methods["backbone"] == "linear"
    assert auto.report.backbone.verdict in auto.report.summary
    assert auto.report.comparison["raw"].accuracy == gcn.report.metrics.accuracy
    np.testing.assert_allclose(auto.predictions.probs, linear.predictions.probs, atol=1e-6)
    assert (auto.predictions.predicted == y).mean() > (gcn.predictions.predicted == y).mean() + 0.1


@pytest.mark.parametrize("choice", ["gcn+linear", "linear"])
@pytest.mark.parametrize(("calibrator", "atol"), [("temperature", 1e-5), ("gats", 1e-2)])
def test_the_saved_model_holds_the_backbone_that_was_chosen(choice, calibrator, atol, monkeypatch):
    """`gats` also reads a node's labelled neighbours, whose rows are out of fold in the job alone."""
    monkeypatch.setattr("gerdq_core.selection.backbone.SELECTOR", Always(choice))
    graph, y = planted(400, 3, words=True, features=80)
    result, file = run(graph, y, reweighter="random", calibrator=calibrator), io.BytesIO()
    result.model.save(file)

    again = Model.load(io.BytesIO(file.getvalue())).predict(graph, device="cpu")

    unlabelled = ~result.predictions.label_used
    assert again.report.methods["backbone"] == choice
    np.testing.assert_allclose(again.predictions.probs[unlabelled], result.predictions.probs[unlabelled], atol=atol)


def test_the_paper_preset_keeps_its_gcn():
    graph, y = misleading_edges()

    assert run(graph, y, preset="paper", training={"epochs": 5}).report.methods["backbone"] == "gcn"
