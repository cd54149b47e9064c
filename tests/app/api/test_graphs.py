import pytest

from tests.uploads import small_graph, table

EDGES = {"edges": ("edges.csv", table(["source", "target"], [("a", "b"), ("b", "a"), ("c", "c")]))}


@pytest.fixture
def api(idle_server):
    return idle_server


def test_an_upload_is_counted_described_and_found_at_its_location(api):
    response = api.call("POST", "/graphs", 201, files=small_graph(), data={"name": "Müller <b>"})
    graph = response.json()

    rows = small_graph()["edges"][1].count(b"\n") - 1
    assert (graph["nodes"], graph["edges"], graph["features"], graph["labelled"]) == (300, rows, 8, 120)
    assert (graph["name"], graph["classes"]) == ("Müller <b>", ["c0", "c1", "c2"])
    roles = {(column["file"], column["name"]): column["role"] for column in graph["columns"]}
    assert (roles["nodes.csv", "label"], roles["edges.csv", "source"]) == ("label", "source")
    assert api.get(response.headers["location"]) == graph


def test_a_graph_without_labels_has_none_and_takes_its_files_name(api):
    graph = api.upload(EDGES)

    assert (graph["name"], graph["nodes"], graph["edges"]) == ("edges.csv", 3, 3)
    assert (graph["labelled"], graph["classes"], graph["labels_id"]) == (0, [], None)


def test_a_dry_run_gives_the_same_reply_and_stores_nothing(api):
    stored, size = api.upload(small_graph()), api.metric("gerdq_stored_bytes")

    tried = api.call("POST", "/graphs?dry_run=true", 200, files=small_graph()).json()

    assert tried == stored | dict.fromkeys(["id", "labels_id", "created_at"])
    assert api.get("/graphs", limit=1)["items"] == [stored]
    assert api.metric("gerdq_stored_bytes") == size


def test_a_file_field_left_blank_in_a_browser_is_no_file(api):
    request = api.http.build_request("POST", "/graphs", files=EDGES | {"nodes": ("blank", b"")})
    body = request.read().replace(b'filename="blank"', b'filename=""')

    reply = api.call("POST", "/graphs", 201, content=body, headers={"Content-Type": request.headers["content-type"]})

    assert reply.json()["nodes"] == 3


@pytest.mark.parametrize(
    ("request_", "said"),
    [
        ({"files": EDGES | {"nodes": ("nodes.csv", b"id\na\nb\n")}}, "edges.csv, line 4"),
        ({"files": EDGES | {"node": ("nodes.csv", b"id\na\n")}}, "no field 'node'"),
        ({"files": EDGES, "params": {"dryrun": "true"}}, "no parameter 'dryrun'; this route takes dry_run"),
        ({"files": EDGES, "data": {"options": "{"}}, "options is not JSON"),
        ({"files": EDGES, "data": {"options": "[]"}}, "options must be a JSON object"),
        ({"files": EDGES, "data": {"options": '{"id_colum": "x"}'}}, "no setting 'id_colum'"),
        ({"data": {"edges": "edges.csv"}}, "edges must be a file"),
        ({"data": {"name": "empty"}}, "edges"),
        ({"json": {"edges": []}}, "multipart"),
    ],
)
def test_a_bad_upload_names_its_cause_and_stores_nothing(api, request_, said):
    before = api.get("/graphs"), api.metric("gerdq_stored_bytes")

    response = api.call("POST", "/graphs", 422, **request_)

    assert response.headers["content-type"] == "application/problem+json"
    assert said in response.json()["detail"]
    assert (api.get("/graphs"), api.metric("gerdq_stored_bytes")) == before


def test_a_new_label_set_becomes_the_graphs_newest_and_the_old_one_stays(api):
    graph = api.upload(small_graph())
    labels = table(["id", "label"], [("n9", "x"), ("n1", "y"), ("n5", "x")])
    path = f"/graphs/{graph['id']}/labels?replace=true"

    added = api.call("POST", path, 201, files={"labels": ("l.csv", labels)}).json()

    assert (added["labelled"], added["classes"]) == (3, ["x", "y"])
    assert api.get(f"/graphs/{graph['id']}")["labels_id"] == added["id"]
    assert [item["id"] for item in api.get(f"/graphs/{graph['id']}/labels")["items"]] == [
        added["id"],
        graph["labels_id"],
    ]
    for asked, used in ({}, added["id"]), ({"labels_id": graph["labels_id"]}, graph["labels_id"]):
        assert api.get(f"/jobs/{api.submit(graph_id=graph['id'], **asked)}")["labels_id"] == used


def test_pages_run_from_the_newest_without_gaps_while_graphs_come_and_go(api):
    ids = [api.upload(EDGES)["id"] for _ in range(4)]

    first = api.get("/graphs", limit=2)
    api.upload(EDGES)
    api.call("DELETE", f"/graphs/{ids[2]}", 204)
    second = api.get("/graphs", limit=2, cursor=first["next_cursor"])

    assert [graph["id"] for graph in first["items"] + second["items"]] == ids[::-1]
    assert api.get("/graphs", limit=1000)["next_cursor"] is None


def test_deleting_waits_for_unfinished_jobs_then_takes_them_along_and_frees_the_storage(api):
    before = api.metric("gerdq_stored_bytes")
    graph = api.upload(small_graph())["id"]
    job = api.submit(graph_id=graph)

    assert job in api.call("DELETE", f"/graphs/{graph}", 409).json()["detail"]
    api.call("POST", f"/jobs/{job}/cancel")
    api.call("DELETE", f"/graphs/{graph}", 204)

    api.call("GET", f"/graphs/{graph}", 404)
    api.call("GET", f"/jobs/{job}", 404)
    assert api.metric("gerdq_stored_bytes") == before


@pytest.mark.parametrize("path", ["/graphs/nonesuch", "/graphs/%00/labels", "/jobs/%ff%00", "/nonesuch"])
def test_what_does_not_exist_is_a_404_problem(api, path):
    problem = api.call("GET", path, 404).json()

    assert (problem["status"], problem["title"]) == (404, "Not Found")
    assert problem["detail"].startswith("There is no")


def test_unsorted_files_are_sorted_and_a_refusal_lists_their_columns(api):
    nodes, edges = ("ledger.csv", b"id,type\na,user\nb,shop\n"), ("x.csv", b"payer,payee,amount\na,b,5\n")

    graph = api.call("POST", "/graphs", 201, files=[("files", edges), ("files", nodes)]).json()
    problem = api.call("POST", "/graphs", 422, files=[("files", edges)]).json()

    assert graph["files"] == [{"name": "ledger.csv", "part": "nodes"}, {"name": "x.csv", "part": "edges"}]
    assert (graph["node_types"], graph["edge_features"]) == ({"shop": 1, "user": 1}, 1)
    assert graph["questions"][0]["choices"][0]["options"] == {"source_column": "payer", "target_column": "payee"}
    assert problem["columns"][2] == {"file": "x.csv", "part": "edges", "name": "amount"}
