"""Conformal prediction sets: APS (Romano et al., 2020), smoothed over the graph as DAPS (Zargarbashi et al., 2023)."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray
from gerdq_core.base.quoting import listing
from gerdq_core.data.edges import Edges
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.data.predictions import Predictions
from gerdq_core.errors import InputError
from gerdq_core.guarantees.audit import UNANSWERED, Audit, require_share
from gerdq_core.guarantees.wording import counted, level

_STREAM = 0x5E75
_ADVICE = "To prove it, answer the whole of an audit drawn from all unlabelled nodes"
_CELLS_PER_BLOCK = 1_000_000


@dataclass(frozen=True, eq=False)
class PredictionSets:
    """`members` [N, C] tells which classes are in each node's set. A set may be empty."""

    members: BoolArray
    certified: bool
    reason: str


def prediction_sets(
    predictions: Predictions,
    coverage: float = 0.9,
    audit: Audit | None = None,
    edges: Edges | None = None,
    mix: float = 0.6,
    seed: int = 0,
    *,
    per_class: bool = False,
) -> PredictionSets:
    """Sets that hold the true class of a known-class node with probability `coverage`, on average over nodes.

    An audit of all unlabelled nodes proves that, and with `edges` lets a share `mix` of each score come from
    the neighbours. Otherwise the job's held-out labels set the size, or failing those the probabilities
    themselves. Held-out labels trained their neighbours' rows, so smoothing would make their sets too small.
    With `per_class`, the coverage holds within every class, however rare.
    """
    require_share("coverage", coverage)
    if not 0 <= mix <= 1:
        raise InputError(f"mix must lie between 0 and 1, not {mix}.")
    # Whether later stages were opened depends on the answers, so only the first is a sample of fixed size.
    audit = audit.open_stages()[0] if audit is not None and audit.is_uniform else None
    if per_class:
        sets = _within_each_class(predictions, coverage, audit)
    else:
        sets = _on_average(predictions, coverage, audit, edges, mix, seed)
    return replace(sets, members=sets.members & predictions.classified[:, None])


def _on_average(
    predictions: Predictions, coverage: float, audit: Audit | None, edges: Edges | None, mix: float, seed: int
) -> PredictionSets:
    own, fewest = _aps_scores(predictions.probs, seed), _fewest(coverage)
    if audit is not None:
        scores = own
        if edges is not None:
            # Nodes that get no class have no scores to share.
            mean, shared = edges.neighbour_mean(), predictions.classified[:, None]
            scores = (1 - mix) * own + mix * (mean @ (own * shared) + (mean @ (1.0 - shared)) * own)
        nodes, y = audit.nodes[audit.y != NO_LABEL], audit.y[audit.y != NO_LABEL]
        # A missing answer counts as a class that no set held.
        limit = conformal_quantile(np.where(y == UNANSWERED, np.inf, scores[nodes, np.maximum(y, 0)]), coverage)
        if limit < np.inf:
            reason = (
                f"An audit with {counted(len(y), 'known-class node')} proves {level(coverage)} coverage on average."
            )
            return PredictionSets(scores <= limit, True, reason)
    advice = f"{_ADVICE} that holds at least {counted(fewest, 'node')} of known classes."
    nodes = np.flatnonzero(predictions.held_out)
    if len(nodes) < fewest:
        return PredictionSets(own <= coverage, False, f"Coverage is the model's own estimate. {advice}")
    limit = conformal_quantile(own[nodes, predictions.given[nodes]], coverage)
    reason = f"Coverage is estimated from {counted(len(nodes), 'held-out label')}, which may not be a random sample."
    return PredictionSets(own <= limit, False, f"{reason} {advice}")


def _within_each_class(predictions: Predictions, coverage: float, audit: Audit | None) -> PredictionSets:
    """Each class gets its own limit on 1 - p (Sadinle et al., 2019). One with too few labels is in every set."""
    held_out = np.flatnonzero(predictions.held_out)
    nodes, y = (held_out, predictions.given[held_out]) if audit is None else (audit.nodes, audit.y)
    # A missing answer counts against every class.
    scores, missing = 1 - predictions.probs, np.full((y == UNANSWERED).sum(), np.inf)
    limits = np.array(
        [conformal_quantile(np.append(scores[nodes[y == k], k], missing), coverage) for k in range(scores.shape[1])]
    )
    reason = f"An audit of {counted(len(y), 'node')} proves {level(coverage)} coverage within every class."
    if audit is None:
        reason = (
            f"Coverage within every class is estimated from {counted(len(y), 'held-out label')}, "
            f"which may not be a random sample. {_ADVICE}."
        )
    if scarce := [name for name, limit in zip(predictions.classes, limits, strict=True) if limit == np.inf]:
        reason += f" A class needs {counted(_fewest(coverage), 'label')}, and more where answers are missing; "
        reason += f"those with too few are in every set: {listing(scarce)}."
    return PredictionSets(scores <= limits, audit is not None, reason)


def _fewest(coverage: float) -> int:
    return math.ceil(coverage / (1 - coverage) - 1e-9)


def conformal_quantile(scores: FloatArray, coverage: float) -> float:
    """The ceil((n + 1) coverage)-th smallest score; infinite when there are too few."""
    rank = max(1, math.ceil((len(scores) + 1) * coverage - 1e-9))
    return float(np.sort(scores)[rank - 1]) if rank <= len(scores) else np.inf


def _aps_scores(probs: FloatArray, seed: int) -> FloatArray:
    """S[i, k] = (the probability of the classes ranked above k) + u_i p_ik, with u_i uniform."""
    noise = np.random.default_rng([seed, _STREAM]).random((len(probs), 1))
    scores = np.empty(probs.shape)
    step = max(1, _CELLS_PER_BLOCK // probs.shape[1])
    for start in range(0, len(probs), step):
        rows = slice(start, start + step)
        order = np.argsort(-probs[rows], axis=1, kind="stable")
        ranked = np.take_along_axis(probs[rows], order, axis=1)
        np.put_along_axis(scores[rows], order, ranked.cumsum(axis=1) - (1 - noise[rows]) * ranked, axis=1)
    return scores
