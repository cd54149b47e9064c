"""A version must be the graph that one upload of all its rows would give."""

import io
import tempfile

import numpy as np
import pytest

from gerdq_core.data.graph_changes import GraphChanges
from gerdq_core.data.labels import Split
from gerdq_core.errors import InputError, TooLargeError
from gerdq_core.formats import Limits, read_graph
from gerdq_core.formats.columns.like import Like
from gerdq_core.formats.new_nodes.rows import RowReader
from gerdq_core.formats.versions import read_version
from tests.core.formats.uploads import content, read, source, warned

NODES = "id,label,size,plan\na,x,1,free\nb,y,2,paid\nc,,3,free\nd,x,4,paid\n"
EDGES = "source,target,weight,type\na,b,1,pays\nb,a,2,pays\na,b,3,knows\nc,d,4,pays\n"
HEADER = "id,label,size,plan\n"


def version(parent, options=None, given=None, limits=None, reader=read_version, **files):
    with tempfile.TemporaryDirectory() as folder:
        parts = {part: [source(folder, f"{part}-today.csv", text)] for part, text in files.items()}
        if reader is read_graph:
            return read_graph(parts, Like(parent.graph.schema, given or {}), limits or Limits())
        return read_version(parts, parent, given or {}, limits or Limits())


def everything(dataset):
    graph = dataset.graph
    types = [
        None if codes is None else [names[k] for k in codes]
        for codes, names in ((graph.node_type, graph.node_type_names), (graph.edge_type, graph.edge_type_names))
    ]
    edge_features = (
        None if graph.edge_features is None else np.nan_to_num(graph.edge_features.toarray(), nan=-9).tolist()
    )
    texts = {name: text.tolist() for name, text in graph.texts.items()}
    tables = [table and table.to_pydict() for table in (dataset.node_table, dataset.edge_table)]
    return content(dataset), graph.feature_names, types, edge_features, graph.dates, texts, tables


@pytest.mark.parametrize("seed", range(4))
def test_days_of_changes_give_what_a_whole_upload_gives(seed):
    rng = np.random.default_rng(seed)
    options = {"id_column": "user", "label_column": "status", "text_columns": ("bio",), "category_columns": ("zip",)}
    options |= {"source_column": "payer", "target_column": "payee", "weight_column": "sum"}

    def node(name, fresh=()):
        cells = [["ok", "bad", ""], ["shop", "person"], ["", "1.5", "0", "7"], ["10", "20", *fresh]]
        cells += [["2024-01-31", "2023-05-06", ""], ["red fox", "a red hen", "", *fresh], ["[1;2]", "[0;3]", ""]]
        return ",".join([name, *map(rng.choice, cells)])

    def edge(among):
        return ",".join(
            [*rng.choice(among, 2), str(rng.integers(1, 9)), *map(rng.choice, (["a", "b"], ["web", "app"]))]
        )

    def files(nodes, edges):
        headers = "user,status,node_type,age,zip,opened,bio,vector", "payer,payee,sum,type,channel"
        return {"nodes": "\n".join([headers[0], *nodes]), "edges": "\n".join([headers[1], *edges])}

    nodes = {f"u{k}": node(f"u{k}") for k in range(40)}
    edges = [edge(list(nodes)) for _ in range(80)]
    dataset = read(**files(nodes.values(), edges), **options)
    for day in range(3):
        del nodes[gone := rng.choice(list(nodes))]
        changed = {name: node(name, [f"1{day}"]) for name in [*rng.choice(list(nodes), day), f"new{day}"]}
        nodes |= changed
        added = [edge(list(nodes)) for _ in range(day)]
        edges = [row for row in edges if gone not in row.split(",")[:2]] + added
        dataset, _ = version(dataset, options, remove_nodes=f"user\n{gone}\n", **files(changed.values(), added))

    assert everything(dataset) == everything(read(**files(nodes.values(), edges), **options))


def test_the_changes_are_counted():
    dataset, changes = version(
        read(nodes=NODES, edges=EDGES),
        nodes=HEADER + "e,z,5,gold\nb,,9,free\n",
        labels="id,label\nc,y\na,y\n",
        edges="source,target,weight,type\ne,a,7,PAYS\n",
        remove_nodes="d\n",
        remove_labels="id\nb\n",
        remove_edges="source,target,type\nb,a,pays\n",
    )

    assert content(dataset)["edges"] == [("a", "b", 3), ("e", "a", 7)]
    assert content(dataset)["labels"] == ["y", None, "y", "z"]
    assert dataset.graph.edge_type_names == ("knows", "pays") and dataset.labels.selected is None
    assert changes == GraphChanges(1, 1, 1, 1, 3, 2, 1, 2, ("z",))


def test_in_a_directed_graph_one_direction_is_removed():
    dataset, _ = version(read(nodes=NODES, edges=EDGES, directed=True), remove_edges="source,target\na,b\n")

    assert content(dataset)["edges"] == [("b", "a", 2), ("c", "d", 4)] and dataset.graph.directed


def test_a_table_without_labels_keeps_them_and_a_new_column_is_left_out():
    dataset, _ = version(read(nodes=NODES, edges=EDGES), nodes="id,size,plan,colour\na,8,paid,3\n")

    assert content(dataset)["labels"] == ["x", "y", None, "x"]
    assert content(dataset)["features"] == {"plan=free": [0, 0, 1, 0], "plan=paid": [1, 1, 0, 1], "size": [8, 2, 3, 4]}
    assert warned(dataset, '"colour"', "left out")


def test_splits_stay_and_a_random_sample_does_not_speak_for_later_nodes():
    parent = read(nodes="id,label,split\na,x,test\nb,y,random\nc,,test\nd,x,train\n", edges=EDGES)
    first, _ = version(parent, nodes="id\ne\n")
    labels = version(first, labels="id,label\na,y\nb,x\nc,x\ne,y\n")[0].labels

    assert labels.split.tolist() == [Split.TEST, Split.RANDOM, Split.TEST, Split.TRAIN, Split.TRAIN]
    assert labels.frame.tolist() == [False, True, True, False, False]


def test_a_few_rows_follow_the_parents_dates_and_decimal_mark():
    parent = read(nodes='id,day,sum\na,31/01/2024,"1,5"\nb,02/01/2024,"2,25"\n', edges="source,target\na,b\n")
    features = content(version(parent, nodes='id,day,sum\nc,01/02/2024,"1,250"\n')[0])["features"]

    assert (features["day"][2] - features["day"][0], features["sum"][2]) == (1, 1.25)


def test_matrices_bare_edge_lists_and_id_spaces_grow_too():
    def matrix(rows):
        np.save(file := io.BytesIO(), np.array(rows, float))
        return file.getvalue()

    parent = read(nodes="id\na\nb\n", edges="source,target\na,b\n", features=("x.npy", matrix([[1, 0], [0, 2]])))
    grown = version(parent, nodes="id\nc\n", features=matrix([[0, 5]]))[0]
    assert grown.graph.features.toarray().tolist() == [[1, 0], [0, 2], [0, 5]]
    with pytest.raises(InputError, match="as many numbers"):
        version(parent, nodes="id\nc\n", features=matrix([[5]]))
    with pytest.raises(InputError, match="part features"):
        version(parent, nodes="id\nc\n")
    assert content(version(read(edges="1 2\n2 3\n"), edges="3 4\n")[0])["ids"] == ["1", "2", "3", "4"]
    spaced = read(nodes=[("u.csv", ":ID(U)\n1\n"), ("s.csv", ":ID(S)\n1\n")], edges=":START_ID(U),:END_ID(S)\n1,1\n")
    assert content(version(spaced, nodes=":ID(U)\n2\n")[0])["ids"] == ["U:1", "S:1", "U:2"]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"nodes": "id,label\na,y\n"}, '"size", "plan", which the parent has'),
        ({"edges": "source,target,type\na,c,pays\n"}, '"weight", which the parent has'),
        ({"nodes": HEADER + "e,x,big,free\n"}, '"big" is not a number'),
        ({"edges": "source,target,weight,type\na,q,1,pays\n"}, '"q" is not a node'),
        ({"edges": "source,target,weight,type\na,d,1,pays\n", "remove_nodes": "id\nd\n"}, '"d" is not a node'),
        ({"remove_nodes": "id\nq\n"}, '"q" is not a node of the parent'),
        ({"remove_edges": "source,target,type\nc,d,knows\n"}, 'no such edge to "d"'),
        ({"remove_nodes": "id\na\nc\n"}, "no edges"),
        ({"nodes": HEADER, "given": {"category_columns": ["size"]}}, "as its parent did"),
    ],
)
def test_a_change_that_does_not_fit_is_refused(files, words):
    with pytest.raises(InputError, match=words):
        version(read(nodes=NODES, edges=EDGES), **files)


def test_the_limits_hold_for_the_whole_version():
    with pytest.raises(TooLargeError):
        version(read(nodes=NODES, edges=EDGES), nodes=HEADER + "e,x,1,free\n", limits=Limits(nodes=4))


def test_a_whole_export_is_read_like_an_earlier_one():
    options = {"per_file": {"nodes.csv": {"category_columns": ["size"]}}}
    earlier = read(nodes=NODES, edges=EDGES, **options)
    newer = version(earlier, options, reader=read_graph, nodes=HEADER + "a,x,1,free\nb,y,2,free\n", edges="a,b\n")

    assert newer.graph.feature_names == ("plan=free", "size=1", "size=2")


def test_a_number_named_like_a_word_is_missing_where_it_is_blank_or_absent():
    parent = read(nodes="id,geo:lat,size\na,59.9,1\nb,48.1,2\n", edges="source,target\na,b\n")
    files = {"nodes": "id,geo:lat,size\nc,,3\n", "edges": "source,target\nc,d\n"}

    graph = version(parent, given={"on_missing_node": "add"}, **files)[0].graph
    patch = RowReader(graph).read([{"id": "e", "geo:lat": None}, {"id": "f", "geo:lat": 47.5}], [])

    assert graph.feature_names == ("geo:lat", "size")
    np.testing.assert_allclose(graph.features.toarray(), [[59.9, 1], [48.1, 2], [np.nan, 3], [np.nan, np.nan]], 1e-6)
    np.testing.assert_array_equal(patch.nodes.features.toarray()[:, 0], [np.nan, 47.5])
    assert not any("geo" in warning for warning in patch.warnings)
