import pandas as pd
import pytest

from tests.app.compatibility import databases, payments, shop
from tests.uploads import table

# Advice on a further audit, which is planned for less risk than earlier releases allowed it.
NEXT_ATTEMPT = {"labels_needed", "next_audit", "next_audit_chance", "reason"}


def assert_still_says(now, then):
    """Later releases may add fields, or a sentence to a verdict, and nothing else."""
    if isinstance(then, dict):
        was_refused = then.get("certified") is False and now.get("attempts")
        for name in then.keys() - (NEXT_ATTEMPT if was_refused else set()):
            assert_still_says(now[name], then[name])
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_still_says(*pair)
    elif isinstance(then, str) and then.endswith("."):
        assert f"{now} ".startswith(f"{then} ")
    else:
        # An audit's figures are worked out when they are read, and another processor may round them otherwise.
        assert now == (pytest.approx(then, rel=1e-9) if isinstance(then, float) else then)


def assert_old_audit_goes_on(server, then):
    job, path = f"/jobs/{then['job']}", next(path for path in then["json"] if "/audits/" in path)
    audit, report = then["json"][path], server.get(f"{job}/report")
    assert report["verdicts"] and report["tiles"] and report["classes"][0]["auroc"] > 0.5
    assert len(server.get(f"{job}/node", id="n7")["attributes"]) == 8
    first = audit["nodes"][0]
    server.call("PATCH", f"{path}/labels", json={"answers": {first: "none of these"}})
    assert server.get(path)["answers"] == audit["answers"] | {first: "none of these"}
    assert server.get(f"{job}/report")["audit"]["metrics"]["unknown"] == 1
    server.call("DELETE", path, 204)
    assert server.get(f"{job}/report")["audit"] is None


def recorded(*patterns):
    files = sorted(file for pattern in patterns for file in databases.RELEASES.glob(f"*/{pattern}"))
    return pytest.mark.parametrize("file", files, ids=lambda file: f"{file.parent.name}/{file.name}")


@pytest.fixture
def restored(file, postgres, start_server, tmp_path):
    """A server on the database in `file`, and what the release that wrote it answered."""
    url = f"sqlite:///{tmp_path}/old.db" if "sqlite" in file.name else postgres.create_database()
    then = databases.restore(file, url)
    return start_server(GERDQ_DATABASE_URL=url), then


@recorded("sqlite.*", "postgres.*")
def test_a_released_database_opens_answers_as_it_did_and_runs_its_queued_job(restored):
    server, then = restored

    for path, answer in then["json"].items():
        assert_still_says(server.get(path), answer)
    for name, rows in then["tables"].items():
        assert_still_says(server.table(then["job"], name), rows)
    assert server.get(f"/jobs/{then['job']}/nodes/n7")["predicted"] == then["tables"]["predictions"][7]["predicted"]
    assert "<html" in server.call("GET", f"/jobs/{then['job']}/report.html").text
    assert_old_audit_goes_on(server, then)
    scored = server.table(server.finish(then["queued"])["id"], "predictions")
    # The nodes from 45 on have no label, so the stored model made their rows then, too.
    for now, before in zip(scored[45:], then["tables"]["predictions"][45:], strict=True):
        assert float(now["prob_c0"]) == pytest.approx(float(before["prob_c0"]), abs=1e-3)
    scores = then["json"][f"/graphs/{then['graph']}/scores"]["items"][0]["id"]
    server.submit("calibrate", graph_id=then["graph"], scores_id=scores)
    row = table(["id", "label", *(f"f{k}" for k in range(8))], [["new", "c0", *range(8)]])
    newer = server.call("POST", f"/graphs/{then['graph']}/versions", 201, files={"nodes": ("new.csv", row)}).json()
    assert (newer["nodes"], newer["features"], newer["labelled"], newer["warnings"]) == (91, 8, 46, [])


@recorded("shop.*")
def test_released_tables_timelines_layers_and_ledgers_open_whole_and_predict_as_before(restored):
    server, then = restored

    assert_still_says(shop.stored(server, then), then["stored"])
    for now, before in zip(shop.predicted(server, then), then["predicted"], strict=True):
        assert now == pytest.approx(before, abs=1e-4)


def assert_predicts_as_before(now, then, case):
    now, then = (pd.DataFrame(rows).set_index("id").replace("", None) for rows in (now, then))
    figures = ["prob_mule", "prob_ok", "p_unknown", "confidence"]
    pd.testing.assert_frame_equal(now[figures].astype(float), then[figures].astype(float), atol=1e-4, obj=case)
    pd.testing.assert_series_equal(now["predicted"], then["predicted"], obj=case)


@recorded("payments.*")
def test_released_dates_types_text_versions_and_names_open_whole_and_predict_as_before(file, restored):
    server, then = restored

    assert_still_says(payments.stored(server, then), then["stored"])
    # Both files hold the same models, so one of them predicts.
    for case, rows in payments.predicted(server, then).items() if "postgres" in file.name else ():
        assert_predicts_as_before(rows, then["predicted"][case], case)
