import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.dispatch.recovery import Sweeper
from app.errors import Conflict
from app.settings import Settings
from app.store import graphs, jobs, leases
from tests.graphs import planted
from tests.servers import wait_for
from tests.stored import plant_graph, plant_job, queue_job


def do(db, action, *arguments):
    with db.write() as tx:
        return action(tx, *arguments)


def test_jobs_are_claimed_oldest_first(db, graph_id):
    queued = [queue_job(db, graph_id) for _ in range(3)]

    assert [do(db, leases.claim, 60).job_id for _ in queued] == queued
    assert do(db, leases.claim, 60) is None


def test_many_workers_claim_each_job_once(db, graph_id):
    queued = [queue_job(db, graph_id) for _ in range(40)]

    with ThreadPoolExecutor(8) as pool:
        shares = pool.map(lambda _: list(iter(lambda: do(db, leases.claim, 60), None)), range(8))

    assert sorted(lease.job_id for share in shares for lease in share) == sorted(queued)


def test_a_replaced_worker_can_write_nothing(db, graph_id):
    job = queue_job(db, graph_id)
    old = do(db, leases.claim, -1)
    assert do(db, leases.expire) == [old]
    new = do(db, leases.claim, 60)
    before = do(db, jobs.get, job)

    for write, *arguments in (leases.renew, 60, "x", 0.5), (leases.succeed, []), (leases.fail, "x"), (leases.release,):
        assert do(db, write, old, *arguments) is False

    assert do(db, jobs.get, job) == before
    assert do(db, leases.expire) == []
    assert do(db, leases.succeed, new, [])
    assert not do(db, leases.fail, new, "too late")


def test_only_lost_leases_count_towards_giving_up(db, graph_id):
    job = queue_job(db, graph_id)
    for _ in range(5):
        do(db, leases.release, do(db, leases.claim, 60))

    states = []
    for _ in range(3):
        do(db, leases.claim, -1)
        do(db, leases.expire)
        states.append(do(db, jobs.get, job).state)

    assert states == ["queued", "queued", "failed"]


def test_a_sweeper_gives_workers_one_lease_after_it_first_reaches_the_database(db, graph_id):
    job = queue_job(db, graph_id)
    do(db, leases.claim, -1)
    states = []
    sweeper = Sweeper(db, Settings(lease_seconds=1), lambda: states.append(do(db, jobs.get, job).state))
    started = time.monotonic()

    sweeper.start()
    wait_for("the lease to expire", lambda: "queued" in states)
    sweeper.stop()
    sweeper.join()

    assert states[0] == "running"
    assert time.monotonic() - started >= 1


def test_a_model_that_a_queued_job_needs_cannot_be_deleted(db, graph_id):
    fitted = plant_job(db, graph_id, model=b"model")
    graph, _ = planted(12, 2)
    scoring = queue_job(db, plant_graph(db, graph), source_job_id=fitted)

    for delete, what in ((jobs.delete, fitted), (graphs.delete, graph_id)):
        with pytest.raises(Conflict, match=scoring):
            do(db, delete, what)

    do(db, jobs.cancel, scoring)
    do(db, graphs.delete, graph_id)
    assert do(db, jobs.get, scoring).state == "cancelled"
