import csv
import io

import pyarrow.parquet as pq
import pytest

from tests.uploads import table

IDS = ["a/b", "=1+1", "50% ?#é", *(f"n{k}" for k in range(3, 400))]
UNKNOWN = set(IDS[340:])


@pytest.fixture
def fresh_job(server, job):
    """The same job again, on which no audit has spent any risk."""
    again = server.call("POST", f"{job}/rerun", 202, json={"settings": {"seed": 0}}).json()["id"]
    return f"/jobs/{server.finish(again)['id']}"


@pytest.fixture(scope="module")
def job(server):
    """Measures given scores: 299 sure nodes, one that is torn, and 100 unsure ones. Only the last has a label."""
    chance = [0.999 - k / 30_000 for k in range(299)] + [0.51] + [0.7 - k / 2000 for k in range(100)]
    nodes = table(["id", "label", "split"], [(node, "", "") for node in IDS[:-1]] + [(IDS[-1], "no", "test")])
    edges = table(
        ["source", "target", "weight"], [("a/b", "n3", 1), ("n3", "a/b", 2), ("a/b", "a/b", 1), ("n4", "a/b", 4)]
    )
    graph = server.upload({"nodes": ("nodes.csv", nodes), "edges": ("edges.csv", edges)})["id"]
    scores = table(["id", "@yes", "no"], [(node, p, 1 - p) for node, p in zip(IDS, chance, strict=True)])
    form = {"files": {"scores": ("scores.csv", scores)}, "data": {"kind": "probs"}}
    scores_id = server.call("POST", f"/graphs/{graph}/scores", 201, **form).json()["id"]
    done = server.run("calibrate", graph_id=graph, scores_id=scores_id, calibrator="none", open_world=False)
    return f"/jobs/{done['id']}"


def draw(server, job, **body):
    return server.call("POST", f"{job}/audits", 201, json=body).json()


def answer(server, job, audit, rows=None, status=200, **params):
    if rows is None:
        rows = [(node, "other" if node in UNKNOWN else "@yes") for node in audit["nodes"]]
    files = {"labels": ("answers.csv", table(["id", "label"], rows))}
    return server.call("POST", f"{job}/audits/{audit['id']}/labels", status, files=files, params=params).json()


def test_an_audit_certifies_a_threshold_that_holds_in_the_download(server, job):
    before = server.call("GET", f"{job}/report").headers["etag"]
    audit = draw(server, job, size=300, seed=0)
    outcome = answer(server, job, audit)
    assert (outcome["n"], outcome["missing"], outcome["warnings"]) == (300, 0, [])
    assert outcome["metrics"]["unknown"] == len(UNKNOWN & set(audit["nodes"]))

    found = server.get(f"{job}/threshold", precision=0.95)
    rows = server.table(job.removeprefix("/jobs/"), "predictions", exact=True)
    accepted = [row["id"] for row in rows if float(row["confidence"]) >= found["threshold"]]
    assert (found["certified"], found["audit_id"], found["accepted"]) == (True, audit["id"], len(accepted))
    assert len(accepted) > 300 and len(UNKNOWN & set(accepted)) <= 0.05 * len(accepted)

    report = server.call("GET", f"{job}/report")
    assert report.headers["etag"] != before
    assert report.json()["acceptance"]["target"] == found
    assert report.json()["open_world"]["metrics"] == outcome["metrics"]


def test_the_newest_answered_audit_counts_never_the_most_favourable(server, fresh_job):
    job = fresh_job
    good, bad, unanswered = (draw(server, job, size=100, min_confidence=0.9, seed=7) for _ in range(3))
    assert good["nodes"] == bad["nodes"] and not UNKNOWN & set(good["nodes"])
    answer(server, job, bad, [(node, "no") for node in bad["nodes"]])
    answer(server, job, good)
    assert not server.get(f"{job}/threshold")["certified"]
    assert server.get(f"{job}/report")["audit"]["id"] == bad["id"]
    assert server.get(f"{job}/threshold", audit_id=good["id"])["certified"]
    server.call("GET", f"{job}/threshold", 409, params={"audit_id": unanswered["id"]})

    answer(server, job, bad, replace=True)
    assert server.get(f"{job}/report")["acceptance"]["target"]["certified"]
    first = server.get(f"{job}/audits", limit=2)
    assert [(one["id"], one["answered"]) for one in first["items"]] == [(unanswered["id"], False), (bad["id"], True)]
    assert server.get(f"{job}/audits", cursor=first["next_cursor"])["items"][0]["id"] == good["id"]


def test_five_labels_do_not_certify(server, fresh_job):
    job = fresh_job
    audit, other = draw(server, job, size=5, min_confidence=0.9), draw(server, job, size=5, min_confidence=0.9)
    assert audit["nodes"] != other["nodes"]
    answer(server, job, audit)
    refusal = server.get(f"{job}/threshold", audit_id=audit["id"])
    # The next attempt may take a risk of 0.05 / 4, and 0.95 ** 86 is the first power below that.
    assert (refusal["certified"], refusal["labels_needed"]) == (False, 86)
    follow_up = draw(server, job, **refusal["next_audit"])
    answer(server, job, follow_up)
    assert server.get(f"{job}/threshold")["certified"]


def test_the_sheet_comes_back_with_apostrophes_gaps_and_strays(server, job):
    audit = draw(server, job, size=1000, min_confidence=0.9989)
    path = f"{job}/audits/{audit['id']}"
    sheet = dict(list(csv.reader(io.StringIO(server.call("GET", f"{path}/sheet").text)))[1:])
    assert {"a/b", "'=1+1", "50% ?#é"} <= set(sheet) and set(sheet.values()) == {""}

    outcome = answer(server, job, audit, [("'=1+1", "'@yes"), ("a/b", "NO"), ("50% ?#é", ""), ("n399", "no")])
    assert (outcome["n"], outcome["missing"]) == (len(sheet), len(sheet) - 2)
    assert outcome["metrics"]["accuracy"] == 1 / len(sheet)
    assert len(outcome["warnings"]) == 3
    assert "none of the" in answer(server, job, audit, [("n399", "no")], 422)["detail"]
    assert server.get(path)["answers"] == {"=1+1": "@yes", "a/b": "NO"}


def test_sets_and_flags_use_the_newest_audit_of_all_nodes(server, job):
    whole = draw(server, job, size=200, seed=0)
    answer(server, job, whole)
    answer(server, job, draw(server, job, size=5, min_confidence=0.9))
    page = server.get(f"{job}/prediction-sets", limit=300)
    rest = server.get(f"{job}/prediction-sets", cursor=page["next_cursor"])
    items = page["items"] + rest["items"]
    assert page["certified"] and rest["next_cursor"] is None and [item["id"] for item in items] == IDS
    holds = ["@yes" in item["classes"] for item in items]
    assert sum(holds[:340]) / 340 == pytest.approx(0.9, abs=0.06)
    file = server.call("GET", f"{job}/prediction-sets", params={"format": "parquet"}).content
    assert pq.read_table(io.BytesIO(file))["in_@yes"].to_pylist() == holds
    assert server.call("GET", f"{job}/prediction-sets", params={"format": "csv"}).text.count("\n") == 401

    flags = server.get(f"{job}/unknown-flags", false_discovery_rate=0.2)
    flagged = {item["id"] for item in flags["items"]}
    assert flags["certified"] and flags["flagged"] == len(flagged) > 15
    assert UNKNOWN - set(whole["nodes"]) <= flagged <= set(IDS[299:]) - set(whole["nodes"])


def test_the_review_queue_names_the_torn_node(server, job):
    queue = server.get(f"{job}/review-queue")
    assert [(item["id"], item["reason"], item["runner_up"]) for item in queue["items"]] == [("n299", "torn", "no")]
    assert server.get(f"{job}/review-queue", reason="likely_unknown")["items"] == []


def test_a_node_with_any_id_and_its_merged_neighbours(server, job):
    node = server.get(f"{job}/nodes/a/b")
    assert node == server.get(f"{job}/nodes/a%2Fb")
    assert (node["predicted"], node["degree"]) == ("@yes", 2)
    assert node["probs"] == pytest.approx({"@yes": 0.999, "no": 0.001}, abs=1e-6)
    assert [(other["id"], other["weight"]) for other in node["neighbours"]] == [("n4", 4), ("n3", 1.5)]
    assert server.get(f"{job}/nodes/50%25%20%3F%23%C3%A9")["neighbours"] == []
    server.call("GET", f"{job}/nodes/a", 404)


def test_neighbours_have_the_multipliers_of_the_download(server, finished_job):
    rows = [
        row for row in server.table(finished_job["id"], "edges") if (row["source"] == "n0") != (row["target"] == "n0")
    ]
    expected = {row["source" if row["target"] == "n0" else "target"]: float(row["multiplier"]) for row in rows}
    node = server.get(f"/jobs/{finished_job['id']}/nodes/n0")
    assert {other["id"]: other["multiplier"] for other in node["neighbours"]} == expected
    assert node["label"] == "c0"


@pytest.mark.parametrize("body", [{"size": 0}, {"size": 5, "min_confidence": 1}, {"size": 5, "sede": 1}, {"size": "5"}])
def test_a_bad_audit_is_refused(server, job, body):
    server.call("POST", f"{job}/audits", 422, json=body)


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("threshold?precision=95", 422),
        ("threshold?delta=nan", 422),
        ("threshold?precison=0.9", 422),
        ("threshold?audit_id=nonesuch", 404),
        ("threshold?precision=0.999999&delta=1e-6", 200),
        ("threshold?precision=1e-6&delta=0.999999", 200),
        ("prediction-sets?coverage=0.999999", 200),
        ("unknown-flags?false_discovery_rate=1e-6", 200),
        ("review-queue?cursor=999999999", 200),
    ],
)
def test_odd_queries_get_an_answer(server, job, query, status):
    server.call("GET", f"{job}/{query}", status)
