import numpy as np

from tests.core.open_world.worlds import World


def test_a_graph_that_hides_its_classes_has_no_upper_bound():
    world = World.make(homophily=0, signal=0.05)

    found = world.estimate(world.draw())

    assert found.summary.unknown_share_interval == (0, 1)
    assert "only a lower bound" in found.warnings[0]


def test_labels_gathered_along_edges_have_no_lower_bound():
    world = World.make(3000, degree=4)
    labelled = np.flatnonzero(world.observed.edges.reach(world.draw(90), hops=1) & ~world.is_unknown)

    found = world.estimate(labelled)

    assert found.summary.unknown_share_interval == (0, 1)
    assert "linked to each other" in found.summary.selection_signs[0]


def test_thin_evidence_is_called_so():
    world = World.make()

    found = world.estimate(world.draw(28))

    assert found.summary.detected
    assert found.summary.unknown_share_interval[0] == 0
    assert "is thin" in found.warnings[0]


def test_a_graph_that_looks_mostly_unknown_is_doubted():
    world = World.make(2400, classes=16, known=2)
    assert "Most of the graph" in world.estimate(world.draw(100)).warnings[0]


def test_a_class_whose_labels_lie_among_the_unknown_is_named():
    world = World.make(classes=3, homophily=0.5, signal=0.4)
    found = world.estimate(np.r_[world.draw(weight=world.y < 2), 2])
    assert 'nodes of "c2" look unknown themselves' in found.warnings[-1]
