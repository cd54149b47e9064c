"""Predictions whose truth is known, for testing what is said about them without training anything."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.special import expit, softmax

from gerdq_core.data.findings import Driver, Episode, Findings, OpenWorld, Reweighting, UnknownCluster
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL, Labels, Split, Task, divide
from gerdq_core.data.predictions import Predictions


def unlabelled(probs, p_unknown=0.0, classes=None):
    probs = np.asarray(probs, float)
    n, width = probs.shape
    classes = classes or tuple(f"c{k}" for k in range(width))
    nobody = np.zeros(n, bool)
    return Predictions(classes, probs, np.broadcast_to(p_unknown, n), nobody, np.full(n, NO_LABEL), nobody)


def with_confidence(confidence):
    """Every node is predicted to be of class 0, with this confidence."""
    return unlabelled(np.tile([1.0, 0.0], (len(confidence), 1)), 1 - np.asarray(confidence))


def draw_classes(probs, rng):
    return (rng.random((len(probs), 1)) > probs.cumsum(axis=1)[:, :-1]).sum(axis=1)


def graph_of(ids, pairs, weight=None):
    source, target = np.array(pairs, np.int32).reshape(-1, 2).T
    weight = np.ones(len(source)) if weight is None else np.asarray(weight, float)
    return Graph(np.array(ids, object), source, target, weight, sp.csr_array((len(ids), 0), dtype=np.float32), ())


@dataclass
class Job:
    """`y` is every node's true class, NO_LABEL for unknown."""

    graph: Graph
    task: Task
    findings: Findings
    y: np.ndarray


def calibrated_job(n=1500, labels=300, test=600, classes=("a", "b", "c"), seed=0):
    """A job whose probabilities and p_unknown are exactly right, beside controls that are worse."""
    rng = np.random.default_rng(seed)
    logits = 4 * rng.normal(size=(n, len(classes)))
    probs = softmax(logits, axis=1)
    used = np.arange(n) < labels
    p_unknown = np.where(used, 0, expit(4 * rng.normal(size=n) - 3))
    y = np.where(rng.random(n) < p_unknown, NO_LABEL, draw_classes(probs, rng))
    split = np.select([used, np.arange(n) < labels + test], [Split.TRAIN, Split.TEST], Split.NONE)
    given = np.where(split == Split.NONE, NO_LABEL, np.where(y == NO_LABEL, len(classes), y))
    task = divide(Labels((*classes, "~other"), given, split), ["~other"], classes)
    graph = graph_of([f"n{k}" for k in range(n)], rng.integers(n, size=(3 * n, 2)))
    multiplier = rng.choice(np.float32([1, 0.5, 0.3, 0.05]), len(graph.edges), p=[0.5, 0.2, 0.2, 0.1])
    blurred = {
        name: softmax(logits + noise * rng.normal(size=logits.shape), axis=1)
        for name, noise in (("temperature", 1.2), ("uniform", 0.5), ("shuffled", 1.5))
    }
    share = float(p_unknown[~used].mean())
    findings = Findings(
        predictions=Predictions(classes, probs, p_unknown, used, np.where(used, y, NO_LABEL), used),
        cross_fitted=True,
        methods={"backbone": "gcn", "calibrator": "temperature"},
        multiplier=multiplier,
        controls={"raw": softmax(logits / 3, axis=1), **blurred, "gerdq": probs},
        reweighting=Reweighting(
            applied=True,
            choice="learned",
            lowered_share=float((multiplier < 1).mean()),
            verdict="Use the weights.",
            episodes=tuple(Episode(100, 0.3 + 0.2 / k, 0.1 * k, 0.01 * k, 0.5 / k) for k in range(1, 6)),
            drivers=(Driver("feature similarity", 0.7, 0.6), Driver("degree", 0.3, -0.2)),
        ),
        open_world=OpenWorld(
            True, share, (share - 0.03, share + 0.03), 40.0, (UnknownCluster(90, ("n7", "n9"), classes[0], ("age",)),)
        ),
    )
    return Job(graph, task, findings, y)
