import gzip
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
