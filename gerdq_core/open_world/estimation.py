"""Positive-unlabelled learning: P(labelled | x) = c(x) q(x), where q is the chance of a known class."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from gerdq_core.arrays import FloatArray, IntArray, State
from gerdq_core.findings import OpenWorld
from gerdq_core.labels import Supervision
from gerdq_core.open_world.observed import Estimate, Observed
from gerdq_core.open_world.rankings import gnnsafe


def estimate(observed: Observed, supervision: Supervision, seen: IntArray, seed: int) -> Estimate:
    """Fit p_unknown. `seen` are the labelled nodes whose logits are not out of fold."""
    n, rng = len(observed.logits), np.random.default_rng(seed)
    labelled, h = supervision.labelled, _diffused(observed)
    mark = np.isin(np.arange(n), labelled)
    free = ~mark & ~np.isin(np.arange(n), supervision.unknown)
    state: State = {}
    p, gain = np.zeros(n), 0.0
    if min(len(labelled), free.sum()) >= 20:
        left, right = rng.permutation(labelled)[:2000], rng.permutation(np.flatnonzero(~mark))[:2000]
        state = {"nodes": np.r_[left, right], "points": h[np.r_[left, right]], "split": np.array(len(left))}
        parts = _parts(state, observed, h, np.arange(n))
        state |= {"mean": parts.mean(axis=0), "scale": parts.std(axis=0) + 1e-9}
        m, covariates = ((parts - state["mean"]) / state["scale"]).mean(axis=1), _covariates(observed)
        rows = np.setdiff1d(rng.permutation(n)[:100_000], seen)
        theta, best = _fit(m[rows], covariates[rows], mark[rows], True)
        gain = max(_fit(m[rows], covariates[rows], mark[rows], False)[1] - best, 0.0)
        state |= {"theta": theta, "gain": np.array(gain)}
        p = _posterior(state, parts, observed)
    p[labelled], p[supervision.unknown] = 0, 1
    return _told(p, free, gain, state)


def apply(state: State, observed: Observed, previous: IntArray) -> Estimate:
    """p_unknown on a newer graph. `previous` [N] is each node's position in the fitted graph, or -1."""
    everyone = np.ones(len(previous), bool)
    if not state:
        return _told(np.zeros(len(previous)), everyone, 0.0, state)
    p = _posterior(state, _parts(state, observed, _diffused(observed), previous), observed)
    return _told(p, everyone, float(state["gain"]), state)


def _told(p: FloatArray, free: FloatArray, gain: float, state: State) -> Estimate:
    share = float(p[free].mean()) if free.any() else 0.0
    return Estimate(p, OpenWorld(gain > 8, share, (share, share), gain), (), state)


def _diffused(observed: Observed) -> FloatArray:
    adjacency, h = observed.edges.adjacency(), observed.embedding
    for _ in range(10):
        h = 0.1 * observed.embedding + 0.9 * (adjacency @ h + h) / (observed.edges.degree + 1)[:, None]
    return h / np.maximum(np.linalg.norm(h, axis=1, keepdims=True), 1e-12)


def _parts(state: State, observed: Observed, h: FloatArray, previous: IntArray) -> FloatArray:
    ratio, split = np.empty(len(h)), int(state["split"])
    for start in range(0, len(h), 2048):
        rows = slice(start, start + 2048)
        kernel = np.exp(8 * (h[rows] @ state["points"].T - 1)) * (previous[rows, None] != state["nodes"])
        ratio[rows] = np.log(kernel[:, :split].mean(axis=1) / kernel[:, split:].mean(axis=1))
    return np.c_[ratio, ratio, -gnnsafe(observed.logits, observed.edges)]


def _covariates(observed: Observed) -> FloatArray:
    z = np.log1p(observed.edges.degree)
    return np.c_[np.ones(len(z)), observed.probs, (z - z.mean()) / (z.std() + 1e-9)]


def _fit(m: FloatArray, covariates: FloatArray, mark: FloatArray, unknown: bool) -> tuple[FloatArray, float]:
    def loss(theta: FloatArray) -> tuple[float, FloatArray]:
        q = expit(theta[0] * m + theta[1]) if unknown else np.ones(len(m))
        c = expit(covariates @ theta[2:])
        p = np.clip(c * q, 1e-12, 1 - 1e-12)
        slope = np.where(mark, -1, p / (1 - p))
        dq = (slope - 10 * q / q.sum()) * (1 - q)
        value = -np.log(np.where(mark, p, 1 - p)).sum() - 10 * np.log(q.mean())
        gradient = np.r_[dq @ m + 0.1 * (theta[0] - 4), dq.sum(), (slope * (1 - c)) @ covariates]
        gradient[3:] += 4 * theta[3:]
        return value + 2 * theta[3:] @ theta[3:] + 0.05 * (theta[0] - 4) ** 2, gradient

    start = np.r_[4, 2, np.log(mark.mean() + 1e-9), np.zeros(covariates.shape[1] - 1)]
    found = minimize(loss, start, jac=True, method="L-BFGS-B")
    return found.x, float(found.fun)


def _posterior(state: State, parts: FloatArray, observed: Observed) -> FloatArray:
    theta = state["theta"]
    q = expit(theta[0] * ((parts - state["mean"]) / state["scale"]).mean(axis=1) + theta[1])
    c = expit(_covariates(observed) @ theta[2:])
    return (1 - q) / (1 - c * q + 1e-12) * expit(1.5 * (state["gain"] - 8))
