"""Ordinary slips do not make the default job confidently wrong."""

import numpy as np
import pandas as pd
import pytest

import gerdq_core
from gerdq_core import InputError
from gerdq_core.pipeline.frames import read_frames
from tests.graphs import planted

QUICK = {"backbone": "linear", "reweighter": "none", "controls": False}


def tables(seed, nodes=900, labelled=240, known=3, classes=4, **options):
    graph, y = planted(nodes, classes, features=6, seed=seed, **{"signal": 1.2} | options)
    own = pd.DataFrame(graph.features.toarray().round(3), columns=graph.feature_names).assign(id=graph.node_ids)
    drawn = np.random.default_rng(seed).choice(np.flatnonzero(y < known), labelled, replace=False)
    own["label"] = pd.Series([f"c{k}" for k in y]).where(np.isin(np.arange(nodes), drawn))
    edges = pd.DataFrame({"source": graph.node_ids[graph.source], "target": graph.node_ids[graph.target]})
    return {"nodes": own, "edges": edges}, y


@pytest.fixture(scope="module")
def frames():
    return tables(0)[0]


@pytest.fixture(scope="module")
def plain(frames):
    return gerdq_core.calibrate(frames, **QUICK)


@pytest.mark.parametrize("blank", ["NA", "\\N", "NULL", "nan"])
def test_a_database_s_word_for_nothing_is_no_label(frames, blank):
    _, labels = read_frames(frames | {"nodes": frames["nodes"].fillna({"label": blank})}, {})
    assert (labels.classes, labels.count) == (("c0", "c1", "c2"), 240)


def test_a_label_that_may_be_a_class_or_none_is_refused_until_it_is_settled(frames):
    doubtful = frames | {"nodes": frames["nodes"].fillna({"label": "unknown"})}
    with pytest.raises(InputError, match="unlabelled_values"):
        read_frames(doubtful, {})
    assert read_frames(doubtful, {"unlabelled_values": ["unknown"]})[1].count == 240


@pytest.mark.parametrize("seed", range(3))
def test_one_wild_cell_hardly_moves_the_other_nodes(frames, plain, seed):
    rng, nodes = np.random.default_rng(seed), frames["nodes"].astype({f"f{k}": float for k in range(6)})
    nodes.loc[rng.integers(len(nodes)), f"f{rng.integers(6)}"] = rng.choice([999_999, -1e9, 1e15])
    wild = gerdq_core.calibrate(frames | {"nodes": nodes}, **QUICK)
    assert np.abs(wild.predictions.confidence - plain.predictions.confidence).mean() < 0.02
    assert wild.report.open_world.unknown_share == pytest.approx(plain.report.open_world.unknown_share, abs=0.02)


@pytest.mark.parametrize("degree", [0, 1, 3, 12])
def test_a_new_node_gets_one_answer_from_a_score_job_and_online(frames, plain, degree):
    rng = np.random.default_rng(degree)
    new = (
        frames["nodes"].drop(columns="label").sample(10, random_state=degree).assign(id=[f"new{k}" for k in range(10)])
    )
    edges = pd.DataFrame({"source": new["id"].repeat(degree), "target": rng.choice(frames["nodes"]["id"], 10 * degree)})
    grown = {"nodes": pd.concat([frames["nodes"], new]), "edges": pd.concat([frames["edges"], edges])}
    scored = plain.model.predict(grown).predictions
    online = plain.model.online(frames).predict(new, edges).predictions
    assert np.abs(online.probs - scored.probs[-10:]).mean() < 0.02
    assert np.abs(online.p_unknown - scored.p_unknown[-10:]).mean() < 0.03


@pytest.mark.parametrize(("spend", "share"), [(0, 0), (12, 1)])
def test_new_customers_are_unknown_only_if_they_are_of_a_new_kind(spend, share):
    rng = np.random.default_rng(0)
    joined, rate = np.sort(rng.uniform(0, 360, 900)), rng.gamma(2, 0.02, 900)
    own = {"id": np.arange(900), "spend": rng.normal(size=900) + spend * (joined > 300)}

    def on(day):
        tenure = (day - joined).clip(0)
        nodes = pd.DataFrame(own | {"tenure": tenure, "orders": 1 + tenure * rate // 1})[joined < day]
        pairs = [(k, k - step) for k in nodes["id"] for step in (1, 5, 11) if k >= step]
        return {"nodes": nodes, "edges": pd.DataFrame(pairs, columns=["source", "target"])}

    fitted = on(300)
    fitted["nodes"]["label"] = np.where(rate[joined < 300] > 0.03, "stays", "lapses")
    later = gerdq_core.calibrate(fitted, **QUICK).model.predict(on(360)).predictions
    assert later.p_unknown[joined > 300].mean() == pytest.approx(share, abs=0.1)


def test_a_column_that_repeats_the_label_is_left_out_and_named(frames, plain):
    leaky = frames["nodes"].assign(reviewed_as=frames["nodes"]["label"].str.replace("c", "kind "))
    result = gerdq_core.calibrate(frames | {"nodes": leaky}, **QUICK)
    np.testing.assert_allclose(result.predictions.confidence, plain.predictions.confidence, atol=1e-4)
    assert any("reviewed_as" in line for line in result.report.warnings)


def test_scores_of_a_model_that_saw_the_labels_are_refused():
    (frames, y), rng = tables(1, known=4), np.random.default_rng(0)
    logits = rng.normal(size=(len(y), 4)) + np.eye(4)[y] * np.where(frames["nodes"]["label"].notna(), 9, 1)[:, None]
    with pytest.raises(InputError, match="trained on these labels"):
        gerdq_core.calibrate(frames, logits=logits)


def test_labels_that_alone_have_no_edges_are_refused(frames):
    apart = frames["edges"][~frames["edges"].isin(set(frames["nodes"].dropna()["id"])).any(axis=1)]
    with pytest.raises(InputError, match="how to read edges"):
        gerdq_core.calibrate(frames | {"edges": apart}, **QUICK)


def test_unknown_nodes_that_cannot_be_found_are_not_ruled_out():
    frames, y = tables(2, signal=0.05, homophily=0.25)
    found = gerdq_core.calibrate(frames, **QUICK).report.open_world
    truth = (y[frames["nodes"]["label"].isna()] == 3).mean()
    assert found.unknown_share < truth / 2 and found.unknown_share_interval[1] >= truth


def test_no_policy_is_trained_where_many_labels_leave_nothing_to_gain():
    frames, y = tables(0, 1500, 1000, known=4, signal=3)
    result = gerdq_core.calibrate(frames)
    assert (result.predictions.predicted == y).mean() > 0.995 and (result.multiplier == 1).all()
    assert result.report.reweighting.episodes == () and "nothing for a policy" in result.report.reweighting.verdict


def test_of_fifty_graphs_with_random_labels_at_most_one_is_judged_selected():
    cases = (tables(seed, 500, 150, known=4 + seed % 2, classes=5, signal=0.5 + seed % 4)[0] for seed in range(50))
    reports = [gerdq_core.calibrate(case, **QUICK, training={"folds": 2}).report for case in cases]
    assert sum(report.open_world.labels_look_random is False for report in reports) <= 1
