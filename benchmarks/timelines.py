"""What the edge weights and the GNN add on timelines.

    python -m benchmarks.timelines FOLDER --out timelines.jsonl

FOLDER has a folder for each timeline, with nodes.parquet, edges.parquet, labels.parquet and a task.json that gives the
`positive` class and `test_from`. A job gets the labels that were known by then, and is scored on the later ones.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import gerdq_core
from benchmarks.saved_cases import SavedCases, markdown
from gerdq_core.compute.runtime import use_threads
from gerdq_core.metrics.detection import detection

JOBS: dict[str, dict[str, Any]] = {
    "default": {},
    "no edge weights": {"reweighter": "none"},
    "trees alone": {"backbone": "trees", "reweighter": "none"},
    "GCN alone": {"backbone": "gcn", "reweighter": "none"},
    "GCN, edge weights": {"backbone": "gcn"},
}


def measure(folder: Path, settings: dict[str, Any]) -> dict[str, Any]:
    task = json.loads((folder / "task.json").read_text())
    frames = {part: pd.read_parquet(folder / f"{part}.parquet") for part in ("nodes", "edges", "labels")}
    labels, cut = frames["labels"], pd.Timestamp(task["test_from"])
    later = labels[labels["time"] >= cut]
    frames["labels"] = pd.concat([labels[labels["known_at"] <= cut], later[["id", "time"]]], ignore_index=True)
    started = time.process_time()
    result = gerdq_core.calibrate(frames, **settings)
    seconds, found = time.process_time() - started, result.predictions_frame()
    rows = later.merge(found.assign(time=found["time"].dt.tz_localize(None).astype(later["time"].dtype)))
    score, hit = rows[f"prob_{task['positive']}"].to_numpy(), (rows["label"] == task["positive"]).to_numpy()
    ranked = detection(score, hit)
    loss = float(-np.log(np.where(hit, score, 1 - score)).mean())
    return {"log loss": loss, "AUROC": ranked and ranked.auroc, "seconds": seconds, **result.report.methods}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    use_threads(1)
    saved = SavedCases(args.out)
    for folder in sorted(task.parent for task in args.folder.glob("*/task.json")):
        for name, settings in JOBS.items():
            if (key := (folder.name, name, args.seed)) not in saved:
                saved.add(key, {"timeline": folder.name, "job": name} | measure(folder, settings | {"seed": args.seed}))
    for figure in ("log loss", "AUROC", "seconds"):
        table = pd.DataFrame(saved.rows).pivot_table(figure, "job", "timeline", sort=False)
        print(markdown(table, figure, 0 if figure == "seconds" else 3), end="\n\n")


if __name__ == "__main__":
    main()
