"""The parts of the report about `confidence`, which covers unknown nodes too."""

from typing import Literal

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.data.findings import OpenWorld
from gerdq_core.data.labels import NO_LABEL, Supervision, Truth
from gerdq_core.data.predictions import Predictions
from gerdq_core.guarantees.audit import UNANSWERED
from gerdq_core.guarantees.binomial import tally
from gerdq_core.guarantees.ranking import Ranking
from gerdq_core.guarantees.threshold import find_threshold
from gerdq_core.guarantees.unknown import unknown_score
from gerdq_core.metrics.detection import detection
from gerdq_core.metrics.summary import score_confidence
from gerdq_core.metrics.uncertainty import rate_interval
from gerdq_core.reporting.by_class import unsampled_new_classes
from gerdq_core.reporting.histograms import histogram
from gerdq_core.reporting.measured import count_unknown
from gerdq_core.reporting.report import Acceptance, AllNodeMetrics, Check, CurvePoint, OpenWorldReport

_SHARES = np.arange(1, 101) / 100
_NOT_ESTIMATED = OpenWorld(detected=False, unknown_share=0.0, unknown_share_interval=(0.0, 0.0), evidence=0.0)


def acceptance(predictions: Predictions, ranking: Ranking, test: Truth) -> Acceptance:
    thresholds = ranking.thresholds(_SHARES, len(ranking))
    curve = tuple(
        CurvePoint(threshold, accepted / len(ranking), float(ranking.precision[accepted - 1]))
        for threshold, accepted in zip(thresholds.tolist(), ranking.accepted(thresholds).tolist(), strict=True)
    )
    target = find_threshold(predictions)
    at_target = np.array([] if target.threshold is None else [target.threshold])
    correct = predictions.predicted[test.nodes] == test.y
    tested = _checks(ranking, predictions.confidence[test.nodes], correct, at_target)
    return Acceptance(len(ranking), target, tested[0] if tested else None, curve)


def open_world(
    predictions: Predictions, ranking: Ranking, test: Truth, supervision: Supervision, found: OpenWorld | None
) -> OpenWorldReport:
    metrics = None
    if 0 < (test.y == NO_LABEL).sum() < len(test.y):
        metrics = score_all_nodes(predictions, ranking, test.nodes, test.y, "test")
    groups = {"unlabelled": predictions.unlabelled}
    for name, members in (("known", test.y != NO_LABEL), ("unknown", test.y == NO_LABEL)):
        groups[name] = np.zeros(len(predictions.p_unknown), bool)
        groups[name][test.nodes[members]] = True
    frame = predictions.unlabelled & (True if supervision.frame is None else supervision.frame)
    sample = count_unknown(predictions, supervision.y[supervision.random], frame, "random")
    # A p_unknown that was withheld is 0, and its histogram would read as a finding.
    withheld = predictions.suspicion is not None and not predictions.p_unknown[predictions.unlabelled].any()
    return OpenWorldReport(
        **vars(found or _NOT_ESTIMATED),
        estimated=found is not None and bool(predictions.unlabelled.any()),
        histogram=histogram(predictions.p_unknown, groups)
        if found and groups["unlabelled"].any() and not withheld
        else {},
        metrics=metrics,
        sample=None if unsampled_new_classes(supervision) else sample,
        test_unknown=int((test.y == NO_LABEL).sum()),
    )


def score_all_nodes(
    predictions: Predictions,
    ranking: Ranking,
    nodes: IntArray,
    y: IntArray,
    evaluated_on: Literal["test", "audit"],
    min_confidence: float = 0.0,
) -> AllNodeMetrics:
    """Shapes: nodes, y [n], as in an `Audit`."""
    confidence, correct, answered = predictions.confidence[nodes], predictions.predicted[nodes] == y, y != UNANSWERED
    auroc, aupr, fpr95 = detection(unknown_score(predictions)[nodes[answered]], y[answered] == NO_LABEL) or (None,) * 3
    thresholds = ranking.thresholds(_SHARES[1::2], int(ranking.accepted(min_confidence)))
    return AllNodeMetrics(
        **vars(score_confidence(confidence, correct)),
        evaluated_on=evaluated_on,
        min_confidence=min_confidence,
        unknown=int((y == NO_LABEL).sum()),
        auroc=auroc,
        aupr=aupr,
        fpr95=fpr95,
        before=score_confidence(predictions.probs[nodes, predictions.predicted[nodes]], correct),
        curve=_checks(ranking, confidence, correct, thresholds),
    )


def _checks(ranking: Ranking, confidence: FloatArray, correct: BoolArray, thresholds: FloatArray) -> tuple[Check, ...]:
    columns = (thresholds, ranking.accepted(thresholds) / len(ranking), *tally(confidence, correct, thresholds))
    return tuple(
        Check(threshold, coverage, n, right / n, rate_interval(right, n))
        for threshold, coverage, n, right in zip(*(column.tolist() for column in columns), strict=True)
        if n
    )
