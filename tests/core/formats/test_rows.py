import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gerdq_core.errors import InputError
from gerdq_core.formats import Limits, Options, Source, read_graph
from gerdq_core.formats.new_nodes.rows import RowReader

NODES = [
    {"key": "a", "type": "User", "Age": 31, "Plan": "Free", "ok": True, "joined": "2024-01-31T12:00:00+02:00"}
    | {"bio": "It's a_b, a B-2!", "tags": ["x", "Y"], "vector": [0.5, 0, -1]},
    {"key": "7", "type": "User", "Age": None, "Plan": "paid", "ok": False, "joined": "2023-05-01"}
    | {"bio": "Straße 图书 ＡＢ", "tags": ["y"], "vector": [1, 2, 3]},
    {
        "key": "c",
        "type": "Shop",
        "Age": 0,
        "Plan": None,
        "ok": None,
        "joined": None,
        "bio": "",
        "tags": [],
        "note": "x",
    },
]
EDGES = [
    {"from": "a", "to": "7", "type": "pay", "weight": 2.5, "amount": -3, "via": "web"},
    {"from": "c", "to": "a", "type": "refund", "weight": 1, "amount": None, "via": "app"},
]
NEW = NODES[0] | {"key": "new"}
EDGE = EDGES[0] | {"from": "new"}


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    parts = {}
    for part, rows in (("nodes", NODES), ("edges", EDGES)):
        path = tmp_path_factory.mktemp("rows") / f"{part}.jsonl"
        path.write_text("\n".join(map(json.dumps, rows)))
        parts[part] = [Source(path.name, path)]
    return read_graph(parts, Options(id_column="key", text_columns=("bio",)), Limits()).graph


@pytest.fixture(scope="module")
def reader(graph):
    return RowReader(graph)


def test_rows_give_what_an_upload_of_them_gave(graph, reader):
    nodes = [row | {"key": f"new {row['key']}", "label": "x", "note": "y"} for row in NODES]

    patch = reader.read(nodes, [row | {"from": f"new {row['from']}"} for row in EDGES])

    assert {"age", "plan=free", "ok", "joined", "bio:strasse", "bio:图", "tags=y", "vector[2]"} < {*graph.feature_names}
    assert_array_equal(patch.nodes.features.toarray(), graph.features.toarray())
    assert_array_equal(patch.graph.edge_features.toarray(), graph.edge_features.toarray())
    assert_array_equal(patch.nodes.texts["bio"], graph.texts["bio"])
    assert (patch.nodes.node_type.tolist(), patch.graph.edge_type.tolist()) == ([1, 1, 0], [0, 1])
    assert (patch.graph.source.tolist(), patch.graph.target.tolist(), patch.old.tolist()) == ([0, 2], [4, 3], [0, 1])
    assert (patch.graph.weight.tolist(), patch.warnings) == ([2.5, 1], ())


def test_values_may_be_spelt_as_in_a_table(graph, reader):
    spelt = {"Age": " 31 ", "ok": "TRUE", "joined": 1706695200, "tags": "[x, y]", "type": "user", "Plan": "FREE"}

    patch = reader.read([NEW | spelt], [EDGE | {"to": 7, "weight": "2.5"}])

    assert_array_equal(patch.nodes.features.toarray(), graph.features[[0]].toarray())
    assert (patch.old.tolist(), patch.nodes.node_type.tolist()) == ([1], [1])


def test_what_is_not_read_is_named(graph, reader):
    node = {key: value for key, value in NEW.items() if key != "joined"} | {"Plan": "gold", "jioned": "2024-01-31"}

    patch = reader.read([node], [EDGE | {"type": "gift"}])

    named = '"jioned"', '"plan=gold"', 'lack "joined"', 'type "gift"'
    assert all(name in warning for name, warning in zip(named, patch.warnings, strict=True))
    assert np.isnan(patch.nodes.features[0, graph.feature_names.index("joined")])


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        ([], [], "at least one"),
        (NEW, [], "nodes must be a list"),
        ([NEW], ["a"], "edges must be a list"),
        ([NEW | {"key": None}], [], r'nodes\[0\] lacks "key"'),
        ([NEW | {"key": ["a"]}], [], '"key" must be a string'),
        ([NEW | {"key": "\ud800"}], [], '"key" must be a string'),
        ([NEW | {"key": 7}], [], 'already has the node "7"'),
        ([NEW, NEW], [], r'nodes\[1\]: the id "new" is given twice'),
        ([NEW | {"type": None}], [], 'lacks "type"; give one of "Shop", "User"'),
        *(
            ([NEW | {"Age": bad}], [], '"age" must be a finite number')
            for bad in ("old", [1], {}, 1e39, 10**400, "inf")
        ),
        *(([NEW | {"joined": bad}], [], '"joined" must be a date') for bad in ("01/02/2024", True, [2024], -5)),
        *(([NEW | {"vector": bad}], [], "list of 3 finite numbers") for bad in ([1, 2], "abc", 3, [1, 2, "x"])),
        ([NEW | {"Plan": {"a": 1}}], [], '"plan" must be a category'),
        ([NEW | {"bio": ["a"]}], [], '"bio" must be text'),
        ([NEW], [EDGE, EDGE | {"to": "z"}], r'edges\[1\]: "z" is a node of neither'),
        ([NEW], [EDGES[0]], "two nodes that the graph already has"),
        ([NEW], [{"from": "new"}], 'lacks "to"'),
        ([NEW], [EDGE | {"weight": None}], 'lacks "weight"'),
        *(([NEW], [EDGE | {"weight": bad}], '"weight" must be a number') for bad in (-1, "heavy", 1e31, "n/a")),
        ([NEW], [EDGE | {"amount": "much"}], r'edges\[0\]: "amount" must be a finite number'),
    ],
)
def test_a_bad_row_is_refused_by_place_and_column(reader, nodes, edges, message):
    with pytest.raises(InputError, match=message):
        reader.read(nodes, edges)
