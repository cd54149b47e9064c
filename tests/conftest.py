"""Running servers for the tests that need one."""

from contextlib import ExitStack

import pytest

import app  # noqa: F401  Its setting of the garbage collector speeds the tests' own imports too.
from tests.disks import CannotMount, SmallDisk
from tests.servers import Postgres, Redis, Server
from tests.uploads import small_graph

LONGEST_FIRST = ("tests/docs", "tests/app/compatibility", "tests/worker", "tests/app/web", "tests/app")


def pytest_collection_modifyitems(items):
    """Start the long files first, so that the short ones fill the gaps at the end."""
    items.sort(key=lambda item: [not item.nodeid.startswith(folder) for folder in LONGEST_FIRST])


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
def small_disk():
    """Mounts a file system of so many MiB, or skips the test where that is not allowed."""
    with ExitStack() as stack:

        def mount(mib):
            try:
                return stack.enter_context(SmallDisk(mib))
            except CannotMount as error:
                pytest.skip(f"A full disk needs a tmpfs, which cannot be mounted here: {error}")

        yield mount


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
