import csv
import io
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pytest

from tests.jobs_by_hand import calibrated_job
from tests.stored import connect, plant_result
from tests.uploads import table

IDS = ["01150", "=1+1", "12345678901234567890", "José", ".", "HUB", "1e5", *(f"n{k}" for k in range(7, 200))]
NOTES = ["=HYPERLINK(1)", "two\nlines", "007", *(f"note {k}" for k in range(3, 200))]
BOOKS = set(IDS[:60])


@pytest.fixture(scope="module")
def inputs(server):
    """200 nodes with given scores that are all right. Only the last two have a label."""
    rows = [(node, "games" if k >= 198 else "", NOTES[k], "test" if k >= 198 else "") for k, node in enumerate(IDS)]
    links = [("HUB", node, k + 1, k) for k, node in enumerate(IDS[7:])]
    edges = table(["source", "target", "weight", "amount"], [*links, ("n199", "HUB", 193, "9.50")])
    nodes = table(["id", "label", "note", "split"], rows)
    graph = server.upload({"nodes": ("nodes.csv", nodes), "edges": ("edges.csv", edges)})["id"]
    chances = [0.99 - k / 1000 if node in BOOKS else 0.02 - k / 20_000 for k, node in enumerate(IDS)]
    scores = table(["id", "books", "games"], [(node, p, 1 - p) for node, p in zip(IDS, chances, strict=True)])
    form = {"files": {"scores": ("scores.csv", scores)}, "data": {"kind": "probs"}}
    return {"graph_id": graph, "scores_id": server.call("POST", f"/graphs/{graph}/scores", 201, **form).json()["id"]}


@pytest.fixture(scope="module")
def finished(server, inputs):
    return f"/jobs/{server.run('calibrate', **inputs, calibrator='none', open_world=False)['id']}"


@pytest.fixture
def job(server, finished):
    yield finished
    for audit in server.get(f"{finished}/audits")["items"]:
        server.call("DELETE", f"{finished}/audits/{audit['id']}", 204)


@pytest.fixture
def fresh_job(server, finished):
    """The same job again, on which no audit has spent any risk."""
    again = server.call("POST", f"{finished}/rerun", 202, json={"settings": {"seed": 0}}).json()["id"]
    return f"/jobs/{server.finish(again)['id']}"


def draw(server, job, **body):
    audit = server.call("POST", f"{job}/audits", 201, json=body).json()
    return f"{job}/audits/{audit['id']}", audit


def patch(server, path, answers, status=200):
    return server.call("PATCH", f"{path}/labels", status, json={"answers": answers}).json()


def truth(nodes):
    return {node: "books" if node in BOOKS else "games" for node in nodes}


def send(server, path, content, status=200, name="sheet.csv", **params):
    content = content if isinstance(content, bytes) else table(["id", "label"], content)
    return server.call("POST", f"{path}/sheet", status, files={"labels": (name, content)}, params=params).json()


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_simultaneous_answers_lose_nothing(kind, postgres, redis, start_server, tmp_path):
    url = f"sqlite:///{tmp_path}/gerdq.db" if kind == "sqlite" else postgres.create_database()
    db = connect(url)
    job = f"/jobs/{plant_result(db, calibrated_job(300, 60, 0))}"
    db.engine.dispose()
    server = start_server(GERDQ_DATABASE_URL=url, GERDQ_BROKER_URL=redis.url.removesuffix("0") + "2")
    path, audit = draw(server, job, size=60)
    given = {node: "abc"[k % 3] for k, node in enumerate(audit["nodes"])}

    def give(k):
        node, label = list(given.items())[k]
        patch(server, f"{job}/review", {node: label})
        return (send(server, path, [(node, label)]) if k % 10 == 0 else patch(server, path, {node: label}))[
            "n_answered"
        ]

    with ThreadPoolExecutor(12) as pool:
        counts = list(pool.map(give, range(60)))

    assert sorted(counts) == list(range(1, 61))
    assert server.get(path)["answers"] == server.get(f"{job}/review/labels")["answers"] == given
    assert server.get(f"{job}/report")["audit"]["metrics"]["n"] == 60


def test_answers_are_corrected_and_taken_back_and_a_stranger_stores_nothing(server, job):
    path, audit = draw(server, job, size=3)
    a, b, c = audit["nodes"]
    assert '"books"' in patch(server, path, {a: "boks", b: " Unknown", c: "games"})["warnings"][0]
    reply = patch(server, path, {a: "books", c: None})
    assert (reply["n_answered"], reply["missing"], reply["replaced"]) == (2, 1, {a: "boks", c: "games"})
    assert '"n199"' in patch(server, path, {a: "games", "n199": "games"}, 422)["detail"]
    assert server.get(path)["answers"] == {a: "books", b: "none of these"}


def test_a_sheet_is_previewed_and_merged(server, job):
    path, audit = draw(server, job, size=5)
    a, b, c, d, e = audit["nodes"]
    patch(server, path, {a: "books", b: "books"})
    rows = [(a, ""), (b, "games"), (c, "gmaes"), (d, "?"), (e, "None of these")]

    preview = send(server, path, rows, dry_run=True)

    assert [(slip["ids"], slip["suggestion"]) for slip in preview["unrecognised"]] == [([c], "games"), ([d], None)]
    assert (preview["changed"], preview["n_answered"]) == ([{"id": b, "before": "books", "after": "games"}], 5)
    assert '"gmaes"' in send(server, path, rows, 422)["detail"]
    other = [(node, "games") for node in IDS[7:40] if node not in audit["nodes"]]
    assert "another audit" in send(server, path, [(a, "games"), *other], 422)["detail"]
    assert server.get(path)["answers"] == {a: "books", b: "books"}
    send(server, path, rows, accept_unrecognised=True)
    assert server.get(path)["answers"][b] == "books"
    send(server, path, rows, 409, accept_unrecognised=True, replace=2)
    send(server, path, rows, accept_unrecognised=True, replace=1)
    assert server.get(path)["answers"] == {a: "books", b: "games", c: "gmaes", d: "?", e: "none of these"}


def test_a_sheet_has_the_nodes_columns_as_text_and_no_prediction(server, job):
    path, audit = draw(server, job, size=1000)
    patch(server, path, {"01150": "books"})
    text = server.call("GET", f"{path}/sheet", params={"attributes": True}).text
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    assert header == ["id", "label", "note"] and len(rows) == 200
    assert ["01150", "books", "'=HYPERLINK(1)"] in rows and ["'=1+1", "", "two\nlines"] in rows

    content = server.call("GET", f"{path}/sheet", params={"attributes": True, "format": "xlsx"}).content
    book = openpyxl.load_workbook(io.BytesIO(content))
    assert [cell.value for cell in book["labels"]["A"][1:]] == audit["nodes"]
    assert {cell.data_type for row in book["labels"] for cell in row if cell.value} == {"s"}
    assert [cell.value for cell in book["classes"]["A"]] == ["books", "games", "none of these"]
    assert send(server, path, content, name="audit.xlsx", dry_run=True)["answers"] == {"01150": "books"}


def test_ids_that_a_spreadsheet_changed_are_restored_or_the_cause_is_named(server, job):
    path, _ = draw(server, job, size=1000)
    assert send(server, path, [("1150", "books")], dry_run=True)["answers"] == {"01150": "books"}
    assert "rounded a long id" in send(server, path, [("1.23457E+19", "books"), ("HUB", "books")], 422)["detail"]


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_a_sheet_survives_libreoffice(server, job, tmp_path):
    path, audit = draw(server, job, size=1000)
    patch(server, path, truth(audit["nodes"]))
    sheet = server.call("GET", f"{path}/sheet", params={"attributes": True, "format": "xlsx"}).content
    (tmp_path / "audit.xlsx").write_bytes(sheet)
    command = ["soffice", f"-env:UserInstallation={tmp_path.as_uri()}/profile", "--headless", "--convert-to", "xlsx"]
    subprocess.run([*command, "--outdir", "saved", "audit.xlsx"], cwd=tmp_path, check=True, capture_output=True)

    saved = tmp_path / "saved/audit.xlsx"
    labels = openpyxl.load_workbook(saved)["labels"]
    assert {cell.data_type for row in labels for cell in row if cell.value} == {"s"}
    assert labels.data_validations.count == 1
    assert send(server, path, saved.read_bytes(), name="audit.xlsx")["answers"] == truth(audit["nodes"])


def test_an_audit_in_stages_is_extended_once_and_any_other_never(server, fresh_job):
    job = fresh_job
    path, audit = draw(server, job, size=60, extend_to=[100])
    patch(server, path, truth(audit["nodes"]))
    short = server.get(f"{job}/threshold")
    assert (short["certified"], short["can_extend"], short["labels_needed"]) == (False, True, 72)

    for _ in range(2):
        longer = server.call("POST", f"{path}/extend", json={"stage": 2}).json()
    assert (longer["stage"], longer["size"], longer["n_answered"], longer["nodes"][:60]) == (2, 100, 60, audit["nodes"])
    patch(server, path, truth(longer["nodes"][60:]))
    assert server.get(f"{job}/threshold")["certified"]
    server.call("POST", f"{path}/extend", 422, json={"stage": 3})
    server.call("POST", f"{draw(server, job, size=5)[0]}/extend", 422, json={"stage": 2})


def test_an_earlier_proof_can_be_chosen_and_a_deleted_audit_still_counts(server, fresh_job):
    job = fresh_job
    (proof_path, proof), (small_path, small) = draw(server, job, size=150), draw(server, job, size=5)
    patch(server, proof_path, truth(proof["nodes"]))
    patch(server, small_path, truth(small["nodes"]))
    assert server.get(f"{job}/threshold")["proven_by"] == [proof["id"]]
    assert server.get(f"{job}/report")["tiles"][1]["tone"] != "good"
    assert server.get(f"{job}/report", audit_id=proof["id"])["tiles"][1]["tone"] == "good"

    server.call("DELETE", small_path, 204)

    found = server.get(f"{job}/threshold")
    assert (found["certified"], found["attempts"]) == (True, 2)
    assert found["total_delta"] == pytest.approx(0.05 + 0.05 / 4)
    assert server.get(f"{job}/report")["acceptance"]["target"] == found
    assert [audit["id"] for audit in server.get(f"{job}/audits")["items"]] == [proof["id"]]
    server.call("GET", small_path, 404)


def test_one_class_is_proven_and_its_accepted_nodes_are_downloaded(server, fresh_job):
    job = fresh_job
    report = server.get(f"{job}/report")
    path, audit = draw(server, job, size=40, min_confidence=0.5, **{"class": "books"})
    patch(server, path, truth(audit["nodes"]))
    asked = {"class": "books", "precision": 0.9}

    found = server.get(f"{job}/threshold", **asked)

    assert (found["certified"], found["accepted"], audit["class_name"]) == (True, 60, "books")
    assert [row["id"] for row in server.table(job.removeprefix("/jobs/"), "accepted", exact=True, **asked)] == IDS[:60]
    recall = server.get(f"{job}/threshold", recall=0.5, audit_id=audit["id"], **{"class": "books"})
    assert not recall["certified"] and "every node to have had a chance" in recall["reason"]
    assert server.get(f"{job}/report") == report
    assert not server.get(f"{job}/prediction-sets", per_class=True)["certified"]
    assert server.table(job.removeprefix("/jobs/"), "accepted", precision=0.9999) == []
    for query in ("recall=0.5", "class=films", "class=books&recall=0.5&precision=0.95"):
        server.call("GET", f"{job}/accepted?{query}", 422)


def test_a_node_is_found_loosely_and_its_neighbours_are_paged(server, job):
    for asked, node in (("Jose\u0301", "José"), (" hub ", "HUB"), (".", ".")):
        assert server.get(f"{job}/node", id=asked)["id"] == node
    first = server.get(f"{job}/node", id="HUB")
    rest = server.get(f"{job}/node", id="HUB", cursor=first["next_cursor"])
    assert [other["id"] for other in first["neighbours"] + rest["neighbours"]] == IDS[:6:-1]
    assert (first["attributes"], first["p_unknown_estimated"], rest["next_cursor"]) == ({"note": "note 5"}, False, None)

    item = server.call("GET", f"{job}/item", params={"id": "HUB", "limit": 1})
    assert item.json()["neighbours"][0]["attributes"] == {"note": "note 199"}
    rows = [(row["outgoing"], row["attributes"]["amount"]) for row in item.json()["neighbours"][0]["edges"]]
    assert rows == [(True, "192"), (False, "9.50")]
    assert not any(word in item.text for word in ("books", "games", "confidence"))
