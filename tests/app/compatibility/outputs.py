"""Jobs of each preset and kind on generated graphs, with the predictions, weights and reports that 0.2.0 gave.

They were recorded with: python -m tests.app.compatibility.outputs
"""

import gzip
import json
from dataclasses import replace
from functools import cache

import numpy as np
import scipy.sparse as sp

from gerdq_core.config import CalibrateConfig, JobConfig, ScoreConfig
from gerdq_core.data.labels import Labels, Scores
from gerdq_core.pipeline import run_calibrate, run_gerdq, run_score
from tests.app.compatibility.databases import RELEASES
from tests.graphs import circles_and_strangers, draw_labels, planted, split_labels

ARRAYS, REPORTS = RELEASES / "0.2.0/outputs.npz", RELEASES / "0.2.0/reports.json.gz"
SHORT = {"epochs": 30, "hidden": 16, "folds": 3}
FEW_EPISODES = {"episodes": 2, "steps": 4, "hidden": 8}


def noisy(seed=0):
    graph, y = circles_and_strangers(seed, nodes=600)
    return graph, draw_labels(y, 200, known=3)


def words():
    graph, y = planted(500, 4, features=300, words=True, signal=0.35, seed=1)
    return graph, draw_labels(y, 150, known=3)


def featureless():
    graph, y = planted(400, 3, seed=2)
    return replace(graph, features=sp.csr_array((400, 0), dtype=np.float32), feature_names=()), draw_labels(y, 90)


def with_masks():
    graph, y = planted(400, 4, features=60, words=True, seed=3)
    return graph, split_labels(y, 80, 120)


@cache
def train(data, options="{}"):
    return run_gerdq(*data(), JobConfig.of({"device": "cpu"} | json.loads(options)))


def gerdq(data, **options):
    return lambda: train(data, json.dumps(options))


def calibrate(**options):
    graph, labels = with_masks()
    logits = 4 * (1.5 * np.eye(4)[labels.y] + np.random.default_rng(0).standard_normal((400, 4)))[:, :3]
    config = CalibrateConfig.of({"device": "cpu", "unknown_classes": ["c3"]} | options)
    return run_calibrate(graph, labels, Scores(labels.classes[:3], logits), config)


def score(job, newer):
    return run_score(newer, Labels.empty(len(newer.node_ids)), JOBS[job]().model, ScoreConfig(device="cpu"))


JOBS = {
    "gcn on noisy edges": gerdq(noisy, backbone="gcn"),
    "gcn without features": gerdq(featureless, backbone="gcn"),
    "gcn+linear": gerdq(noisy, backbone="gcn+linear", training=SHORT),
    "uniform weights": gerdq(words, backbone="linear", reweighter="uniform", calibrator="vector"),
    "random weights": gerdq(words, backbone="gcn", reweighter="random", calibrator="ets", training=SHORT),
    "sage and cagcn": gerdq(words, backbone="sage", reweighter="none", calibrator="cagcn", training=SHORT),
    "paper": gerdq(with_masks, preset="paper", unknown_classes=["c3"], gerdq=FEW_EPISODES, training=SHORT),
    "reference": gerdq(words, preset="reference", gerdq=FEW_EPISODES, training=SHORT),
    "calibrate": calibrate,
    "measure": lambda: calibrate(calibrator="none", open_world=False),
    "score with a policy": lambda: score("gcn on noisy edges", noisy(1)[0]),
    "score with the paper's policy": lambda: score("paper", with_masks()[0]),
}


def arrays_of(result):
    arrays = {"probs": result.predictions.probs, "p_unknown": result.predictions.p_unknown}
    return arrays if result.multiplier is None else arrays | {"multiplier": result.multiplier}


def main():
    results = {name: job() for name, job in JOBS.items()}
    arrays = {f"{name}: {key}": values for name, result in results.items() for key, values in arrays_of(result).items()}
    with ARRAYS.open("xb") as file:
        np.savez_compressed(file, **{name: values.astype(np.float32) for name, values in arrays.items()})
    reports = {name: result.report.to_dict() for name, result in results.items()}
    REPORTS.write_bytes(gzip.compress(json.dumps(reports).encode(), mtime=0))


if __name__ == "__main__":
    main()
