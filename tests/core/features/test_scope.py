import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from gerdq_core.data.edges import Edges
from gerdq_core.features.embedding import diffuse
from gerdq_core.features.pairs import Pairs
from gerdq_core.features.scope import Extending, Keeping


@pytest.mark.parametrize("seed", range(20))
def test_the_edges_among_some_nodes_are_found_with_and_without_hubs(seed):
    rng = np.random.default_rng(seed)
    ends = (60 * rng.random((2, 15 * seed)) ** 3).astype(int)
    adjacency, nodes = (
        Edges.from_pairs(60, *ends, 1 + rng.random(15 * seed)).adjacency(),
        np.unique((60 * rng.random(seed % 13) ** 2).astype(int)),
    )

    found, shuffled = Pairs.of(adjacency).among(nodes), rng.permutation(nodes)

    assert sorted(zip(*found, strict=True)) == list(zip(*adjacency.toarray()[nodes][:, nodes].nonzero(), strict=True))
    assert_allclose(Pairs.of(adjacency).induced(shuffled).toarray(), adjacency.toarray()[shuffled][:, shuffled])


def test_a_patch_widens_by_two_hops_but_not_through_a_hub():
    """Node 0 starts the path 0-1-2-3, and links to the hub 4."""
    source, target = np.r_[0, 1, 2, 0, np.full(40, 4)], np.r_[1, 2, 3, 4, np.arange(5, 45)]
    pairs = Pairs.of(Edges.from_pairs(45, source, target).adjacency())

    assert [pairs.beyond(np.array([0]), most).tolist() for most in (9, 2)] == [[1, 4, 2], [1, 4]]


def test_a_patch_completes_its_sums_from_the_whole_graph():
    """The old nodes form a path 0-1-2-3, and the new one links to 1 with weight 2."""
    whole, patch = Edges.from_pairs(4, np.arange(3), np.arange(1, 4)), Edges.from_pairs(2, *np.array([[0], [1], [2]]))
    values = np.array([[1, np.nan], [5, 5], [3, 4], [7, 7]], np.float32)

    def read(scope, edges, new):
        means = scope.means(edges.adjacency(), scope.joined(new))
        return scope.total(edges.degree), means, scope.constant(float(len(edges)))

    read(keeping := Keeping(), whole, values)
    degree, means, count = read(Extending(keeping.kept, 1, np.array([1])), patch, np.float32([[10, 1]]))

    assert (degree.tolist(), means.tolist(), count) == ([2, 4], [[5, 5], [6, 2]], 3)


def test_keeping_diffuses_to_the_bit_as_a_job_does():
    rng = np.random.default_rng(0)
    edges, rows = Edges.from_pairs(50, *rng.integers(50, size=(2, 150))), rng.standard_normal((50, 4), np.float32)

    assert_allclose(Keeping().diffuse(rows, edges, device=torch.device("cpu")), diffuse(rows, edges), rtol=0)
