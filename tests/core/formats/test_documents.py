"""Formats that say what their nodes and ends are, and the formats that are not read."""

import io
import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

from gerdq_core.errors import UnsupportedFormatError
from tests.core.formats.uploads import answered, content, edge_content, read, refusal, saved, types, warned, workbook

GEXF = """<?xml version="1.0"?><gexf xmlns="http://gexf.net/1.3" xmlns:viz="http://gexf.net/1.3/viz" version="1.3">
<graph defaultedgetype="directed"><attributes class="node"><attribute id="0" title="type" type="string">
<default>user</default></attribute></attributes>
<attributes class="edge"><attribute id="0" title="amount" type="double"/></attributes>
<nodes><node id="a" label="Ann"><viz:size value="3"/></node><node id="b" label="Bob"/>
<node id="c" label="Cafe"><attvalues><attvalue for="0" value="shop"/></attvalues></node></nodes>
<edges><edge source="b" target="a" kind="owes" weight="2"><attvalues><attvalue for="0" value="-5"/></attvalues></edge>
<edge source="a" target="c" kind="pays" type="directed"><attvalues><attvalue for="0" value="7"/></attvalues></edge>
</edges></graph></gexf>"""
PAJEK = """% a comment\n*Network demo\n*Vertices 3
1 "a" 0.1 0.2 0.5 box ic Red type user\n2 b type user\n3 "c" type shop
*Arcs :1 "owes"\n2 1 2 amount -5 c Blue\n*Arcs :2 "pays"\n1 3 amount 7\n"""
NODES = [{"id": "a", "type": "user"}, {"id": "b", "type": "user"}, {"id": "c", "type": "shop"}]
EDGES = [
    {"source": "b", "target": "a", "type": "owes", "weight": 2, "amount": -5},
    {"source": "a", "target": "c", "type": "pays", "amount": 7},
]
APOC_NODES = [{"type": "node", "id": node["id"], "labels": [node["type"]]} for node in NODES]
APOC_EDGES = [
    {
        "type": "relationship",
        "id": str(k),
        "label": edge["type"],
        "start": {"id": edge["source"], "labels": ["user"], "properties": {"age": k}},
        "end": {"id": edge["target"]},
        "properties": {key: edge[key] for key in ("weight", "amount") if key in edge},
    }
    for k, edge in enumerate(EDGES)
]


def without(row, *keys):
    return {key: value for key, value in row.items() if key not in keys}


DOCUMENTS = {
    "GEXF": GEXF,
    "GEXF on one line": GEXF.partition("?>")[2].replace("\n", ""),
    "Pajek": PAJEK,
    "Cytoscape": json.dumps(
        {"elements": {"nodes": [{"data": n} for n in NODES], "edges": [{"data": e} for e in EDGES]}}
    ),
    "Cytoscape, flat": json.dumps([{"data": row} for row in NODES + EDGES]),
    "APOC": json.dumps({"nodes": APOC_NODES, "rels": APOC_EDGES}),
    "APOC lines": "\n".join(map(json.dumps, APOC_NODES + APOC_EDGES)),
    "APOC array": json.dumps(APOC_NODES + APOC_EDGES, indent=1),
    "APOC by id": json.dumps({"nodes": {n["id"]: n for n in APOC_NODES}, "rels": {e["id"]: e for e in APOC_EDGES}}),
    "JSON Graph Format": json.dumps(
        {"graph": {"nodes": {node["id"]: {"metadata": without(node, "id")} for node in NODES}, "edges": EDGES}}
    ),
    "Graphology": json.dumps(
        {"nodes": [{"key": n["id"], "attributes": without(n, "id")} for n in NODES], "edges": EDGES}
    ),
    "ends as positions": json.dumps(
        {"nodes": NODES, "links": [e | {end: "abc".index(e[end]) for end in ("source", "target")} for e in EDGES]}
    ),
}


@pytest.mark.parametrize("part", ["graph", "files"])
@pytest.mark.parametrize("document", DOCUMENTS.values(), ids=DOCUMENTS)
def test_types_direction_and_edge_columns_come_through(document, part):
    dataset = read(**{part: document})
    assert (content(dataset)["edges"], dataset.labels) == ([("b", "a", 2), ("a", "c", 1)], None)
    assert types(dataset.graph) == (["user", "user", "shop"], ["owes", "pays"])
    assert edge_content(dataset.graph) == {"amount": [-5, 7]}


def test_a_directed_document_asks_whether_its_directions_may_differ():
    assert [answered({"graph": GEXF}, choice).graph.directed for choice in (0, 1)] == [False, True]


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("*Vertices 3\n*Arcslist\n1 2 3\n", [("1", "2", 1), ("1", "3", 1)]),
        ("*Vertices 3\n*Matrix\n0 2 0\n0 0 0\n1 0 0\n", [("1", "2", 2), ("3", "1", 1)]),
        ('*vertices 3 1\n1 "u 1"\n2 "x"\n3 "y"\n*matrix\n0 4\n', [("u 1", "y", 4)]),
    ],
)
def test_pajek_lists_and_matrices(text, edges):
    found = content(read(graph=text))
    assert (found["edges"], len(found["ids"])) == (edges, 3)


def test_a_pajek_partition_can_be_the_classes():
    text = "*Vertices 2\n*Edges\n1 2\n*Partition club\n*Vertices 2\n7\n9\n"
    assert content(read(graph=text, label_column="club"))["labels"] == ["7", "9"]


def test_gmls_label_is_the_id_only_when_another_table_joins_it_better():
    gml = "\n".join(nx.generate_gml(nx.Graph([(30, 10), (10, 20)])))
    found = content(read(graph=gml, labels="id,label\n10,x\n30,y\n"))
    assert (found["edges"], found["labels"]) == ([("30", "10", 1), ("10", "20", 1)], ["y", "x", None])
    assert content(read(graph=gml, labels="id,label\n0,x\n"))["ids"] == ["0", "1", "2"]
    assert read(graph=gml).labels is None


def test_a_gml_label_that_joins_as_well_as_the_id_gets_a_question():
    upload = {"graph": "\n".join(nx.generate_gml(nx.Graph([(2, 0), (0, 1)]))), "labels": "id,label\n2,x\n"}
    assert content(answered(upload, 0))["labels"] == [None, None, "x"]
    assert content(answered(upload, 1))["labels"] == ["x", None, None]


def test_labels_join_a_cytoscape_file_by_its_names():
    nodes = [{"data": {"id": "71", "name": "ann"}}, {"data": {"id": "72", "name": "bob"}}]
    document = json.dumps({"elements": {"nodes": nodes, "edges": [{"data": {"source": "72", "target": "71"}}]}})
    found = content(read(graph=document, labels="id,label\nbob,x\n"))
    assert (found["edges"], found["labels"]) == ([("bob", "ann", 1)], [None, "x"])


PEOPLE = [{"id": "1", "user": "2"}, {"id": "2", "user": "3"}, {"id": "3", "user": "1"}]


@pytest.mark.parametrize(
    "upload",
    [
        {"graph": json.dumps({"nodes": PEOPLE, "links": [{"source": 1, "target": 2}]})},
        {"graph": "_id,user,_start,_end\n1,2,,\n2,3,,\n3,1,,\n,,1,2\n"},
        {"nodes": ":ID,user\n1,2\n2,3\n3,1\n", "edges": ":START_ID,:END_ID\n1,2\n"},
        {"nodes": [":ID(A),user\n1,2\n", ":ID(B),user\n1,3\n3,1\n"], "edges": ":START_ID(A),:END_ID(B)\n1,1\n"},
    ],
    ids=range(4),
)
def test_id_column_renames_the_nodes_and_never_rewires_the_edges(upload):
    found = content(read(**upload, id_column="user"))
    assert (found["ids"], found["edges"]) == (["2", "3", "1"], [("2", "3", 1)])


def test_an_id_column_that_would_merge_nodes_is_refused():
    document = {"nodes": [{"id": 1, "user": "x"}, {"id": 2, "user": "x"}], "links": [{"source": 1, "target": 2}]}
    assert 'several nodes have "x"' in refusal(graph=json.dumps(document), id_column="user")


def test_a_node_attribute_called_source_does_not_hide_a_workbooks_nodes():
    people = [["id", "source", "label"], ["a", "web", "x"], ["b", "app", "y"], ["c", "web", "x"]]
    found = content(read(graph=workbook(People=people, Payments=[["source", "target"], ["a", "b"]])))
    assert (found["labels"], found["edges"]) == (["x", "y", "x"], [("a", "b", 1)])


def test_a_matlab_file_with_several_relations():
    pays, owes = sp.csc_array([[0, 1.0, 0], [0, 0, 0], [0, 0, 0]]), sp.csc_array([[0, 0, 0], [0, 0, 0], [3.0, 0, 0]])
    variables = {
        "pays": pays,
        "owes": owes,
        "homo": pays + owes,
        "label": [[0, 1, 1]],
        "features": sp.csc_array([[5.0], [0], [7]]),
    }
    dataset = read(graph=saved(lambda file: scipy.io.savemat(file, variables, do_compression=True)))
    assert content(dataset) == {
        "ids": ["0", "1", "2"],
        "edges": [("0", "1", 1), ("2", "0", 3)],
        "labels": ["0", "1", "1"],
        "features": {"features[0]": [5, 0, 7]},
    }
    assert types(dataset.graph)[1] == ["pays", "owes"] and warned(dataset, "homo", "left out")


def test_a_matlab_file_without_a_graph_or_cut_short_is_refused():
    data = saved(scipy.io.savemat, {"v": np.ones((2, 3))})
    assert "square adjacency" in refusal(graph=data)
    assert "MATLAB" in refusal(graph=data[:-9])


PATH = nx.path_graph(9)
FRAME = pd.DataFrame({"source": [1], "target": [2]})


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (b"%PDF-1.7\n\xe2\xe3", "PDF"),
        ("digraph G {\n a -> b;\n}", "DOT"),
        (nx.to_graph6_bytes(PATH), "graph6"),
        (nx.to_sparse6_bytes(PATH, header=False), "sparse6"),
        ("LEDA.GRAPH\nstring\nint\n", "LEDA"),
        ("DL n=5\nformat = edgelist1\ndata:\n1 2\n", "UCINET"),
        ("c a comment\np edge 2 1\ne 1 2\n", "DIMACS"),
        (saved(FRAME.to_feather), "Feather"),
        (saved(FRAME.to_stata), "Stata"),
        (FRAME.to_html(), "web page"),
        (FRAME.to_xml(parser="etree"), "neither GraphML nor GEXF"),
        (b"MATLAB 7.3 MAT-file", "-v7"),
        ('{"id": 1, "label": "person", "outE": {"knows": []}}', "GraphSON"),
        ("<http://a/x> <http://a/knows> <http://a/y> .\n", "RDF"),
        ("\n".join(nx.generate_multiline_adjlist(PATH)), "multiline adjacency"),
        (np.random.default_rng(0).bytes(500), "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_a_format_that_is_not_read_is_named(data, name):
    assert name in refusal(UnsupportedFormatError, edges=data)


def test_two_graphs_in_one_file_are_not_merged():
    graphml = io.BytesIO()
    writer = nx.GraphMLWriter()
    writer.add_graphs([PATH, PATH])
    writer.dump(graphml)
    lines = 2 * (json.dumps(nx.node_link_data(PATH)) + "\n")
    for data in (graphml.getvalue(), 2 * "\n".join([*nx.generate_gml(PATH), ""]), 2 * PAJEK, lines):
        assert "a second" in refusal(graph=data)
