"""Model files as releases wrote them, with a generated graph that they never saw and what they said of it then."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from gerdq_core.config import CalibrateConfig, JobConfig
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Scores
from gerdq_core.pipeline import run_calibrate, run_gerdq
from tests.graphs import circles_and_strangers, draw_labels

JOBS = {
    "default": {"training": {"folds": 3, "hidden": 8}},
    "blend": {"backbone": "gcn+linear", "training": {"folds": 3, "hidden": 8}},
    "shrunk": {"backbone": "gcn", "training": {"folds": 2, "hidden": 8}},
    "paper": {"preset": "paper", "gerdq": {"episodes": 1, "hidden": 8}, "training": {"features": "auto", "hidden": 8}},
}
TYPED_JOBS = {
    "kernel": {"backbone": "kernel", "reweighter": "none", "training": {"folds": 2}},
    "stack": {"training": {"folds": 2, "hidden": 8}},
    "trees": {"backbone": "trees", "reweighter": "none", "training": {"folds": 2, "epochs": 8}},
    "relational": {"backbone": "relational", "reweighter": "none", "training": {"folds": 2, "hidden": 8, "epochs": 30}},
}


def typed(graph):
    """Rows past the circles' are mostly of another type, with negative amounts. Every tenth node is a shop."""
    rows, nodes = np.arange(len(graph.source)), np.arange(len(graph.node_ids))
    stranger = (rows >= 2 * len(nodes)) ^ (rows % 11 == 0)
    amount = sp.csr_array((np.where(stranger & (rows % 3 > 0), -1, 1) * (1 + rows % 17))[:, None].astype(np.float32))
    edges = {"edge_type": stranger.astype(np.int32), "edge_type_names": ("friend", "view"), "edge_features": amount}
    kinds = {"node_type": (nodes % 10 == 9).astype(np.int32), "node_type_names": ("person", "shop")}
    return replace(graph, **edges, **kinds, edge_feature_names=("amount",), directed=True)


def graph_of(arrays):
    (nodes, width), (source, target) = arrays["x"].shape, arrays["ends"].astype(np.int32)
    ids, names = np.array([f"n{k}" for k in range(nodes)], object), tuple(f"f{k}" for k in range(width))
    return Graph(ids, source, target, np.ones(len(source)), sp.csr_array(arrays["x"].astype(np.float32)), names)


def logits_of(graph):
    """Those of a user's model of three classes: each node's neighbours' mean of three columns."""
    return 9 * (graph.edges.neighbour_mean() @ graph.features[:, :3]).toarray().astype(float)


def answers(model, graph):
    if model.takes_scores:
        return {
            "confidence": model.predict(
                graph, logits=logits_of(graph), class_names=model.classes
            ).predictions.confidence
        }
    result = model.predict(typed(graph) if model.target_types else graph, device="cpu")
    return {"multiplier": result.multiplier, "confidence": result.predictions.confidence}


def record(folder):
    (graph, y), (newer, _) = (circles_and_strangers(seed, nodes=600) for seed in (0, 1))
    arrays = {
        "x": newer.features.toarray().astype(np.float16),
        "ends": np.array([newer.source, newer.target], np.int16),
    }
    labels, scores = draw_labels(y, 200, known=3), Scores(("c0", "c1", "c2"), logits_of(graph))
    fitted = {"calibrator": run_calibrate(graph, labels, scores, CalibrateConfig(calibrator="vector")).model}
    for name, options in (JOBS | TYPED_JOBS).items():
        given, targets = (typed(graph), {"target_types": ["person"]}) if name in TYPED_JOBS else (graph, {})
        known = draw_labels(y, 60, known=3) if name == "shrunk" else labels
        model = fitted[name] = run_gerdq(given, known, JobConfig.of(options | targets)).model
        assert model.reweighting == ("none" if "reweighter" in options else "learned")
    for name, model in fitted.items():
        print(name, model.methods)
        with (folder / f"{name}.model.npz").open("xb") as file:
            model.save(file)
        arrays |= {f"{name} {key}": value.astype(np.float32) for key, value in answers(model, graph_of(arrays)).items()}
    np.savez_compressed(folder / "answers.npz", **arrays)
