import io
import json
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

from gerdq_core.config import JobConfig, ScoreConfig
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Labels
from gerdq_core.errors import InputError
from gerdq_core.pipeline import run_gerdq, run_score
from gerdq_core.pipeline.model import Model
from tests.graphs import draw_labels, planted

GRAPH, Y = planted(900, 3, degree=10)


def part(nodes, graph=GRAPH):
    """The graph among these nodes, in their order."""
    position = np.full(900, -1, np.int32)
    position[nodes] = np.arange(len(nodes))
    source, target = position[graph.source], position[graph.target]
    rows = (source >= 0) & (target >= 0)
    features = graph.features[nodes]
    return Graph(graph.node_ids[nodes], source[rows], target[rows], graph.weight[rows], features, graph.feature_names)


def fit(nodes, graph=GRAPH):
    return run_gerdq(part(nodes, graph), draw_labels(Y[nodes], 120), JobConfig.of({"reweighter": "none"}))


@pytest.fixture(scope="module")
def fitted():
    return fit(np.arange(750))


def test_new_nodes_are_predicted_and_counted(fitted):
    nodes = np.arange(899, 29, -1)

    result = fitted.model.predict(part(nodes))

    drift, old = result.report.drift, nodes < 750
    assert (result.predictions.predicted == Y[nodes])[~old].mean() > 0.9
    assert (drift.new_nodes, drift.removed_nodes, drift.retrain) == (150, 30, False)
    differs = result.predictions.predicted[old] != fitted.predictions.predicted[nodes[old]]
    assert drift.changed_predictions == (differs & ~fitted.predictions.label_used[nodes[old]]).sum()


def test_new_nodes_without_edges_are_scored_with_caution(fitted):
    rows = np.maximum(GRAPH.source, GRAPH.target) < 860
    bare = replace(GRAPH, source=GRAPH.source[rows], target=GRAPH.target[rows], weight=GRAPH.weight[rows])
    linked, alone = (fitted.model.predict(each).predictions.probs[860:].max(axis=1).mean() for each in (GRAPH, bare))
    assert alone < linked - 0.05


def test_the_same_graph_shows_no_drift():
    graph, y = planted(400, 3, signal=0.1, homophily=0.3)
    result = run_gerdq(graph, draw_labels(y, 120), JobConfig.of({"reweighter": "none"}))

    again = result.model.predict(graph)
    drift, changed = again.report.drift, again.predictions.predicted != result.predictions.predicted
    # Only the labelled nodes can change, since the job predicted each without its own label.
    assert not changed[~result.predictions.label_used].any()
    assert (drift.changed_predictions, drift.retrain) == (changed.sum(), False)
    assert drift.mean_confidence_after == pytest.approx(drift.mean_confidence_before, abs=1e-3)


def test_columns_are_matched_by_name(fitted):
    turned = replace(GRAPH, features=GRAPH.features[:, ::-1], feature_names=GRAPH.feature_names[::-1])

    np.testing.assert_allclose(
        fitted.model.predict(turned).predictions.probs, fitted.model.predict(GRAPH).predictions.probs
    )
    with pytest.raises(InputError, match='lacks features that the model was fitted on: "f0"'):
        fitted.model.predict(replace(GRAPH, features=GRAPH.features[:, 1:], feature_names=GRAPH.feature_names[1:]))


def test_only_labels_that_the_model_never_used_score_it(fitted):
    result = run_score(GRAPH, Labels(("c0", "c1", "c2"), Y), fitted.model, ScoreConfig())

    assert result.report.metrics.n == 900 - 120
    np.testing.assert_array_equal(result.predictions.probs, fitted.model.predict(GRAPH).predictions.probs)


def test_a_new_kind_of_node_calls_for_retraining():
    drift = fit(np.flatnonzero(Y < 2)).model.predict(GRAPH).report.drift

    assert drift.retrain
    assert drift.verdict.startswith("Label a sample of this graph and retrain")


def test_new_nodes_of_a_graph_without_features_join_their_neighbours():
    bare = replace(GRAPH, features=sp.csr_array((900, 0), dtype=np.float32), feature_names=())

    predicted = fit(np.arange(750), bare).model.predict(bare).predictions.predicted

    assert (predicted == Y)[750:].mean() > 0.9


def archive(**arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (io.BytesIO(b"id,label\n"), "not a GERDQ model"),
        (archive(x=np.ones(3)), "not a GERDQ model"),
        (archive(**{"header.json": np.array([{}])}), "not a GERDQ model"),
        (archive(**{"header.json": np.frombuffer(json.dumps({"format_version": 99}).encode(), np.uint8)}), "upgrade"),
    ],
)
def test_a_file_that_is_no_model_of_this_version_is_refused(file, message):
    with pytest.raises(InputError, match=message):
        Model.load(file)
