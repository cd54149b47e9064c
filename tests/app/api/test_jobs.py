import json

import pytest

from tests.uploads import small_graph


@pytest.fixture(scope="module")
def api(idle_server):
    return idle_server


@pytest.fixture(scope="module")
def graph(api):
    return api.upload(small_graph())["id"]


def test_a_preset_fills_in_only_what_the_request_leaves_out(api, graph):
    response = api.call(
        "POST", "/jobs/gerdq", 202, json={"graph_id": graph, "preset": "reference", "gerdq": {"hops": 1}}
    )
    job = response.json()

    assert api.get(response.headers["location"]) == job
    assert (job["state"], job["started_at"], job["artifacts"]) == ("queued", None, {})
    config = job["config"]
    assert (config["calibrator"], config["open_world"], config["training"]["epochs"]) == ("none", False, 400)
    assert (config["gerdq"]["episodes"], config["gerdq"]["hops"]) == (30, 1)


def test_a_jobs_config_can_be_sent_again_as_it_is(api, graph):
    config = api.get(f"/jobs/{api.submit(graph_id=graph, backbone='sage', seed=3)}")["config"]

    assert api.get(f"/jobs/{api.submit(graph_id=graph, **config)}")["config"] == config


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        ({"backbone": "nonesuch"}, 422, "'gcn', 'sage'"),
        ({"sede": 1}, 422, "no field 'sede'"),
        ({"gerdq": {"episode": 1}}, 422, "no field 'gerdq.episode'"),
        ({"gerdq": {"episodes": 0}}, 422, "gerdq.episodes: Input should be greater than or equal to 1, not 0"),
        ({"seed": True}, 422, "seed"),
        ({"open_world": "no"}, 422, "open_world"),
        ({"gerdq": {"low_weight": float("nan")}}, 422, "low_weight"),
        ({"unknown_classes": ["nonesuch"]}, 422, '"nonesuch"'),
        ({"unknown_classes": ["\ud800"]}, 422, "unknown_classes"),
        ({"unknown_classes": ["c0", "c1"]}, 422, "one known class"),
        ({"labels_id": "nonesuch"}, 404, "has no labels 'nonesuch'"),
        ({"graph_id": "\0"}, 404, "There is no graph"),
    ],
)
def test_a_request_that_cannot_succeed_is_refused_at_once(api, graph, body, status, said):
    before = api.get("/jobs")
    request = {"content": json.dumps({"graph_id": graph} | body), "headers": {"Content-Type": "application/json"}}

    assert said in api.call("POST", "/jobs/gerdq", status, **request).json()["detail"]
    assert api.get("/jobs") == before


def test_a_graph_without_labels_is_refused(api):
    body = {"graph_id": api.upload(small_graph(labelled=0))["id"]}

    assert "no labels" in api.call("POST", "/jobs/gerdq", 422, json=body).json()["detail"]


def test_a_body_that_is_not_json_is_told_so(api, graph):
    as_curl_sends_it = api.call("POST", "/jobs/gerdq", 422, data={"graph_id": graph})
    broken = api.call("POST", "/jobs/gerdq", 422, content="{", headers={"Content-Type": "application/json"})

    assert "Content-Type: application/json" in as_curl_sends_it.json()["detail"]
    assert "not JSON" in broken.json()["detail"]


def test_a_repeated_key_gives_the_first_job_unless_the_request_differs(api, graph):
    def send(status, **body):
        return api.call("POST", "/jobs/gerdq", status, json=body, headers={"Idempotency-Key": "monday"}).json()

    first = send(202, graph_id=graph, seed=1)

    assert send(202, seed=1, graph_id=graph)["id"] == first["id"]
    assert first["id"] in send(422, graph_id=graph, seed=2)["detail"]


@pytest.mark.parametrize("name", ["edges", "adjacency", "predictions", "report", "report.html", "plots/entropy.png"])
def test_results_of_an_unfinished_job_are_409(api, graph, name):
    assert "is queued" in api.call("GET", f"/jobs/{api.submit(graph_id=graph)}/{name}", 409).json()["detail"]


def test_only_a_job_that_has_succeeded_can_be_applied(api, graph):
    api.call("POST", "/jobs/score", 409, json={"graph_id": graph, "job_id": api.submit(graph_id=graph)})


def test_a_job_is_deleted_only_once_it_has_ended_and_cancelling_twice_is_harmless(api, graph):
    job = api.submit(graph_id=graph)
    api.call("DELETE", f"/jobs/{job}", 409)

    cancelled = api.call("POST", f"/jobs/{job}/cancel").json()

    assert api.call("POST", f"/jobs/{job}/cancel").json() == cancelled
    assert api.get("/jobs", graph_id=graph, state="cancelled")["items"] == [cancelled]
    api.call("DELETE", f"/jobs/{job}", 204)
    api.call("GET", f"/jobs/{job}", 404)


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        ({"text_encoder": "some/encoder"}, "GERDQ_TEXT_ENCODERS"),
        ({"age_column": "joined"}, "no column of numbers or dates"),
        ({"class_prior": {"c0": 0.5, "c1": 0.2, "c2": 0.2}}, "sum to 0.9"),
        ({"class_prior": {"c0": 0.5, "c1": 0.3, "fraud": 0.2}}, '"fraud"'),
    ],
)
def test_a_field_that_the_server_or_graph_cannot_meet_is_refused(idle_server, field, cause):
    body = {"graph_id": idle_server.upload(small_graph())["id"], **field}
    assert cause in idle_server.call("POST", "/jobs/gerdq", 422, json=body).json()["detail"]
