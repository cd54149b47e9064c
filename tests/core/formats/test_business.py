"""Types, edge columns, dates and texts, and the options that correct them."""

from datetime import datetime

import numpy as np
import pytest

from gerdq_core.data.example_payments import write_payments
from gerdq_core.errors import InputError
from gerdq_core.formats import glimpse
from tests.core.formats.uploads import answered, content, edge_content, npz, parquet, read, refusal, types, warned

NODES = "id,type,label,amount,bio\na,User,x,5,Likes tea\nb,user,y,6,\nc,Shop,,7,Sells tea\nd,User,,8,\n"
EDGES = "id,source,target,type,amount,at,via\n1,a,c,pays,-2.5,1970-01-02,web\n2,c,a,refunds,,1970-01-03 12:00,app\n"
PAIR = "source,target\na,b\n"


def test_types_edge_columns_dates_and_texts_are_kept():
    dataset = read(nodes=NODES, edges=EDGES, text_columns=["bio"], directed=True)
    graph = dataset.graph
    assert types(graph) == (["User", "User", "Shop", "User"], ["pays", "refunds"])
    assert content(dataset)["features"]["type=shop"] == [0, 0, 1, 0]
    assert edge_content(graph) == {"amount": [-2.5, None], "at": [1, 2.5], "via=app": [0, 1], "via=web": [1, 0]}
    assert (graph.edge_dates, graph.directed) == (("at",), True)
    assert graph.texts["bio"].tolist() == ["Likes tea", "", "Sells tea", ""]
    assert dataset.node_table.column_names == ["type", "amount", "bio"]
    roles = {(use.part, use.name): use.role for use in dataset.columns}
    assert (roles["nodes", "type"], roles["edges", "type"], roles["edges", "id"]) == (
        "node_type",
        "edge_type",
        "ignored",
    )


@pytest.mark.parametrize("key", ["edges", "edges.csv", "edges/edges.csv"])
def test_an_option_can_be_for_one_file(key):
    graph = read(
        nodes=NODES, edges=EDGES, per_file={key: {"ignore_columns": ["amount"], "edge_type_column": "via"}}
    ).graph
    assert "amount" in graph.feature_names
    assert (graph.edge_feature_names, graph.edge_type_names) == (("at", "type=pays", "type=refunds"), ("app", "web"))


@pytest.mark.parametrize(
    ("per_file", "words"),
    [
        ({"edge.csv": {}}, '"edges/edges.csv"'),
        ({"edges": {"text_columns": ["bio"]}}, 'edges.csv has no column "bio"'),
        ({"edges": {"directed": True}}, "whole upload"),
        ({"edges": {"heder": True}}, "no setting"),
        ({"edges": "amount"}, "options by file"),
    ],
)
def test_a_slip_in_the_options_for_one_file_is_refused(per_file, words):
    assert words in refusal(nodes=NODES, edges=EDGES, per_file=per_file)


def test_a_column_of_a_given_kind_gets_no_role_from_its_name():
    edges = "source,target,weight,type\na,b,-3,7\nb,a,2,9\n"
    graph = read(nodes=NODES, edges=edges, number_columns=["weight"], category_columns=["type"]).graph
    assert (graph.node_type, graph.edge_type, graph.weight.tolist()) == (None, None, [1, 1])
    assert edge_content(graph) == {"type=7": [1, 0], "type=9": [0, 1], "weight": [-3, 2]}


def test_dropped_edges_and_added_nodes_keep_every_column_in_line():
    edges = EDGES.replace("\n1,", "\n0,a,ghost,hides,9,1970-01-09,web\n1,")
    dropped = read(nodes=NODES, edges=edges, on_missing_node="drop")
    assert (types(dropped.graph)[1], edge_content(dropped.graph)["at"]) == (["pays", "refunds"], [1, 2.5])
    assert dropped.edge_table["via"].to_pylist() == ["web", "app"]
    added = read(nodes=NODES, edges=edges, on_missing_node="add", text_columns=["bio"])
    assert (types(added.graph)[0][-1], added.graph.texts["bio"][-1]) == ("", "")
    assert added.node_table["amount"].to_pylist() == ["5", "6", "7", "8", None]


def test_neo4j_labels_and_id_spaces_are_types_and_gephis_direction_is_not():
    nodes = ":ID,:LABEL\na,Entity;Firm\nb,Entity;Firm;Listed\nc,Entity;Person\n"
    graph = read(nodes=nodes, edges=":START_ID,:END_ID,:TYPE\na,b,OWNS\n").graph
    assert types(graph) == (["Firm", "Firm", "Person"], ["OWNS"])
    graph = read(nodes=[":ID(P)\n1\n", ":ID(F)\n1\n"], edges=":START_ID(P),:END_ID(F)\n1,1\n").graph
    assert types(graph) == (["P", "F"], None)
    assert read(edges="Source,Target,Type\na,b,Directed\n").graph.edge_type is None


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-01-31", "2024-02-01"),
        ("2024/1/31", "2024/2/1"),
        ("31/01/2024", "01/02/2024"),
        ("1/31/24", "2/1/24"),
        ("31.01.2024 00:00", "1.2.2024 00:00"),
        ("31-Jan-24", "1 February 2024"),
        ('"Jan 31, 2024"', '"Thursday, February 1, 2024"'),
        ("2024-01-31T01:00:00+01:00", "2024-02-01T00:00:00Z"),
        ("2024-01-31T01:00+01:00[Europe/Oslo]", "2024-02-01 00:00:00 UTC"),
        ("1/31/2024 12:00:00 AM", "2/1/2024 12:00:00 AM"),
    ],
)
def test_dates_as_people_write_them(cells):
    dataset = read(nodes="id,joined\na,{}\nb,{}\nc,\n".format(*cells), edges=PAIR)
    # 54 years with 13 leap days, and 30 days of January.
    assert content(dataset)["features"] == {"joined": [19753, 19754, None]}
    assert (dataset.graph.dates, dataset.questions) == (("joined",), ())


def test_a_type_is_one_however_its_number_is_written():
    assert read(edges="source,target,type\na,b,7\nb,a,7.0\na,c,8\n").graph.edge_type_names == ("7", "8")


@pytest.mark.parametrize(("cell", "words"), [("[0.1 0.2 ... 0.3]", "with a gap"), ("{'k': 1}", "keys are not read")])
def test_cells_whose_content_is_lost_get_a_warning(cell, words):
    assert warned(read(nodes=f"id,v\na,{cell}\nb,{cell}\n", edges=PAIR), "line 2", words)


def test_what_the_user_leaves_out_is_not_stored():
    assert read(nodes=NODES, edges=PAIR, ignore_columns=["bio"]).node_table.column_names == ["type", "amount"]


def test_typed_dates():
    nodes = parquet(id=["a", "b"], day=[datetime(1970, 1, 3).date(), None], time=[datetime(1969, 12, 31, 18), None])
    assert content(read(nodes=nodes, edges=PAIR))["features"] == {"day": [2, None], "time": [-0.25, None]}


@pytest.mark.parametrize(
    "cells",
    [
        (45322, 45323),
        (1706659200, 1706745600),
        (1706659200000, 1706745600000),
        (20240131, 20240201),
        ("01/02/2024", "02/02/2024"),
    ],
)
def test_dates_that_could_be_something_else_get_a_question(cells):
    upload = {"nodes": "id,signup date\na,{}\nb,{}\n".format(*cells), "edges": PAIR}
    dataset = answered(upload, choice=1)
    first = 19754 if isinstance(cells[0], str) else 19753
    assert content(dataset)["features"] == {"signup date": [first, first + 1]}
    assert dataset.graph.dates == ("signup date",)
    assert answered(upload, choice=0).graph.features[0, 0] == read(**upload).graph.features[0, 0] != first


def test_a_placeholder_for_no_label_is_refused_with_a_question():
    upload = {"nodes": "id,label\na,x\nb,Unknown\nc,\\N\n", "edges": PAIR}
    with pytest.raises(InputError, match="unlabelled_values") as refused:
        read(**upload)

    no_label, a_class = (choice.options for choice in glimpse(refused.value).questions[0].choices)

    assert content(read(**upload, **no_label))["labels"] == ["x", None, None]
    assert content(read(**upload, **a_class))["labels"] == ["x", "Unknown", "\\N"]


@pytest.mark.parametrize("cell", ["books;games", "books|games", '"books,games"', "\"['books', 'games']\"", "{a: 1}"])
def test_several_labels_in_a_cell_get_a_warning(cell):
    assert warned(read(nodes=f"id,label\na,books\nb,{cell}\n", edges=PAIR), "line 3", "one class")


def test_lists_of_codes_are_flags_and_not_one_number():
    dataset = read(nodes="id\twords\na\t12,345\nb\t7,101,230\nc\t12,9\n", edges=PAIR)
    flags = {name: np.flatnonzero(cells).tolist() for name, cells in content(dataset)["features"].items()}
    assert flags == {
        "words=101": [1],
        "words=12": [0, 2],
        "words=230": [1],
        "words=345": [0],
        "words=7": [1],
        "words=9": [2],
    }
    assert warned(dataset, '"words"', "code")


@pytest.mark.parametrize(
    "form", ["[np.float32({}), np.float32({})]", "tensor([{}, {}])", "array([{}, {}], dtype=float32)"]
)
def test_vectors_as_numpy_and_torch_print_them(form):
    nodes = f'id,v\na,"{form.format(0.5, 1)}"\nb,"{form.format(2, -3)}"\n'
    assert content(read(nodes=nodes, edges=PAIR))["features"] == {"v[0]": [0.5, 2], "v[1]": [1, -3]}


def test_features_that_are_all_constant_give_way_to_structure():
    dataset = read(nodes="id,one,none\na,1,0\nb,1,0\nc,1,0\n", edges=PAIR)
    assert dataset.graph.feature_names == ()
    assert warned(dataset, '"one"', "same value")
    assert read(graph=npz(edge_index=[[0], [1]], x=np.zeros((3, 2)))).graph.feature_names == ()
    assert read(nodes="id,one,x\na,1,1\nb,1,2\nc,1,3\n", edges=PAIR).graph.feature_names == ("one", "x")


def test_differences_that_float32_loses_get_a_warning():
    assert warned(read(nodes="id,x\na,1000000001\nb,1000000002\n", edges=PAIR), '"x"', "seventh digit")
    assert warned(read(graph=npz(edge_index=[[0], [1]], x=[[1, 1e9 + 1], [2, 1e9 + 2]])), '"1"', "seventh digit")
    assert not warned(read(nodes="id,x\na,1000000001\nb,1200000002\n", edges=PAIR), "seventh digit")


def test_the_payments_example_reads_without_a_doubt(tmp_path):
    write_payments(tmp_path)
    dataset = read(**{part: (tmp_path / f"{part}.csv").read_text() for part in ("nodes", "edges")})
    graph, labels = dataset.graph, dataset.labels
    assert graph.node_type_names == ("account", "device", "merchant")
    assert (graph.edge_type_names, graph.edge_feature_names) == (("login", "purchase", "transfer"), ("amount", "time"))
    assert (graph.dates, graph.edge_dates, dataset.questions) == (("opened",), ("time",), ())
    assert labels.classes == ("mule", "ok") and 20 < (labels.y == 0).sum() < 0.1 * labels.count
