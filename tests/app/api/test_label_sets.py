import io
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

from gerdq_core.client import ApiError, Client
from tests.uploads import small_graph

FILES = {
    "nodes": ("nodes.csv", b"id,label,split\na,ok,train\nb,bad,test\n=c,,\nd,,\n"),
    "edges": ("edges.csv", b"source,target\na,b\n"),
}
MORE = {"labels": ("more.csv", b"id,label\n=c,OK\nb,ok\n")}


@pytest.fixture
def api(idle_server):
    return idle_server


def test_labels_extend_a_base_and_the_download_reads_back_as_the_same_set(api):
    graph = api.upload(FILES)
    path, form = f"/graphs/{graph['id']}/labels", {"files": MORE, "data": {"base": graph["labels_id"]}}

    tried = api.call("POST", f"{path}?dry_run=true", 200, **form).json()
    assert len(api.get(path)["items"]) == 1
    response = api.call("POST", path, 201, **form)

    added = response.json()
    assert added | tried == added and api.get(response.headers["location"]) == added
    assert (added["labelled"], added["class_counts"], added["selected"]) == (3, {"ok": 3}, 1)
    assert added["changes"] == {"added": 1, "changed": 1, "unchanged": 0, "new_classes": []}
    stored = api.call("GET", f"{path}/{added['id']}/table?format=parquet", 200).content
    assert pq.read_table(io.BytesIO(stored)).to_pydict() == {
        "id": ["a", "b", "=c"],
        "label": ["ok", "ok", "ok"],
        "split": ["train", "test", "train"],
        "selected": [False, False, True],
    }
    text = api.call("GET", f"{path}/{added['id']}/table", 200).content
    again = api.call("POST", path, 201, files={"labels": ("labels.csv", text)}).json()
    assert b"'=c" in text and api.call("GET", f"{path}/{again['id']}/table", 200).content == text


@pytest.fixture
def client(api):
    with Client(api.url) as connected:
        yield connected


@pytest.fixture
def graph(client):
    """Twenty nodes in a row, of which the first ten are labelled."""
    return client.upload(edges={"source": range(19), "target": range(1, 20)}, labels=dict.fromkeys(range(10), "ok"))


def test_a_set_that_leaves_out_most_labels_is_refused_until_the_caller_says_what_is_meant(client, graph):
    more = {10: "bad", 11: "bad"}

    with pytest.raises(ApiError, match=r"leave out 10 of the 10 labels.*base=newest.*replace=true") as refusal:
        client.upload_labels(graph, more)
    assert (refusal.value.status, client.graph(graph)) == (422, graph)

    assert client.upload_labels(graph, more, base="newest").class_counts == {"bad": 2, "ok": 10}
    assert "leaves out 2 of the 12" in client.upload_labels(graph, dict.fromkeys(range(10), "new")).warnings[-1]
    assert client.upload_labels(graph, more, replace=True).class_counts == {"bad": 2}


@pytest.mark.parametrize("first", [{10: "bad"}, {0: "bad"}], ids=["an addition", "a correction"])
def test_extending_an_older_set_does_not_undo_the_newest_unasked(client, graph, first):
    client.upload_labels(graph, first, base=graph.labels_id)

    with pytest.raises(ApiError, match=r"no longer the newest.* 1 of the"):
        client.upload_labels(graph, {11: "bad"}, base=graph.labels_id)

    assert client.upload_labels(graph, first | {11: "bad"}, base=graph.labels_id).class_counts["bad"] == 2
    assert client.upload_labels(graph, {12: "bad"}, base=graph.labels_id, replace=True).class_counts["bad"] == 1


def test_of_people_who_add_labels_at_once_each_is_kept_or_told(client, graph):
    def is_stored(node, base):
        try:
            return bool(client.upload_labels(graph, {node: "bad"}, base=base))
        except ApiError as refusal:
            assert refusal.status == 422
            return False

    with ThreadPoolExecutor(2) as people:
        assert sum(people.map(is_stored, range(10, 14), [graph.labels_id] * 4)) == 1
        assert all(people.map(is_stored, range(14, 20), ["newest"] * 6))

    assert client.graph(graph).labelled == 17


def test_a_sample_that_missed_the_newer_nodes_is_not_downloaded_as_random(api):
    graph = api.upload(FILES | {"nodes": ("nodes.csv", b"id,label,split\na,ok,train\nb,bad,random\nc,,\n")})
    version = api.call("POST", f"/graphs/{graph['id']}/versions", 201, files={"nodes": ("n.csv", b"id\nd\n")}).json()

    before, after = (
        api.call("GET", f"/graphs/{each['id']}/labels/{each['labels_id']}/table", 200).text.replace('"', "").split()
        for each in (graph, version)
    )

    assert before == ["id,label,split", "a,ok,train", "b,bad,random"]
    assert after == ["id,label,split,selected", "a,ok,train,false", "b,bad,val,true"]


def test_a_base_of_another_graph_is_not_found(api):
    first, second = api.upload(FILES), api.upload(FILES)
    api.call("POST", f"/graphs/{first['id']}/labels", 404, files=MORE, data={"base": second["labels_id"]})


def test_a_set_is_deleted_with_its_storage_unless_a_job_names_it(api):
    graph = api.upload(small_graph())
    path, size = f"/graphs/{graph['id']}/labels", api.metric("gerdq_stored_bytes")
    job = api.submit(graph_id=graph["id"])
    added = api.call("POST", f"{path}?replace=true", 201, files={"labels": ("l.csv", b"id,label\nn1,x\n")}).json()

    api.call("POST", f"/jobs/{job}/cancel")
    assert job in api.call("DELETE", f"{path}/{graph['labels_id']}", 409).json()["detail"]
    api.call("DELETE", f"{path}/{added['id']}", 204)

    api.call("GET", f"{path}/{added['id']}/table", 404)
    assert (api.get(f"/graphs/{graph['id']}"), api.metric("gerdq_stored_bytes")) == (graph, size)


def test_the_warning_about_no_labels_goes_once_there_are_some(api):
    graph = api.upload({"edges": FILES["edges"]})
    api.call("POST", f"/graphs/{graph['id']}/labels", 201, files={"labels": ("l.csv", b"id,label\na,x\n")})
    assert graph["warnings"][-1].startswith("No node has a label")
    assert api.get(f"/graphs/{graph['id']}")["warnings"] == graph["warnings"][:-1]


def test_a_single_score_column_takes_its_other_class_from_the_labels(api):
    graph = api.upload(FILES | {"nodes": ("nodes.csv", b"id,label\na,ok\nb,bad\n")})
    form = {"files": {"scores": ("s.csv", b"id,p\na,0.1\nb,0.7\n")}, "data": {"kind": "probs", "positive_class": "bad"}}
    assert api.call("POST", f"/graphs/{graph['id']}/scores", 201, **form).json()["classes"] == ["bad", "ok"]
