import io

import numpy as np
import pytest

from gerdq_core import open_world
from gerdq_core.metrics.calibration import expected_calibration_error
from tests.core.open_world.worlds import World


@pytest.fixture(scope="module")
def world():
    return World.make(2000, homophily=0.6, signal=0.4)


def stored(state):
    file = io.BytesIO()
    np.savez(file, **state)
    file.seek(0)
    return dict(np.load(file, allow_pickle=False))


def test_the_fitted_graph_gets_its_own_estimate_back(world):
    labelled = world.draw()
    found, rest = world.estimate(labelled), world.rest(labelled)

    again = open_world.apply(stored(found.state), world.observed, np.arange(2000))

    np.testing.assert_allclose(again.p_unknown[rest], found.p_unknown[rest], atol=1e-6)
    assert again.summary.unknown_share_interval == pytest.approx(found.summary.unknown_share_interval)
    assert again.summary.detected


def test_nodes_that_had_a_label_do_not_look_special():
    world = World.make(2000, features=64, homophily=0.3, signal=0.25)
    labelled = world.draw()
    peers = np.setdiff1d(np.flatnonzero(~world.is_unknown), labelled)

    p = open_world.apply(world.estimate(labelled).state, world.observed, np.arange(2000)).p_unknown

    assert p[labelled].mean() == pytest.approx(p[peers].mean(), rel=0.2)


def test_new_nodes_had_no_chance_of_a_label(world):
    is_new = np.arange(2000) >= 1400
    older, previous = world.only(~is_new)
    found = older.estimate(older.draw(700))

    newer = open_world.apply(found.state, world.observed, previous)

    # A quarter of all nodes are unknown, which is half of those that the labels left over.
    assert found.summary.unknown_share == pytest.approx(0.5, abs=0.04)
    assert newer.p_unknown[is_new].mean() == pytest.approx(0.25, abs=0.04)
    assert expected_calibration_error(newer.p_unknown[is_new], world.is_unknown[is_new]) < 0.05
    assert newer.warnings == ()


def test_a_class_that_arrives_later_is_found(world):
    is_new = world.is_unknown | (np.arange(2000) >= 1600)
    older, previous = world.only(~is_new)
    found = older.estimate(older.draw())

    newer = open_world.apply(found.state, world.observed, previous)

    assert not found.summary.detected and newer.summary.detected
    assert expected_calibration_error(newer.p_unknown[is_new], world.is_unknown[is_new]) < 0.05
    assert "unlike any node" in newer.warnings[0]


def test_a_graph_of_new_nodes_only(world):
    found = world.estimate(world.draw())
    newer = open_world.apply(found.state, world.observed, np.full(2000, -1))
    assert newer.summary.unknown_share == pytest.approx(0.25, abs=0.04)
