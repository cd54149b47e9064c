import io
import json
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from torch_geometric.data import Data

from gerdq_core import InputError
from gerdq_core.client import ApiError, Client, JobFailed, WaitTimeout
from tests.graphs import planted
from tests.uploads import ENDLESS, QUICK, small_graph

ODD_IDS = ["007", "7", "NA", "=1+1", "a/b?c#d", "..", "50% é"]


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url) as opened:
        yield opened


@pytest.fixture(scope="module")
def results(client, finished_job):
    return client.results(finished_job["id"])


def frames():
    return {part: pd.read_csv(io.BytesIO(content)) for part, (_, content) in small_graph().items()}


def ring(ids):
    return pd.DataFrame({"source": ids, "target": np.roll(ids, 1)})


def test_data_frames_give_what_their_files_give(client, results):
    graph = client.upload(**frames())

    again = client.wait(client.submit(graph), progress=False)

    assert (graph.nodes, graph.labelled, graph.classes) == (300, 120, ("c0", "c1", "c2"))
    pd.testing.assert_frame_equal(again.predictions(), results.predictions())
    pd.testing.assert_frame_equal(again.edges(), results.edges())


def test_a_pyg_graph_gets_weights_in_the_order_of_its_edge_index(client):
    graph, y = planted(90, 3, features=4, signal=2)
    weight = torch.arange(1.0, len(graph.source) + 1)
    data = Data(
        x=torch.tensor(graph.features.toarray()).to_sparse(),
        edge_index=torch.tensor(np.stack([graph.source, graph.target])).long(),
        edge_weight=weight,
        y=torch.tensor(np.where(np.arange(90) < 80, y, -1)),
        train_mask=torch.arange(90) < 60,
        test_mask=torch.arange(90) >= 70,
    )

    stored = client.upload(data, class_names=["z", "y", "x"])
    done = client.wait(client.submit(stored, **QUICK, gerdq={"low_weight": np.float32(0.25)}), progress=False)

    assert (stored.nodes, stored.features, stored.labelled, stored.classes) == (90, 4, 80, ("x", "y", "z"))
    assert torch.equal(done.edge_weight(), weight / 4)
    assert done.predictions()["id"].tolist() == [str(k) for k in range(90)]
    assert (done.report().graph.labelled, done.report().metrics.n) == (60, 10)
    assert done.model().classes == ("x", "y", "z")
    assert client.wait(client.score(done.job, stored), progress=False).report().drift.new_nodes == 0


def test_own_scores_are_joined_by_id_and_ids_stay_as_they_are(client):
    labels = pd.DataFrame({"label": [*"aaaaaab"], "split": "test"}, index=ODD_IDS)
    graph = client.upload(nodes=labels, edges=ring(ODD_IDS))
    chance = np.linspace(0.9, 0.6, 7)
    matrix = torch.tensor(np.stack([1 - chance, chance], axis=1)[::-1].copy(), requires_grad=True)

    scores = client.upload_scores(graph, matrix, kind="probs", ids=ODD_IDS[::-1], class_names=["b", "a"])
    done = client.wait(client.calibrate(graph, scores, calibrator="none", open_world=False), progress=False)

    assert done.predictions()["id"].tolist() == ODD_IDS
    assert done.predictions()["prob_a"].tolist() == pytest.approx(chance, abs=1e-5)
    assert done.report().metrics.accuracy == pytest.approx(6 / 7)
    assert [done.node(node).id for node in ODD_IDS] == ODD_IDS
    assert {each.id for each in done.node("7").neighbours} == {"007", "NA"}
    with pytest.raises(ApiError, match="no edges"):
        done.edge_weight()


@pytest.mark.parametrize(
    "nodes",
    [
        pd.DataFrame({"size": [1.0, 2, 3]}, index=pd.Index([4, 5, 6], name="id")),
        pd.DataFrame({"size": [1.0, 2, 3]}, index=["4", "5", "6"]),
        pd.DataFrame({"id": [4, 5, 6], "size": [1.0, 2, 3]}, index=[10, 30, 20]),
        pd.DataFrame({"id": [4, 5, 6], 0: [1.0, 2, 3]}).set_index("id", drop=False),
        {"id": ["4", "5", "6"], "size": [1.0, 2, 3]},
    ],
)
def test_an_index_is_the_id_or_is_left_out(client, nodes):
    graph = client.upload(nodes=nodes, edges=ring([4, 5, 6]), dry_run=True)

    assert (graph.id, graph.nodes, graph.features) == (None, 3, 1)


@pytest.mark.parametrize("features", [np.eye(3, 5), sp.coo_matrix(np.eye(3, 5)), torch.eye(3, 5)])
def test_features_may_be_any_matrix(client, features):
    graph = client.upload(nodes={"id": [1, 2, 3]}, edges=ring([1, 2, 3]), features=features, dry_run=True)

    assert graph.features == 5


@pytest.mark.parametrize(
    "labels", [{1: 0, 2: None, 3: 1}, pd.Series([0, np.nan, 1], [1, 2, 3]), {"id": [1, 3], "label": [0, 1]}]
)
def test_labels_may_be_a_mapping_with_gaps(client, labels):
    graph = client.upload(edges=ring([1, 2, 3]))

    added = client.upload_labels(graph, labels)

    assert (added.labelled, added.classes) == (2, ("0", "1"))
    assert client.graph(graph).labels_id == added.id
    client.delete_graph(graph)
    assert graph.id not in [each.id for each in client.graphs()]


def test_the_typed_report_holds_all_of_the_json(server, results):
    report = results.report()

    assert report.to_dict() == server.get(f"/jobs/{results.job.id}/report")
    assert report.metrics.bins[-1].upper == 1
    assert json.loads(json.dumps(asdict(results.threshold()))) == server.get(f"/jobs/{results.job.id}/threshold")


def test_tables_agree_with_each_other(results):
    edges, predictions, sets = results.edges(), results.predictions(), results.prediction_sets(0.9)
    first = edges.iloc[0]

    assert results.adjacency()[int(first["source"][1:]), int(first["target"][1:])] == pytest.approx(first["weight"])
    assert sets["id"].tolist() == predictions["id"].tolist()
    assert (sets["size"] == sets[["in_c0", "in_c1", "in_c2"]].sum(axis=1)).all()
    for item in results.review_queue(3).itertuples():
        assert item.predicted == predictions.set_index("id").loc[item.id, "predicted"]
    assert results.plot("reliability", "svg").startswith((b"<?xml", b"<svg"))


def test_a_job_can_be_waited_for_in_vain_and_cancelled(client, finished_job):
    job = client.submit(finished_job["graph_id"], idempotency_key="endless", **ENDLESS)
    try:
        assert client.submit(finished_job["graph_id"], idempotency_key="endless", **ENDLESS).id == job.id
        with pytest.raises(WaitTimeout, match="it goes on"):
            client.wait(job, timeout=0.1)
        with pytest.raises(ApiError, match="no results yet"):
            client.results(job)
    finally:
        client.cancel(job)

    with pytest.raises(JobFailed, match="was cancelled"):
        client.wait(job)
    assert job.id in [each.id for each in client.jobs(finished_job["graph_id"], state="cancelled")]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda client: client.upload(), "nothing to upload"),
        (lambda client: client.upload(edges=ring([1, 2]), lable_column="x"), "no setting 'lable_column'"),
        (lambda client: client.upload(edges={"source": [1, "a"], "target": [2, 3]}), "one type"),
        (lambda client: client.upload_scores("g", np.eye(2), kind="logits"), "ids of its rows"),
        (lambda client: client.upload_scores("g", np.eye(2), kind="logits", ids=[1]), "a row for each id"),
        (lambda client: client.submit(client.upload(edges=ring([1, 2]), dry_run=True)), "dry run stores no graph"),
        (lambda client: client.job(""), "id is empty"),
        (lambda client: Client("localhost:8000"), "not a server's address"),
    ],
)
def test_a_wrong_argument_is_named(client, call, message):
    with pytest.raises(InputError, match=message):
        call(client)


def test_a_refusal_carries_the_servers_reason(client, finished_job):
    with pytest.raises(ApiError, match="sede") as refusal:
        client.submit(finished_job["graph_id"], sede=1)

    assert refusal.value.status == 422
    assert refusal.value.request_id


def test_the_client_loads_neither_torch_nor_the_servers_libraries(server, finished_job):
    script = f"""
import sys
from gerdq_core.client import Client
client = Client({server.url!r})
client.upload(edges={{"source": [1], "target": [2]}}, dry_run=True)
results = client.results({finished_job["id"]!r})
print(len(results.predictions()), len(results.model().classes), results.report().graph.nodes)
print(sorted({{"torch", "pydantic", "duckdb", "app"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "300 3 300\n[]\n"


def test_answers_in_parts_prove_a_threshold_whose_nodes_can_be_taken(client, server):
    results = client.wait(client.submit(server.upload(small_graph())["id"], backbone="linear", **QUICK), progress=False)
    estimate = results.threshold(0.6, class_name="c1")
    audit = results.draw_audit(**asdict(estimate.next_audit))
    for part in (audit.nodes[::2], audit.nodes[1::2]):
        progress = results.add_answers(audit, {node: f"c{int(node[1:]) % 3}" for node in part})

    proven = results.threshold(0.6, class_name="c1")

    assert (progress.missing, proven.certified, next(results.audits()).n_answered) == (0, True, audit.size)
    taken = results.accepted(proven)["id"].str[1:].astype(int)
    assert len(taken) == proven.accepted and (taken % 3 == 1).mean() >= 0.6
    with pytest.raises(ApiError, match="ask for it again"):
        results.accepted(replace(proven, threshold=0.123))
    assert results.add_review_answers({"n200": "toys", "n201": float("nan")}).new_classes == {"toys": 1}
    assert results.review_answers() == {"n200": "toys"}
