"""Timelines: nothing is read before its time."""

import numpy as np
import pandas as pd
import pytest

import gerdq_core
from gerdq_core import InputError
from tests.shops import QUICK, at, timeline

FIGURES = ["prob_bad", "p_unknown"]


@pytest.fixture(scope="module")
def frames():
    return timeline()


@pytest.fixture(scope="module")
def result(frames):
    return gerdq_core.calibrate(frames)


def as_of(model, frames, day):
    return model.predict(frames, as_of=at(day)).predictions_frame().set_index("id")


def test_a_label_that_follows_from_recent_events_is_learned_and_backtested(result, frames):
    report, edges = result.report, frames["edges"]
    assert report.evaluated_on == "backtest" and report.metrics.accuracy > 0.9
    assert sum(period.n for period in report.backtest.periods) == report.metrics.n
    found = result.predictions_frame().set_index("id")
    now = found["time"].iloc[0].tz_localize(None)
    recent = edges["source"][(edges["type"] == "complaint") & (edges["time"] > now - pd.Timedelta(days=5))]
    assert ((found["predicted"] == "bad") == found.index.isin(recent)).mean() > 0.9
    assert result.plot("backtest").startswith(b"\x89PNG")


@pytest.mark.parametrize("seed", range(3))
def test_changing_anything_dated_later_changes_no_prediction(result, frames, seed):
    rng = np.random.default_rng(seed)
    day, other = rng.uniform(20, 90), timeline(seed + 10)
    edges, labels, cut = frames["edges"], frames["labels"], at(day)
    unheard = labels["known_at"] > cut
    changed = {
        "nodes": frames["nodes"],
        "edges": pd.concat([other["edges"][other["edges"]["time"] > cut], edges[edges["time"] <= cut]]),
        "labels": labels.assign(label=labels["label"].mask(unheard, rng.choice(["bad", "good"], len(labels)))),
    }
    before, after = (as_of(result.model, each, day)[FIGURES] for each in (frames, changed))
    pd.testing.assert_frame_equal(before, after, atol=1e-6)
    assert np.abs(before - as_of(result.model, changed, day + 4)[FIGURES]).to_numpy().max() > 0.3


def test_an_online_call_a_score_job_and_a_saved_model_agree(result, frames, tmp_path):
    result.model.save(tmp_path / "model.npz")
    model = gerdq_core.Model.load(tmp_path / "model.npz")
    scored = as_of(result.model, frames, 97)
    online = model.online(frames).predict(frames["nodes"][["id"]], as_of=at(97)).frame().set_index("id")
    np.testing.assert_allclose(online[FIGURES], scored.loc[online.index, FIGURES], atol=1e-4)


def test_a_kind_of_node_that_first_appears_after_training_is_unknown(result, frames):
    rng = np.random.default_rng(0)
    new = pd.DataFrame(
        {"id": [f"new{k}" for k in range(40)], "size": rng.normal(size=40), "speed": rng.normal(size=40)}
    )
    new.loc[:19, ["size", "speed"]] += 9
    later = frames["edges"].sample(120, random_state=0).assign(source=new["id"].repeat(3).to_numpy(), time=at(101))
    grown = frames | {"nodes": pd.concat([frames["nodes"], new]), "edges": pd.concat([frames["edges"], later])}
    p_unknown = as_of(result.model, grown, 102)["p_unknown"]
    assert p_unknown[new["id"][:20]].mean() > 0.8 and p_unknown[new["id"][20:]].mean() < 0.1


def test_the_strongest_reason_is_the_event_that_decides_and_they_add_up(result):
    listed = result.worklist("bad", capacity=5)
    for node, served in result.predictions_frame().set_index("id")["prob_bad"][listed["id"]].items():
        found = result.explain(node, "bad")
        assert (found.reasons[0].kind, found.reasons[0].name) == ("edges", "complaint")
        assert found.base + sum(each.effect for each in found.reasons) == pytest.approx(served, abs=0.05)


@pytest.mark.parametrize(
    ("part", "spoil", "message"),
    [
        ("labels", lambda rows: rows.assign(known_at=rows["time"] - pd.Timedelta(days=1)), "before"),
        ("labels", lambda rows: pd.concat([rows, rows[:1].assign(label="other")]), "same node and time"),
        ("labels", lambda rows: rows[rows["time"] == at(5)], "too few periods"),
        ("nodes", lambda rows: rows.assign(time=at(np.linspace(0, 50, len(rows)))), "before"),
        ("edges", lambda rows: rows.drop(columns="time"), "time"),
    ],
)
def test_times_that_cannot_be_right_are_refused_with_the_cause(frames, part, spoil, message):
    with pytest.raises(InputError, match=message):
        gerdq_core.calibrate(frames | {part: spoil(frames[part])}, **QUICK)


def test_a_snapshot_with_dated_edges_is_told_what_it_assumes(frames):
    latest = frames["labels"][-100:][["id", "label"]]
    report = gerdq_core.calibrate(frames | {"labels": latest}, **QUICK).report
    assert any("assume that every label came after" in line for line in report.warnings)
