import gzip
import json
import pickle

import numpy as np
import pytest
import scipy.io

from gerdq_core.errors import TooLargeError, UnsupportedFormatError
from gerdq_core.formats import Limits
from tests.core.formats.uploads import EDGES, NODES, npz, parquet, read, refusal, saved, zipped


def declaring(shape):
    return saved(np.lib.format.write_array_header_1_0, {"descr": "<f8", "fortran_order": False, "shape": shape})


@pytest.mark.parametrize(("what", "count"), [("nodes", 6), ("edges", 4), ("classes", 2), ("features", 1)])
def test_a_count_may_reach_its_limit_but_not_pass_it(what, count):
    assert read(Limits(**{what: count}), nodes=NODES, edges=EDGES).graph.size.nodes == 6
    assert f"{count - 1} {what}" in refusal(TooLargeError, limits=Limits(**{what: count - 1}), nodes=NODES, edges=EDGES)


@pytest.mark.parametrize(
    "parts",
    [
        {"edges": gzip.compress(b"source,target\n" + b"1,2\n" * 500_000)},
        {"edges": parquet(source=["x" * 1000] * 2000, target=["y"] * 2000)},
        {"edges": zipped({"xl/sheet.xml": " " * 2_000_000})},
        {"edges": "%%MatrixMarket matrix coordinate pattern general\n40000000 40000000 1\n1 2\n"},
        {"edges": EDGES, "features": declaring((10**6, 10**6))},
        {"edges": EDGES, "features": declaring((10**12, 0))},
        {"graph": zipped({"edge_index.npy": declaring((2, 10**12))})},
        {"graph": npz(edge_index=[[0], [10**12]])},
        {"graph": npz(adj_shape=[10**12, 10**12], adj_indptr=[0])},
        {"edges": zipped({f"{k}.gz": gzip.compress(b"1,2\n" * 100_000) for k in range(3)})},
        {"edges": zipped({str(k): "" for k in range(10_001)})},
        {"edges": zipped({"inner.zip": zipped({"e.csv": EDGES})})},
        {"graph": "<graphml>" + "<graph><node>" * 100},
        {"graph": "graph [ " + "a [ " * 200},
        {"graph": "*Vertices 40000000\n"},
        {"graph": saved(scipy.io.savemat, {"A": np.zeros((500, 500))}, do_compression=True)},
    ],
    ids=range(16),
)
def test_a_small_file_that_stands_for_too_much_is_refused(parts):
    assert "limit" in refusal(TooLargeError, limits=Limits(expanded_bytes=10**6), **parts)


MARKET = "%%MatrixMarket matrix coordinate pattern general\n"


@pytest.mark.parametrize(
    "parts",
    [
        {"edges": MARKET + "50000000 50000000 1\n1 2\n"},
        {"edges": EDGES, "features": MARKET + "50000000 2 1\n1 2\n"},
        {"graph": "*Vertices 20000000\n"},
        {"graph": npz(edge_index=[[0], [49_999_999]])},
        {"graph": npz(edge_index=[[0], [1]], num_nodes=50_000_000)},
        {"edges": npz(format="coo", shape=[50_000_000] * 2, row=[0], col=[1], data=[1])},
    ],
    ids=range(6),
)
def test_the_default_limits_refuse_tens_of_millions_of_nodes_that_a_file_only_declares(parts):
    assert "nearly all would be empty" in refusal(TooLargeError, **parts)


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        ({"edges": MARKET + "5 5 101\n1 2\n"}, "100 edges"),
        ({"edges": declaring((2, 101))}, "100 edges"),
        ({"graph": zipped({"edge_index.npy": declaring((101, 2))})}, "100 edges"),
        ({"edges": EDGES, "features": declaring((51, 1))}, "50 nodes"),
        ({"edges": EDGES, "features": declaring((6, 11))}, "10 features"),
        ({"edges": "source,target\n" + "1,2\n" * 102 + "1,2,3\n"}, "100 edges"),
        ({"edges": EDGES, "nodes": "id,size\n" + '"a",2\n' * 70 + "1,2,3\n"}, "50 nodes"),
    ],
    ids=range(7),
)
def test_a_count_is_refused_before_the_content_is_read(parts, said):
    """Each file is damaged further on, which reading it would have reported instead."""
    assert said in refusal(TooLargeError, limits=Limits(nodes=50, edges=100, features=10), **parts)


def test_comments_blank_lines_and_line_breaks_in_cells_do_not_count_as_rows():
    edges = "source,target,note\n" + 'a,b,"x\ny\nz"\n\n# aside\n' * 20

    assert read(Limits(edges=20), edges=edges).graph.size.edge_rows == 20


def wide(columns, separator=",", cell="1"):
    rows = [["id", *(f"c{k}" for k in range(columns))], ["a", *[cell] * columns], ["b", *["0"] * columns]]
    return {"nodes": "\n".join(map(separator.join, rows)), "edges": "source,target\na,b\n"}


def test_what_cannot_be_read_within_the_memory_is_refused_by_its_counts():
    limits = Limits(memory_bytes=2**28)

    assert "100,000 columns" in refusal(TooLargeError, limits=limits, **wide(99_999))
    assert "6,000,000 nodes" in refusal(TooLargeError, limits=limits, edges=MARKET + "6000000 6000000 1\n1 2\n")


def test_columns_have_the_same_limit_in_json_as_in_text():
    row = json.dumps({"id": "a"} | {f"c{k}": 1 for k in range(20_000)})

    assert "over 20,000 columns" in refusal(TooLargeError, nodes=f"{row}\n{row}\n", edges=EDGES)
    assert "over 20,000 columns" in refusal(TooLargeError, **wide(20_000))


def test_a_wide_table_with_decimal_commas_is_split_at_its_semicolons():
    features = read(**wide(2001, ";", "1,5")).graph.features

    assert features.toarray().tolist() == [[1.5] * 2001, [0] * 2001]


def test_an_array_that_declares_more_than_it_holds_is_refused_before_it_is_allocated():
    assert "cut short" in refusal(edges=EDGES, features=declaring((10**6, 1000)))


@pytest.mark.parametrize(
    "graph",
    [
        ("data.bin", pickle.dumps([1])),
        ("data.pt", b"anything"),
        zipped({"archive/data.pkl": "x"}),
        npz(edge_index=np.array([{}])),
    ],
    ids=range(4),
)
def test_pickles_are_refused_with_a_way_to_convert_them(graph):
    message = refusal(UnsupportedFormatError, graph=graph)
    assert "numpy.savez" in message or "astype" in message


@pytest.mark.parametrize(("indices", "indptr"), [([7], [0, 1, 1]), ([-1], [0, 1, 1]), ([0], [0, 9, 0])])
def test_sparse_indices_that_point_outside_the_matrix_are_refused(indices, indptr):
    assert "sparse matrix" in refusal(graph=npz(adj_data=[1], adj_indices=indices, adj_indptr=indptr, adj_shape=[2, 2]))
