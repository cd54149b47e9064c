"""Each tool's conventions, and each format, on one graph: ann and bob, joined by an edge of weight 2."""

import io
import json

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

from gerdq_core.data.labels import Split
from tests.core.formats.uploads import content, npz, parquet, read, refusal, saved, sparse_npz, warned, workbook

GRAPH = {"ids": ["1", "2"], "edges": [("1", "2", 2)], "labels": ["x", "y"], "features": {"age": [30, 40]}}
NODES = [{"id": 1, "label": "x", "age": 30}, {"id": "2", "label": "y", "age": 40.0}]
EDGE = {"source": 1, "target": 2, "weight": 2}
GRAPHML = """<?xml version="1.0"?><!-- a comment --><graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="d0" for="node" attr.name="label"/><key id="d1" for="node" attr.name="age"><default>30</default></key>
<key id="d2" for="edge" attr.name="weight"/><graph edgedefault="directed">
<node id="1"><data key="d0">x</data></node><node id="2"><data key="d0">y</data><data key="d1">40</data></node>
<edge id="e" source="1" target="2"><data key="d2">2</data></edge></graph></graphml>"""
GML = """Creator "someone"\ngraph\n[ # a comment\n node [ id 1 label "x" age 30 graphics [ x 5 ] ]
node [ id 2 label "y" age 40 ]\n edge [ source 1 target 2 weight 2.0 ]\n]"""
APOC = """"_id","_labels","age","label","_start","_end","_type","weight"
"1",":P","30","x",,,,
"2",":P","40","y",,,,
,,,,"1","2","KNOWS","2"
"""


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


EXPORTS = {
    "DGL": {"nodes": "node_id,label,age\n1,x,30\n2,y,40\n", "edges": "src_id,dst_id,weight\n1,2,2\n"},
    "Neo4j import": {
        "nodes": ["p:ID(P),label,age:int,:LABEL,n:IGNORE\n1,x,30,P,5\n", "age:int,p:ID(P),label,:LABEL\n40,2,y,P\n"],
        "edges": ":START_ID(P),weight:float,:END_ID(P),:TYPE\n1,2,2,KNOWS\n",
    },
    "APOC, one file": {"graph": APOC},
    "APOC, sent twice": {"nodes": APOC, "edges": APOC},
    "APOC JSON": {
        "graph": lines(
            {"type": "node", "id": "1", "labels": ["P"], "properties": {"label": "x", "age": 30}},
            {"type": "node", "id": "2", "labels": ["P"], "properties": {"label": "y", "age": 40}},
            {"type": "relationship", "id": "1", "start": {"id": "1"}, "end": {"id": "2"}, "properties": {"weight": 2}},
        )
    },
    "GDS": {
        "nodes": parquet(
            nodeId=[1, 2], labels=[["P"], ["P"]], label=pa.array(["x", "y"]).dictionary_encode(), age=[30, 40]
        ),
        "edges": parquet(sourceNodeId=[1.0], targetNodeId=[2], weight=[2]),
    },
    "Neptune": {
        "nodes": "~id,~label,label:String,age:Int(single)\n1,P,x,30\n2,P,y,40\n",
        "edges": "~id,~from,~to,~label,weight:Double\n2,1,2,knows,2\n",
    },
    "Gephi": {
        "nodes": "Id,Label,timeset,age,kind\n1,Ann,,30,x\n2,Bob,,40,y\n",
        "edges": "Source,Target,Type,Id,Label,timeset,Weight\n1,2,Undirected,0,,,2\n",
        "label_column": "kind",
    },
    "pandas index": {"nodes": ",label,age\n1,x,30\n2,y,40\n", "edges": ",from,to,weight\n0,1,2,2\n"},
    "JSON Lines": {"nodes": "// nodes\n" + lines(*NODES), "edges": lines(EDGE)},
    "JSON arrays": {"nodes": json.dumps(NODES, indent=1), "edges": json.dumps([EDGE])},
    "node-link JSON": {"graph": json.dumps({"directed": False, "nodes": NODES, "links": [EDGE]}, indent=1)},
    "xlsx": {
        "graph": workbook(
            Notes=[["made by hand"]],
            Edges=[["source", "target", "weight"], [1, 2.0, 2]],
            Nodes=[["People"], [], [None, "id", "label", "age"], [None, 1, "x", 30], [], [None, "2", "y ", 40]],
        )
    },
    "GraphML": {"graph": GRAPHML},
    "GML": {"graph": GML},
}


@pytest.mark.parametrize("upload", EXPORTS.values(), ids=EXPORTS)
def test_exports_upload_as_they_are(upload):
    assert content(read(**upload)) == GRAPH


def test_neo4j_ids_in_several_spaces_carry_their_space():
    nodes = ["id:ID(Person),age:int\n1,30\n", "id:ID(Film),year:int\n1,1999\n"]
    found = content(read(nodes=nodes, edges=":START_ID(Person),:END_ID(Film)\n1,1\n"))
    assert found["edges"] == [("Person:1", "Film:1", 1)]
    assert found["features"] == {"age": [30, None], "year": [None, 1999]}


def test_a_fault_in_the_second_of_several_files_names_that_file():
    edges = [("one.csv", "source,target\na,b\n"), ("two.csv", "from,to\na,b\nb,c\n")]
    assert refusal(nodes="id\na\nb\n", edges=edges).startswith("two.csv, line 3")


@pytest.mark.parametrize(("name", "classes"), [("web.content", ["3", "4"]), ("nodes.txt", ["staff", "course"])])
def test_linqs_has_its_class_last(name, classes):
    nodes = f"http://a\t0\t1\t{classes[0]}\nhttp://b\t1\t1\t{classes[1]}\n"
    found = content(read(nodes=(name, nodes), edges="http://b http://a\n"))
    assert (found["labels"], found["features"]) == (classes, {"column2": [0, 1], "column3": [1, 1]})


def test_json_keeps_long_ids_and_names_a_broken_line():
    assert content(read(edges='{"src": 9007199254740993, "dst": 1.0}\n'))["ids"] == ["9007199254740993", "1.0"]
    assert "line 3" in refusal(edges=lines(EDGE, EDGE) + '{"source": 1,}\n')


@pytest.mark.parametrize(("write", "options"), [(nx.write_graphml, {}), (nx.write_gml, {"id_column": "label"})])
def test_what_networkx_writes(write, options):
    graph = nx.MultiGraph([("Zoë & co", "b", {"weight": 3}), ("Zoë & co", "b"), ("b", "c")])
    stream = io.BytesIO()
    write(graph, stream)
    edges = content(read(graph=stream.getvalue(), **options))["edges"]
    assert edges == [("Zoë & co", "b", 3), ("Zoë & co", "b", 1), ("b", "c", 1)]


def test_faults_in_documents_name_their_line():
    assert 'line 5, column "target": "3"' in refusal(graph=GRAPHML.replace('target="2"', 'target="3"'))
    assert 'line 6, column "target": "3"' in refusal(graph=GML.replace("target 2", "target 3"))
    assert "never closed" in refusal(graph=GML[:-1])
    assert "entity" in refusal(graph='<!DOCTYPE g [<!ENTITY a "b">]><graphml/>')


def test_matrix_market_keeps_its_rows_its_numbering_and_its_isolated_nodes():
    edges = "%%MatrixMarket matrix coordinate real symmetric\n%---\n4 4 2\n3 1 0.5\n2 1 2\n"
    found = content(read(edges=edges))
    assert (found["ids"], found["edges"]) == (["1", "2", "3", "4"], [("3", "1", 0.5), ("2", "1", 2)])
    assert "declares 3 entries" in refusal(edges=edges.replace("4 4 2", "4 4 3"))
    assert 'line 4, column "row": "5"' in refusal(edges=edges.replace("3 1", "5 1"))


@pytest.mark.parametrize(
    "edges",
    [sparse_npz([[0, 1, 0], [0, 0, 1], [1, 0, 0]]), saved(np.save, np.array([[0, 1], [1, 2], [2, 0]]))],
    ids=range(2),
)
def test_edges_may_be_an_array(edges):
    assert content(read(edges=edges))["edges"] == [("0", "1", 1), ("1", "2", 1), ("2", "0", 1)]


def test_both_npz_layouts():
    expected = {
        "ids": ["0", "1", "2"],
        "edges": [("0", "1", 2), ("1", "0", 2)],
        "labels": ["10", None, "2"],
        "features": {"features[0]": [5, 0, 7]},
    }
    pyg = npz(
        x=[[5.0], [0], [7]],
        edge_index=[[0, 1], [1, 0]],
        edge_weight=[2, 2],
        y=[[10], [np.nan], [2]],
        train_mask=[True, False, False],
        test_mask=[0, 0, 1],
    )
    adjacency = {"adj_data": [2, 2], "adj_indices": [1, 0], "adj_indptr": [0, 1, 2, 2], "adj_shape": [3, 3]}
    features = {"attr_data": [5, 7], "attr_indices": [0, 0], "attr_indptr": [0, 1, 1, 2], "attr_shape": [3, 1]}
    csr = npz(**adjacency, **features, labels=[10, -1, 2], idx_train=[0], idx_test=[2], unused=np.array([{}]))
    for dataset in (read(graph=pyg), read(graph=csr)):
        assert content(dataset) == expected
        assert dataset.labels.split.tolist() == [Split.TRAIN, Split.NONE, Split.TEST]


def test_one_hot_labels_and_several_splits():
    dataset = read(graph=npz(edge_index=[[0], [1]], y=[[0, 1], [1, 0], [0, 0]], val_mask=[[1, 0], [0, 1], [0, 0]]))
    assert content(dataset)["labels"] == ["1", "0", None]
    assert dataset.labels.split.tolist() == [Split.VAL, Split.NONE, Split.NONE]
    assert warned(dataset, "several splits")


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"edge_index": [[0], [10**12]]}, "no node 1000000000000"),
        ({"edge_index": [[0], [-1]]}, "no node -1"),
        ({"edge_index": [[0], [0.5]]}, "whole numbers"),
        ({"edge_weight": [-1]}, "not negative"),
        ({"y": [0, 1, 1]}, "one for each node"),
        ({"y": [0.5, 1]}, "whole numbers"),
        ({"train_mask": [1, 1], "test_mask": [0, 1]}, "another split"),
        ({"x": [["a"], ["b"]]}, "real numbers"),
    ],
)
def test_faults_in_arrays(arrays, words):
    assert words in refusal(graph=npz(**{"x": np.ones((2, 2)), "edge_index": [[0], [1]]} | arrays))
