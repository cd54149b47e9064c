"""Guesses about plain tables are tried on the data, and those in doubt come back as questions."""

import gzip
import unicodedata

import numpy as np
import pandas as pd
import pytest

from gerdq_core.errors import InputError
from gerdq_core.formats import glimpse
from tests.core.formats.uploads import answered, content, npz, parquet, read, refusal, saved, types, warned, zipped

PATH = "source,target\na,b\nb,c\n"


def pairs(dataset):
    return " ".join(source + target for source, target, _ in content(dataset)["edges"])


@pytest.mark.parametrize(
    ("edges", "expected", "asked"),
    [
        (("e.sif", "a binds b c\nb blocks c\nd\n"), "ab ac bc", False),
        ("a\tbinds\tb\nb\tbinds\tc\nc\tblocks\td\n", "ab bc cd", True),
        ("901,a,b\n902,b,c\n903,c,a\n904,a,d\n905,b,d\n", "ab bc ca ad bd", True),
        ("0,1,1,0\n0,0,1,0\n0,0,0,1\n0,0,0,0\n", "01 02 12 23", True),
        (",a,b,c\na,0,1,0\nb,0,0,2\nc,0,,0\n", "ab bc", False),
        ("id;c;b;a\na;0;1;0\nb;0,5;0;0\nc;0;0;0\n", "ab bc", False),
        ("a,b,c\n0,1,0\n0,0,1\n0,0,0\n", "ab bc", True),
        ('"a" "b" "c"\n"a" 0 1 0\n"b" 0 0 1\n"c" 0 0 0\n', "ab bc", False),
        (("e.adjlist", "1 2\n2 3\n3 4 5\n"), "12 23 34 35", False),
        ("a b c d\nb c\nc\nd a\n", "ab ac ad bc da", True),
        ("a: b c\nb: c\nc:\n", "ab ac bc", True),
        ("1 2 3 4\n2 3 4 5\n3 4 5 1\n4 5 1 2\n5 1 2 3\n", "12 13 14 23 24 25 34 35 31 45 41 42 51 52 53", True),
        ("0,1,2,3,4,5\n1,2,3,4,5,0\n", "01 12 23 34 45 50", False),
        ("a b 1\na c 2\nb c 1\nc d 1\nd a 5\n", "ab ac bc cd da", True),
        ("payer,payee,amount\na,b,5\nb,c,7\n", "ab bc", True),
        ("source,src,dst\nweb,a,b\n", "ab", False),
        ('"SUID","interaction","name","selected"\n"7","pp","a (pp) b","false"\n', "ab", False),
        ("payer,payee\n1,2\npayer,payee\n2,3\n", "12 23", True),
        ("#make.py\n# GMT Mon Jan  1 00:00:00 2024\n# \na b c\nb c a\n", "ab ac bc ba", False),
        ("0,0,1\n1,1,2\n2,2,0\n3,0,2\n", "01 12 20 02", True),
    ],
    ids=range(20),
)
def test_a_file_is_not_always_a_list_of_ends(edges, expected, asked):
    dataset = read(edges=edges)
    assert (pairs(dataset), bool(dataset.questions)) == (expected, asked)
    if asked:
        assert pairs(answered({"edges": edges}, choice=0)) == expected


def test_a_named_matrix_with_a_slip_is_never_an_edge_list():
    matrix = ",a,b,c\na,0,1,0\nb,0,0,2\nc,1,0,0\n"
    for form in (matrix.replace("a,b,c", "A,B,C"), matrix.replace("\n", ",\n"), matrix.replace("\n", ",sum\n")):
        assert pairs(read(edges=form)) == "ab bc ca"
    assert 'differ in "c", "d"' in refusal(edges=matrix.replace("c,1", "d,1"))
    assert 'line 3, column "c": "#REF!"' in refusal(edges=matrix.replace("2", "#REF!"))


def test_a_first_line_that_counts_nodes_and_edges_gets_a_question():
    assert pairs(answered({"edges": "4 3\n0 1\n1 2\n2 3\n"}, choice=1)) == "01 12 23"


def test_sif_keeps_types_lone_nodes_and_spaces_between_tabs():
    dataset = read(edges=("e.sif", "a 1\tbinds\tb\tc\nd\n"))
    assert (sorted(content(dataset)["ids"]), types(dataset.graph)[1]) == (["a 1", "b", "c", "d"], ["binds"] * 2)


def test_the_option_settles_the_layout():
    square = "0,1,1\n1,0,1\n1,1,0\n"
    assert pairs(read(edges=square, edge_layout="edge_list")) == "01 10 11"
    assert pairs(read(edges="1 2 3\n2 3 1\n", edge_layout="adjacency_list")) == "12 13 23 21"
    assert pairs(read(edges=",x,y\na,0,1\n", edge_layout="adjacency_matrix")) == "ay"
    assert "not an adjacency matrix" in refusal(edges=PATH, edge_layout="adjacency_matrix")
    assert "must be square" in refusal(edges="0,1,1,0,0\n1,0,0,1,0\n" * 4)
    assert "edge_layout" in refusal(edges="1 2\n2 3\n3 4 5\n")


def test_the_node_table_tells_which_columns_are_the_ends():
    nodes = "id\n1\n2\n3\n4\n"
    assert pairs(read(nodes=nodes, edges="stars,amount,payer,payee\n1,50,1,2\n1,70,3,4\n1,70,4,1\n")) == "12 34 41"
    assert pairs(read(nodes=nodes, edges="50 1 2\n50 3 4\n")) == "12 34"


def test_the_id_is_the_column_that_the_edges_join():
    for nodes in (",user_id,label\n0,b,x\n1,a,y\n2,c,\n", "id,mail,label\n1,b,x\n2,a,y\n3,c,\n"):
        dataset = read(nodes=nodes, edges=PATH)
        assert (content(dataset)["ids"], content(dataset)["labels"]) == (["b", "a", "c"], ["x", "y", None])
        assert warned(dataset, "id_column")
    assert content(read(edges=PATH, labels=",user,label\n0,b,x\n"))["labels"] == [None, "x", None]


def test_an_index_that_joins_as_well_as_a_named_id_gets_a_question():
    upload = {"nodes": ",user_id,label\n0,1,x\n1,0,y\n", "edges": "source,target\n0,1\n"}
    assert [content(answered(upload, choice))["ids"] for choice in (0, 1)] == [["1", "0"], ["0", "1"]]


@pytest.mark.parametrize("on_missing_node", ["error", "add"])
def test_a_table_without_ids_is_refused(on_missing_node):
    message = refusal(nodes="x,y,label\n0.1,5,a\n0.2,6,b\n", edges=PATH, on_missing_node=on_missing_node)
    assert '"x" was tried' in message and "id_column" in message and "on_missing_node" not in message


@pytest.mark.parametrize("labels", ["a\nb\n", "label\na\nb\n", "id\na\nb\n", "class\na\nb\n"])
def test_a_label_file_of_one_column_is_refused(labels):
    assert "labels.csv" in refusal(edges=PATH, labels=labels)


@pytest.mark.parametrize(
    "index", [pd.RangeIndex(5, 8, name="id"), pd.RangeIndex(5, 8, name="user"), pd.RangeIndex(5, 8)]
)
def test_a_range_index_in_parquets_metadata_is_the_id(index):
    nodes = pd.DataFrame({"age": [30, 41, 52]}, index).to_parquet()
    found = content(read(nodes=nodes, edges="source,target\n5,7\n"))
    assert (found["ids"], found["features"]) == (["5", "6", "7"], {"age": [30, 41, 52]})


@pytest.mark.parametrize("pair", [("2", "2.0"), ("007", "7"), ("ann", "Ann")])
def test_ids_that_look_alike_stay_apart_with_a_warning(pair):
    dataset = read(edges="source,target\n{},x\n{},x\n".format(*pair))
    assert len(dataset.graph.node_ids) == 3 and warned(dataset, '"{}", "{}"'.format(*pair))


def test_accents_stored_in_two_ways_make_one_node_and_are_pointed_out():
    apart = unicodedata.normalize("NFD", "Zoë")
    dataset = read(edges=f"source,target\n{apart},a\nZoë,b\n")
    assert content(dataset)["ids"] == [apart, "a", "b"] and warned(dataset, "accents")


def test_repeated_headers_are_left_out_unless_they_are_nodes_or_in_another_order():
    assert pairs(read(edges=PATH + "\ufeffsource,target\nc,d\n")) == "ab bc cd"
    assert pairs(read(nodes="id\nsource\ntarget\n", edges="source,target\nsource,target\n")) == "sourcetarget"
    assert "line 4 is a header" in refusal(edges=PATH + "target,source\nd,c\n")


def test_header_files_name_the_files_after_them():
    nodes = ["id:ID,age:int\n", "1,30\n", "2,41\n", "id:ID,year:int\n", "3,1999\n"]
    found = content(read(nodes=nodes, edges=["1,2\n", ":END_ID,:START_ID\n"]))
    assert (found["edges"], found["features"]) == ([("2", "1", 1)], {"age": [30, 41, None], "year": [None, None, 1999]})
    assert pairs(read(edges=[":START_ID,:END_ID,:TYPE\n", "1,2,TO\n2,3,TO\n"])) == "12 23"
    assert "its own header" in refusal(edges=["source,target\n", "1,2,3\n"])


def test_a_zip_of_part_files_is_one_table_with_its_partitions():
    members = {
        "e/type=pays/part-10.csv.gz": gzip.compress(b"source,target\nc,d\n"),
        "e/type=pays/part-2.csv": "source,target\nb,c\n",
        "e/type=owes/part-0.csv": "source,target\na,b\n",
        "e/type=owes/part-1.csv": "",
        "e/_SUCCESS": "",
        "e/.part-0.csv.crc": "x",
        "__MACOSX/e/._part": "x",
    }
    dataset = read(edges=("e.zip", zipped(members)), labels=zipped({"0": "id,label\na,x\n", "1": "id,label\nd,y\n"}))
    assert (pairs(dataset), types(dataset.graph)[1]) == ("ab bc cd", ["owes", "pays", "pays"])
    assert content(dataset)["labels"] == ["x", None, None, "y"]
    assert [use.file for use in dataset.columns if use.part == "edges"] == ["e.zip"] * 3
    assert "e.zip!/b.csv, line 2" in refusal(edges=("e.zip", zipped({"a.csv": PATH, "b.csv": "source,target\na,\n"})))


NODES, LABELS = "id,age,label\na,1,x\nb,2,y\nc,3,\n", "id,label\na,x\nb,y\n"


@pytest.mark.parametrize(
    "files",
    [
        {"edges": PATH, "nodes": NODES},
        {"labels": LABELS, "edges": PATH},
        {"labels": LABELS, "nodes": "id,age\na,1\nb,2\nc,3\n", "edges": "payer,payee,amount\na,b,1\nb,c,2\n"},
        {
            "nodes": "id,source,target,label\na,web,k,x\nb,app,k,y\nc,web,m,\n",
            "edges": parquet(src=["a", "b"], dst=["b", "c"]),
        },
        {"edges": "a b\nb c\n", "nodes": "a\t0\t1\tx\nb\t1\t1\ty\nc\t1\t0\tx\n"},
        {"features": saved(np.save, np.eye(3)), "nodes": NODES, "edges": PATH},
        {"graph": 'graph [ node [ id "a" ] node [ id "b" ] edge [ source "a" target "b" ] ]', "labels": LABELS},
        {"graph": npz(edge_index=[[0], [1]])[1]},
    ],
    ids=range(8),
)
def test_unsorted_files_are_sorted_by_their_content(files):
    dataset = read(files=list(files.items()))
    assert {use.name: use.part for use in dataset.files} == {part: part for part in files}
    assert content(dataset) == content(read(**files))


def test_a_zip_of_nodes_and_edges_is_a_graph():
    archive = zipped({"README": "hello", "nh.csv": "id:ID,age\n", "np.csv": "a,1\nb,2\nc,3\n", "z.csv": PATH})
    assert content(read(graph=archive))["features"] == {"age": [1, 2, 3]}


def test_a_refusal_keeps_the_columns_that_it_saw():
    with pytest.raises(InputError) as caught:
        read(files="buyer,item,price\nu1,i1,5\nu1,i2,7\n")
    seen = glimpse(caught.value)
    assert [(use.part, use.name) for use in seen.columns] == [("edges", name) for name in ("buyer", "item", "price")]
