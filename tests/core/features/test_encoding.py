from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer

from gerdq_core.features.encoding import Encoder
from tests.graphs import planted


def with_columns(names, values):
    values = np.array(values, np.float32)
    return replace(planted(len(values), 2)[0], features=sp.csr_array(values), feature_names=tuple(names))


@pytest.mark.parametrize("name", ["features[{}]", "title:w{}", "w{}"])
def test_counts_get_tfidf_and_stay_sparse(name):
    counts = np.random.default_rng(0).poisson(0.3, (80, 60))
    graph = with_columns(map(name.format, range(60)), counts)

    x = Encoder.fit(graph).transform(graph)

    np.testing.assert_allclose(x.toarray(), TfidfTransformer().fit_transform(counts).toarray(), atol=1e-6)


def test_measurements_get_standard_scores_and_the_mean_where_missing():
    graph = with_columns(["age", "constant"], [[0, 7], [np.nan, 7], [4, 7], [8, 7]])

    root = 1.5**0.5
    np.testing.assert_allclose(Encoder.fit(graph).transform(graph), [[-root, 0], [0, 0], [0, 0], [root, 0]], atol=1e-6)


def test_a_large_amount_does_not_drown_the_words_beside_it():
    rng = np.random.default_rng(0)
    amount = np.where(np.arange(80) < 8, 1e6, 0)
    graph = with_columns(
        [*(f"title:{k}" for k in range(40)), "refund"],
        np.c_[1 + rng.poisson(1, 80), rng.poisson(0.3, (80, 39)), amount],
    )

    x = Encoder.fit(graph).transform(graph).toarray()

    np.testing.assert_allclose(np.linalg.norm(x[:, :40], axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(x[[0, 79], 40], [3, -1 / 3], atol=1e-5)


def test_a_newer_graph_is_matched_by_name_and_scaled_as_the_old_one():
    encoder = Encoder.fit(with_columns(["size", "kind=a", "kind=b"], [[2, 1, 0], [6, 0, 1]]))

    x = encoder.transform(with_columns(["kind=c", "kind=b", "size"], [[1, 0, 8], [0, 1, 4]]))

    assert x.toarray().tolist() == [[0, 0, 2], [0, 1, 0]]


def test_rows_can_sum_to_one():
    graph = with_columns("ab", [[1, 3], [0, 0]])

    assert Encoder.fit(graph, "row_sum").transform(graph).toarray().tolist() == [[0.25, 0.75], [0, 0]]
