from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from uuid import uuid4

import pytest

from gerdq_core.client import ApiError, Client

NODES = {"user": ["a", "b", "c"], "status": ["ok", "bad", None], "zip": [10, 20, 10]}
EDGES = {"source": ["a", "b"], "target": ["b", "c"]}
OPTIONS = {"id_column": "user", "label_column": "status", "category_columns": ["zip"]}


@pytest.fixture
def client(server):
    with Client(server.url) as connected:
        yield connected


def test_a_version_has_its_lineage_and_the_newest_labels_and_outlives_its_parents(client, tmp_path):
    first = client.upload(nodes=NODES, edges=EDGES, name=(name := uuid4().hex), tags=["day 1"], **OPTIONS)
    client.upload_labels(first, {"c": "ok"}, base=first.labels_id)
    change = {"nodes": {"user": ["d"], "zip": [30]}, "edges": {"source": ["d"], "target": ["a"]}}
    preview = client.upload_version(first, **change, dry_run=True)
    second = client.upload_version(first, **change)
    third = client.upload_version(second, remove_nodes={"user": ["b"]})
    assert replace(second, id=None, labels_id=None, created_at=None) == preview
    assert (second.nodes, second.edges, second.features, second.labelled, second.changes.nodes_added) == (4, 3, 3, 3, 1)
    assert [each.id for each in client.versions(second)] == [third.id, second.id, first.id]

    client.delete_graph(first), client.delete_graph(second)
    fourth = client.upload_version(third, labels={"d": "bad"})

    assert [(each.version, each.parent_id) for each in client.versions(third)] == [(4, third.id), (3, second.id)]
    assert client.graph(third) == third and next(client.graphs(name=name)) == fourth
    labels = client.save_labels(fourth, fourth.labels_id, tmp_path / "labels.csv").read_text()
    assert [row.replace('"', "").split(",")[:2] for row in labels.split()[1:]] == [
        ["a", "ok"],
        ["c", "ok"],
        ["d", "bad"],
    ]
    alike = client.upload(nodes=NODES, edges=EDGES, like=fourth)
    assert (alike.features, alike.labelled, alike.like_id, alike.parent_id) == (2, 2, fourth.id, None)


def test_graphs_are_found_by_name_and_tags(client):
    tag = uuid4().hex
    one, other = (client.upload(edges=EDGES, tags=tags) for tags in ([tag, "x"], [tag]))

    assert [each.id for each in client.graphs(tags=tag)] == [other.id, one.id]
    assert list(client.graphs(tags=[tag, "x"])) == [one]
    assert client.rename_graph(one, tag) == replace(one, name=tag) == next(client.graphs(name=tag))
    assert client.rename_graph(other, tags=[]).tags == () and len(list(client.graphs(tags=tag))) == 1


def test_an_upload_with_a_key_is_stored_once(client):
    key = uuid4().hex
    with ThreadPoolExecutor(3) as pool:
        graphs = list(pool.map(lambda _: client.upload(edges=EDGES, name=key, idempotency_key=key), range(3)))
    graph = graphs[0]
    assert graphs == [graph] * 3 and list(client.graphs(name=key)) == [graph]
    scores = {"id": ["a", "b", "c"], "x": [1, 0, 2], "y": [0, 1, 0]}
    for upload in (
        lambda: client.upload_labels(graph, {"a": "x", "b": "y"}, idempotency_key=key),
        lambda: client.upload_scores(graph, scores, kind="logits", idempotency_key=key),
        lambda: client.upload_version(graph, edges=EDGES, idempotency_key=f"{key}-2"),
    ):
        assert upload() == upload()
    with pytest.raises(ApiError, match="from a different request"):
        client.upload(edges=EDGES | {"target": ["c", "c"]}, name=key, idempotency_key=key)
