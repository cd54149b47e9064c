import csv
import io
import json

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp

from gerdq_core.pipeline.model import Model
from tests.uploads import QUICK, small_graph, table


@pytest.fixture
def fetch(server, finished_job):
    return lambda name, status=200, **request: server.call(
        "GET", f"/jobs/{finished_job['id']}/{name}", status, **request
    )


def test_a_finished_job_shows_its_whole_config_and_times(finished_job):
    assert finished_job["progress"] == {"stage": "succeeded", "fraction": 1}
    assert finished_job["config"]["preset"] == "default"
    assert finished_job["config"]["training"]["folds"] == 5
    assert finished_job["created_at"] <= finished_job["started_at"] < finished_job["finished_at"]
    assert (finished_job["attempt"], finished_job["error"]) == (1, None)


def test_every_listed_artifact_downloads(server, finished_job):
    assert set(finished_job["artifacts"]) >= {"predictions", "edges", "adjacency", "model", "report", "report.html"}
    for path in finished_job["artifacts"].values():
        assert len(server.call("GET", path).content) > 1000


def test_predictions_follow_the_node_table_and_find_the_classes(server, finished_job):
    rows = server.table(finished_job["id"], "predictions")

    assert list(rows[0]) == ["id", "predicted", "confidence", "p_unknown", "prob_c0", "prob_c1", "prob_c2"]
    assert [row["id"] for row in rows] == [f"n{k}" for k in range(300)]
    assert np.mean([row["predicted"] == f"c{k % 3}" for k, row in enumerate(rows)]) > 0.9


def test_edges_follow_the_upload_and_agree_with_the_adjacency(server, finished_job, fetch):
    uploaded = list(csv.reader(io.StringIO(small_graph()["edges"][1].decode())))[1:]
    rows = server.table(finished_job["id"], "edges")
    expected = np.zeros((300, 300))
    for row in rows:
        a, b = int(row["source"][1:]), int(row["target"][1:])
        expected[a, b] = expected[b, a] = float(row["weight"])

    assert [[row["source"], row["target"]] for row in rows] == uploaded
    np.testing.assert_allclose(sp.load_npz(io.BytesIO(fetch("adjacency").content)).toarray(), expected)


def test_parquet_holds_the_same_numbers_as_csv(server, finished_job, fetch):
    response = fetch("predictions", params={"format": "parquet"})

    assert response.headers["content-disposition"] == 'attachment; filename="predictions.parquet"'
    confidence = [float(row["confidence"]) for row in server.table(finished_job["id"], "predictions")]
    assert pq.read_table(io.BytesIO(response.content))["confidence"].to_pylist() == confidence


def test_each_representation_has_an_etag_of_its_own(fetch):
    names = ["edges", "edges?exact=true", "edges?format=parquet", "report", "plots/reliability.svg", "model"]
    tags = [fetch(name).headers["etag"] for name in names]

    assert len(set(tags)) == len(names)
    for name, tag in zip(names, tags, strict=True):
        assert fetch(name, 304, headers={"If-None-Match": f'"other", W/{tag}'}).content == b""
    fetch("edges", 200, headers={"If-None-Match": tags[1]})


def test_plots_come_in_both_formats_and_a_wrong_name_lists_the_right_ones(fetch):
    assert "reliability" in fetch("plots").json()
    assert fetch("plots/reliability.png").content.startswith(b"\x89PNG")
    assert fetch("plots/entropy").content.startswith(b"\x89PNG")
    assert b"<svg" in fetch("plots/reliability.svg").content
    assert "reliability" in fetch("plots/nonesuch.png", 404).json()["detail"]


def test_only_the_job_process_loads_torch(server, fetch):
    def has_torch(process):
        return any("libtorch" in region.path for region in process.memory_maps())

    fetch("report.html")

    assert has_torch(server.job_process())
    assert not has_torch(psutil.Process(server.pid))


def test_the_model_download_loads(fetch):
    assert Model.load(io.BytesIO(fetch("model").content)).classes == ("c0", "c1", "c2")


def test_a_score_job_applies_the_model_to_a_newer_graph(server, finished_job):
    newer = small_graph(labelled=0)
    newer["nodes"] = ("nodes.csv", newer["nodes"][1] + b"newcomer," + b",0" * 8 + b"\n")

    job = server.run("score", job_id=finished_job["id"], graph_id=server.upload(newer)["id"])

    assert (job["kind"], job["source_job_id"]) == ("score", finished_job["id"])
    assert server.get(f"/jobs/{job['id']}/report")["drift"]["new_nodes"] == 1
    assert len(server.table(job["id"], "predictions")) == 301


def test_a_calibrate_job_measures_uploaded_scores_and_keeps_formulas_as_text(server):
    ids = ["=1+1", "-5", "007", "7"]
    nodes = table(["id", "label", "split"], zip(ids, "aaab", ["test"] * 4, strict=True))
    graph = server.upload({"nodes": ("n.csv", nodes), "edges": ("e.csv", table(["source", "target"], [ids[:2]]))})["id"]
    scores = table(["id", "b", "a"], [("7", 0, 1), *((node, 0.08, 0.92) for node in ids[:3])])
    stored = server.call(
        "POST", f"/graphs/{graph}/scores", 201, files={"scores": ("s.csv", scores)}, data={"kind": "probs"}
    ).json()

    job = server.run("calibrate", graph_id=graph, scores_id=stored["id"], calibrator="none", open_world=False)["id"]

    # One bin, with accuracy 0.75 and mean confidence 0.94.
    assert server.get(f"/jobs/{job}/report")["metrics"]["ece"] == pytest.approx(0.19, abs=1e-4)
    assert [row["id"] for row in server.table(job, "predictions")] == ["'=1+1", "-5", "007", "7"]
    assert [row["id"] for row in server.table(job, "predictions", exact=True)] == ids
    assert "has no edges" in server.call("GET", f"/jobs/{job}/edges", 404).json()["detail"]
    assert server.get(f"/graphs/{graph}/scores")["items"] == [stored]


def test_events_follow_a_job_to_its_end_and_deleting_it_frees_its_storage(server, finished_job):
    before = server.metric("gerdq_stored_bytes")
    job = server.submit(graph_id=finished_job["graph_id"], **QUICK)

    with server.http.stream("GET", f"/jobs/{job}/events") as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        events = [json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:")]

    assert events[0]["state"] in ("queued", "running")
    assert events[-1] == server.finish(job)
    fractions = [event["progress"]["fraction"] for event in events]
    assert fractions == sorted(fractions)
    assert server.metric("gerdq_stored_bytes") > before
    server.call("DELETE", f"/jobs/{job}", 204)
    assert server.metric("gerdq_stored_bytes") == before
    server.call("GET", f"/jobs/{job}/events", 404)
