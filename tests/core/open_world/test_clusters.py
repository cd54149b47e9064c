from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

from gerdq_core.open_world.clusters import find_clusters
from tests.core.open_world.worlds import World


def clusters_of(world, graph):
    return find_clusters(graph, world.observed, world.estimate(world.draw()), ("a", "b", "c"), seed=0)[0]


@pytest.mark.parametrize("unknown", [0, 1, 3])
def test_each_unknown_class_is_one_cluster(unknown):
    world = World.make(300 * (3 + unknown), classes=3 + unknown)

    clusters = clusters_of(world, world.graph)

    kinds = sorted(sorted({world.y[int(name[1:])] for name in cluster.examples}) for cluster in clusters)
    assert kinds == [[3 + k] for k in range(unknown)]
    assert [cluster.size for cluster in clusters] == pytest.approx([300] * unknown, abs=20)


def test_a_cluster_names_what_sets_it_apart():
    world, noise = World.make(), np.random.default_rng(0).standard_normal((3, 1500))
    price = np.where(np.arange(1500) % 3, 100 - 2 * world.is_unknown + noise[0], np.nan)
    columns = np.c_[noise[1], price, 9 * world.is_unknown + noise[2], np.full(1500, 0.1)].astype(np.float32)
    graph = replace(world.graph, features=sp.csr_array(columns), feature_names=("age", "price", "returns", "constant"))
    bare = replace(world.graph, features=sp.csr_array((1500, 0), dtype=np.float32), feature_names=())

    assert clusters_of(world, graph)[0].features == ("returns", "low price")
    assert clusters_of(world, bare)[0].features == ()
