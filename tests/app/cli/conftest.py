from types import SimpleNamespace

import pytest
import torch

from app.cli import main
from tests.uploads import small_graph


@pytest.fixture
def gerdq(capsys, tmp_path, monkeypatch):
    """Runs a command in a folder that holds nodes.csv and edges.csv, and checks its exit code."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GERDQ_THREADS", str(torch.get_num_threads()))
    monkeypatch.delenv("GERDQ_API_KEY", raising=False)
    for name, content in small_graph().values():
        (tmp_path / name).write_bytes(content)

    def run(command, code=0):
        try:
            ended = main(command.split())
        except SystemExit as stop:
            ended = stop.code
        out, err = capsys.readouterr()
        assert ended == code, err
        return SimpleNamespace(out=out.strip(), err=err)

    return run
