"""An API on Postgres and Redis with a short lease, to which each test adds the workers it needs."""

from contextlib import contextmanager
from dataclasses import dataclass

import psycopg
import pytest

from tests.servers import Server, Worker, wait_for
from tests.uploads import QUICK, small_graph

LEASE_SECONDS = 3


@dataclass
class Stack:
    api: Server
    settings: dict
    graph_id: str
    first_predictions: bytes | None = None
    lease_seconds = LEASE_SECONDS

    def submit(self, body=QUICK):
        return self.api.submit(graph_id=self.graph_id, **body)

    def running(self, job, attempt=1):
        return self.api.until(job, lambda seen: seen["state"] == "running" and seen["attempt"] == attempt)

    def computing(self, job):
        return self.api.until(job, lambda seen: seen["progress"]["fraction"] > 0)

    def hold(self, worker):
        """A running job and its process, which is stopped, so that the job is under way for as long as needed."""
        process = worker.job_process()
        process.suspend()
        job = self.submit()
        self.running(job)
        return job, process

    def sql(self, statement, *values):
        with psycopg.connect(self.settings["GERDQ_DATABASE_URL"], autocommit=True) as connection:
            cursor = connection.execute(statement, values)
            return cursor.fetchone()[0] if cursor.description else None

    @contextmanager
    def blocking(self, table):
        """Hold up every write to a table. Yields a function that waits until so many statements are held up."""
        waiting = (
            "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
        )
        with psycopg.connect(self.settings["GERDQ_DATABASE_URL"]) as connection:
            connection.execute(f"LOCK TABLE {table} IN SHARE MODE")
            yield lambda count=1: wait_for(f"a write to {table}", lambda: self.sql(waiting) >= count)

    def assert_whole_and_once(self, job, attempt, *workers):
        """The job succeeded on this attempt, in one worker, with the same results as every other QUICK job."""
        ended = self.api.finish(job)
        assert ended["attempt"] == attempt
        content = {name: self.api.call("GET", ended["artifacts"][name]).content for name in ("predictions", "edges")}
        self.first_predictions = self.first_predictions or content["predictions"]
        assert content["predictions"] == self.first_predictions
        assert content["predictions"].count(b"\n") == 301
        assert content["edges"].count(b"\n") == small_graph()["edges"][1].count(b"\n")
        assert self.api.get(ended["artifacts"]["report"])["metrics"]["n"] == 120
        assert self.sql("SELECT count(*) - count(DISTINCT name) FROM blobs WHERE job_id = %s", job) == 0
        assert len(wait_for("the log", lambda: self.logged("job succeeded", job, *workers))) == 1

    def logged(self, message, job, *processes):
        entries = (entry for process in processes for entry in process.log())
        return [entry for entry in entries if entry["message"].startswith(message) and entry.get("job_id") == job]


@pytest.fixture(scope="session")
def _shared_stack(postgres, redis):
    settings = {
        "GERDQ_DATABASE_URL": postgres.create_database(),
        "GERDQ_BROKER_URL": redis.url,
        "GERDQ_LEASE_SECONDS": LEASE_SECONDS,
    }
    with Server(**settings) as api:
        yield Stack(api, settings, api.upload(small_graph())["id"])


@pytest.fixture(scope="session")
def _standing_worker(_shared_stack):
    with Worker(**_shared_stack.settings) as running:
        yield running


@pytest.fixture
def worker(stack, _standing_worker):
    """A worker that is ready. It carries over to the next test that asks for it, which saves importing torch again."""
    if not _standing_worker.is_alive():
        _standing_worker.kill()
        _standing_worker.start()
    _standing_worker.job_process()
    yield _standing_worker
    print(_standing_worker.output()[-4000:])


@pytest.fixture
def stack(request, _shared_stack, _standing_worker, postgres, redis):
    if "worker" not in request.fixturenames:
        _standing_worker.kill()
    yield _shared_stack
    for server in (postgres, redis):
        if not server.is_alive():
            server.start()
    _shared_stack.sql("UPDATE jobs SET state = 'cancelled' WHERE state IN ('queued', 'running')")
    redis.client.flushall()


@pytest.fixture
def start_worker(stack, start):
    return lambda **settings: start(Worker(**stack.settings | settings))
