import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

from gerdq_core.data.findings import ColumnImportance, Drift, Driver, EdgeKind, Findings
from gerdq_core.data.labels import Labels, divide
from gerdq_core.errors import InputError
from gerdq_core.guarantees import draw_audit
from gerdq_core.reporting import build_report, page, plots, with_audit
from gerdq_core.reporting.files import write_all
from gerdq_core.reporting.plots import classes, narrow, reliability
from gerdq_core.reporting.tables import predictions_table
from tests.jobs_by_hand import calibrated_job, graph_of, unlabelled

MARKUP, MATHS = "<b>bold</b>", r"$\nonesuch{$"
JOB = calibrated_job(classes=(MARKUP, MATHS, "c"))
PREDICTIONS = JOB.findings.predictions


@pytest.fixture(scope="module")
def report():
    mix = {MARKUP: 0.5, MATHS: 0.5}
    findings = replace(
        JOB.findings,
        reweighting=replace(
            JOB.findings.reweighting,
            drivers=(Driver(MATHS, 1, 0.5),),
            verdict=MARKUP,
            kinds=(EdgeKind(MARKUP, 4321, 0.1, 1),),
        ),
        candidates={"trees": JOB.findings.controls["uniform"]},
        columns=(ColumnImportance(MARKUP, 0.613),),
        drift=Drift(1234, 0, 5, 0.1, 0.3, 0.8, 0.6, mix, mix, True, "Retrain now."),
    )
    graph = replace(JOB.graph, node_ids=MARKUP + JOB.graph.node_ids)
    audit = draw_audit(PREDICTIONS, 200, 0.5)
    return with_audit(build_report(graph, JOB.task, findings), PREDICTIONS, replace(audit, y=JOB.y[audit.nodes]))


def test_writes_every_file_and_text_stays_text(report, tmp_path):
    settings = dict(matplotlib.rcParams.copy()) | {"backend": None}
    write_all(
        tmp_path / "out",
        JOB.graph,
        predictions_table(JOB.graph.node_ids, PREDICTIONS),
        JOB.graph.per_row(JOB.findings.multiplier),
        report,
    )
    files = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    for name in ("reliability", "all-nodes", "precision", "classes", "unknown", "entropy", "multipliers", "training"):
        assert files.pop(f"{name}.png").startswith(b"\x89PNG")
    assert set(files) == {"predictions.csv", "edges.csv", "adjacency.npz", "report.json", "report.html"}
    assert json.loads(files["report.json"]) == report.to_dict()
    html = files["report.html"].decode()
    assert MARKUP not in html and "&lt;b&gt;bold" in html
    assert html.count('src="data:image/png') == html.count("src=") == 8
    assert "<script" not in html and "href=" not in html
    assert "Retrain now." in html and "1,234 nodes are new" in html
    assert "4,321" in html and "61.3%" in html and report.candidates["trees"] == report.comparison["uniform"]
    assert dict(matplotlib.rcParams.copy()) | {"backend": None} == settings


def test_the_diagram_shows_the_bins_of_the_report(report):
    before, after, _, counts = reliability.known_classes(report).axes
    for panel, metrics in ((before, report.comparison["raw"]), (after, report.metrics)):
        assert panel.collections[1].get_offsets().tolist() == [[b.confidence, b.accuracy] for b in metrics.bins]
    assert [text.get_text() for text in counts.texts] == [str(b.n) for b in report.metrics.bins]


def test_a_class_has_its_own_plot_and_a_phone_gets_the_panels_stacked(report):
    reliability_panel, curve = classes.one_class(report, 1).axes
    row = report.classes[1]
    assert reliability_panel.collections[1].get_offsets().tolist() == [[b.confidence, b.accuracy] for b in row.bins]
    assert curve.lines[0].get_xydata()[1:].tolist() == list(map(list, row.curve))
    assert plots.render(report, "class-1", narrow=True).startswith(b"\x89PNG")

    narrow.stack(figure := reliability.known_classes(report))
    boxes = sorted((panel.get_position() for panel in figure.axes), key=lambda box: box.y0)
    assert all(0 < lower.y0 < lower.y1 < upper.y0 < 1 and lower.x0 == upper.x0 for lower, upper in pairwise(boxes))


def test_threads_draw_the_same_svg(report):
    with ThreadPoolExecutor(3) as pool:
        (svg,) = set(pool.map(lambda _: plots.render(report, "precision", "svg"), range(3)))
    assert ElementTree.fromstring(svg).tag.endswith("svg")


def test_a_bare_report_has_a_page_and_names_the_plots_it_has():
    predictions = unlabelled(np.array([[0.6, 0.4]]))
    task = divide(Labels.empty(1), classes=predictions.classes)
    report = build_report(graph_of(["a"], []), task, Findings(predictions, False, {}))
    assert "No node is confident enough" in page.render(report)
    with pytest.raises(InputError, match="it has precision, entropy"):
        plots.render(report, "reliability")
