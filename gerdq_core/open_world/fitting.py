"""Fitting a detector: search the labels, judge whether they can be trusted, and let a random sample overrule them."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.config import Labelling
from gerdq_core.data.findings import OpenWorld
from gerdq_core.data.labels import NO_LABEL, Supervision
from gerdq_core.open_world.anchor import FEWEST_RANDOM, Anchor, share_interval
from gerdq_core.open_world.detector import Detector
from gerdq_core.open_world.diagnosis import diagnose
from gerdq_core.open_world.observed import Observed
from gerdq_core.open_world.search import Search, search
from gerdq_core.open_world.selection_bias import selection_signs

_CONVINCING = 5.0
"""The evidence at which unknown nodes are as likely to exist as not."""
_CONVINCING_WITH_MARKS = 2.0
_FEWEST_REVIEWED = 10
_FALSE_ALARM = "Most of the reviewed nodes that looked unknown were of known classes."
_DECLARED = "The job was told that the labels were selected."


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a fit may go by beside the labels.

    Attributes:
        unlabelled: the nodes that the labels are set against.
        has_labels: [C] the classes that someone labelled.
        held_out: the labelled nodes whose logits are out of fold.
        single_model: whether one model gave every row of logits, so that their energy may count.
        signs: what is already known to show that the labels were selected.
        reviewed: known-class nodes that were labelled for being suspects or doubts, and are kept out of the search.
    """

    unlabelled: IntArray
    has_labels: BoolArray
    held_out: IntArray
    single_model: bool
    labelling: Labelling
    signs: tuple[str, ...] = ()
    reviewed: IntArray = field(default_factory=lambda: np.arange(0))


@dataclass(frozen=True, eq=False)
class Fitted:
    """A detector, and its `p_unknown` and `suspicion` [N] on the fitted graph, as if no node had a label."""

    detector: Detector
    p_unknown: FloatArray
    suspicion: FloatArray
    summary: OpenWorld
    warnings: tuple[str, ...]


def fit_detector(
    observed: Observed, points: FloatArray, supervision: Supervision, evidence: Evidence, unread: IntArray, seed: int
) -> Fitted:
    """Fit p_unknown, and summarise it over the `unread` nodes."""
    fair = evidence.held_out if evidence.single_model else evidence.held_out[:0]
    found = search(observed, points, supervision, fair, evidence.unlabelled, seed)
    belief = float(
        expit(1.2 * (found.fit.evidence - (_CONVINCING_WITH_MARKS if len(supervision.unknown) else _CONVINCING)))
    )
    signs = _signs(found, observed, supervision, evidence, belief)
    detector = Detector(
        found.densities,
        found.fit.link,
        found.counts,
        belief=np.array(0.0 if signs else belief),
        has_labels=evidence.has_labels,
        new_node_shift=_new_node_shift(found.share, len(found.unlabelled), supervision),
    )
    sample, is_unknown = supervision.random, supervision.y[supervision.random] == NO_LABEL
    if len(sample) >= FEWEST_RANDOM:
        scores = found.fit.link.scores(found.detection)
        frame = None if supervision.frame_share(unread) == 1 else np.flatnonzero(np.asarray(supervision.frame))
        detector = replace(detector, anchor=Anchor.fit(scores[sample], is_unknown, scores[unread]), frame=frame)
    anchored = detector.anchor is not None and supervision.frame_covers(unread)
    if anchored:
        shift = _new_node_shift(is_unknown.mean(), len(unread), supervision)
        detector = replace(detector, new_node_shift=shift, frame_is_wide=np.array(True))
    p_unknown = detector.predict(found.detection, observed.probs, np.arange(len(points)))

    share, warnings = float(p_unknown[unread].mean()), _too_few_random(len(sample))
    if anchored:
        # The sample says nothing of the nodes that came later.
        covered, framed = (
            supervision.frame_share(unread),
            unread if detector.frame is None else np.intersect1d(unread, detector.frame),
        )
        low, high = share_interval(float(p_unknown[framed].mean()), p_unknown[sample], is_unknown)
        detected, interval = bool(is_unknown.any()), (covered * low, covered * high + 1 - covered)
    elif signs:
        detected, interval = bool(is_unknown.any()), (0.0, 1.0)
    else:
        diagnosis = diagnose(found, supervision, share, belief)
        detected, interval, warnings = diagnosis.detected, diagnosis.interval, diagnosis.warnings + warnings
    summary = OpenWorld(
        detected,
        share,
        interval,
        max(found.fit.evidence, 0.0),
        labels_look_random=not signs,
        selection_signs=signs,
        anchored=anchored,
        random_labels=len(sample),
        random_unknown=int(is_unknown.sum()),
    )
    return Fitted(detector, p_unknown, detector.suspicion(found.detection), summary, warnings)


def _signs(
    found: Search, observed: Observed, supervision: Supervision, evidence: Evidence, belief: float
) -> tuple[str, ...]:
    if evidence.labelling == "selected":
        return (_DECLARED,)
    if evidence.labelling == "random" or (
        supervision.frame is None and np.isin(found.labelled, supervision.random).all()
    ):
        return ()
    signs = evidence.signs + selection_signs(found, observed, evidence.held_out, belief)
    suspected = belief * expit(found.log_odds) > 0.5
    known, unknown = suspected[evidence.reviewed].sum(), suspected[supervision.unknown].sum()
    return (*signs, _FALSE_ALARM) if known >= max(_FEWEST_REVIEWED, 2 * unknown) else signs


def _new_node_shift(share: float, unlabelled: int, supervision: Supervision) -> FloatArray:
    """Compute the log odds of being unknown among all nodes, less those among the unlabelled ones."""
    unknown, known = np.array([share, 1 - share]) * unlabelled + 1
    return np.array(np.log1p(len(supervision.unknown) / unknown) - np.log1p(len(supervision.labelled) / known))


def _too_few_random(count: int) -> tuple[str, ...]:
    if not 0 < count < FEWEST_RANDOM:
        return ()
    return (
        f"The random sample is too small to anchor the unknown share or the class mix: it holds {count} of the "
        f"{FEWEST_RANDOM} labels that this takes, and 100 are advised. They were used as ordinary labels.",
    )
