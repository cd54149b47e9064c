from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from gerdq_core import open_world
from gerdq_core.open_world.age import find_age_bias
from gerdq_core.open_world.anchor import Anchor, share_interval
from gerdq_core.open_world.density import positions
from gerdq_core.open_world.search import search
from gerdq_core.open_world.selection_bias import selection_signs
from tests.core.open_world.worlds import NONE, World
from tests.graphs import planted


@pytest.fixture(scope="module")
def world():
    return World.make(3000, degree=5, homophily=0.7)


@pytest.fixture(scope="module")
def closed():
    return World.make(3000, classes=3, degree=5, homophily=0.7)


def select(world, how):
    if how == "leads":
        return np.flatnonzero(world.observed.edges.reach(world.draw(70), hops=1) & ~world.is_unknown)
    if how == "queue":
        score = -world.observed.probs.max(axis=1)
    else:
        score = positions(world.observed) @ np.random.default_rng(1).standard_normal(32)
    return world.draw(400, weight=np.where(score > np.quantile(score[~world.is_unknown], 2 / 3), 20.0, 1))


def with_sample(world, labelled, count, frame=None):
    drawn_from = world.rest(labelled) if frame is None else np.setdiff1d(np.flatnonzero(frame), labelled)
    sample = np.sort(np.random.default_rng(0).choice(drawn_from, count, replace=False))
    known, unknown = sample[~world.is_unknown[sample]], sample[world.is_unknown[sample]]
    supervision = replace(world.supervision(np.r_[labelled, known], unknown), random=sample, frame=frame)
    return open_world.estimate(world.observed, supervision, NONE, 0), world.rest(labelled, sample)


@pytest.mark.parametrize("how", ["leads", "rule", "queue"])
def test_selected_labels_are_noticed_and_invent_no_unknown_nodes(closed, how):
    found = closed.estimate(select(closed, how))
    again = open_world.apply(found.state, closed.observed, np.arange(3000))

    assert found.summary.labels_look_random is again.summary.labels_look_random is False
    assert again.summary.selection_signs == found.summary.selection_signs != ()
    assert not found.p_unknown.any() and not again.p_unknown.any()
    assert (found.summary.detected, found.summary.unknown_share_interval) == (False, (0, 1))


@pytest.mark.parametrize("seed", range(4))
def test_random_labels_are_taken_as_random(world, closed, seed):
    for each in (world, closed):
        assert each.estimate(each.draw(seed=seed)).summary.labels_look_random is True


@pytest.mark.parametrize(("evidence", "doubted"), [(0.5, False), (8, True), (40, False)])
def test_slight_evidence_is_not_believed_from_labels_that_favour_hubs(closed, evidence, doubted):
    def signs(weight):
        labelled = closed.draw(400, weight=weight, seed=1)
        found = search(
            closed.observed, positions(closed.observed), closed.supervision(labelled), NONE, closed.rest(labelled), 0
        )
        found = replace(found, fit=replace(found.fit, loss=found.fit.loss_when_all_known - evidence))
        return selection_signs(found, closed.observed, NONE, belief=0)

    assert bool(signs(closed.observed.edges.degree.astype(float))) == doubted
    assert not signs(1.0)


def test_the_ranking_outlives_a_withheld_share(world):
    labelled = select(world, "leads")

    found, rest = world.estimate(labelled), world.rest(labelled)

    assert not found.p_unknown.any()
    assert roc_auc_score(world.is_unknown[rest], found.suspicion[rest]) > 0.85


def test_the_user_can_say_how_the_labels_were_drawn(world):
    assert world.estimate(select(world, "leads"), labelling="random").summary.unknown_share > 0.2
    assert world.estimate(world.draw(), labelling="selected").summary.unknown_share == 0


@pytest.mark.parametrize("how", ["leads", "rule", "queue"])
def test_a_random_sample_anchors_the_share(world, how):
    found, rest = with_sample(world, select(world, how), 100)
    again = open_world.apply(found.state, world.observed, np.arange(3000))

    (low, high), truth = found.summary.unknown_share_interval, world.is_unknown[rest]
    assert (found.summary.anchored, found.summary.random_labels) == (True, 100)
    assert low <= truth.mean() <= high < low + 0.17
    assert roc_auc_score(truth, found.p_unknown[rest]) > 0.93
    np.testing.assert_allclose(again.p_unknown[rest], found.p_unknown[rest], atol=1e-5)


def test_a_sample_without_unknown_nodes_overrules_the_search(closed):
    found, _ = with_sample(closed, select(closed, "rule"), 100)

    assert not found.summary.detected
    assert found.summary.unknown_share < 0.015
    assert found.summary.unknown_share_interval[0] == 0


def test_too_small_a_sample_anchors_nothing_and_says_so(world):
    found, rest = with_sample(world, select(world, "leads"), 12)

    assert not found.summary.anchored and not found.p_unknown[rest].any()
    assert "holds 12 of the 20" in found.warnings[0]


def test_a_sample_speaks_only_for_the_nodes_that_it_was_drawn_from(world):
    frame = np.arange(3000) < 1500

    found, rest = with_sample(world, select(world, "leads"), 100, frame)

    inside = rest[frame[rest]]
    assert not found.summary.anchored and not found.p_unknown[~frame].any()
    assert found.p_unknown[inside].mean() == pytest.approx(world.is_unknown[inside].mean(), abs=0.07)


def test_the_anchors_interval_holds_the_share_in_nine_samples_of_ten():
    rng, held = np.random.default_rng(0), []
    scores = rng.standard_normal((5000, 3))
    unknown = rng.random(5000) < expit(-1.5 - scores @ [2, 1, 0])
    for _ in range(300):
        sample = rng.choice(5000, 100, replace=False)
        p = expit(Anchor.fit(scores[sample], unknown[sample], scores).log_odds(scores))
        low, high = share_interval(p.mean(), p[sample], unknown[sample])
        held.append(low <= unknown.mean() <= high)
    assert np.mean(held) > 0.9


@pytest.mark.parametrize("seed", range(6))
def test_one_column_and_random_edges_invent_no_unknown_nodes(seed):
    world = World.make(3000, classes=2, known=2, features=1, degree=4, homophily=0, seed=seed)

    found = world.estimate(np.arange(600), single_model=True).summary

    assert found.unknown_share < 0.03
    assert found.labels_look_random


def age_bias(column, can_have_label, named=None, **fields):
    graph = planted(len(column), 2, features=1)[0]
    graph = replace(graph, features=sp.csr_array(column[:, None].astype(np.float32)), feature_names=("days",), **fields)
    labelled = np.flatnonzero(np.random.default_rng(1).random(len(column)) < 0.2 * can_have_label)
    return find_age_bias(graph, labelled, np.setdiff1d(np.arange(len(column)), labelled), named)


NORMAL = np.array([NormalDist().inv_cdf(k / 4001) for k in range(1, 4001)])


@pytest.mark.parametrize("column", [NORMAL, -NORMAL, np.exp(2 * NORMAL), np.round(30 * NORMAL)])
def test_labels_that_stop_sharply_along_a_column_are_put_down_to_age(column):
    found = age_bias(column, np.arange(4000) < 2000)

    assert found.columns == ("days",)
    assert 'value of "days"' in found.signs[0]
    assert age_bias(column, np.ones(4000)).signs == ()


@pytest.mark.parametrize("distance", [1, 2, 5, 8])
def test_an_unknown_class_along_a_column_is_not(distance):
    unknown = np.arange(4000) % 3 == 0
    assert age_bias(NORMAL + distance * unknown, ~unknown).signs == ()


def test_a_date_or_a_named_age_needs_no_sharp_cut():
    fading = expit(-2 * NORMAL)

    assert age_bias(NORMAL, fading).signs == ()
    assert age_bias(NORMAL, fading, named="days").signs == age_bias(NORMAL, fading, dates=("days",)).signs != ()
    assert age_bias(NORMAL, np.ones(4000), dates=("days",)).signs == ()


def test_a_nodes_first_edge_tells_its_age():
    graph = planted(4000, 2, features=1)[0]
    times = sp.csr_array(np.maximum(graph.source, graph.target)[:, None].astype(np.float32))

    found = age_bias(
        np.ones(4000), np.arange(4000) < 2000, edge_features=times, edge_feature_names=("at",), edge_dates=("at",)
    )

    assert "first edge" in found.signs[0]
