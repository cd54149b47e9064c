import json
from dataclasses import fields
from datetime import datetime

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from app.store import attributes, graphs
from app.store.layers import StoredGraph
from tests.core.formats.test_business import EDGES, NODES
from tests.core.formats.uploads import read
from tests.stored import plant_graph


def test_a_stored_graph_keeps_every_field_and_its_tables(db):
    dataset = read(nodes=NODES, edges=EDGES, text_columns=["bio"], date_columns=["amount"], directed=True)
    graph_id = graphs.add(db, dataset, {"name": "typed"})

    kept = StoredGraph.open(db, graph_id)
    found = kept.graph()

    for field in fields(found):
        stored, given = (getattr(graph, field.name) for graph in (found, dataset.graph))
        if field.name == "upload_schema":
            stored, given = (json.dumps(each.to_json()) for each in (stored, given))
        assert given is not None or field.name.endswith("_time")
        np.testing.assert_equal(*(each.toarray() if sp.issparse(each) else each for each in (stored, given)))
    assert kept.attributes(np.array([2, 1])).to_pylist() == [
        {"type": "Shop", "amount": "7", "bio": "Sells tea"},
        {"type": "user", "amount": "6", "bio": None},
    ]
    assert kept.attributes(np.array([1]), "edges")["via"].to_pylist() == ["app"]
    assert StoredGraph.open(db, plant_graph(db, dataset.graph)).attributes(np.array([0])) is None


def test_rows_come_from_several_groups_in_the_order_asked(tmp_path):
    count = 400_000
    times = pa.repeat(datetime(2024, 1, 31), count)
    with (tmp_path / "table").open("wb") as file:
        attributes.write(file, pa.table({"k": np.arange(count), "x": np.full(count, np.nan), "at": times}))
    with (tmp_path / "table").open("rb") as file:
        found = attributes.read_rows(file, np.array([399_999, 3, 200_000, 3]))
        assert attributes.read_rows(file, np.arange(0)).num_rows == 0
    assert found.to_pylist() == [{"k": k, "x": None, "at": "2024-01-31"} for k in ("399999", "3", "200000", "3")]
