import json
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest

from app.cli import folders, upload_flags
from gerdq_core.formats import Options
from gerdq_core.reporting import plots
from tests.uploads import table

FILES = "--nodes nodes.csv --edges edges.csv"
QUICK = "--reweighter uniform --no-open-world --no-controls --set training.epochs=10 --set gerdq.low_weight=.25"


def names(folder):
    return sorted(file.name for file in Path(folder).iterdir())


def test_a_run_here_and_on_a_server_write_the_same_files(gerdq, server):
    here = gerdq(f"run {FILES} {QUICK} --out here")
    there = gerdq(f"run {FILES} {QUICK} --out there --url {server.url} --json --quiet")

    assert here.out.splitlines()[-1] == "here/report.html"
    assert here.err.count("% training\n") == 1 and "100% succeeded" in here.err
    assert "% training" not in there.err
    assert json.loads(there.out) == json.loads(Path("there/report.json").read_text())
    assert names("here") == names("there")
    assert {"predictions.csv", "edges.csv", "report.html", "reliability.png", "model.npz"} <= set(names("here"))
    assert set(pd.read_csv("here/edges.csv")["multiplier"]) == {0.25}
    for name in ("predictions.csv", "edges.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(f"here/{name}"), pd.read_csv(f"there/{name}"), atol=1e-4)

    assert "would replace here/model.npz" in gerdq(f"run {FILES} --model here/model.npz --out here", 2).err

    # Scores of 80% for the right class, on every node. They leave none of the earlier job's files behind.
    rows = ([f"n{k}", *(0.8 if c == k % 3 else 0.1 for c in range(3))] for k in range(300))
    Path("scores.csv").write_bytes(table(["id", "c0", "c1", "c2"], rows))
    measured = gerdq(
        f"run {FILES} --scores scores.csv --kind probs --calibrator none --no-open-world --out here --json"
    )
    assert json.loads(measured.out)["metrics"]["ece"] == pytest.approx(0.2)
    assert "edges.csv" not in names("here")

    assert "scores" in gerdq(f"run {FILES} --model here/model.npz --out later", 2).err
    gerdq(f"run {FILES} --model here/model.npz --scores scores.csv --kind probs --out later")
    assert list(pd.read_csv("later/predictions.csv")["confidence"]) == pytest.approx([0.8] * 300, abs=1e-4)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--nodes nodes.csv", "--edges, --graph"),
        ("--edges absent.csv", "no file absent.csv"),
        ("--edges .", "not a regular file"),
        ("--edges edges.csv", "no labels"),
        (f"{FILES} --label-column lable", "lable"),
        (f"{FILES} --unknown-classes c9", '"c9"'),
        (f"{FILES} --seed -1", "seed must be at least 0"),
        (f"{FILES} --backbone nonesuch", "invalid choice"),
        (f"{FILES} --set episodes=3", "gerdq.NAME=VALUE"),
        (f"{FILES} --set gerdq.epsiodes=3", "epsiodes"),
        (f"{FILES} --set gerdq.episodes=many", "whole number"),
        (f"{FILES} --back gcn", "unrecognized"),
        (f"{FILES} --scores nodes.csv", "--kind"),
        (f"{FILES} --scores nodes.csv --kind probs --backbone gat", "backbone"),
        (f"{FILES} --model nodes.csv", "not a GERDQ model"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(gerdq, flags, message):
    assert message in gerdq(f"run {flags} --out result", 2).err
    assert names(".") == ["edges.csv", "nodes.csv"]


@pytest.mark.parametrize("command", [f"run {FILES} --out .", "run --graph nodes.csv --out .", "example ."])
def test_the_users_own_files_are_never_replaced(gerdq, command):
    Path("predictions.csv").write_text("id,predicted,confidence,p_unknown,prob_a\n")
    before = {name: Path(name).read_bytes() for name in names(".")}

    assert "would replace" in gerdq(command, 2).err
    assert {name: Path(name).read_bytes() for name in names(".")} == before


def test_the_example_can_be_written_twice(gerdq):
    gerdq("example a/b")

    assert "gerdq run --nodes a/b/nodes.csv" in gerdq("example a/b").err
    assert names("a/b") == ["edges.csv", "nodes.csv"]


def test_the_lists_kept_for_a_quick_start_match_their_sources():
    assert set(upload_flags.OPTIONS) == {field.name for field in fields(Options)}
    assert set(folders.PLOTS) == set(plots._PLOTS)


def test_help_loads_no_heavy_library():
    heavy = {"numpy", "torch", "fastapi", "pydantic", "httpx", "pyarrow"}
    script = f"import sys, app.cli; app.cli.build_parser().format_help(); print({heavy} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
