"""The library on a `HeteroData`, and with a module that knows no weights."""

import io
from functools import cache

import numpy as np
import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import SAGEConv

import gerdq_core
from tests.graphs import planted

PAYS, USES = ("user", "pays", "user"), ("user", "uses", "device")
QUICK = {"device": "cpu", "training": {"folds": 2, "epochs": 30}}


def accounts(seed=0):
    """Devices come first, so that the users' rows do not start at 0."""
    (graph, y), rng, data = planted(300, 2, seed=seed), np.random.default_rng(seed), HeteroData()
    data["device"].x = torch.tensor(rng.random((200, 3)), dtype=torch.float32)
    data["user"].x = torch.tensor(graph.features.toarray())
    data["user"].y = torch.tensor(np.where(np.arange(300) < 90, y, -1))
    data[USES].edge_index = torch.tensor(np.array([np.arange(300), rng.integers(200, size=300)]))
    data[PAYS].edge_index = torch.tensor(np.array([graph.source, graph.target])).long()
    data[PAYS].edge_attr = torch.tensor(rng.standard_normal((len(graph.source), 2)))
    data[PAYS].edge_weight = torch.full((len(graph.source),), 2.0)
    return data, y


@cache
def fitted():
    return gerdq_core.calibrate(accounts()[0], reweighter="uniform", **QUICK)


def test_weights_come_by_edge_type_and_predictions_for_the_labelled_type():
    (data, y), result = accounts(), fitted()

    weights, predictions = result.edge_weight_dict, result.predictions_dict

    assert weights[USES].tolist() == [0.5] * 300
    assert weights[PAYS].tolist() == [1.0] * data[PAYS].num_edges
    assert list(predictions) == ["user"]
    assert (predictions["user"].predicted == y).mean() > 0.9
    assert result.predictions.target.tolist() == [False] * 200 + [True] * 300
    assert any('"device" get no class' in warning for warning in result.report.warnings)


def test_a_saved_model_keeps_its_target_types_and_places_a_new_type():
    (data, y), file = accounts(), io.BytesIO()
    fitted().model.save(file)
    data["shop"].x = torch.ones(5, 1)
    data["user", "buys", "shop"].edge_index = torch.tensor([[0, 1], [0, 1]])

    later = gerdq_core.Model.load(io.BytesIO(file.getvalue())).predict(data, device="cpu")

    assert list(later.predictions_dict) == ["user"]
    assert (later.predictions_dict["user"].predicted == y).mean() > 0.9
    assert any('"shop" get no class' in warning for warning in later.report.warnings)


def test_one_column_of_logits_for_the_labelled_type_is_calibrated():
    data, y = accounts()
    logits = 10 * (2 * (y - 0.5) + np.random.default_rng(0).standard_normal(300))

    result = gerdq_core.calibrate(data, logits=logits, positive_class=1, open_world=False, target_types=["user"])

    # The exact log odds are a fifth of these.
    exact = 1 / (1 + np.exp(-logits / 5))
    assert np.abs(result.predictions_dict["user"].probs[:, 1] - exact).mean() < 0.05


class Unweighted(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = SAGEConv(16, 2)

    def forward(self, x, edge_index):
        return self.conv(x, edge_index)


def test_a_module_without_edge_weight_is_fine_when_nothing_is_reweighted():
    typed, y = accounts()
    data = Data(x=typed["user"].x, y=typed["user"].y, edge_index=typed[PAYS].edge_index)

    result = gerdq_core.calibrate(data, module=Unweighted(), reweighter="none", open_world=False, **QUICK)

    assert (result.model.predict(data, module=Unweighted(), device="cpu").predictions.predicted == y).mean() > 0.9
    with pytest.raises(gerdq_core.InputError, match="edge_weight"):
        gerdq_core.calibrate(data, module=Unweighted(), **QUICK)
    with pytest.raises(gerdq_core.InputError, match="to_homogeneous"):
        gerdq_core.calibrate(typed, module=Unweighted())
    with pytest.raises(gerdq_core.InputError, match="HeteroData"):
        _ = result.edge_weight_dict
