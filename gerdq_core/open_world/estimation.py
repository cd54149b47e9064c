"""p_unknown on the graph that has the labels, and on a newer one that has none."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import expit

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray, StateDict, nest, unnest
from gerdq_core.base.quoting import listing
from gerdq_core.config import Labelling
from gerdq_core.data.findings import OpenWorld
from gerdq_core.data.labels import NO_LABEL, Supervision
from gerdq_core.open_world import new_classes
from gerdq_core.open_world.density import positions
from gerdq_core.open_world.detector import Detector
from gerdq_core.open_world.fitting import Evidence, Fitted, fit_detector
from gerdq_core.open_world.new_nodes import NewNodeDetector
from gerdq_core.open_world.observed import Estimate, Observed
from gerdq_core.open_world.saved import restore_summary, save_summary
from gerdq_core.open_world.search import FEWEST_NODES, Search, search

OwnFeatures = Callable[[], tuple[FloatArray, IntArray] | None]
"""Embeds old and new nodes alike by their own features, and lists the old ones to compare with; None without any."""
_CONVINCING_ARRIVALS = 15.0
"""Newer nodes always differ a little from older ones, so a new kind needs stronger evidence."""


def estimate(
    observed: Observed,
    supervision: Supervision,
    seen: IntArray,
    seed: int,
    single_model: bool = False,
    *,
    labelling: Labelling = "auto",
    signs: tuple[str, ...] = (),
) -> Estimate:
    """Fit p_unknown: 0 on nodes with a known label, and 1 on those marked unknown.

    `seen` are the labelled nodes whose logits are not out of fold. The logits count as evidence only when one
    model gave them all, which `seen` nodes imply: under cross-fitting a labelled node has one network's logits and
    any other node the mean of several, and that difference alone would look like unknown nodes. `signs` of selected
    labels that the caller found join those found here.
    """
    labelled, everyone = supervision.labelled, np.arange(observed.edges.n_nodes)
    read = np.union1d(labelled, supervision.unknown)
    unread = np.setdiff1d(everyone[observed.classified], read, assume_unique=True)
    has_labels = np.bincount(supervision.y[labelled], minlength=len(supervision.classes)) > 0
    unlabelled = unread[has_labels[observed.probs.argmax(axis=1)[unread]]]
    points = positions(observed)
    state: StateDict = {"read": read}
    if min(len(labelled), len(unlabelled)) < FEWEST_NODES:
        summary = OpenWorld(False, 0.0, (0.0, float(len(unread) > 0)), 0.0, random_labels=len(supervision.random))
        warnings = _too_few(len(labelled)) if len(unread) else ()
        p_unknown = np.isin(everyone, supervision.unknown).astype(float)
        return Estimate(p_unknown, summary, warnings, state | save_summary(summary), unread[:0], points[:0])

    single_model = single_model or len(seen) > 0
    evidence = Evidence(unlabelled, has_labels, np.setdiff1d(labelled, seen), single_model, labelling, signs)
    taught = new_classes.taught_classes(supervision)
    fitted = _fit_without_review(observed, points, supervision, evidence, taught, unread, seed)
    examples = labelled[taught[supervision.y[labelled]]]
    if len(examples) and np.median(fitted.p_unknown[examples]) < 0.5:
        # The new class does not lie where the older labels are missing, so it is a class like any other.
        supervision = replace(supervision, selected=np.setdiff1d(supervision.selected, examples))
        examples, taught = examples[:0], np.zeros_like(taught)
        fitted = _fit_without_review(observed, points, supervision, evidence, taught, unread, seed)
    state |= fitted.detector.state()
    p_unknown, probs, summary = fitted.p_unknown, None, fitted.summary
    warnings = fitted.warnings + _without_labels(supervision, has_labels)

    if len(examples):
        unexplained = unread[p_unknown[unread] > 0.5]
        remainder = new_classes.fit_remainder(observed, points, supervision, examples, unexplained, seed)
        state |= nest("remainder", remainder.state()) if isinstance(remainder, Detector) else {"remainder": remainder}
        state["taught"] = taught
        probs, p_unknown = _with_taught_classes(state, observed, points, everyone, p_unknown)
        summary, warnings = new_classes.summarise_remainder(summary, float(p_unknown[unread].mean())), ()

    p_unknown = p_unknown * observed.classified
    p_unknown[labelled], p_unknown[supervision.unknown] = 0, 1
    state |= save_summary(summary)
    suspects, suspicion = unread[p_unknown[unread] > 0.5], fitted.suspicion if summary.is_unsupported else None
    return Estimate(p_unknown, summary, warnings, state, suspects, points[suspects], suspicion, probs)


def apply(
    state: StateDict, observed: Observed, previous: IntArray, own: OwnFeatures | None = None, has_features: bool = True
) -> Estimate:
    """Compute p_unknown on a newer graph. `previous` [N] is each node's position in the fitted graph, or -1.

    A node that had a label is scored like any other. The share leaves it out, so as to compare with the fitted one.
    `own` takes the place of the embedding where new nodes are compared with old ones by their own features.
    """
    points, is_new, summary = positions(observed), previous < 0, restore_summary(state)
    p_unknown: FloatArray = np.zeros(len(previous))
    suspicion = probs = None
    if detector := Detector.restore(state):
        detection = detector.read(observed, points, previous)
        p_unknown = detector.predict(detection, observed.probs, previous)
        p_unknown = NewNodeDetector.with_few_edges(detector, observed, p_unknown, is_new, has_features)
        suspicion = detector.suspicion(detection) if summary.is_unsupported else None
    if "taught" in state:
        probs, p_unknown = _with_taught_classes(state, observed, points, previous, p_unknown)
    warnings: tuple[str, ...] = ()
    old = np.flatnonzero(~is_new & observed.classified)
    if arrivals := _arrivals(observed, points, is_new, own or (lambda: (observed.embedding, old))):
        p_unknown[is_new] = np.maximum(p_unknown[is_new], expit(arrivals.log_odds[is_new]))
        summary = replace(summary, detected=True, evidence=max(summary.evidence, arrivals.fit.evidence))
        suspicion = None
        warnings = (
            f"About {arrivals.share:.0%} of the new nodes are unlike any node of the graph that the model was "
            "fitted on, and count as unknown. Label some of them and retrain.",
        )
    p_unknown = p_unknown * observed.classified
    unread = observed.classified & ~np.isin(previous, state["read"])
    share = float(p_unknown[unread].mean()) if unread.any() else 0.0
    low, high = np.clip(share + state["margins"], 0, 1).tolist()
    summary = replace(summary, unknown_share=share, unknown_share_interval=(low, high))
    suspects = np.flatnonzero(unread & (p_unknown > 0.5))
    return Estimate(p_unknown, summary, warnings, state, suspects, points[suspects], suspicion, probs)


def _fit_without_review(
    observed: Observed,
    points: FloatArray,
    supervision: Supervision,
    evidence: Evidence,
    taught: BoolArray,
    unread: IntArray,
    seed: int,
) -> Fitted:
    """Fit on the labels from before a review. Its answers of a `taught` class count as unknown, the others as none."""
    reviewed, y = supervision.reviewed, supervision.y.copy()
    examples = reviewed[taught[y[reviewed]]]
    others, y[examples] = np.setdiff1d(reviewed, examples), NO_LABEL
    train, val, held_out = (
        np.setdiff1d(part, reviewed) for part in (supervision.train, supervision.val, evidence.held_out)
    )
    earlier = replace(supervision, y=y, train=train, val=val, unknown=np.union1d(supervision.unknown, examples))
    evidence = replace(evidence, unlabelled=np.union1d(evidence.unlabelled, others), held_out=held_out, reviewed=others)
    return fit_detector(observed, points, earlier, evidence, unread, seed)


def _with_taught_classes(
    state: StateDict, observed: Observed, points: FloatArray, previous: IntArray, unexplained: FloatArray
) -> tuple[FloatArray, FloatArray]:
    if detector := Detector.restore(unnest("remainder", state)):
        remainder = detector.predict(detector.read(observed, points, previous), observed.probs, previous)
    else:
        remainder = state["remainder"]
    return new_classes.divide_unexplained(observed.probs, state["taught"], unexplained, remainder)


def _arrivals(observed: Observed, points: FloatArray, is_new: BoolArray, own: OwnFeatures) -> Search | None:
    """Search for a kind of node that only the newer graph has, with the older nodes in the place of labels.

    New nodes often settle together at the graph's edge without being of a new kind, so their own features must
    tell the same story as their positions.
    """
    old, new = np.flatnonzero(~is_new & observed.classified), np.flatnonzero(is_new & observed.classified)
    if min(len(old), len(new)) < FEWEST_NODES:
        return None
    y = np.where(is_new, NO_LABEL, observed.probs.argmax(axis=1))
    older = Supervision((), y, train=old, val=old[:0], unknown=old[:0], has_masks=False)
    found = search(observed, points, older, old[:0], new, seed=0)
    if (
        found.fit.evidence < _CONVINCING_ARRIVALS
        or found.blurred
        or (alike := own()) is None
        or len(alike[1]) < FEWEST_NODES
    ):
        return None
    alone = search(observed, alike[0], replace(older, train=alike[1]), old[:0], new, seed=0)
    return found if alone.fit.evidence > _CONVINCING_ARRIVALS and alone.share > 0.6 * found.share else None


def _too_few(labels: int) -> tuple[str, ...]:
    lacking = "labelled" if labels < FEWEST_NODES else "unlabelled"
    return (f"p_unknown was not estimated: that takes at least {FEWEST_NODES} {lacking} nodes.",)


def _without_labels(supervision: Supervision, has_labels: BoolArray) -> tuple[str, ...]:
    names = [supervision.classes[k] for k in np.flatnonzero(~has_labels)]
    return (
        (f"No node is labelled {listing(names)}, so nodes predicted as such are taken to be known.",) if names else ()
    )
