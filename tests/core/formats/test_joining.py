"""Ids, weights, labels and splits land on the right node or row."""

import unicodedata

import numpy as np
import pytest

from gerdq_core.data.labels import Split
from tests.core.formats.uploads import CLEAN, EDGES, IDS, NODES, content, read, refusal, saved, sparse_npz, warned

PAIR = "source,target\na,b\n"


def test_ids_that_look_like_numbers_or_blanks_stay_distinct_and_as_written():
    ids = ["007", "7", "NA", "null", "9007199254740993", "9007199254740992", "1e3", "1.0", "true"]
    edges = "source,target\n" + "".join(f"{node},{ids[0]}\n" for node in ids)
    assert content(read(edges=edges))["ids"] == ids


def test_an_edge_to_a_missing_node_is_refused_with_file_line_and_id():
    message = refusal(nodes=NODES, edges=EDGES + "7,ghost,1\n")
    assert message.startswith('edges.csv, line 6, column "target": "ghost" is not a node of nodes.csv')
    assert "on_missing_node" in message


def test_an_id_that_a_spreadsheet_changed_is_pointed_out():
    assert 'it is not "12"' in refusal(nodes="id\n12\n13\n", edges="source,target\n012,13\n")


def test_on_missing_node_drops_the_edge_or_adds_the_node():
    edges = EDGES.replace("Zoë,NA", "7,ghost,9\nZoë,NA")
    dropped = read(nodes=NODES, edges=edges, on_missing_node="drop")
    assert content(dropped) == CLEAN
    assert warned(dropped, "ghost", "dropped")
    added = content(read(nodes=NODES, edges=edges, on_missing_node="add"))
    assert added["edges"][1] == ("7", "ghost", 9)
    assert (added["ids"][-1], added["labels"][-1], added["features"]["size"][-1]) == ("ghost", None, None)


def test_accents_match_however_they_are_stored():
    assert content(read(nodes=NODES, edges=unicodedata.normalize("NFD", EDGES))) == CLEAN


def test_nodes_without_edges_at_the_end_are_kept():
    assert content(read(nodes=NODES, edges="source,target\n007,7\n"))["ids"] == IDS


def test_weights_stay_on_their_rows_when_pairs_merge():
    graph = read(nodes=NODES, edges=EDGES).graph
    assert graph.weight.tolist() == [1.5, 0.25, 4, 2]
    assert graph.edges.weight.tolist() == [2.75, 0.25]


@pytest.mark.parametrize("weight", ["-2", "NaN", "inf", "1e999", "", "heavy"])
def test_a_bad_weight_is_refused_with_its_line(weight):
    assert f'edges.csv, line 6, column "weight": "{weight}"' in refusal(nodes=NODES, edges=f"{EDGES}7,NA,{weight}\n")


def test_a_repeated_node_is_refused_only_when_its_rows_differ():
    message = refusal(nodes=NODES + "Zoë,a,7\n", edges=EDGES)
    assert all(word in message for word in ("line 8", "Zoë", "line 6"))
    assert content(read(nodes=NODES + "Zoë,,7\n", edges=EDGES)) == CLEAN


@pytest.mark.parametrize(
    "labels", ["id,label\nc,10\na,9\n", "label,id\n9,a\n10,c\n9,a\n", "a 9\nc 10\n", "node,class\nc,10\na,9\n"]
)
def test_labels_join_by_id_and_classes_stay_text(labels):
    dataset = read(edges=PAIR + "b,c\n", labels=labels)
    assert content(dataset)["labels"] == ["9", None, "10"]
    assert dataset.labels.classes == ("10", "9")


def test_a_label_for_a_missing_node():
    labels = "id,label\na,x\nz,y\n"
    assert 'labels.csv, line 3, column "id": "z"' in refusal(edges=PAIR, labels=labels)
    assert read(edges=PAIR, labels=labels, on_missing_node="drop").labels.classes == ("x",)
    assert content(read(edges=PAIR, labels=labels, on_missing_node="add"))["labels"] == ["x", None, "y"]


def test_two_labels_for_one_node_are_refused():
    assert "line 3" in refusal(edges=PAIR, labels="id,label\na,x\na,y\n")


def test_a_label_table_replaces_the_labels_of_the_node_table_and_keeps_its_splits():
    dataset = read(nodes="id,label,split\na,x,train\nb,y,test\n", edges=PAIR, labels="id,label\nb,z\n")
    assert content(dataset)["labels"] == [None, "z"]
    assert dataset.labels.split.tolist() == [Split.TRAIN, Split.TEST]
    assert dataset.graph.feature_names == ()


def test_spellings_of_a_class_are_one_class():
    dataset = read(nodes="id,label\na,1\nb,ok\nc,ok\nd,OK\ne,\nf,1.0\ng,1\n", edges=PAIR)
    assert content(dataset)["labels"] == ["1", "ok", "ok", "ok", None, "1", "1"]


@pytest.mark.parametrize(
    "nodes",
    [
        "id,label,split\na,x,Train\nb,x,valid\nc,x,test\nd,x,\n",
        "id,label,train_mask,val_mask,test_mask\na,x,True,False,False\nb,x,0,1,0\nc,x,,,TRUE\nd,x,,,\n",
    ],
)
def test_splits_and_masks_say_the_same(nodes):
    assert read(nodes=nodes, edges=PAIR).labels.split.tolist() == [Split.TRAIN, Split.VAL, Split.TEST, Split.NONE]


def test_bad_splits_are_refused():
    assert 'line 3, column "split": "tset"' in refusal(nodes="id,split\na,train\nb,tset\n", edges=PAIR)
    assert "in train too" in refusal(nodes="id,train_mask,test_mask\na,1,1\nb,0,0\n", edges=PAIR)


@pytest.mark.parametrize(
    "features",
    [
        saved(np.save, np.array([[1, 0], [0, 2.5]], ">f2")),
        *(sparse_npz([[1, 0], [0, 2.5]], layout) for layout in ("csr", "csc", "coo")),
        "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n2 2 2.5\n",
        "%%MatrixMarket matrix array real symmetric\n2 2\n1\n0\n2.5\n",
    ],
    ids=range(6),
)
def test_a_feature_matrix_follows_the_node_table(features):
    dataset = read(nodes="id,age\nb,30\na,40\n", edges=PAIR, features=features)
    assert content(dataset)["features"] == {"age": [30, 40], "features[0]": [1, 0], "features[1]": [0, 2.5]}


def test_a_dense_matrix_market_file_runs_down_its_columns():
    features = "%%MatrixMarket matrix array integer general\n2 3\n1\n2\n3\n4\n5\n6\n"
    assert read(nodes="id\na\nb\n", edges=PAIR, features=features).graph.features.toarray().tolist() == [
        [1, 3, 5],
        [2, 4, 6],
    ]


def test_features_without_a_node_table_number_the_nodes():
    features = sparse_npz([[1], [2], [3]])
    assert content(read(edges="2,0\n", features=features))["ids"] == ["0", "1", "2"]
    assert "no node table" in refusal(edges=PAIR, features=features)
    assert "3 rows of features, but nodes.csv has 2 nodes" in refusal(nodes="id\na\nb\n", edges=PAIR, features=features)


def test_options_override_names_and_a_typo_is_refused():
    nodes, edges = "id,key,label,kind\n1,a,p,x\n2,b,q,y\n", "target,u,v,weight,cost\n0,a,b,1,5\n"
    options = {"id_column": "KEY", "label_column": "kind", "source_column": "u", "target_column": "v"}
    found = content(read(nodes=nodes, edges=edges, weight_column="cost", **options))
    assert (found["edges"], found["labels"]) == ([("a", "b", 5)], ["x", "y"])
    assert 'no column "cots"' in refusal(nodes=nodes, edges=edges, weight_column="cots", **options)


@pytest.mark.parametrize(
    "parts", [{"nodes": NODES}, {"graph": EDGES, "edges": EDGES}, {"edges": EDGES, "labels": [NODES, NODES]}]
)
def test_parts_that_do_not_make_a_graph(parts):
    assert "part" in refusal(**parts)
