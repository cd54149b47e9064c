"""Model files as releases wrote them, with a generated graph that they never saw and what they said of it then.

At a release, add its files with: python -m tests.app.compatibility.models
"""

from importlib.metadata import version

import numpy as np
import scipy.sparse as sp

from gerdq_core.config import JobConfig
from gerdq_core.data.graph import Graph
from gerdq_core.pipeline import run_gerdq
from tests.app.compatibility.databases import RELEASES
from tests.graphs import circles_and_strangers, draw_labels

JOBS = {
    "default": {"training": {"folds": 3, "hidden": 8}},
    "blend": {"backbone": "gcn+linear", "training": {"folds": 3, "hidden": 8}},
    "paper": {"preset": "paper", "gerdq": {"episodes": 1, "hidden": 8}, "training": {"features": "auto", "hidden": 8}},
}


def graph_of(arrays):
    (nodes, width), (source, target) = arrays["x"].shape, arrays["ends"].astype(np.int32)
    ids, names = np.array([f"n{k}" for k in range(nodes)], object), tuple(f"f{k}" for k in range(width))
    return Graph(ids, source, target, np.ones(len(source)), sp.csr_array(arrays["x"].astype(np.float32)), names)


def answers(model, graph):
    result = model.predict(graph, device="cpu")
    return {"multiplier": result.multiplier, "confidence": result.predictions.confidence}


def main():
    folder = RELEASES / version("gerdq")
    (graph, y), (newer, _) = (circles_and_strangers(seed, nodes=600) for seed in (0, 1))
    arrays = {
        "x": newer.features.toarray().astype(np.float16),
        "ends": np.array([newer.source, newer.target], np.int16),
    }
    for name, options in JOBS.items():
        model = run_gerdq(graph, draw_labels(y, 200, known=3), JobConfig.of(options)).model
        assert model.reweighting == "learned"
        with (folder / f"{name}.model.npz").open("xb") as file:
            model.save(file)
        arrays |= {f"{name} {key}": value.astype(np.float32) for key, value in answers(model, graph_of(arrays)).items()}
    np.savez_compressed(folder / "answers.npz", **arrays)


if __name__ == "__main__":
    main()
