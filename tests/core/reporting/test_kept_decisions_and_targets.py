import io
from dataclasses import replace

import numpy as np
import pytest

from app.store import outcomes
from gerdq_core.data.findings import Findings
from gerdq_core.data.labels import Labels, Split, divide
from gerdq_core.guarantees import draw_audit, find_threshold, flag_unknown, prediction_sets, review_queue
from gerdq_core.reporting import build_report, tables
from tests.jobs_by_hand import graph_of, unlabelled

# The user's model calls node 1 "c1", which is right three times in ten. Nodes 2 and 3 get no class.
PREDICTIONS = replace(
    unlabelled([[0.9, 0.1], [0.7, 0.3], [1, 0], [0.5, 0.5]], np.array([0, 0, 0, 0.99])),
    decided=np.array([0, 1, 0, 0]),
    target=np.array([True, True, False, False]),
)
GRAPH = graph_of(list("abcd"), [(0, 2)])


def test_the_report_scores_the_kept_decisions_of_target_nodes():
    task = divide(Labels(("c0", "c1"), np.zeros(4, int), np.full(4, Split.TEST)), classes=("c0", "c1"))
    report = build_report(GRAPH, task, Findings(PREDICTIONS, False, {}))

    assert (report.metrics.n, report.metrics.accuracy, report.acceptance.nodes) == (2, 0.5, 2)
    assert report.metrics.ece == pytest.approx((0.1 + 0.3) / 2)
    assert [row.predicted for row in report.classes] == [1, 1]


def test_other_nodes_are_in_no_audit_queue_threshold_flag_or_set():
    assert sorted(draw_audit(PREDICTIONS, 9).nodes) == [0, 1]
    assert review_queue(PREDICTIONS).items == ()
    assert (find_threshold(PREDICTIONS, 0.9).accepted, len(flag_unknown(PREDICTIONS).nodes)) == (1, 0)
    assert not prediction_sets(PREDICTIONS, 0.999).members[2:].any()


def test_other_nodes_have_blank_cells():
    table = tables.predictions_table(GRAPH.node_ids, PREDICTIONS)
    lines = b"".join(tables.csv_chunks(tables.batches(table), exact=False)).decode().splitlines()
    assert lines[2:] == ['"b","c1",0.3,0,0.7,0.3', '"c",,,,,', '"d",,,,,']


def test_the_store_keeps_every_array():
    whole, file = replace(PREDICTIONS, suspicion=np.arange(4.0), cluster=np.array([-1, 0, -1, -1])), io.BytesIO()
    outcomes.write(file, whole, None)
    file.seek(0)
    read = outcomes.read_predictions(file)
    for name in ("decided", "target", "suspicion", "cluster", "confidence"):
        assert getattr(read, name).tolist() == getattr(whole, name).tolist()
