import os
import pickle
import pty
import sys
import termios
from dataclasses import FrozenInstanceError

import pytest

from gerdq_core.client import Client, Predicted, Prediction
from gerdq_core.client.progress_bar import progress_bar


def test_a_record_is_a_frozen_dataclass_whose_repr_fits_on_a_screen(server, finished_job):
    with Client(server.url) as client:
        results = client.results(finished_job["id"])
        graph = client.graph(results.job.graph_id)
        node = results.node("n1")
    probs = {f"class {k}": 0.01 for k in range(100)}
    one = Prediction(id="x" * 5000, predicted="a", confidence=0.5, p_unknown=0.1, probs=probs)
    many = Predicted(job_id="j", predictions=(one,) * 1000, warnings=("long " * 100,) * 100)

    for record in (graph, results.job, node, many):
        assert len(repr(record)) < 80 * 20
        assert pickle.loads(pickle.dumps(record)) == record
    assert repr(graph).startswith(f"Graph(id={graph.id!r}, ") and "nodes=300, " in repr(graph)
    with pytest.raises(FrozenInstanceError):
        graph.nodes = 1


def advance():
    with progress_bar(True) as show:
        for step in range(1000):
            show("reading" if step < 250 else "training", step / 1000)
        show("succeeded", 1)


def test_a_log_gets_one_line_for_each_stage(capsys):
    advance()

    assert capsys.readouterr().err == "  0% reading\n 25% training\n100% succeeded\n"


def test_a_terminal_gets_a_bar(monkeypatch):
    screen, device = pty.openpty()
    with os.fdopen(screen, "rb", 0), os.fdopen(device, "w") as terminal:
        termios.tcsetwinsize(device, (24, 100))
        monkeypatch.setattr(sys, "stderr", terminal)
        advance()
        assert b"\rtraining" in os.read(screen, 65536)
