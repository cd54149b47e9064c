"""The default policy on edges whose worth shows only in their type, their columns or their direction."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gerdq_core.config import JobConfig
from gerdq_core.data.edges import Edges
from gerdq_core.errors import InputError
from gerdq_core.features.arcs import Arcs
from gerdq_core.pipeline import run_gerdq
from tests.graphs import draw_labels, planted
from tests.payments import edge_columns, graph_of

JOB = {"device": "cpu", "backbone": "gcn", "open_world": False, "controls": False, "training": {"folds": 3}}


def half_noise(seed=0):
    """The first half of the rows stay within a class, and the others go anywhere. The features are faint."""
    (graph, y), rng = planted(800, 2, degree=6, homophily=1, signal=0.15, seed=seed), np.random.default_rng(seed)
    count = len(graph.source)
    source, target = np.hstack([[graph.source, graph.target], rng.integers(800, size=(2, 2 * count))]).astype(np.int32)
    return replace(graph, source=source, target=target, weight=np.ones(3 * count)), y, np.arange(3 * count) >= count


def with_sign(graph, noise, sign):
    if sign == "type":
        return replace(graph, edge_type=noise.astype(np.int32), edge_type_names=("knows", "viewed"))
    size = np.random.default_rng(0).lognormal(size=len(noise))
    return replace(graph, **edge_columns(rating=np.where(noise, -size, size), other=size))


@pytest.mark.parametrize(("sign", "kind"), [("type", "type viewed"), ("rating", "negative rating")])
def test_the_policy_lowers_the_kind_that_misleads_names_it_and_does_so_on_a_newer_graph(sign, kind):
    (graph, y, noise), (newer, _, newer_noise) = half_noise(), half_noise(seed=1)

    result = run_gerdq(with_sign(graph, noise, sign), draw_labels(y, 300), JobConfig.of(JOB))
    later = result.model.predict(with_sign(newer, newer_noise, sign), device="cpu")

    found = result.report.reweighting
    assert kind in [each.name for each in found.kinds]
    assert kind in found.verdict
    assert sign in found.drivers[0].name
    for multiplier, misleading in ((result.multiplier, noise), (later.multiplier, newer_noise)):
        assert np.median(multiplier[misleading]) < 0.4 * np.median(multiplier[~misleading])
    with pytest.raises(InputError, match=f"edges lack columns.*{sign}"):
        result.model.predict(newer, device="cpu")


@pytest.mark.parametrize("directed", [True, False])
def test_only_a_directed_graph_weighs_a_pairs_directions_apart(directed):
    graph, y, noise = half_noise()
    # Every tenth row is answered by one of the other type.
    back = np.arange(0, len(noise), 10)
    ends = {"source": np.r_[graph.source, graph.target[back]], "target": np.r_[graph.target, graph.source[back]]}
    graph = replace(graph, **ends, weight=np.ones(len(noise) + len(back)), directed=directed)
    graph = with_sign(graph, np.r_[noise, ~noise[back]], "type")

    result = run_gerdq(graph, draw_labels(y, 300), JobConfig.of(JOB))

    there, answers = result.multiplier[back], result.multiplier[len(noise) :]
    assert result.report.reweighting.choice == "learned"
    assert_allclose(result.model.predict(graph, device="cpu").multiplier, result.multiplier)
    if directed:
        assert np.median((there / answers)[noise[back]]) < 0.5 < 2 < np.median((there / answers)[~noise[back]])
    else:
        assert_allclose(there, answers)


def test_a_pairs_weight_is_the_mean_of_its_reweighted_rows():
    graph = graph_of([0, 1, 1, 2, 2], [1, 0, 0, 1, 2], weight=[6, 1, 2, 5, 9], directed=True)
    arcs = Arcs.directed(graph)

    multiplier = arcs.multiplier(np.array([0.5, 0.1, 0.2], np.float32))
    edges = graph.edges.scaled(multiplier)

    assert arcs.of_rows(graph).tolist() == [0, 1, 1, 2, -1]
    assert_allclose(graph.per_row(multiplier), [0.5, 0.1, 0.1, 0.2, 1])
    assert_allclose(edges.weight, [(3 + 0.1 + 0.2) / 3, 1], rtol=1e-6)
    assert_allclose(
        edges.weight,
        Edges.from_pairs(3, graph.source, graph.target, [3, 0.1, 0.2, 1, 9] * np.ones(5)).weight,
        rtol=1e-6,
    )
    assert_allclose(arcs.shares(edges, np.arange(3)), [3 / 3.3, 0.3 / 3.3, 1], rtol=1e-6)
    assert_allclose(edges.multiplier_of(graph.edges), multiplier, rtol=1e-6)
