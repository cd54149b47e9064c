import csv
import io

import pytest

from tests.uploads import QUICK, small_graph, table


@pytest.fixture(scope="module")
def job(server):
    return server.run(graph_id=server.upload(small_graph())["id"], backbone="linear", **QUICK)


def labels_of(server, job):
    text = server.call("GET", f"/graphs/{job['graph_id']}/labels/{job['labels_id']}/table").text
    return {row["id"]: row for row in csv.DictReader(io.StringIO(text))}


def test_a_review_and_an_audit_become_the_next_jobs_labels(server, job):
    path = f"/jobs/{job['id']}"
    audit = server.call("POST", f"{path}/audits", 201, json={"size": 40}).json()
    answers = {node: f"c{int(node[1:]) % 3}" for node in audit["nodes"]} | {audit["nodes"][0]: "none of these"}
    server.call("PATCH", f"{path}/audits/{audit['id']}/labels", json={"answers": answers})
    reviewed = [f"n{k}" for k in range(120, 300) if f"n{k}" not in answers][:7]
    sheet = {"labels": ("review.csv", table(["id", "label"], [(node, "toys") for node in reviewed[:6]]))}
    server.call("POST", f"{path}/review/sheet", 422, files=sheet)
    server.call("POST", f"{path}/review/sheet", files=sheet, params={"accept_unrecognised": True})
    progress = server.call("PATCH", f"{path}/review/labels", json={"answers": {reviewed[6]: "unknown"}}).json()
    assert (progress["n_answered"], progress["new_classes"]) == (7, {"toys": 6})

    request = {"json": {"review": True, "audit_id": audit["id"]}, "headers": {"Idempotency-Key": f"again {path}"}}
    first, repeat = (server.call("POST", f"{path}/rerun", 202, **request).json() for _ in range(2))
    again = server.finish(first["id"])

    assert (repeat["id"], again["rerun_of"], again["config"]) == (first["id"], job["id"], job["config"])
    assert len(server.get(f"/graphs/{job['graph_id']}/labels")["items"]) == 2
    labels = labels_of(server, again)
    assert {node: row["label"] for node, row in labels.items() if row["split"] == "random"} == answers
    assert {node for node, row in labels.items() if row["selected"] == "true"} == set(reviewed)
    assert len(labels) == 120 + 40 + 7
    report = server.get(f"/jobs/{again['id']}/report")
    assert [(row["name"], row["added"]) for row in report["classes"]][2:] == [("c2", False), ("toys", True)]
    assert report["audit"] is None and not report["acceptance"]["target"]["certified"]
    assert any('"toys" was not learned' in line for line in report["summary"])
    later = server.call("POST", f"/jobs/{again['id']}/audits", 201, json={"size": 1000}).json()
    # Without open_world, the job learns nothing from a node of no known class.
    assert set(later["nodes"]) & set(labels) == {audit["nodes"][0], reviewed[6]}

    compared = server.get(f"{path}/comparison", **{"with": again["id"]})
    assert [(row["what"], row["first"][:3], row["second"][:3]) for row in compared["differences"]] == [
        ("labels", "120", "167")
    ]
    assert (compared["evaluated_on"], compared["n"], compared["shared_nodes"]) == ("cross-validation", 120, 135)


@pytest.mark.parametrize(
    ("body", "status"),
    [({}, 422), ({"audit_id": "nonesuch"}, 404), ({"settings": {"sede": 1}}, 422), ({"settings": {"seed": "x"}}, 422)],
)
def test_a_rerun_that_cannot_work_is_refused(server, job, body, status):
    server.call("POST", f"/jobs/{job['id']}/rerun", status, json=body)


def test_a_refused_rerun_leaves_no_label_set(server, job):
    path, sets = f"/jobs/{job['id']}", f"/graphs/{job['graph_id']}/labels"
    before = server.get(sets)
    server.call("PATCH", f"{path}/review/labels", json={"answers": {"n0": "c0"}})
    server.call("POST", f"{path}/rerun", 422, json={"review": True, "settings": {"unknown_classes": ["nonesuch"]}})
    server.call("PATCH", f"{path}/review/labels", json={"answers": {"n0": None}})
    assert server.get(sets) == before
