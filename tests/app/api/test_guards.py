import gzip
import socket

import pytest

from tests.servers import Server, wait_for
from tests.uploads import small_graph, table

KEY = {"Authorization": "Bearer second"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, redis):
    limits = {"UPLOAD_BYTES": 100_000, "NODES": 300, "EDGES": 2000, "FEATURES": 8, "CLASSES": 3, "QUEUED_JOBS": 2}
    settings = {f"GERDQ_MAX_{name}": value for name, value in limits.items()} | {
        "GERDQ_API_KEYS": "first, second",
        "GERDQ_DATA_DIR": tmp_path_factory.mktemp("guarded"),
        "GERDQ_BROKER_URL": redis.url.removesuffix("0") + "2",
        "GERDQ_JOB_MEMORY_BYTES": 2 * 2**30,
    }
    with Server(**settings) as running:
        running.http.headers.update(KEY)
        yield running


def status_before_the_body(server, *headers):
    """The status that answers an upload's headers alone."""
    lines = ["POST /graphs HTTP/1.1", "Host: localhost", "Content-Type: multipart/form-data; boundary=x", *headers]
    with socket.create_connection((server.http.base_url.host, server.http.base_url.port), timeout=60) as client:
        client.sendall("\r\n".join([*lines, "", ""]).encode())
        return int(client.recv(100).split()[1])


def test_every_route_that_touches_data_needs_a_key(guarded):
    open_routes = set()
    for path, operations in guarded.get("/openapi.json")["paths"].items():
        for method, operation in operations.items():
            response = guarded.http.request(method, path, headers={"Authorization": ""})
            assert (response.status_code == 401) == ("security" in operation)
            open_routes |= {path} if response.status_code != 401 else set()

    assert open_routes == {"/health", "/ready"}
    guarded.call("GET", "/", headers={"Authorization": ""})


@pytest.mark.parametrize(
    ("header", "status"),
    [
        ("Bearer first", 200),
        ("bearer second", 200),
        ("Bearer firs", 401),
        ("Bearer first, second", 401),
        ("Bearer", 401),
        ("Basic first", 401),
        ("Bearer fïrst".encode(), 401),
    ],
)
def test_only_a_whole_key_is_accepted(guarded, header, status):
    response = guarded.call("GET", "/graphs", status, headers={"Authorization": header})

    assert response.headers.get("www-authenticate") == ("Bearer" if status == 401 else None)


def test_the_key_and_the_size_are_checked_before_the_body_is_read(guarded):
    assert status_before_the_body(guarded, "Content-Length: 5000") == 401
    assert status_before_the_body(guarded, "Content-Length: 100001", "Authorization: Bearer first") == 413


def test_a_body_of_undeclared_length_is_cut_off_at_the_limit(guarded):
    request = guarded.http.build_request("POST", "/graphs", files={"edges": ("e.csv", b"1,2\n" * 50_000)})
    headers = {"Content-Type": request.headers["content-type"]}

    response = guarded.call("POST", "/graphs", 413, content=iter([request.read()]), headers=headers)

    assert "GERDQ_MAX_UPLOAD_BYTES" in response.json()["detail"]


def test_a_json_body_has_a_small_limit_of_its_own(idle_server):
    response = idle_server.call("POST", "/jobs/gerdq", 413, json={"graph_id": "x" * 2**20})

    assert "not an upload" in response.json()["detail"]


def edges(pairs):
    return {"edges": ("edges.csv", table(["source", "target"], pairs))}


def nodes(header, rows):
    return edges([(0, 1)]) | {"nodes": ("nodes.csv", table(header, rows))}


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"edges": ("e.csv.gz", gzip.compress(b"source,target\n" + b"1,2\n" * 300_000))}, "1,000,000 bytes"),
        (edges([(k, k + 1) for k in range(300)]), "300 nodes"),
        (edges([(0, 1)] * 2001), "2,000 edges"),
        (nodes(["id", *"abcdefghi"], [[k, *range(k, k + 9)] for k in range(3)]), "8 features"),
        (nodes(["id", "label"], enumerate("abcd")), "3 classes"),
    ],
)
def test_input_past_a_limit_is_refused_with_the_limit(guarded, files, said):
    assert said in guarded.call("POST", "/graphs", 413, files=files).json()["detail"]


def test_a_full_queue_refuses_new_jobs_but_not_repeats(guarded):
    request = {"json": {"graph_id": guarded.upload(small_graph())["id"]}}
    first, _ = (guarded.call("POST", "/jobs/gerdq", 202, **request, headers={"Idempotency-Key": key}) for key in "ab")

    refused = guarded.call("POST", "/jobs/gerdq", 429, **request)

    assert "GERDQ_MAX_QUEUED_JOBS" in refused.json()["detail"]
    assert int(refused.headers["retry-after"]) > 0
    assert guarded.call("POST", "/jobs/gerdq", 202, **request, headers={"Idempotency-Key": "a"}).json() == first.json()
    guarded.call("POST", f"/jobs/{first.json()['id']}/cancel")
    guarded.call("POST", "/jobs/gerdq", 202, **request)


def test_a_job_that_cannot_fit_is_refused_where_the_memory_is_known(start_server):
    server = start_server(GERDQ_JOB_MEMORY_BYTES=2**20)

    response = server.call("POST", "/jobs/gerdq", 422, json={"graph_id": server.upload(small_graph())["id"]})

    assert "GiB" in response.json()["detail"]


@pytest.mark.parametrize(
    ("method", "headers", "status"),
    [
        ("GET", {"Host": "rebound.example:8000"}, 403),
        ("GET", {"Host": "localhost.example"}, 403),
        ("GET", {"Host": "localhost:8000"}, 200),
        ("GET", {"Host": "[::1]:8000"}, 200),
        ("GET", {"Host": "gerdq.internal"}, 200),
        ("POST", {"Origin": "https://other.example"}, 403),
        ("POST", {"Origin": "null"}, 403),
        ("POST", {"Host": "localhost:8000", "Origin": "http://localhost:8888"}, 403),
        ("POST", {"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 422),
        ("POST", {"Sec-Fetch-Site": "same-origin"}, 422),
        ("GET", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}, 403),
        ("GET", {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"}, 403),
        ("POST", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
        ("GET", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
    ],
)
def test_without_keys_another_site_can_neither_drive_nor_read_the_server(idle_server, method, headers, status):
    response = idle_server.call(method, "/graphs", status, headers=headers)

    assert "access-control-allow-origin" not in response.headers
    assert response.headers["x-content-type-options"] == "nosniff"


def test_logs_carry_request_and_job_ids_and_users_text_stays_inside_one_entry(idle_server):
    body = {"graph_id": idle_server.upload(small_graph())["id"]}
    job = idle_server.call("POST", "/jobs/gerdq", 202, json=body, headers={"X-Request-ID": "mine-1"}).json()["id"]
    refused = idle_server.call("GET", '/graphs/x%0A{"forged": 1}', 404, headers={"X-Request-ID": "not valid!"})

    def entries(request_id):
        return [entry for entry in idle_server.log() if entry.get("request_id") == request_id]

    assert refused.json()["request_id"] == refused.headers["x-request-id"] != "not valid!"
    (entry,) = wait_for("the log", lambda: entries(refused.headers["x-request-id"]))
    assert (entry["path"], entry["status"]) == ('/graphs/x\n{"forged": 1}', 404)
    assert entries("mine-1")[0]["job_id"] == job


def test_metrics_count_requests_by_route_not_by_path(idle_server):
    name = 'gerdq_http_requests_total{method="GET",route="/jobs/{job_id}",status="404"}'
    idle_server.call("GET", "/jobs/first", 404)
    before = idle_server.metric(name)

    idle_server.call("GET", "/jobs/second", 404)

    assert idle_server.metric(name) == before + 1
    queued = idle_server.get("/jobs", state="queued", limit=1000)["items"]
    assert idle_server.metric('gerdq_jobs{state="queued"}') == len(queued)
