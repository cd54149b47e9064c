"""A graph with awkward ids and attribute names reads back from whatever the usual libraries write."""

import io
import json
import random
from collections import Counter
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
import torch
from torch_geometric.utils import from_networkx, to_scipy_sparse_matrix

from gerdq_core.errors import InputError
from tests.core.formats.uploads import content, edge_content, read, saved

SEEDS = range(6)
AWKWARD = [
    "007",
    "7",
    "0",
    "1",
    "2",
    "NA",
    "null",
    "1e3",
    "2.0",
    "Zoë",
    "東京",
    "a&b",
    "<x>",
    "it's",
    "id",
    "source",
    "-1",
]
SPACED = ["a b", "x,y", "p;q", 'say "hi"']
NAMES = ("id", "source", "target", "label", "type", "node_id")


def generated(seed, spaces=True):
    """Each attribute's values are other nodes' ids, so that taking one for the structure rewires the graph."""
    rng = random.Random(seed)
    nodes = rng.sample(AWKWARD + SPACED * spaces, rng.randrange(6, 14))
    graph = (nx.DiGraph, nx.Graph)[seed % 2]()
    for k, node in enumerate(nodes):
        graph.add_node(node, age=20 + k)
    for k in range(2 * len(nodes)):
        graph.add_edge(*rng.sample(nodes[:-1], 2), weight=1 + k / 2, amount=3 - k)
    for name in rng.sample(NAMES, rng.randrange(len(NAMES) + 1)):
        nx.set_node_attributes(graph, dict(zip(nodes, rng.sample(nodes, len(nodes)), strict=True)), name)
    for name in rng.sample(NAMES, rng.randrange(len(NAMES) + 1)):
        nx.set_edge_attributes(graph, {edge: rng.choice(nodes) for edge in graph.edges}, name)
    return graph


def rows(graph, edges, *keys):
    ends = tuple if graph.is_directed() else frozenset
    return Counter((ends((u, v)), *(row[key] for key in keys)) for u, v, row in edges)


def assert_same(dataset, graph, keys=("weight", "amount"), nodes="with ages"):
    found, amounts = content(dataset), edge_content(dataset.graph).get("amount")
    edges = [(u, v, {"weight": w, "amount": amounts and amounts[k]}) for k, (u, v, w) in enumerate(found["edges"])]
    assert rows(graph, edges, *keys) == rows(graph, graph.edges(data=True), *keys)
    if nodes:
        assert sorted(found["ids"]) == sorted(graph)
    if nodes == "with ages":
        assert dict(zip(found["ids"], found["features"]["age"], strict=True)) == dict(graph.nodes(data="age"))


def written(write, graph, **options):
    stream = io.BytesIO()
    write(graph, stream, **options)
    return stream.getvalue()


def dropping(graph, nodes=(), edges=()):
    """NetworkX cannot write attributes that its format reserves."""
    graph = graph.copy()
    for names, found in ((nodes, graph.nodes(data=True)), (edges, graph.edges(data=True))):
        for *_, row in found:
            for name in names:
                row.pop(name, None)
    return graph


DOCUMENTS = {
    "graphml": partial(written, nx.write_graphml),
    "gexf": lambda graph: written(nx.write_gexf, dropping(graph, ["id"])),
    "gml": partial(written, nx.write_gml),
    "node-link": lambda graph: json.dumps(nx.node_link_data(graph)),
    "node-link, links": lambda graph: json.dumps(nx.node_link_data(graph, edges="links"), indent=1),
    "adjacency": lambda graph: json.dumps(nx.adjacency_data(graph)),
    "cytoscape": lambda graph: json.dumps(nx.cytoscape_data(graph)),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("write", DOCUMENTS.values(), ids=DOCUMENTS)
def test_networkx_documents(write, seed):
    graph = generated(seed)
    labels = {node: "xy"[k % 2] for k, node in enumerate(graph)}
    dataset = read(graph=write(graph), labels=pd.Series(labels, name="label").rename_axis("id").to_csv())
    assert_same(dataset, graph)
    assert dict(zip(content(dataset)["ids"], content(dataset)["labels"], strict=True)) == labels


@pytest.mark.filterwarnings("ignore:.*is not processed")
@pytest.mark.parametrize("seed", SEEDS)
def test_networkx_lists(seed):
    graph = generated(seed, spaces=False)
    assert_same(read(graph=written(nx.write_pajek, dropping(graph, ["id"]))), graph, ["weight"], nodes="listed")
    assert_same(read(edges=("g.adjlist", written(nx.write_adjlist, graph))), graph, (), nodes="listed")
    assert_same(read(edges=written(nx.write_adjlist, graph)), graph, (), nodes="listed")
    for delimiter in " ,\t":
        assert_same(read(edges=written(nx.write_edgelist, graph, delimiter=delimiter)), graph, nodes=None)
    assert_same(read(edges=written(nx.write_weighted_edgelist, graph), header=False), graph, ["weight"], nodes=None)
    assert_same(read(edges=written(nx.write_edgelist, graph, data=False), header=False), graph, (), nodes=None)
    with pytest.raises(InputError, match="multiline adjacency"):
        read(edges=written(nx.write_multiline_adjlist, graph))


FRAMES = {
    "csv": pd.DataFrame.to_csv,
    "csv without index": partial(pd.DataFrame.to_csv, index=False),
    "tsv": partial(pd.DataFrame.to_csv, sep="\t"),
    "csv.zip": lambda frame: saved(frame.to_csv, compression="zip"),
    "parquet": pd.DataFrame.to_parquet,
    "xlsx": lambda frame: saved(frame.to_excel, engine="openpyxl"),
    "json lines": partial(pd.DataFrame.to_json, orient="records", lines=True),
    **{o: partial(pd.DataFrame.to_json, orient=o) for o in ("columns", "index", "records", "split", "table")},
}


@pytest.mark.parametrize("seed", SEEDS[:3])
@pytest.mark.parametrize("write", FRAMES.values(), ids=FRAMES)
def test_pandas_tables(write, seed):
    graph = dropping(generated(seed), ["node_id"], ["source", "target"])
    nodes = pd.DataFrame([row | {"id": node} for node, row in graph.nodes(data=True)])
    edges = nx.to_pandas_edgelist(graph)
    assert_same(read(nodes=write(nodes), edges=write(edges)), graph)
    assert_same(read(files=[("1", write(edges)), ("2", write(nodes))]), graph)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", ["csv", "tsv", "parquet", "xlsx"])
def test_pandas_adjacency(form, seed):
    graph = generated(seed).to_directed()
    assert_same(read(edges=FRAMES[form](nx.to_pandas_adjacency(graph))), graph, ["weight"], nodes="listed")


def numbered(graph, first=0):
    return nx.relabel_nodes(graph.to_directed(), {node: str(k + first) for k, node in enumerate(graph)})


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_scipy_and_numpy_matrices(seed):
    graph = generated(seed)
    matrix = nx.to_scipy_sparse_array(graph)
    forms = [saved(sp.save_npz, matrix.asformat(form)) for form in ("csr", "csc", "coo")]
    forms += [saved(np.save, matrix.toarray()), saved(np.savetxt, matrix.toarray())]
    for data in (*forms, saved(scipy.io.savemat, {"Problem": {"A": matrix, "name": "x"}})):
        assert_same(read(edges=data), numbered(graph), ["weight"], nodes="listed")
    market = saved(scipy.io.mmwrite, matrix, symmetry="general")
    assert_same(read(edges=market), numbered(graph, 1), ["weight"], nodes="listed")
    text = io.StringIO()
    scipy.io.hb_write(text, matrix)
    for data, cause in ((text.getvalue(), "Harwell-Boeing"), (saved(sp.save_npz, matrix.tobsr()), "tocsr")):
        with pytest.raises(InputError, match=cause):
            read(edges=data)


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_pyg_arrays(seed):
    graph = dropping(generated(seed), NAMES, NAMES)
    data = from_networkx(graph, ["age"], ["amount"])
    data.edge_weight = data.pop("weight")
    dataset = read(graph=saved(np.savez, **{key: value.numpy() for key, value in data if torch.is_tensor(value)}))
    assert_same(dataset, numbered(graph), ["weight"], nodes="listed")
    assert edge_content(dataset.graph) == {"edge_attr[0]": data.edge_attr.ravel().tolist()}
    assert_same(
        read(edges=saved(sp.save_npz, to_scipy_sparse_matrix(data.edge_index))), numbered(graph), (), nodes=None
    )
    with pytest.raises(InputError, match="pickle"):
        read(graph=saved(partial(torch.save, data)))
