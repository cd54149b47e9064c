import pytest

from tests.app.compatibility import databases


def assert_still_says(now, then):
    """Later releases may add fields, and nothing else."""
    if isinstance(then, dict):
        for name in then:
            assert_still_says(now[name], then[name])
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_still_says(*pair)
    else:
        assert now == then


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.parametrize("release", sorted(databases.RELEASES.iterdir()), ids=lambda folder: folder.name)
def test_a_released_database_opens_answers_as_it_did_and_runs_its_queued_job(
    release, kind, postgres, start_server, tmp_path
):
    url = f"sqlite:///{tmp_path}/old.db" if kind == "sqlite" else postgres.create_database()
    then = databases.restore(release, url)

    server = start_server(GERDQ_DATABASE_URL=url)

    for path, answer in then["json"].items():
        assert_still_says(server.get(path), answer)
    for name, rows in then["tables"].items():
        assert_still_says(server.table(then["job"], name), rows)
    assert server.get(f"/jobs/{then['job']}/nodes/n7")["predicted"] == then["tables"]["predictions"][7]["predicted"]
    assert "<html" in server.call("GET", f"/jobs/{then['job']}/report.html").text
    scored = server.table(server.finish(then["queued"])["id"], "predictions")
    # The nodes from 45 on have no label, so the stored model made their rows then, too.
    for now, before in zip(scored[45:], then["tables"]["predictions"][45:], strict=True):
        assert float(now["prob_c0"]) == pytest.approx(float(before["prob_c0"]), abs=1e-3)
    scores = then["json"][f"/graphs/{then['graph']}/scores"]["items"][0]["id"]
    server.submit("calibrate", graph_id=then["graph"], scores_id=scores)
