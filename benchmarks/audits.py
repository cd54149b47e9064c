"""How often the suggested audit passes, and how often its proof is wrong, on default jobs.

python -m benchmarks.audits FOLDER [GRAPH ...], where FOLDER holds the graphs of `benchmarks.datasets`.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.datasets import Case, load
from gerdq_core import guarantees
from gerdq_core.base.arrays import IntArray
from gerdq_core.config import JobConfig
from gerdq_core.data.example import planted
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.data.predictions import Predictions
from gerdq_core.pipeline import run_gerdq

AUDITS = 50


def jobs(folder: Path, name: str, seeds: range) -> Iterator[tuple[Predictions, IntArray]]:
    """A default job on 400 random labels for each seed, with every node's true class."""
    if name == "example":
        case = Case(name, *planted(2000, 4, degree=10, homophily=0.55, features=24, signal=0.4), known=3)
    else:
        case = load(folder, name)
    for seed in seeds:
        labels = case.labels(case.draw(np.random.default_rng(seed)))
        result = run_gerdq(case.graph, labels, JobConfig.of({"seed": seed, "controls": False}))
        yield result.predictions, np.where(case.is_known, case.y, NO_LABEL)


def trials(predictions: Predictions, y: IntArray) -> Iterator[tuple[str, tuple[float, ...]]]:
    """For each claim that has a suggested audit: its size, its stated chance, and the shares that passed and erred."""
    rarest = int(np.bincount(y[y >= 0]).argmin())
    claims: dict[str, dict[str, Any]] = {
        "95% precision": {"precision": 0.95},
        "90% precision": {"precision": 0.9},
        "70% precision, rarest class": {"precision": 0.7, "class_name": predictions.classes[rarest]},
        "80% recall, rarest class": {"recall": 0.8, "class_name": predictions.classes[rarest]},
    }
    for title, claim in claims.items():
        advice = guarantees.find_threshold(predictions, **claim)
        if advice.next_audit is None or advice.next_audit_chance is None:
            continue
        hit = predictions.unlabelled & (y == (rarest if "class_name" in claim else predictions.predicted))
        passed = wrong = 0
        for seed in range(AUDITS):
            audit = guarantees.draw_audit(predictions, seed=seed, **asdict(advice.next_audit))
            found = guarantees.find_threshold(predictions, audit=replace(audit, y=y[audit.nodes]), **claim)
            taken = guarantees.accepted_nodes(predictions, found)
            short = (hit & taken).sum() < (found.recall * hit.sum() if found.recall else found.precision * taken.sum())
            passed, wrong = passed + found.certified, wrong + (found.certified and short)
        yield title, (len(audit.nodes), advice.next_audit_chance, passed / AUDITS, wrong / AUDITS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("graphs", nargs="*", default=["example", "cora", "photo", "pubmed"])
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    rows = defaultdict(list)
    for name in args.graphs:
        for job in jobs(args.folder, name, range(args.seeds)):
            for title, figures in trials(*job):
                rows[title].append(figures)
    print("| Claim | Jobs | Mean size | Stated chance | Passed | Proved wrongly |\n|---|---|---|---|---|---|")
    for title, found in rows.items():
        size, stated, passed, wrong = np.mean(found, axis=0)
        print(f"| {title} | {len(found)} | {size:.0f} | {stated:.0%} | {passed:.0%} | {wrong:.1%} |")


if __name__ == "__main__":
    main()
