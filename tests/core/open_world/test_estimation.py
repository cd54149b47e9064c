from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from gerdq_core import open_world
from gerdq_core.metrics.calibration import expected_calibration_error
from gerdq_core.open_world import density, link
from tests.core.open_world.worlds import World


@pytest.fixture(scope="module")
def world():
    return World.make(homophily=0.7)


@pytest.fixture(scope="module")
def closed():
    return World.make(classes=3, homophily=0.7)


def assert_finds_the_unknown(world, found, rest, area=0.97):
    p, unknown = found.p_unknown[rest], world.is_unknown[rest]
    low, high = found.summary.unknown_share_interval
    assert found.summary.detected
    assert found.summary.unknown_share == pytest.approx(p.mean())
    assert low <= unknown.mean() <= high < low + 0.2
    assert expected_calibration_error(p, unknown) < 0.04
    assert roc_auc_score(unknown, p) > area


@pytest.mark.parametrize(
    "options",
    [
        {"homophily": 0.7},
        {"homophily": 0.7, "words": True, "features": 200, "signal": 0.3},
        {"homophily": 0, "signal": 0.9},
        {"homophily": 0.9, "signal": 0},
        {"degree": 0, "signal": 0.9},
    ],
    ids=["measurements", "words", "edges say nothing", "features say nothing", "no edges"],
)
def test_a_class_without_labels_is_found(options):
    world = World.make(**options)
    labelled = world.draw()

    found = world.estimate(labelled)

    assert_finds_the_unknown(world, found, world.rest(labelled))
    assert not found.p_unknown[labelled].any()
    assert found.warnings == ()


def test_a_class_of_one_node_in_twelve_is_found():
    world = World.make(2400, classes=12, known=11)
    labelled = world.draw(500)
    assert_finds_the_unknown(world, world.estimate(labelled), world.rest(labelled))


def test_more_classes_than_densities():
    world = World.make(3200, classes=40, known=30, homophily=0.9, signal=1)
    labelled = world.draw(900)
    assert_finds_the_unknown(world, world.estimate(labelled), world.rest(labelled), area=0.95)


def test_bounded_samples_stand_for_the_whole_graph(world, monkeypatch):
    monkeypatch.setattr(density, "_FITTED_ROWS", 200)
    monkeypatch.setattr(link, "_SAMPLE_ROWS", 350)
    labelled = world.draw(500)
    assert_finds_the_unknown(world, world.estimate(labelled), world.rest(labelled))


def habit(world, name):
    favoured = np.array([1, 3, 8, 0])[world.y]
    return {"uniform": 1.0, "hubs": (world.observed.edges.degree + 1.0) ** 2, "one class": favoured}[name]


@pytest.mark.parametrize("name", ["hubs", "one class"])
def test_labelling_habits_do_not_move_the_share(world, name):
    summaries = [world.estimate(world.draw(weight=habit(world, name), seed=seed)).summary for seed in range(5)]

    truth = 375 / 1200
    assert np.median([summary.unknown_share for summary in summaries]) == pytest.approx(truth, abs=0.03)
    assert all(low <= truth <= high for low, high in (summary.unknown_share_interval for summary in summaries))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["uniform", "hubs", "one class"])
def test_nothing_unknown_raises_no_alarm(closed, name, seed):
    found = closed.estimate(closed.draw(weight=habit(closed, name), seed=seed))

    assert not found.summary.detected
    assert found.summary.unknown_share < 0.01
    assert found.summary.unknown_share_interval[0] == 0
    assert (found.warnings, len(found.suspects)) == ((), 0)


@pytest.mark.parametrize(
    ("nodes", "labelled", "warning"),
    [(12, 12, None), (12, 4, "20 labelled"), (12, 0, "20 labelled"), (60, 50, "20 unlabelled"), (300, 300, None)],
)
def test_too_little_to_go_on(nodes, labelled, warning):
    world = World.make(nodes, classes=3)

    found = world.estimate(np.arange(labelled))
    again = open_world.apply(found.state, world.observed, np.arange(nodes))

    assert not found.p_unknown.any() and not again.p_unknown.any()
    assert not found.summary.detected and not again.summary.detected
    assert [warning in text for text in found.warnings] == ([True] if warning else [])


def test_a_small_class_with_one_label_raises_no_alarm(closed):
    world, _ = closed.only((closed.y < 2) | (np.arange(1500) < 18))
    labelled = np.r_[world.draw(200, weight=world.y < 2), 2]
    assert world.estimate(labelled).summary.unknown_share < 0.01


def test_a_large_class_with_one_label_raises_no_alarm(closed):
    assert closed.estimate(np.r_[closed.draw(weight=closed.y < 2), 2]).summary.unknown_share < 0.01


def test_a_class_with_one_label_does_not_hide_the_unknown():
    world, _ = World.make(2000, classes=5, known=4).only((np.arange(2000) % 5 != 3) | (np.arange(2000) < 25))
    labelled = np.r_[world.draw(weight=world.y < 3), 3]
    assert_finds_the_unknown(world, world.estimate(labelled), world.rest(labelled))


def test_identical_nodes_raise_no_alarm(closed):
    blank = replace(closed, observed=replace(closed.observed, embedding=0 * closed.observed.embedding))
    assert blank.estimate(blank.draw()).summary.unknown_share < 0.01


def test_marked_nodes_sharpen_the_estimate_without_being_a_random_sample():
    world = World.make(homophily=0.4, signal=0.4)
    labelled, unknown = world.draw(80), np.flatnonzero(world.is_unknown)
    marked = np.sort(unknown[np.argsort(-world.observed.edges.degree[unknown])[:100]])
    rest = world.rest(labelled, marked)

    plain, helped = world.estimate(labelled), world.estimate(labelled, marked)

    before, after = (roc_auc_score(world.is_unknown[rest], found.p_unknown[rest]) for found in (plain, helped))
    assert after > before + 0.01
    assert (helped.p_unknown[marked] == 1).all()
    assert helped.summary.unknown_share == pytest.approx(world.is_unknown[rest].mean(), abs=0.08)


def with_logits(world, logits):
    return replace(world, observed=replace(world.observed, logits=logits, probs=softmax(logits, axis=1)))


def test_one_model_that_knows_more_than_the_graph_is_heard():
    world = World.make(homophily=0, signal=0)
    noise = np.random.default_rng(0).normal(0, 0.5, (1500, 3))
    world, labelled = with_logits(world, 6 * np.eye(4)[world.y, :3] + noise), world.draw()

    assert not world.estimate(labelled).summary.detected
    assert_finds_the_unknown(world, world.estimate(labelled, single_model=True), world.rest(labelled))


def test_nodes_that_the_model_trained_on_raise_no_alarm(closed):
    labelled, logits = closed.draw(), closed.observed.logits.copy()
    logits[labelled[::2]] *= 5
    overfitted = with_logits(closed, logits)

    assert overfitted.estimate(labelled, single_model=True).summary.evidence > 100
    assert overfitted.estimate(labelled, seen=labelled[::2]).summary.evidence < 5


def test_a_class_of_the_model_needs_no_label(closed):
    found = closed.estimate(closed.draw(weight=closed.y < 2))

    assert found.summary.unknown_share < 0.03
    assert 'No node is labelled "c2"' in found.warnings[-1]


def test_the_same_seed_gives_the_same_bytes(world):
    first, second = (world.estimate(world.draw()) for _ in range(2))
    assert first.p_unknown.tobytes() == second.p_unknown.tobytes()
