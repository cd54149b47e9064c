from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

from gerdq_core.config import JobConfig
from gerdq_core.errors import InputError
from gerdq_core.pipeline import run_gerdq
from tests.graphs import draw_labels, planted
from tests.new_nodes import with_rows, without

QUICK = JobConfig.of({"backbone": "gcn", "reweighter": "none", "controls": False, "training": {"folds": 2}})
NEW = np.arange(1140, 1200)


def with_columns(graph, names, values):
    features = sp.hstack([graph.features, sp.csr_array(values)], "csr", np.float32)
    return replace(graph, features=features, feature_names=(*graph.feature_names, *names))


def dropping(graph, prefix):
    kept = [k for k, name in enumerate(graph.feature_names) if not name.startswith(prefix)]
    return replace(graph, features=graph.features[:, kept], feature_names=tuple(graph.feature_names[k] for k in kept))


@pytest.fixture(scope="module")
def fitted():
    graph, y = planted(1200, 3)
    flags = np.random.default_rng(0).random((1200, 4)) < 0.5
    graph = with_columns(graph, ("plan=free", "plan=paid", "bio:cat", "bio:dog"), flags)
    graph = replace(graph, weight=1.0 + np.arange(len(graph.source)) % 2)
    return graph, y, run_gerdq(without(graph, NEW), draw_labels(y[:1140], 200), QUICK).model


@pytest.mark.parametrize("column", ["plan", "bio", "f3"])
def test_a_graph_that_lacks_a_whole_column_is_refused_by_its_name(fitted, column):
    graph, _, model = fitted

    with pytest.raises(InputError, match=f'fitted on: "{column}"\\.'):
        model.predict(dropping(graph, column))


def test_a_category_or_a_word_may_vanish(fitted):
    graph, y, model = fitted

    assert (model.predict(dropping(graph, ("plan=paid", "bio:cat"))).predictions.predicted == y).mean() > 0.9


def test_weights_must_stay_and_are_named_when_they_come(fitted):
    graph, _, model = fitted

    with pytest.raises(InputError, match=r'edges lack .* "weight"'):
        model.predict(replace(graph, weight=np.ones(len(graph.source))))
    assert model.predict(with_rows(graph, np.arange(0))).report.drift.new_nodes == 60
    assert "fitted without any" in replace(model, weighted=False).predict(graph).report.warnings[0]


def test_drift_among_a_few_new_nodes_shows_on_its_own(fitted):
    graph, y, model = fitted
    of_one_class = without(graph, NEW[y[NEW] > 0])

    usual, few = model.predict(graph), model.predict(of_one_class).report.drift
    clones = replace(graph, node_ids=np.where((y == 0) & (np.arange(1200) < 150), graph.node_ids + "x", graph.node_ids))
    skewed = model.predict(without(clones, NEW)).report.drift

    new = usual.report.drift.new
    assert (new.count, usual.report.drift.retrain) == (60, False)
    assert new.mean_confidence == pytest.approx(usual.predictions.confidence[NEW].mean())
    assert (few.new.count, few.retrain) == (20, False)
    assert skewed.new.class_mix["c0"] > 0.9 and "among the new nodes" in skewed.verdict
    assert model.predict(without(graph, NEW)).report.drift.new is None


def test_new_nodes_are_not_a_new_kind_for_having_names_of_their_own():
    """Each node has three words that no other has. Those of a new node are not in the model's vocabulary."""
    graph, y = planted(700, 3, features=40, words=True)
    graph = replace(graph, feature_names=tuple(f"name:{word}" for word in graph.feature_names))
    graph = with_columns(graph, [f"name:{k}" for k in range(2100)], sp.kron(sp.eye(700), np.ones((1, 3))))
    new, words = np.arange(600, 700), 40 + 3 * 600
    older = without(graph, new)
    older = replace(older, features=older.features[:, :words], feature_names=older.feature_names[:words])

    later = run_gerdq(older, draw_labels(y[:600], 150), QUICK).model.predict(graph)

    assert later.predictions.p_unknown[new].mean() < 0.1
