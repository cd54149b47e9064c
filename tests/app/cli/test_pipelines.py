import json
from pathlib import Path


def test_versions_tags_and_model_names(gerdq, server, finished_job, monkeypatch):
    monkeypatch.setenv("GERDQ_URL", server.url)
    graph, job = gerdq("upload --nodes nodes.csv --edges edges.csv --name cli-shop").out, finished_job["id"]
    Path("gone.csv").write_text("id\nn0\n")

    assert gerdq(f"upload-version {graph} --remove-nodes gone.csv --dry-run").out == ""
    version = gerdq(f"upload-version {graph} --remove-nodes gone.csv --tag cli-day")

    assert "1 nodes removed" in version.err and "1 labels removed" in gerdq(f"versions {graph}").out
    assert gerdq("graphs --name cli-shop --ids").out.split() == [version.out, graph]
    assert gerdq("graphs --tag cli-day --ids").out == version.out
    gerdq(f"rename-graph {version.out} --no-tags")
    assert gerdq("graphs --tag cli-day --ids").out == ""
    assert "nothing to upload" in gerdq(f"upload-version {graph}", 2).err

    gerdq(f"name-model cli-model {job}")
    assert gerdq("model cli-model").out == job and job in gerdq("models").out
    assert [each["job_id"] for each in json.loads(gerdq("model-history cli-model --json").out)] == [job]
    assert "no other model" in gerdq("roll-back cli-model", 5).err
    assert "not JSON" in gerdq("predict gone.csv --model cli-model", 2).err
    gerdq("delete-model cli-model")
    gerdq("model cli-model", 2)
