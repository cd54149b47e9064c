"""A named model's ledger, on Postgres with several API processes."""

import json
import threading
from collections import Counter
from contextlib import suppress
from itertools import count

import httpx
import pandas as pd
import pytest

from app.cli import main
from gerdq_core.client import ApiError, Client
from tests.servers import wait_for


def node(name):
    return {"id": name, **{f"f{k}": 0.1 * k for k in range(8)}}


@pytest.fixture(scope="module")
def job(stack):
    return stack.run()


@pytest.fixture
def clients(stack):
    with Client(stack.first.url) as first, Client(stack.second.url) as second:
        yield first, second


def test_what_one_process_serves_the_other_matches_corrects_and_erases(clients, job):
    first, second = clients
    first.name_model("watched", job)
    ids = [f"u{k}" for k in range(60)]
    served = first.predict(list(map(node, ids)), model="watched", as_of="2024-05-01").to_frame().set_index("id")
    with pytest.raises(ApiError, match='"c0"'):
        second.send_outcomes("watched", {"u0": "c1", "u1": "co0"})
    assert second.ledger("watched")["outcome"].isna().all()

    unlikely = served.filter(like="prob_").iloc[0].idxmin().removeprefix("prob_")
    outcomes = pd.DataFrame({"id": [*ids, "nobody"], "label": unlikely, "known_at": "2024-05-20"})
    outcomes.loc[0, "label"] = "gift card"
    taken = second.send_outcomes("watched", outcomes)
    assert (taken.matched, taken.unmatched_ids) == (60, ("nobody",))
    ledger = first.ledger("watched").set_index("id")
    assert ledger.loc[ids, "prob_c0"].tolist() == served["prob_c0"].tolist() and set(ledger["job_id"]) == {job}
    (week,) = first.monitor("watched").periods
    assert (str(week.start), week.predictions, week.accuracy, week.unknown.observed) == ("2024-04-29", 60, 0, 1)

    before, after = (
        first.predict([node("next")], model="watched", as_of=day).predictions[0].probs[unlikely]
        for day in ("2024-05-19", "2024-05-21")
    )
    assert before == pytest.approx(served[f"prob_{unlikely}"].iloc[0], abs=1e-6) and after > before + 0.05
    assert second.erase("watched", "next") == 2 and len(first.ledger("watched", "next")) == 0


def test_a_batch_is_recorded_and_its_outcomes_become_labels_by_the_commands(stack, clients, tmp_path, capsys):
    def gerdq(*words, code=0):
        assert main([*map(str, words), "--url", stack.second.url]) == code
        return capsys.readouterr().out.strip()

    graph = clients[0].upload_version(stack.graph, labels={"n0": "c0"}).id
    gerdq("name-model", "batch", stack.run())
    gerdq("score-model", "batch", graph, "--wait", "--quiet")
    (tmp_path / "outcomes.csv").write_text("ID;Label\n" + "".join(f"n{k};C{k % 3}\n" for k in range(90)))
    assert gerdq("send-outcomes", "batch", tmp_path / "outcomes.csv").startswith("90 matched")
    assert json.loads(gerdq("monitor", "batch", "--json", "--fail-on-alert"))["whole"]["answered"] == 90
    labels = gerdq("outcomes-as-labels", "batch", "--graph", graph)
    assert (clients[0].graph(graph).labels_id, clients[0].graph(graph).labelled) == (labels, 90)
    clients[0].delete_graph(graph)
    gerdq("ledger", "batch", "--out", tmp_path / "ledger.csv")
    assert pd.read_csv(tmp_path / "ledger.csv")["outcome"].value_counts().tolist() == [30, 30, 30]


def test_after_a_kill_under_load_every_answer_that_arrived_is_in_the_ledger_once(stack, clients, job):
    clients[0].name_model("busy", job)
    received, numbers, done = {}, count(), threading.Event()

    def call():
        while not done.is_set():
            with suppress(httpx.TransportError):
                reply = stack.first.http.post("/models/busy/predict", json={"nodes": [node(f"k{next(numbers)}")]})
                (row,) = reply.raise_for_status().json()["predictions"]
                received[row["id"]] = row["probs"]["c0"]

    callers = [threading.Thread(target=call) for _ in range(4)]
    for each in callers:
        each.start()
    wait_for("answers", lambda: len(received) > 80, pause=0.01)
    stack.first.kill()
    done.set()
    for each in callers:
        each.join()
    stack.first.start()
    ledger = clients[1].ledger("busy")
    assert max(Counter(ledger["id"]).values()) == 1
    assert received.items() <= dict(zip(ledger["id"], ledger["prob_c0"], strict=True)).items()
