from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from gerdq_core.data.feature_names import source_of
from gerdq_core.errors import InputError
from gerdq_core.features.aggregation import extremes, weighted_means
from gerdq_core.features.columns import Columns
from gerdq_core.features.neighbour_labels import NeighbourLabels
from tests.payments import edge_columns, graph_of, payments, tables_of

NAN, EVEN = np.nan, np.array([0.5, 0.5])


def summaries_of(graph, multiplier=1.0):
    return tables_of(graph).under(graph.edges.scaled(multiplier))


def test_means_and_extremes_skip_what_is_missing():
    matrix = sp.csr_array(np.array([[0, 1, 3], [0, 0, 0], [0, 2, 0]], np.float32))
    values = np.array([[9, 9], [2, NAN], [6, -1]], np.float32)

    assert_allclose(weighted_means(matrix, values), [[5, -1], [NAN, NAN], [2, NAN]])
    assert_allclose(extremes(matrix, values), [[[2, -1], [NAN, NAN], [2, NAN]], [[6, -1], [NAN, NAN], [2, NAN]]])


def test_a_heavy_tailed_column_becomes_normal_scores_and_a_flag_stays():
    values = np.column_stack([np.exp(np.arange(1001) / 20), np.arange(1001) % 2]).astype(np.float32)
    columns = Columns.fit(sp.csr_array(values), ["amount", "odd"], 8, 8)

    scores = columns.scores(np.vstack([values[[159, 500, 977]], [NAN, 1], [1e30, 0]]).astype(np.float32))

    # The 15.9th, 50th and 97.7th percentiles of a normal lie at -1, 0 and 2.
    assert_allclose(scores[:4], [[-1, 1], [0, 0], [2, 1], [NAN, 1]], atol=0.03)
    assert scores[4, 0] < 3


def test_a_vocabulary_is_pooled_and_other_columns_stand_alone():
    rng = np.random.default_rng(0)
    names = ["age", "country=NO", *(f"title:w{k}" for k in range(100)), *(f"x[{k}]" for k in range(100))]
    x = np.hstack([rng.random((80, 1)), rng.random((80, 101)) < 0.2, rng.random((80, 100))])

    schema = tables_of(graph_of([0], [1], x, names)).readout

    assert schema.names == ["age", "country", *["x"] * 100, *["title"] * 16]
    assert list(map(source_of, ["a=b:c", "a:b=c", "a[1]", "a[b]", "=a"])) == ["a", "a", "a", "a[b]", "=a"]


def test_a_record_counts_and_sums_edges_by_direction_whatever_their_multipliers():
    graph = graph_of([0, 0, 2, 1, 1], [1, 2, 0, 0, 1], **edge_columns(amount=[-20, 4, 9, NAN, 100]))

    for multiplier in (1.0, np.array([0.01, 1])):
        records = summaries_of(replace(graph, directed=True), multiplier).records
        degrees, amounts = (
            records.values[0, np.array(records.names) == name] for name in ("number of edges", "edges' amount")
        )

        assert_allclose(degrees, [np.log(3), np.log(3), np.log(3), 0.5, 1], atol=1e-6)
        # It sent -16 in all, and received 9. The self-loop of node 1 counts nowhere.
        assert_allclose(amounts[[-6, -1]], [-np.log(17) / 2, np.log(10) / 2], atol=1e-6)


def test_a_neighbours_mean_follows_the_multipliers():
    graph = graph_of([0, 0], [1, 2], [[0], [1], [0]], ["vip"])
    summaries = summaries_of(graph, np.array([0.25, 1]))

    assert summaries.of(np.array([0]))[0, summaries.names.index("neighbours' vip")] == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("source", "target", "directed", "expected"),
    [
        ([0, 2], [1, 1], False, True),
        ([0, 1, 1, 2], [1, 0, 2, 1], False, False),
        ([0, 1], [1, 2], False, False),
        ([0, 1], [1, 2], True, True),
    ],
    ids=["mixed", "both ways", "in node order", "in node order but declared"],
)
def test_direction_is_read_only_where_it_can_mean_something(source, target, directed, expected):
    assert tables_of(graph_of(source, target, directed=directed)).readout.directed == expected


def test_labels_are_counted_after_one_step_and_two():
    # 1 - 0 - 2 and 0 - 3, with classes 1, 1 and 0 at the leaves.
    paths = summaries_of(graph_of([0, 0, 0], [1, 2, 3])).paths

    rows = NeighbourLabels(paths, np.array([-1, 1, 1, 0]), EVEN).of(np.arange(4))

    # A leaf hears a third of each other leaf. Each class starts with a half.
    assert_allclose(np.exp(rows), [[2.5 / 1.5, 1], [1, 1], [1, 1], [1, (2 / 3 + 0.5) / 0.5]], rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_a_nodes_row_is_the_same_whatever_its_own_label(seed):
    graph, y = payments(nodes=60, seed=seed)
    paths = summaries_of(graph, np.random.default_rng(seed).uniform(0.01, 1, len(graph.edges))).paths

    for node in np.arange(0, 60, 12)[:, None]:
        rows = [NeighbourLabels(paths, np.where(np.arange(60) == node, own, y), EVEN).of(node) for own in (-1, 0, 1)]

        assert_array_equal(rows[1], rows[0])
        assert_array_equal(rows[2], rows[0])


def test_a_newer_graph_may_add_a_kind_of_edge_but_not_lack_a_column():
    graph = payments()[0]
    schema = tables_of(graph).readout
    in_order = {"source": np.minimum(graph.source, graph.target), "target": np.maximum(graph.source, graph.target)}

    assert schema.check(graph) == ()
    assert "type gift" in schema.check(replace(graph, edge_type_names=("gift", "pay")))[0]
    assert "direction" in schema.check(replace(graph, **in_order))[0]
    with pytest.raises(InputError, match=r"edges lack columns.*amount.*type"):
        schema.check(replace(graph, edge_features=None, edge_feature_names=(), edge_type=None, edge_type_names=()))
