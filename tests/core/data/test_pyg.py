import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from torch_geometric.data import Data, HeteroData

from gerdq_core.client import uploads
from gerdq_core.data import pyg
from gerdq_core.data.labels import Split
from gerdq_core.errors import InputError
from gerdq_core.formats import Limits, Options, Source, read_graph
from tests.core.formats.uploads import edge_content, types


def shop():
    data = HeteroData()
    data["user"].x = torch.tensor([[1.0], [2], [3]])
    data["user"].y = torch.tensor([1, 0, -1])
    data["user"].random_mask = torch.tensor([False, True, False])
    data["user"].train_mask = torch.tensor([True, False, False])
    data["Shop"].x = torch.tensor([[4.0, 5], [6, 7]])
    data["user", "pays", "Shop"].edge_index = torch.tensor([[2, 0], [0, 1]])
    data["user", "pays", "Shop"].edge_attr = torch.tensor([-9.0, 8])
    data["user", "has", "card"].edge_index = torch.tensor([[1], [0]])
    data["user", "has", "card"].edge_weight = torch.tensor([0.5])
    return data


def summary(graph):
    return {
        "edges": list(zip(graph.node_ids[graph.source], graph.node_ids[graph.target], graph.weight, strict=True)),
        "features": dict(zip(graph.feature_names, graph.features.toarray().T.tolist(), strict=True)),
        "types": types(graph),
        "edge features": edge_content(graph),
    }


def uploaded(data, folder):
    parts = {}
    with uploads.opened(**uploads.parts_of(data, None)) as files:
        for part, (name, file) in files:
            file.seek(0)
            with Path(folder, name).open("wb") as copy:
                shutil.copyfileobj(file, copy)
            parts[part] = [Source(name, Path(folder, name))]
    return read_graph(parts, Options(), Limits())


def test_hetero_data_is_one_typed_graph_in_the_library_and_through_an_upload(tmp_path):
    expected = {
        "edges": [("user:2", "Shop:0", 1), ("user:0", "Shop:1", 1), ("user:1", "card:0", 0.5)],
        "features": {
            "type=user": [1, 1, 1, 0, 0, 0],
            "type=shop": [0, 0, 0, 1, 1, 0],
            "type=card": [0, 0, 0, 0, 0, 1],
            "user[0]": [1, 2, 3, 0, 0, 0],
            "Shop[0]": [0, 0, 0, 4, 6, 0],
            "Shop[1]": [0, 0, 0, 5, 7, 0],
        },
        "types": (["user"] * 3 + ["Shop"] * 2 + ["card"], ["user__pays__Shop"] * 2 + ["user__has__card"]),
        "edge features": {"user__pays__shop[0]": [-9, 8, 0]},
    }
    dataset = uploaded(shop(), tmp_path)
    assert summary(pyg.graph_of(shop())) == summary(dataset.graph) == expected
    for labels in (pyg.labels_of(shop(), None), dataset.labels):
        assert (labels.y.tolist(), labels.split[:3].tolist()) == (
            [1, 0, -1, -1, -1, -1],
            [Split.TRAIN, Split.RANDOM, 0],
        )


def test_rows_are_divided_by_type_and_logits_of_one_type_are_put_in_place():
    assert pyg.by_edge_type(shop(), [7, 8, 9]) == {("user", "pays", "Shop"): [7, 8], ("user", "has", "card"): [9]}
    assert pyg.by_node_type(shop(), "abcdef") == {"user": "abc", "Shop": "de", "card": "f"}
    assert pyg.node_rows(shop(), torch.ones(3, 2)).sum(axis=1).tolist() == [2, 2, 2, 0, 0, 0]
    with pytest.raises(InputError, match="logits for user"):
        pyg.node_rows(shop(), {"user": torch.ones(2, 2)})


def test_faults_name_their_type():
    data = shop()
    data["Shop"].y = torch.tensor([0, 1])
    with pytest.raises(InputError, match="each have a y"):
        pyg.labels_of(data, None)
    data["user", "pays", "Shop"].edge_index[1, 0] = 2
    with pytest.raises(InputError, match=r"user__pays__Shop\.edge_index names node 2, but there are 2"):
        pyg.graph_of(data)


def test_a_homogeneous_copy_keeps_its_types_and_its_x_until_a_servers_model_asks_for_flags(tmp_path):
    data = shop()
    data["card"].x = torch.zeros(1, 1)
    data = data.to_homogeneous(node_attrs=["x"], edge_attrs=[])
    data.edge_attr = torch.tensor([[1.0, np.inf], [2, 3], [4, 5]])
    graph, there = pyg.graph_of(data), uploaded(data, tmp_path).graph
    assert types(graph) == types(pyg.graph_of(shop()))
    assert edge_content(graph) == {"edge_attr[0]": [1, 2, 4], "edge_attr[1]": [None, 3, 5]}
    assert graph.feature_names == ("features[0]", "features[1]")
    assert summary(pyg.graph_of(data, there.feature_names)) == summary(there)


def test_an_edge_attr_that_does_not_fit_is_left_out_with_a_warning():
    with pytest.warns(UserWarning, match="edge_attr"):
        graph = pyg.graph_of(Data(edge_index=torch.tensor([[0], [1]]), edge_attr=torch.ones(5), num_nodes=2))
    assert graph.edge_features is None


def test_one_logit_for_each_node_follows_the_order_of_the_class_numbers():
    labels = pyg.labels_of(Data(y=torch.tensor([0, 1]), num_nodes=2), ["ok", "fraud"])
    scores = pyg.single_score_of(torch.tensor([[-2.0], [3]]), labels, 1, ["ok", "fraud"])
    assert (scores.classes, scores.logits.tolist()) == (("ok", "fraud"), [[0, -2], [0, 3]])
