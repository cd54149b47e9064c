"""Reasons name the planted cause, and the worklist is ranked by value."""

import numpy as np
import pandas as pd
import pytest

import gerdq_core


@pytest.fixture(scope="module")
def accounts():
    rng, count = np.random.default_rng(0), 900
    cause = rng.choice(["none", "risk", "refunds"], count, p=[0.8, 0.1, 0.1])
    own = {"id": [f"a{k}" for k in range(count)], "=risk": rng.normal(size=count) + 5 * (cause == "risk")}
    own |= {"noise": rng.normal(size=count), "worth": rng.integers(10, 100, count), "cause": cause}
    nodes = pd.DataFrame(own).assign(label=pd.Series(np.where(cause == "none", "ok", "bad"))[:600])
    payers = np.repeat(nodes["id"], 3), np.repeat(nodes["id"], 6 * (cause == "refunds"))
    edges = pd.concat(
        pd.DataFrame({"source": ids, "target": rng.choice(nodes["id"], len(ids)), "type": kind})
        for ids, kind in zip(payers, ("pays", "refund"), strict=True)
    )
    frames = {"nodes": nodes.drop(columns="cause"), "edges": edges}
    return nodes[600:].set_index("id"), gerdq_core.calibrate(frames, backbone="trees", reweighter="none", directed=True)


@pytest.mark.parametrize(("cause", "reason"), [("risk", ("column", "=risk")), ("refunds", ("edges", "refund"))])
def test_the_strongest_reason_is_the_planted_one_and_all_add_up(accounts, cause, reason):
    nodes, result = accounts
    served = result.predictions_frame().set_index("id")["prob_bad"]
    found = [result.explain(node, "bad") for node in nodes.index[nodes["cause"] == cause][:10]]
    assert sum((each.reasons[0].kind, each.reasons[0].name) == reason for each in found) >= 9
    for each in found:
        assert each.base + sum(one.effect for one in each.reasons) + each.rest == pytest.approx(served[each.id])
    assert np.mean([abs(each.rest) for each in found]) < 0.05
    assert result.explain(found[0].id, "bad") == found[0]


def test_the_worklist_has_the_unlabelled_nodes_that_pay_best(accounts):
    nodes, result = accounts
    found = result.predictions_frame().set_index("id").loc[nodes.index]
    value = (found["prob_bad"] * (1 - found["p_unknown"]) * nodes["worth"] - 20).sort_values(ascending=False)
    listed = result.worklist("bad", gain="worth", cost=20)
    assert listed["id"].tolist() == value.index[value > 0].tolist()
    np.testing.assert_allclose(listed["expected_value"], value[value > 0], rtol=1e-6)
    assert len(result.worklist("bad", capacity=7, reasons=2)["reason_1"].dropna()) == 7


def test_the_report_opens_with_the_rare_class_and_is_not_green_for_a_model_that_finds_none(accounts):
    nodes, result = accounts
    assert (result.report.headline.tone, result.report.headline.class_name) == ("good", "bad")
    rng = np.random.default_rng(0)
    blind = pd.DataFrame(
        {"id": nodes.index, "x": rng.random(300), "label": rng.choice(["ok", "bad"], 300, p=[0.9, 0.1])}
    )
    edges = pd.DataFrame({"source": blind["id"], "target": rng.permutation(blind["id"])})
    report = gerdq_core.calibrate({"nodes": blind, "edges": edges}, backbone="linear", reweighter="none").report
    assert report.headline.tone == "bad" and "good" not in {each.tone for each in report.verdicts}
