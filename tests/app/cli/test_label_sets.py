import json
from pathlib import Path

import pandas as pd

from tests.uploads import table


def test_a_label_set_is_extended_listed_downloaded_and_deleted(gerdq, server, monkeypatch):
    monkeypatch.setenv("GERDQ_URL", server.url)
    graph = gerdq("upload --nodes nodes.csv --edges edges.csv").out
    node = pd.read_csv("nodes.csv").query("label.isna()")["id"].iloc[0]
    Path("more.csv").write_bytes(table(["id", "label"], [(node, "new")]))

    assert "--base newest" in gerdq(f"upload-labels {graph} more.csv", 2).err
    added = gerdq(f"upload-labels {graph} more.csv --base newest")

    assert '1 added, 0 changed, 0 as before. New classes: "new".' in added.err
    assert [each["labelled"] for each in json.loads(gerdq(f"labels {graph} --json").out)] == [121, 120]
    gerdq(f"download-labels {graph} {added.out} --out set.parquet")
    assert pd.read_parquet("set.parquet").query("selected")[["id", "label"]].to_numpy().tolist() == [[node, "new"]]
    assert "would replace" in gerdq(f"download-labels {graph} {added.out} --out nodes.csv", 2).err
    gerdq(f"delete-labels {graph} {added.out}")
    assert len(gerdq(f"labels {graph}").out.splitlines()) == 2
    assert "1 labels in 1 classes" in gerdq(f"upload-labels {graph} more.csv --replace").err


def test_one_column_of_scores_is_calibrated_and_keeps_its_decisions(gerdq):
    rows = [
        (f"n{k}", "fraud" if k % 3 == 0 else "ok", (0.7 if k % 3 == 0 else 0.3) + (k % 7 - 3) / 12) for k in range(300)
    ]
    Path("labels.csv").write_bytes(table(["id", "label"], [row[:2] for row in rows[:150]]))
    Path("scores.csv").write_bytes(table(["id", "score"], [row[::2] for row in rows]))

    files = "--nodes nodes.csv --edges edges.csv --labels labels.csv --scores scores.csv"
    gerdq(f"run {files} --kind probs --positive-class fraud --no-open-world --out result")

    assert (pd.read_csv("result/predictions.csv")["predicted"] == "fraud").tolist() == [row[2] > 0.5 for row in rows]
