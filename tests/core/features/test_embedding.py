import numpy as np
import pytest
import scipy.sparse as sp
import torch

from gerdq_core.features.embedding import Projection, diffuse, spectral_embedding
from tests.graphs import planted


def nearest_centre_accuracy(embedding, y):
    centres = np.array([embedding[y == k].mean(axis=0) for k in range(y.max() + 1)])
    return ((embedding @ centres.T).argmax(axis=1) == y).mean()


def test_the_projection_spans_the_leading_singular_vectors():
    rng = np.random.default_rng(0)
    x = (rng.standard_normal((200, 80)) * 0.9 ** np.arange(80)).astype(np.float32)

    axes = Projection.fit(sp.csr_array(x), seed=0, components=5).axes

    np.testing.assert_allclose(np.abs(np.linalg.svd(x)[2][:5] @ axes), np.eye(5), atol=1e-3)


def test_directions_along_edges_ignore_loud_noise():
    graph, y = planted(600, 2, features=6, signal=0.7)
    x = np.c_[graph.features.toarray(), 3 * np.random.default_rng(0).standard_normal((600, 2))].astype(np.float32)

    assert nearest_centre_accuracy(Projection.fit(x, 0, 2).transform(x), y) < 0.65
    assert nearest_centre_accuracy(Projection.along_edges(x, graph.edges, 0, 2).transform(x), y) > 0.8


def test_diffusion_equals_its_dense_recurrence():
    graph = planted(30, 2, features=3)[0]
    z = spread = graph.features.toarray()
    looped = graph.edges.adjacency().toarray() + np.eye(30)
    for _ in range(10):
        spread = 0.1 * z + 0.9 * (looped / looped.sum(axis=1, keepdims=True)) @ spread

    np.testing.assert_allclose(diffuse(z, graph.edges), spread / np.linalg.norm(spread, axis=1)[:, None], atol=1e-5)


def test_the_spectral_embedding_tells_communities_of_equal_degree_apart():
    graph, y = planted(400, 4, degree=10)

    assert nearest_centre_accuracy(spectral_embedding(graph.edges), y) > 0.95


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_embeddings_on_a_gpu_agree_with_the_cpu():
    graph = planted(200, words=True, features=40)[0]

    def similarities(device):
        z = Projection.fit(graph.features, 0, device=device).transform(graph.features)
        return [
            rows @ rows.T
            for rows in (diffuse(z, graph.edges, device=device), spectral_embedding(graph.edges, 4, device))
        ]

    np.testing.assert_allclose(similarities(torch.device("cuda")), similarities(torch.device("cpu")), atol=1e-2)
