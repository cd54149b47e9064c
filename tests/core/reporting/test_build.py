import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from gerdq_core.data.findings import Driver, Episode, Findings, Reweighting
from gerdq_core.data.labels import NO_LABEL, Labels, Split, Truth, divide
from gerdq_core.guarantees import draw_audit
from gerdq_core.reporting import Report, build_report, with_audit
from tests.jobs_by_hand import calibrated_job, graph_of, unlabelled

JOB = calibrated_job()
PREDICTIONS = JOB.findings.predictions
UNTESTED = replace(JOB.task, test=Truth(np.array([], int), np.array([], int)))


def ece(confidence, correct):
    bins = np.ceil(confidence * 10)
    return sum(abs((correct - confidence)[bins == b].sum()) for b in set(bins)) / len(correct)


def measured(probs, y, ids=None, pairs=(), **found):
    """The report of a job that only measures these probabilities on test labels."""
    predictions = unlabelled(probs)
    task = divide(Labels(predictions.classes, np.array(y), np.full(len(y), Split.TEST)), classes=predictions.classes)
    graph = graph_of(ids or [f"n{k}" for k in range(len(y))], pairs)
    return build_report(graph, task, Findings(predictions, False, {}, **found))


@pytest.fixture(scope="module")
def report():
    return build_report(JOB.graph, JOB.task, JOB.findings)


@pytest.fixture(scope="module")
def untested():
    return build_report(JOB.graph, UNTESTED, replace(JOB.findings, controls={}))


def test_scores_known_test_nodes_and_all_test_nodes_apart(report):
    test = np.arange(300, 900)
    known, right = test[JOB.y[test] != NO_LABEL], PREDICTIONS.predicted == JOB.y
    assert (report.evaluated_on, report.metrics.n) == ("test", len(known))
    assert report.metrics.ece == pytest.approx(ece(PREDICTIONS.probs.max(axis=1)[known], right[known]))
    every = report.open_world.metrics
    assert (every.n, every.unknown) == (600, 600 - len(known))
    assert every.ece == pytest.approx(ece(PREDICTIONS.confidence[test], right[test]))
    assert every.before.ece > 0.15 > every.ece
    assert every.auroc > 0.9
    first = report.classes[0]
    assert (first.labelled, first.predicted) == ((JOB.y[:300] == 0).sum(), (PREDICTIONS.predicted == 0).sum())
    assert first.accuracy == pytest.approx(right[known][JOB.y[known] == 0].mean())


def test_gains_are_gerdq_against_each_control(report):
    assert list(report.gains) == ["raw", "temperature", "uniform", "shuffled"]
    for name, gain in report.gains.items():
        assert gain.nll == pytest.approx(report.comparison[name].nll - report.comparison["gerdq"].nll)
    assert report.gains["shuffled"].nll_interval[0] > 0


def test_without_test_labels_the_held_out_ones_score(untested):
    assert (untested.evaluated_on, untested.metrics.n, untested.open_world.metrics) == ("cross-validation", 300, None)
    assert not any("flatter" in line for line in untested.warnings)
    single = build_report(JOB.graph, UNTESTED, replace(JOB.findings, controls={}, cross_fitted=False))
    assert single.evaluated_on == "validation"
    assert any("flatter" in line for line in single.warnings)


def test_without_any_label_there_are_no_metrics():
    report = measured([[0.9, 0.1]] * 3, [NO_LABEL] * 3)
    assert (report.evaluated_on, report.metrics, report.comparison) == (None, None, {})
    assert report.entropy["after"]["all"][9] == 3  # 0.469 bits


def test_a_small_bad_bin_gets_a_count_an_interval_and_a_warning():
    report = measured([[0.999, 0.001]] * 990 + [[0.65, 0.35]] * 10, [0] * 990 + [1] * 10)
    assert report.metrics.ece == pytest.approx(0.00749)
    bad = report.metrics.bins[0]
    assert (bad.n, *bad.interval) == pytest.approx((10, 0, 1 - 0.025**0.1))
    (warning,) = report.warnings
    assert "0.6 to 0.7" in warning and "10 known-class test nodes" in warning


def test_a_calibrated_job_gets_no_warning(report):
    assert report.warnings == ()


def test_test_labels_that_contradict_the_estimate_are_in_the_headline():
    report = measured([[0.99, 0.01]] * 100, [0] * 80 + [1] * 20)
    assert "the test labels contradict it: 80.0% of 100 were right" in report.summary[1]


def test_warns_of_formulas_but_not_of_numbers():
    def warnings(ids):
        return [line for line in measured([[0.9, 0.1]] * 2, [0, 0], ids).warnings if "spreadsheet" in line]

    assert '"=1+1"' in warnings(["-5", "=1+1"])[0]
    assert warnings(["-5", "+1e3"]) == []


def test_most_lowered_edges_by_id_and_no_nan():
    found = Reweighting(True, "learned", 0.5, "", None, (Episode(1, 0.5, 0, 0, np.nan),), (Driver("x", 1, np.nan),))
    report = measured(
        [[0.9, 0.1], [0.9, 0.1], [0.1, 0.9]],
        [0, 0, 1],
        ["a", "b", "c"],
        [(2, 1), (0, 1), (0, 2)],
        multiplier=np.float32([1, 0.3, 0.1]),
        reweighting=found,
    )
    lowered = [(edge.source, edge.target, edge.multiplier) for edge in report.reweighting.most_lowered]
    assert lowered == [("b", "c", 0.1), ("a", "c", 0.3)]
    counts = report.reweighting.histogram
    assert (np.flatnonzero(counts["same"]).tolist(), np.flatnonzero(counts["different"]).tolist()) == ([19], [1, 5])
    assert report.to_dict()["reweighting"]["drivers"] == [{"name": "x", "importance": 1, "correlation": 0}]


def test_json_is_strict_versioned_and_reads_back(report):
    text = report.to_json()
    assert json.loads(text, parse_constant=pytest.fail)["format_version"] == 1
    assert TypeAdapter(Report).validate_json(text) == report
    assert build_report(JOB.graph, JOB.task, JOB.findings).to_json() == text


def test_an_audit_proves_the_headline_and_a_later_one_replaces_it(untested):
    drawn = draw_audit(PREDICTIONS, 1200)
    right = np.where((JOB.y == NO_LABEL) & (PREDICTIONS.confidence < 0.8), NO_LABEL, PREDICTIONS.predicted)
    good, bad = replace(drawn, y=right[drawn.nodes], id="good"), replace(drawn, y=np.full(1200, NO_LABEL), id="bad")
    assert "estimated, not proven" in untested.summary[1]

    proven = with_audit(untested, PREDICTIONS, good)
    assert "An audit has proven this" in proven.summary[1]
    assert proven.open_world.metrics == proven.audit.metrics
    assert (proven.audit.n, proven.audit.population, proven.metrics) == (1200, 1200, untested.metrics)

    refuted = with_audit(proven, PREDICTIONS, bad)
    assert refuted == with_audit(untested, PREDICTIONS, bad)
    assert "the audit contradicts it: 0% of" in refuted.summary[1]
    assert with_audit(refuted, PREDICTIONS, good) == proven


def test_a_job_imports_nothing_slow_for_its_report_and_tables():
    script = """
import sys
from gerdq_core.reporting import build_report, tables
from tests.jobs_by_hand import calibrated_job
job = calibrated_job(200, 50, 50)
build_report(job.graph, job.task, job.findings)
tables.predictions_table(job.graph.node_ids, job.findings.predictions)
tables.edges_table(job.graph, job.graph.per_row(job.findings.multiplier))
print({"pandas", "matplotlib", "scipy.stats", "torch", "sklearn", "pydantic"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.sampled_from([0.5, 0.72, 0.95, np.nextafter(0.97, 0), 0.97, 1 - 1e-16, 1.0]), min_size=1, max_size=6),
    st.sampled_from([0.0, 0.3, 1.0]),
    st.integers(-2, 1),
)
def test_tiny_and_tied_jobs_give_strict_json(top, p_unknown, answer):
    predictions = unlabelled([[p, 1 - p] for p in top], p_unknown)
    graph = graph_of([str(k) for k in range(len(top))], [])
    task = replace(UNTESTED, test=Truth(np.arange(len(top)), np.arange(len(top)) % 3 - 1))
    report = build_report(graph, task, Findings(predictions, False, {}, controls={"raw": predictions.probs[::-1]}))
    audit = draw_audit(predictions, 4)
    report = with_audit(report, predictions, replace(audit, y=np.full(len(audit.nodes), answer)))
    assert TypeAdapter(Report).validate_json(report.to_json()) == report
    assert not report.acceptance.target.certified
