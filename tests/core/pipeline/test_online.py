import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from gerdq_core import Model, Predictor
from gerdq_core.config import JobConfig
from gerdq_core.data.labels import Labels
from gerdq_core.errors import InputError
from gerdq_core.pipeline import run_gerdq
from tests.app.compatibility.databases import RELEASES
from tests.app.compatibility.models import typed
from tests.core.pipeline.test_text_and_dates import letters, titled
from tests.graphs import circles_and_strangers, draw_labels, planted
from tests.new_nodes import request, with_rows, without
from tests.payments import complaints, payments

QUICK = {"reweighter": "none", "controls": False, "training": {"folds": 2, "hidden": 8, "epochs": 25}}


def fit(graph, y, labels=150, known=None, **options):
    return run_gerdq(graph, draw_labels(y[: len(graph.node_ids)], labels, known), JobConfig.of(QUICK | options)).model


@cache
def ledger():
    """Directed, typed and weighted, with gaps. Nodes 490 and up are new."""
    graph, y = payments()
    return replace(graph, directed=True, weight=1.0 + np.arange(len(graph.source)) % 3), y


@cache
def fitted_on_ledger(backbone):
    graph, y = ledger()
    return fit(without(graph, range(490, 500)), y, backbone=backbone, open_world=False)


def apart(graph, new):
    """Only those edges of the `new` nodes whose other ends are not each other's neighbours."""
    linked, ends, rows = graph.edges.adjacency(), [], np.ones(len(graph.source), bool)
    for row in np.flatnonzero(np.isin(graph.source, new) | np.isin(graph.target, new)):
        end = min(graph.source[row], graph.target[row])
        rows[row] = not linked[[end]][:, ends].nnz
        ends += [end] * bool(rows[row])
    return with_rows(graph, rows)


@pytest.mark.parametrize(
    ("backbone", "tolerance"),
    [("gcn", 1e-5), ("kernel", 1e-4), ("trees", 1e-5), ("linear", 0.01), ("relational", 0.02)],
)
def test_new_nodes_get_what_a_scoring_job_gives_them(backbone, tolerance):
    """The first three read two hops, and so are exact where no old edge joins two neighbours. The others reach far."""
    model, whole = fitted_on_ledger(backbone), apart(ledger()[0], [498, 499])
    whole = replace(whole, source=np.r_[498, whole.source[1:]], target=np.r_[499, whole.target[1:]])
    whole = without(whole, range(490, 498))

    answer = model.online(without(whole, [490, 491])).predict(*request(whole, [490, 491]))

    assert np.diff(whole.edges.indptr)[490:].min() >= 7
    assert_allclose(answer.predictions.probs, model.predict(whole).predictions.probs[490:], atol=tolerance)
    assert (answer.ids, answer.warnings) == (("n498", "n499"), ())


@pytest.mark.parametrize("name", ["default", "blend", "paper", "stack", "kernel", "trees", "relational"])
def test_released_models_agree_with_their_scoring_jobs(name):
    """A twentieth of the graph arrives at once, so the neighbours' neighbours change too. Four models are typed."""
    model, graph = Model.load(max(RELEASES.glob(f"*/{name}.model.npz"))), circles_and_strangers(0, nodes=600)[0]
    graph, new = typed(graph) if model.target_types else graph, np.arange(570, 600)
    batch, predictor = model.predict(graph, device="cpu").predictions, model.online(without(graph, new))

    rows = predictor.predict(*request(graph, new)).rows()

    people = batch.classified[new]
    assert [row["predicted"] is not None for row in rows] == people.tolist()
    rows, new = [row for row in rows if row["predicted"]], new[people]
    probs, clear = np.array([list(row["probs"].values()) for row in rows]), batch.probs[new].max(axis=1) > 0.6
    assert (probs.argmax(axis=1) == batch.predicted[new])[clear].all() and clear.sum() >= 10
    assert np.abs(probs - batch.probs[new]).max(axis=1).mean() < 0.03
    assert np.abs([row["p_unknown"] for row in rows] - batch.p_unknown[new]).mean() < 0.04
    alone = predictor.predict(request(graph, new[:1])[0]).rows()[0]
    assert sum(alone["probs"].values()) == pytest.approx(1)


@cache
def crowd():
    """Features say little and edges much. The last class has no labels, and the last 200 nodes are new."""
    graph, y = planted(1600, 4, degree=24, homophily=0.8, signal=0.2)
    day = sp.csr_array(
        19_000 + np.arange(1600, dtype=np.float32)[:, None] * np.where(np.arange(1600) < 1400, 1, 9)[:, None]
    )
    features = sp.hstack([graph.features, day], "csr", np.float32)
    graph = replace(graph, features=features, feature_names=(*graph.feature_names, "joined"), dates=("joined",))
    older = without(graph, range(1400, 1600))
    model = fit(older, y, 300, known=3, backbone="gcn", training={"folds": 2, "hidden": 8, "epochs": 60})
    nodes, edges = request(graph, np.arange(1400, 1600))
    return model.online(older), [node | {"joined": "2031-05-01"} for node in nodes], edges, y[1400:]


def test_a_young_sign_up_with_its_edges_is_unknown_only_if_it_is():
    predictor, nodes, edges, y = crowd()

    p_unknown = predictor.predict(nodes, edges).predictions.p_unknown

    assert p_unknown[y < 3].mean() < 0.05 and p_unknown[y == 3].mean() > 0.9


def test_a_sign_up_without_edges_is_neither_suspect_nor_trusted_for_that():
    predictor, nodes, _, y = crowd()

    found = predictor.predict([node | {"joined": "2023-12-01"} for node in nodes]).predictions

    assert found.p_unknown.mean() == pytest.approx(0.25, abs=0.06)
    assert (found.p_unknown[y < 3] > 0.5).mean() < 0.1
    assert found.confidence.mean() == pytest.approx((found.predicted == y).mean(), abs=0.1)


def test_a_class_that_a_review_taught_is_predicted_online():
    graph, y = planted(1300, 4, degree=12, signal=0.4, homophily=0.7)
    new, older = np.arange(1260, 1300), draw_labels(y[:1260], 250, known=3)
    selected = np.isin(np.arange(1260), np.flatnonzero(y == 3)[:30])
    labels = Labels(("c0", "c1", "c2", "c3"), np.where(selected, 3, older.y), selected=selected)
    model = run_gerdq(without(graph, new), labels, JobConfig.of(QUICK | {"backbone": "linear"})).model

    found = model.online(without(graph, new)).predict(*request(graph, new)).predictions

    assert "open_world/taught" in model.state and (found.predicted == y[new]).mean() > 0.95
    assert np.abs(found.confidence - model.predict(graph).predictions.confidence[new]).mean() < 0.02


def test_only_a_new_node_s_text_is_encoded():
    (graph, y), calls = titled(0), []
    model = run_gerdq(
        graph, draw_labels(y, 120), JobConfig.of(QUICK | {"backbone": "gcn", "text_encoder": "e"}), embed=letters
    ).model
    predictor = Predictor(model, graph, embed=lambda *arguments: calls.append(arguments[1]) or letters(*arguments))

    answer = predictor.predict([{"id": "x", "Title": "abab"}, {"id": "y", "title": "feff"}])

    assert (answer.predictions.predicted.tolist(), calls[-1].tolist()) == ([0, 1], ["abab", "feff"])


def test_the_relational_network_lets_a_new_node_change_what_its_neighbours_imply():
    """A node's class shows only in its neighbours' counts, once their other neighbours are accounted for."""
    (graph, y), new = complaints(), np.arange(30, 900, 90)
    older = without(graph, new)
    model = fit(older, np.delete(y, new), 400, backbone="relational", open_world=False, training={"folds": 2})

    found = model.online(older).predict(*request(graph, new)).predictions

    assert_allclose(found.probs, model.predict(graph).predictions.probs[new], atol=0.03)


def test_a_graph_without_features_places_a_node_by_its_neighbours():
    graph, y = planted(600, 3, degree=14)
    graph, new = replace(graph, features=graph.features[:, :0], feature_names=()), np.arange(560, 600)
    model = fit(without(graph, new), y, backbone="gcn")

    found, batch = model.online(without(graph, new)).predict(*request(graph, new)).predictions, model.predict(graph)

    assert (found.predicted == y[new]).mean() > 0.95
    assert_allclose(found.confidence, batch.predictions.confidence[new], atol=0.05)


@pytest.mark.parametrize("name", ["stack", "relational"])
def test_a_call_on_a_hub_allocates_nothing_of_the_graph_s_size(name):
    model, small = Model.load(RELEASES / "0.3.0" / f"{name}.model.npz"), typed(circles_and_strangers(0, nodes=600)[0])
    large = planted(20_000, degree=2)[0]
    large = typed(
        replace(large, source=np.zeros_like(large.source), target=np.arange(len(large.source), dtype=np.int32))
    )
    nodes = [request(small, [0])[0][0] | {"id": "new"}]
    edges = [{"source": "new", "target": f"n{k}", "type": "view", "amount": 3} for k in range(3)]
    peaks, sizes = [], []

    for predictor in (model.online(small), model.online(large)):
        predictor.predict(nodes, edges)
        tracemalloc.start()
        predictor.predict(nodes, edges)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        sizes.append(predictor.nbytes)

    assert peaks[1] < peaks[0] + 10_000
    assert sizes[1] > 5 * sizes[0]


def test_its_size_is_what_loading_leaves_allocated():
    model, graph = fitted_on_ledger("kernel"), replace(ledger()[0])
    Predictor(model, graph)
    tracemalloc.start()

    predictor = Predictor(model, replace(graph))

    allocated = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 0.8 * allocated < predictor.nbytes < 1.2 * allocated + sum(array.nbytes for array in model.state.values())


def test_calls_and_refusals_leave_it_as_it_was():
    graph = ledger()[0]
    predictor = fitted_on_ledger("relational").online(without(graph, [499]))
    nodes, edges = request(graph, [499])
    first = predictor.predict(nodes, edges).rows()

    with pytest.raises(InputError, match="neither the graph nor this request"):
        predictor.predict(nodes, [edges[0] | {"source": "n499", "target": "nobody"}])
    with ThreadPoolExecutor(3) as pool:
        again = list(pool.map(lambda count: predictor.predict(nodes, edges[:count]).rows(), [3, None, 0, None]))

    assert again[1] == again[3] == first != again[2]


@pytest.mark.parametrize("methods", [{"backbone": "gat"}, {"backbone": "own module"}, {"calibrator": "cagcn"}])
def test_what_needs_the_whole_graph_is_refused_with_the_way_out(methods):
    model = fitted_on_ledger("gcn")

    with pytest.raises(InputError, match=f'"{next(iter(methods.values()))}".*Fit with .* auto .* new version'):
        replace(model, methods=model.methods | methods).online(ledger()[0])


def test_a_type_that_the_graph_lacks_is_refused():
    graph = typed(circles_and_strangers(0, nodes=600)[0])
    predictor = Model.load(RELEASES / "0.3.0" / "trees.model.npz").online(graph)

    with pytest.raises(InputError, match='no node of type "robot"; give one of "person", "shop"'):
        predictor.predict([{"id": "r", "type": "robot"}])
