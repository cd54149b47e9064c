import json
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

from gerdq_core.data.graph import Graph
from gerdq_core.data.schema import ColumnUse, Field, Schema
from gerdq_core.data.spelling import respell, unify

NAMES = ("age", "bio:red", "geo:lat", "mcc=5411.0", "mcc=7995.0", "opened", "v[0]", "v[1]")
VALUES = [[31, 2, 59.5, 1, 0, 19753, -1, 4], [np.nan, 0, 48, 0, 1, 19754, 0, 2]]
GRAPH = Graph(
    np.array(["a", "b"], object),
    np.array([0]),
    np.array([1]),
    np.ones(1),
    sp.csr_array(np.array(VALUES, np.float32)),
    NAMES,
    dates=("opened",),
    edge_type=np.array([0]),
    edge_type_names=("PAYS",),
)


def test_a_graph_of_arrays_has_the_schema_that_its_features_imply():
    assert GRAPH.schema.nodes == (
        Field("age", "number", low=31, high=31),
        Field("bio", "text"),
        Field("geo:lat", "number", low=48, high=59.5),
        Field("mcc", "category", categories=("5411.0", "7995.0")),
        Field("opened", "date", low=19753, high=19754),
        Field("v", "list", width=2, low=-1, high=4),
    )


def test_a_schema_survives_json():
    edges = (Field("sum", "number", decimal_comma=False, low=0.0, high=0.0),)
    schema = replace(GRAPH.schema, edges=edges, columns=(ColumnUse("a.csv", "key", "id"),), options={"header": True})

    assert Schema.from_json(json.loads(json.dumps(schema.to_json()))) == schema


def test_a_newer_graph_takes_an_earlier_schemas_spelling():
    spelt = GRAPH.spelt_as(replace(Schema.of_names(["mcc=5411", "mcc=1"]), edge_types=("pays",)))

    assert (spelt.feature_names[3:5], spelt.edge_type_names) == (("mcc=5411", "mcc=7995.0"), ("pays",))


@pytest.mark.parametrize(
    ("known", "values", "spelt"),
    [
        (["5411", "100000"], ["5411.0", "1e+05", "1.0E5", "5412.0"], ["5411", "100000", "100000", "5412.0"]),
        (["f", "t"], ["True", "FALSE", "1", "0.0", "maybe"], ["t", "f", "t", "f", "maybe"]),
        (["f", "m"], ["false", "M"], ["false", "m"]),
        (["00501", "007", "07"], ["501", "501.0", "7"], ["00501", "00501", "7"]),
        (["12000"], ["12E3"], ["12E3"]),
    ],
)
def test_a_value_is_written_as_the_one_known_value_that_it_stands_for(known, values, spelt):
    assert respell(values, known) == spelt


def test_a_columns_spellings_become_the_commonest():
    counts = {"ok": 5, "OK": 1, "1": 1, "1.0": 1, "a": 1, "A": 1, "07": 1, "7": 1}

    assert list(unify(counts).values()) == ["ok", "ok", "1", "1", "a", "A", "07", "7"]
