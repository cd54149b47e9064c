import subprocess
import sys

import numpy as np
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.nn import GCN, GraphSAGE

import gerdq_core
from tests.graphs import planted

GRAPH, Y = planted(240, 3)
QUICK = {"gerdq": {"episodes": 1, "steps": 1}, "training": {"epochs": 30, "folds": 2}}


def data(**changes):
    ends = torch.tensor(np.array([GRAPH.source, GRAPH.target])).long()
    fields = {
        "x": torch.tensor(GRAPH.features.toarray()),
        "edge_index": torch.cat([ends, ends.flip(0), torch.tensor([[5], [5]])], dim=1),
        "y": torch.tensor(Y),
        "train_mask": torch.arange(240) < 60,
        "val_mask": (torch.arange(240) >= 60) & (torch.arange(240) < 120),
        "test_mask": torch.arange(240) >= 120,
    }
    return Data(**fields | changes)


def test_edge_weight_is_aligned_with_edge_index(tmp_path):
    rows = len(GRAPH.source)
    given = torch.rand(2 * rows + 1, generator=torch.Generator().manual_seed(0)) + 1

    result = gerdq_core.calibrate(data(edge_weight=given), reweighter="random", unknown_classes=[2])
    result.save(tmp_path)

    multiplier = result.edge_weight / given
    torch.testing.assert_close(multiplier[:rows], multiplier[rows:-1])
    assert multiplier[-1] == 1
    assert multiplier.std() > 0.2
    assert result.predictions.classes == ("0", "1")
    again = gerdq_core.Model.load(tmp_path / "model.npz").predict(data(edge_weight=given))
    torch.testing.assert_close(again.edge_weight, result.edge_weight)


def test_given_logits_keep_their_columns_and_predictions():
    logits = torch.randn(240, 12, generator=torch.Generator().manual_seed(0), requires_grad=True)

    result = gerdq_core.calibrate(data(), logits=logits, open_world=False)

    assert result.predictions.classes == tuple(map(str, range(12)))
    assert result.predictions.predicted.tolist() == logits.argmax(dim=1).tolist()


def test_sparse_features_give_the_same_result_as_dense_ones():
    dense, sparse = (gerdq_core.calibrate(data(x=x), reweighter="none") for x in (data().x, data().x.to_sparse()))

    np.testing.assert_array_equal(dense.predictions.probs, sparse.predictions.probs)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_gerdq_runs_around_the_users_own_module(preset):
    module = GCN(16, 8, 2, 3)

    result = gerdq_core.calibrate(data(), module=module, preset=preset, class_names=["x", "y", "z"], **QUICK)

    assert result.report.metrics.accuracy > 0.85
    again = result.model.predict(data(), module=module)
    np.testing.assert_allclose(again.predictions.probs[120:], result.predictions.probs[120:], atol=1e-5)
    with pytest.raises(gerdq_core.InputError, match="pass that module"):
        result.model.predict(data())


def test_a_module_that_ignores_edge_weight_is_refused():
    with pytest.raises(gerdq_core.InputError, match="ignores edge_weight"):
        gerdq_core.calibrate(data(), module=GraphSAGE(16, 8, 2, 3))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"edge_index": torch.tensor([[0], [240]])}, "names node 240"),
        ({"edge_index": torch.tensor([[0], [1]]), "edge_weight": torch.tensor([-1.0])}, r"edge_weight\[0\] is -1"),
        ({"edge_index": torch.tensor([[0], [1]]), "edge_weight": torch.tensor([1e38])}, "at most 1e30"),
        ({"y": torch.full((240,), 0.5)}, "whole class numbers"),
        ({"train_mask": torch.ones(240, 10, dtype=torch.bool)}, "pass one column"),
        ({"val_mask": torch.ones(240, dtype=torch.bool)}, "Node 0 is in val_mask and in another mask"),
        ({"node_ids": ["a"] * 240}, "240 distinct values"),
    ],
)
def test_faulty_data_is_refused_with_the_cause(changes, message):
    with pytest.raises(gerdq_core.InputError, match=message):
        gerdq_core.calibrate(data(**changes))


def test_the_library_runs_without_the_services_packages(tmp_path):
    script = """
import sys
for name in "pydantic fastapi sqlalchemy alembic celery psycopg duckdb openpyxl httpx app worker".split():
    sys.modules[name] = None
import types, numpy as np, gerdq_core
from gerdq_core.data.example import planted
graph, y = planted(90, 3)
data = types.SimpleNamespace(x=graph.features, edge_index=np.array([graph.source, graph.target]), y=y, num_nodes=90)
gerdq_core.calibrate(data, gerdq={"episodes": 1, "steps": 1}).save(sys.argv[1])
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)

    assert {"predictions.csv", "edges.csv", "report.html", "reliability.png"} <= {f.name for f in tmp_path.iterdir()}
