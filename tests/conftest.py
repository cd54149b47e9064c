"""Running servers for the tests that need one."""

from contextlib import ExitStack

import pytest

from tests.servers import Postgres, Redis, Server
from tests.uploads import small_graph


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """An embedded server that many tests share. Leave no job running on it."""
    with Server(GERDQ_DATA_DIR=tmp_path_factory.mktemp("data")) as running:
        yield running


@pytest.fixture(scope="session")
def finished_job(server):
    """A default job on `small_graph()`, as `GET /jobs/{id}` shows it."""
    return server.run(graph_id=server.upload(small_graph())["id"])


@pytest.fixture
def start():
    """Starts a process of `tests.servers`, and ends it with the test. Its output shows if the test fails."""
    with ExitStack() as stack:

        def enter(process):
            stack.enter_context(process)
            stack.callback(lambda: print(process.output()[-4000:]))
            return process

        yield enter


@pytest.fixture
def start_server(start, tmp_path):
    """Starts a server with the given `GERDQ_*` settings. Those of one test share a data folder."""
    return lambda **settings: start(Server(**{"GERDQ_DATA_DIR": tmp_path / "data"} | settings))


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(scope="session")
def redis():
    with Redis() as running:
        yield running
