"""p_unknown on the graph that has the labels, and on a newer one that has none."""

import numpy as np
from scipy.special import expit

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray, State, nest, unnest
from gerdq_core.base.quoting import listing
from gerdq_core.data.findings import OpenWorld
from gerdq_core.data.labels import NO_LABEL, Supervision
from gerdq_core.open_world.density import Densities, positions
from gerdq_core.open_world.detection_scores import DetectionScores
from gerdq_core.open_world.diagnosis import diagnose
from gerdq_core.open_world.label_rate import unknown_odds
from gerdq_core.open_world.link import Link
from gerdq_core.open_world.observed import Estimate, Observed
from gerdq_core.open_world.search import FEWEST_NODES, Search, search

_CONVINCING = 5.0
"""The evidence at which unknown nodes are as likely to exist as not."""
_CONVINCING_WITH_MARKS = 2.0
_CONVINCING_ARRIVALS = 15.0
"""Newer nodes always differ a little from older ones, so a new kind needs stronger evidence."""


def estimate(
    observed: Observed, supervision: Supervision, seen: IntArray, seed: int, single_model: bool = False
) -> Estimate:
    """Fit p_unknown: 0 on nodes with a known label, and 1 on those marked unknown.

    `seen` are the labelled nodes whose logits are not out of fold. The logits count as evidence only when one
    model gave them all, which `seen` nodes imply: under cross-fitting a labelled node has one network's logits and
    any other node the mean of several, and that difference alone would look like unknown nodes.
    """
    labelled, n_nodes = supervision.labelled, observed.edges.n_nodes
    read = np.union1d(labelled, supervision.unknown)
    unread = np.setdiff1d(np.arange(n_nodes), read, assume_unique=True)
    has_labels = np.bincount(supervision.y[labelled], minlength=len(supervision.classes)) > 0
    unlabelled = unread[has_labels[observed.probs.argmax(axis=1)[unread]]]
    points = positions(observed)
    p_unknown: FloatArray = np.zeros(n_nodes)
    state: State = {"read": read}

    if min(len(labelled), len(unlabelled)) < FEWEST_NODES:
        summary = OpenWorld(False, 0.0, (0.0, float(len(unread) > 0)), 0.0)
        warnings = _too_few(len(labelled)) if len(unread) else ()
    else:
        fair = np.setdiff1d(labelled, seen) if single_model or len(seen) else labelled[:0]
        found = search(observed, points, supervision, fair, unlabelled, seed)
        surplus = found.fit.evidence - (_CONVINCING_WITH_MARKS if len(supervision.unknown) else _CONVINCING)
        state |= _saved(found, supervision) | {"belief": np.array(expit(1.2 * surplus)), "has_labels": has_labels}
        p_unknown = _believed(found.log_odds, state, observed)
        share = float(p_unknown[unread].mean())
        diagnosis = diagnose(found, supervision, observed.edges, share, float(state["belief"]))
        summary = OpenWorld(diagnosis.detected, share, diagnosis.interval, max(found.fit.evidence, 0.0))
        warnings = diagnosis.warnings + _without_labels(supervision, has_labels)

    p_unknown[labelled], p_unknown[supervision.unknown] = 0, 1
    low, high = summary.unknown_share_interval
    state["margins"] = np.array([low, high]) - summary.unknown_share
    state["detected"], state["evidence"] = np.array(summary.detected), np.array(summary.evidence)
    suspects = unread[p_unknown[unread] > 0.5]
    return Estimate(p_unknown, summary, warnings, state, suspects, points[suspects])


def apply(state: State, observed: Observed, previous: IntArray) -> Estimate:
    """Compute p_unknown on a newer graph. `previous` [N] is each node's position in the fitted graph, or -1.

    A node that had a label is scored like any other. The share leaves it out, so as to compare with the fitted one.
    """
    points, is_new = positions(observed), previous < 0
    p_unknown: FloatArray = np.zeros(len(previous))
    if "belief" in state:
        ratios = Densities(**unnest("densities", state)).log_ratios(points, previous, observed.device)
        logits = Link.restore(unnest("link", state)).logits(DetectionScores.read(observed, ratios, state["counts"]))
        p_unknown = _believed(unknown_odds(*logits) + is_new * state["new_node_shift"], state, observed)
    detected, evidence = bool(state["detected"]), float(state["evidence"])
    warnings: tuple[str, ...] = ()

    if arrivals := _arrivals(observed, points, is_new):
        p_unknown[is_new] = np.maximum(p_unknown[is_new], expit(arrivals.log_odds[is_new]))
        detected, evidence = True, max(evidence, arrivals.fit.evidence)
        warnings = (
            f"About {arrivals.share:.0%} of the new nodes are unlike any node of the graph that the model was "
            "fitted on, and count as unknown. Label some of them and retrain.",
        )
    unread = ~np.isin(previous, state["read"])
    share = float(p_unknown[unread].mean()) if unread.any() else 0.0
    low, high = np.clip(share + state["margins"], 0, 1).tolist()
    summary, suspects = OpenWorld(detected, share, (low, high), evidence), np.flatnonzero(unread & (p_unknown > 0.5))
    return Estimate(p_unknown, summary, warnings, state, suspects, points[suspects])


def _arrivals(observed: Observed, points: FloatArray, is_new: BoolArray) -> Search | None:
    """Search for a kind of node that only the newer graph has, with the older nodes in the place of labels.

    New nodes often settle together at the graph's edge without being of a new kind, so their own features must
    tell the same story as their positions.
    """
    old, new = np.flatnonzero(~is_new), np.flatnonzero(is_new)
    if min(len(old), len(new)) < FEWEST_NODES:
        return None
    y = np.where(is_new, NO_LABEL, observed.probs.argmax(axis=1))
    older = Supervision((), y, train=old, val=old[:0], unknown=old[:0], has_masks=False)
    found = search(observed, points, older, old[:0], new, seed=0)
    if found.fit.evidence < _CONVINCING_ARRIVALS or found.blurred:
        return None
    alone = search(observed, observed.embedding, older, old[:0], new, seed=0)
    return found if alone.fit.evidence > _CONVINCING_ARRIVALS and alone.share > 0.6 * found.share else None


def _saved(found: Search, supervision: Supervision) -> State:
    """Save the search. A new node had no chance of a label, so its odds are shifted to the whole graph's."""
    unknown, known = (np.array([found.share, 1 - found.share]) * len(found.unlabelled)) + 1
    shift = np.log1p(len(supervision.unknown) / unknown) - np.log1p(len(supervision.labelled) / known)
    parts = nest("densities", vars(found.densities)) | nest("link", found.fit.link.state())
    return parts | {"counts": found.counts, "new_node_shift": np.array(shift)}


def _believed(log_odds: FloatArray, state: State, observed: Observed) -> FloatArray:
    """Weight p_unknown by the belief that any node is unknown. A class without labels counts as known."""
    untestable = observed.probs[:, ~state["has_labels"]].sum(axis=1)
    return state["belief"] * expit(log_odds) * np.maximum(1 - untestable, 0)


def _too_few(labels: int) -> tuple[str, ...]:
    lacking = "labelled" if labels < FEWEST_NODES else "unlabelled"
    return (f"p_unknown was not estimated: that takes at least {FEWEST_NODES} {lacking} nodes.",)


def _without_labels(supervision: Supervision, has_labels: BoolArray) -> tuple[str, ...]:
    names = [supervision.classes[k] for k in np.flatnonzero(~has_labels)]
    return (
        (f"No node is labelled {listing(names)}, so nodes predicted as such are taken to be known.",) if names else ()
    )
