"""From what a job found to its report."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from gerdq_core.base.arrays import FloatArray
from gerdq_core.data.findings import Driver, Episode, Findings
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL, Supervision, Task, Truth
from gerdq_core.data.node_columns import categories
from gerdq_core.data.predictions import Predictions
from gerdq_core.guarantees.evidence import Evidence
from gerdq_core.guarantees.ranking import Ranking
from gerdq_core.metrics.calibration import bin_index
from gerdq_core.metrics.summary import Gain, Metrics, paired_gain, score_classes
from gerdq_core.metrics.uncertainty import rate_interval
from gerdq_core.reporting import all_nodes, by_class, cautions, segments
from gerdq_core.reporting.backtest import backtest
from gerdq_core.reporting.cells import formulas
from gerdq_core.reporting.histograms import entropy_histogram, histogram
from gerdq_core.reporting.judging import with_evidence
from gerdq_core.reporting.report import EvaluatedOn, GraphCounts, LoweredEdge, Report, ReweightingReport, Weighted

_MOST_LOWERED = 20
_Row = TypeVar("_Row", Episode, Driver)


def build_report(graph: Graph, task: Task, findings: Findings) -> Report:
    """Score the job on its known-class test nodes, or without any on its held-out labels."""
    predictions = findings.predictions
    classified = predictions.classified[task.test.nodes]
    test = Truth(task.test.nodes[classified], task.test.y[classified])
    evaluated_on, scored = _scored_nodes(test, findings)
    metrics, comparison, gains = _compare(findings, scored)
    ranking = Ranking.of(predictions)
    strangers = test.nodes[test.y == NO_LABEL]
    shown = Truth(np.append(scored.nodes, strangers), np.append(scored.y, np.full(len(strangers), NO_LABEL)))
    stages = {"before": findings.controls.get("raw"), "after": predictions.probs}
    size = graph.size
    report = Report(
        summary=(),
        warnings=(),
        graph=GraphCounts(size.nodes, size.edge_rows, size.features, int(predictions.label_used.sum()), len(test.y)),
        methods=findings.methods,
        evaluated_on=evaluated_on,
        classes=by_class.class_rows(predictions, scored, task.supervision),
        metrics=metrics,
        comparison=comparison,
        gains=gains,
        entropy={
            stage: entropy_histogram(probs, shown, predictions) for stage, probs in stages.items() if probs is not None
        },
        acceptance=all_nodes.acceptance(predictions, ranking, test),
        open_world=all_nodes.open_world(predictions, ranking, test, task.supervision, findings.open_world),
        reweighting=_reweighting(graph, findings),
        drift=findings.drift,
        backbone=findings.backbone,
        candidates={
            name: score_classes(probs[scored.nodes], scored.y) for name, probs in findings.candidates.items() if metrics
        },
        columns=findings.columns,
        calibrator=findings.calibrator,
        typical=evaluated_on in ("test", None) or _is_typical(findings, task.supervision),
    )
    if findings.methods.get("class_mix") == "prior" and len(scored.y) and evaluated_on != "test":
        report = replace(report, weighted=_weighted(predictions, scored))
    if len(scored.y) and report.typical and graph.feature_names:
        matters = segments.class_that_matters(scored.y, len(predictions.classes))
        nodes = scored.nodes if findings.row_nodes is None else findings.row_nodes
        rows = segments.segments(
            categories(graph), nodes, *segments.stated(predictions.probs[scored.nodes], scored.y, matters)
        )
        report = replace(report, worst_segment=next((row for row in rows if row.is_off and row.n < len(nodes)), None))
    if findings.row_times is not None and len(scored.y):
        periods = backtest(predictions.classes, predictions.probs[scored.nodes], scored.y, findings.row_times)
        report = replace(report, backtest=periods, graph=replace(report.graph, labelled=len(task.supervision.labelled)))
    own = cautions.warnings(report, formulas([*predictions.classes, *graph.node_ids.tolist()]))
    outdated = cautions.outdated_sample(by_class.unsampled_new_classes(task.supervision))
    warnings = tuple(dict.fromkeys((*task.warnings, *findings.warnings, *graph.cautions, *outdated, *own)))
    return with_evidence(replace(report, warnings=warnings), predictions, Evidence(test=test))


def _weighted(predictions: Predictions, scored: Truth) -> Weighted:
    rates = ((1 - predictions.p_unknown) * predictions.served + 1e-12) @ predictions.probs
    weight = rates[scored.y] / np.bincount(scored.y)[scored.y]
    confidence, right = predictions.probs[scored.nodes].max(axis=1), predictions.predicted[scored.nodes] == scored.y
    gaps = np.bincount(bin_index(confidence, 10), weight * (right - confidence))
    return Weighted(float(np.average(right, weights=weight)), float(np.abs(gaps).sum() / weight.sum()))


def _is_typical(findings: Findings, supervision: Supervision) -> bool:
    """Whether nothing says that the held-out labels differ from the other nodes."""
    if len(supervision.random) and np.isin(np.flatnonzero(findings.predictions.held_out), supervision.random).all():
        return supervision.frame_covers(findings.predictions.unlabelled)
    selected = findings.open_world is not None and findings.open_world.labels_look_random is False
    return not (selected or len(supervision.selected) or _mix_was_moved(findings))


def _mix_was_moved(findings: Findings) -> bool:
    """Whether the job aimed at a class mix clearly unlike its labels', as with as many cases as controls."""
    predictions = findings.predictions
    weight = (1 - predictions.p_unknown) * predictions.unlabelled
    if "class_mix" not in findings.methods or not weight.any():
        return False
    counts = np.bincount(predictions.given[predictions.held_out], minlength=len(predictions.classes))
    for count, share in zip(counts.tolist(), weight @ predictions.probs / weight.sum(), strict=True):
        low, high = rate_interval(count, int(counts.sum()), 0.01 / len(counts))
        if not low <= share <= high:
            return True
    return False


def _scored_nodes(test: Truth, findings: Findings) -> tuple[EvaluatedOn | None, Truth]:
    if (known := test.y != NO_LABEL).any():
        return "test", Truth(test.nodes[known], test.y[known])
    nodes = np.flatnonzero(findings.predictions.held_out)
    held_out = Truth(nodes, findings.predictions.given[nodes])
    if not len(nodes):
        return None, held_out
    if findings.row_times is not None:
        return "backtest", held_out
    return "cross-validation" if findings.cross_fitted else "validation", held_out


def _compare(findings: Findings, scored: Truth) -> tuple[Metrics | None, dict[str, Metrics], dict[str, Gain]]:
    if not len(scored.nodes):
        return None, {}, {}
    final = findings.predictions.probs[scored.nodes]
    decided = None if findings.predictions.decided is None else findings.predictions.decided[scored.nodes]
    metrics = score_classes(final, scored.y, decided)
    subject = findings.controls["gerdq"][scored.nodes] if "gerdq" in findings.controls else final
    comparison, gains = {}, {}
    for name, control in findings.controls.items():
        probs = control[scored.nodes]
        comparison[name] = metrics if np.array_equal(probs, final) else score_classes(probs, scored.y, decided)
        if name != "gerdq" and len(probs) > 1:
            gains[name] = paired_gain(subject, probs, scored.y, decided)
    return metrics, comparison, gains


def _reweighting(graph: Graph, findings: Findings) -> ReweightingReport | None:
    if (found := findings.reweighting) is None:
        return None
    edges, predictions, predicted = graph.edges, findings.predictions, findings.predictions.predicted
    multiplier = np.ones(len(edges), np.float32) if findings.multiplier is None else findings.multiplier
    same = predicted[edges.low] == predicted[edges.high]
    both = predictions.classified[edges.low] & predictions.classified[edges.high]
    lowered = []
    for edge in _most_lowered(multiplier, edges.weight) if found.choice == "learned" else []:
        ends = edges.low[edge], edges.high[edge]
        source, target = (graph.node_ids[end] for end in ends)
        source_class, target_class = (
            predictions.classes[predicted[end]] if predictions.classified[end] else "" for end in ends
        )
        lowered.append(LoweredEdge(source, target, float(f"{multiplier[edge]:.7g}"), source_class, target_class))
    found = replace(found, episodes=tuple(map(_finite, found.episodes)), drivers=tuple(map(_finite, found.drivers)))
    return ReweightingReport(
        **vars(found),
        mean_multiplier=float(multiplier.mean(dtype=np.float64)) if len(edges) else 1.0,
        histogram=histogram(multiplier, {"same": both & same, "different": both & ~same, "unclassified": ~both}),
        most_lowered=tuple(lowered),
    )


def _most_lowered(multiplier: FloatArray, weight: FloatArray) -> list[int]:
    """The edges with the smallest multipliers; among equals the heaviest, which lost the most."""
    edges = np.flatnonzero((multiplier < 1) & (weight > 0))
    if len(edges) > _MOST_LOWERED:
        edges = edges[multiplier[edges] <= np.partition(multiplier[edges], _MOST_LOWERED)[_MOST_LOWERED]]
    return edges[np.lexsort((-weight[edges], multiplier[edges]))[:_MOST_LOWERED]].tolist()


def _finite(row: _Row) -> _Row:
    """JSON has no NaN, which a mean over no update or a correlation with a constant gives."""
    return type(row)(*(np.nan_to_num(v).item() if isinstance(v, float | np.number) else v for v in vars(row).values()))
