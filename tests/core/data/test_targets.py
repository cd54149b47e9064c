from dataclasses import replace

import numpy as np
import pytest

from gerdq_core.data.labels import Labels
from gerdq_core.data.targets import Targets, on_targets
from gerdq_core.errors import InputError
from tests.payments import graph_of

KIND = np.arange(300) % 3
LABELS = Labels(("a", "b"), np.where((KIND == 0) & (np.arange(300) < 60), np.arange(300) % 2, -1))


def typed(links, missing=(), edge_types=False):
    """Types x (labelled), y and z, with 300 random edges for each pair in `links`. Those in `missing` lack `age`."""
    rng = np.random.default_rng(0)
    ends = np.hstack([3 * rng.integers(100, size=(2, 300)) + [["xyz".index(end)] for end in link] for link in links])
    age = np.where(np.isin(KIND, ["xyz".index(name) for name in missing]), np.nan, rng.uniform(18, 80, 300))
    x, names = np.column_stack([age, np.eye(3)[KIND]]), ["age", "type=x", "type=y", "type=z"]
    kinds = {"edge_type": np.repeat(np.arange(len(links)), 300), "edge_type_names": tuple(links)} if edge_types else {}
    return graph_of(*ends, x, names, node_type=KIND, node_type_names=tuple("xyz"), **kinds)


EVERY_LINK = ["xx", "xy", "xz", "yy", "yz", "zz"]


@pytest.mark.parametrize(
    ("graph", "left_out"),
    [
        (typed(EVERY_LINK), ""),
        (typed(["xx", "yy", "zz"]), ""),
        (typed(EVERY_LINK, missing="z"), "z"),
        (typed(["xx", "yy", "xy", "xz"]), "z"),
        (typed(["xz", "yz"]), "z"),
        (typed(EVERY_LINK, edge_types=True), "yz"),
    ],
    ids=["categories", "separate communities", "other columns", "devices", "two kinds of buyer", "own edge types"],
)
def test_a_type_without_labels_is_left_out_unless_it_looks_like_a_category(graph, left_out):
    targets = Targets.choose(graph, LABELS, ())

    assert targets.left_out == tuple(left_out)
    assert any("get no class" in warning for warning in targets.warnings) == bool(left_out)
    assert any("may be unknown" in warning for warning in targets.warnings) == (len(left_out) < 2)
    if left_out:
        np.testing.assert_array_equal(targets.mask(graph), [name not in left_out for name in np.array([*"xyz"])[KIND]])
    else:
        assert targets.mask(graph) is None


def test_named_types_decide_and_other_types_labels_are_dropped():
    graph = typed(EVERY_LINK, missing="z")

    kept, warnings = on_targets(LABELS, Targets.choose(graph, LABELS, ("y", "z")).mask(graph))

    assert Targets.choose(graph, LABELS, ("x", "y", "z")).mask(graph) is None
    assert kept.count == 0
    assert warnings[0].startswith("20 labelled nodes")


def test_a_wrong_name_or_a_graph_without_the_types_gets_a_message():
    graph = typed(EVERY_LINK, missing="z")
    untyped = replace(graph, node_type=None, node_type_names=())

    with pytest.raises(InputError, match=r'"w", which no node.*"x"'):
        Targets.choose(graph, LABELS, ("w",))
    with pytest.raises(InputError, match="it has no types"):
        Targets.choose(untyped, LABELS, ("x",))
    with pytest.raises(InputError, match="has no node types"):
        Targets.choose(graph, LABELS, ()).mask(untyped)
    with pytest.raises(InputError, match="this graph has only"):
        Targets(("w",)).mask(graph)
