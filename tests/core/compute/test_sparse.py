import numpy as np
import pytest
import scipy.sparse as sp
import torch

from gerdq_core.compute.sparse import product


@pytest.mark.parametrize("width", [1, 7, 64, 117])
def test_equals_the_dense_product_at_any_width(width):
    rng = np.random.default_rng(width)
    matrix = sp.random_array((40, 30), density=0.05, format="csr", rng=rng)
    dense = rng.standard_normal((30, width))

    assert (np.diff(matrix.indptr) == 0).any()
    np.testing.assert_allclose(product(matrix, dense), matrix.toarray() @ dense, atol=1e-5)


def test_a_matrix_without_entries_gives_zeros():
    assert product(sp.csr_array((3, 2)), np.ones((2, 64))).tolist() == [[0] * 64] * 3


def test_shapes_that_do_not_fit_are_refused_before_memory_is_read():
    with pytest.raises(ValueError, match="shapes"):
        product(sp.eye_array(4, format="csr"), np.ones((3, 2)))


def test_a_product_shared_among_threads_has_the_same_bytes():
    rng = np.random.default_rng(0)
    columns = rng.integers(50, size=2_500_000)
    matrix = sp.csr_array((rng.random(len(columns)), columns, np.arange(0, len(columns) + 1, 5)), shape=(500_000, 50))
    dense, before = rng.random((50, 2)), torch.get_num_threads()
    try:
        one, three = (torch.set_num_threads(count) or product(matrix, dense) for count in (1, 3))
    finally:
        torch.set_num_threads(before)

    np.testing.assert_array_equal(one, three)
    np.testing.assert_allclose(three, matrix @ dense, rtol=1e-5)
