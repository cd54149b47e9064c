import csv
import io
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gerdq_core.reporting import tables
from gerdq_core.reporting.cells import formulas
from tests.jobs_by_hand import graph_of, unlabelled

GRAPH = graph_of(["007", "7", "NA", "é"], [(1, 0), (2, 2), (0, 1), (2, 1), (0, 2)], [2, 5, 4, 0.1, 0])
MULTIPLIER = np.float32([0.3, 1, 0.3, 1e-5, 1])


def rows(table, exact=False):
    text = b"".join(tables.csv_chunks(tables.batches(table), exact)).decode()
    return list(csv.reader(io.StringIO(text, newline="")))


def test_edges_keep_their_rows_and_print_short_numbers():
    assert rows(tables.edges_table(GRAPH, MULTIPLIER))[:4] == [
        ["row", "source", "target", "input_weight", "multiplier", "weight"],
        ["0", "7", "007", "2", "0.3", "0.6"],
        ["1", "NA", "NA", "5", "1", "5"],
        ["2", "007", "7", "4", "0.3", "1.2"],
    ]


def test_adjacency_is_symmetric_with_the_mean_of_repeated_rows():
    expected = [[0, 0.9, 0, 0], [0.9, 0, 1e-6, 0], [0, 1e-6, 5, 0], [0, 0, 0, 0]]
    np.testing.assert_allclose(tables.adjacency(GRAPH, MULTIPLIER).toarray(), expected)


def test_a_graph_without_edges_still_has_a_header():
    graph = graph_of(["a"], [])
    assert [row[0] for row in rows(tables.edges_table(graph, np.float32([])))] == ["row"]
    assert tables.adjacency(graph, np.float32([])).shape == (1, 1)


def test_confidence_reads_back_to_the_same_bits_across_chunks():
    rng = np.random.default_rng(0)
    predictions = unlabelled(rng.dirichlet(np.full(400, 0.01), 1200), rng.random(1200) ** 9)
    ids = np.array([f"é{k}" for k in range(1200)], object)
    header, *lines = rows(tables.predictions_table(ids, predictions))
    assert header[:5] == ["id", "predicted", "confidence", "p_unknown", "prob_c0"]
    assert [line[:2] for line in lines] == [[ids[k], f"c{c}"] for k, c in enumerate(predictions.probs.argmax(axis=1))]
    assert [float(line[2]) for line in lines] == predictions.confidence.tolist()


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.dictionary(pa.int32(), pa.string())])
def test_formulas_get_an_apostrophe_and_numbers_do_not(kind):
    risky = ["=1+1", "+a", "-", "@x", "\t1", "\r1", "-1+1", "-5\n", "-inf", "-٣"]
    plain = ["-5", "+1.5", "-.5e-3", "a=b", 'say "a,b"\nthen', "'=1"]
    table = pa.table({"=head": pa.array(risky + plain, kind)})
    assert [row[0] for row in rows(table)] == ["'=head", *(f"'{cell}" for cell in risky), *plain]
    assert [row[0] for row in rows(table, exact=True)] == ["=head", *risky, *plain]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text("=+-@\t\r\n\"',.e1é ", max_size=4), min_size=1))
def test_the_report_warns_of_exactly_the_cells_that_csv_changes(cells):
    written = [row[0] for row in rows(pa.table({"id": cells}))[1:]]
    assert [cell for cell, out in zip(cells, written, strict=True) if out != cell] == formulas(cells)


def test_a_directed_graph_has_a_row_for_each_source():
    graph = replace(graph_of(["a", "b", "c"], [(0, 1), (1, 0), (0, 1), (2, 1)], [1, 4, 3, 1]), directed=True)
    matrix = tables.adjacency(graph, np.float32([1, 0.5, 1, 0.25]))
    assert matrix.toarray().tolist() == [[0, 2, 0], [2, 0, 0], [0, 0.25, 0]]
