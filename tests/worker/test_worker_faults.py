"""Workers and job processes that die, freeze or are told to stop."""

import signal
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import psutil

from tests.servers import wait_for
from tests.uploads import ENDLESS, QUICK, small_graph


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_cancelling_a_queued_job_and_a_running_one(stack, worker):
    running, queued = stack.submit(ENDLESS), stack.submit()
    assert stack.api.call("POST", f"/jobs/{queued}/cancel").json()["state"] == "cancelled"
    stack.computing(running)
    process = worker.job_process()

    stack.api.call("POST", f"/jobs/{running}/cancel")

    wait_for("the process to be killed", lambda: has_ended(process))
    assert [stack.api.finish(job, "cancelled")["attempt"] for job in (queued, running)] == [0, 1]
    stack.api.call("GET", f"/jobs/{running}/predictions", 409)


def test_cancelling_a_finishing_job_either_drops_all_results_or_comes_too_late(stack, worker):
    with stack.blocking("chunks") as held_up:
        dropped = stack.submit()
        held_up()
        stack.api.call("POST", f"/jobs/{dropped}/cancel")

    wait_for("the worker", lambda: stack.logged("job cancelled", dropped, worker))

    with ThreadPoolExecutor() as pool, stack.blocking("reports") as held_up:
        kept = stack.submit()
        held_up()
        # The job's row is locked by now, so the cancellation has to wait for the outcome.
        late = pool.submit(stack.api.http.post, f"/jobs/{kept}/cancel")
        cancelling = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE 'SELECT%%'"
        wait_for("the cancellation to wait", lambda: stack.sql(cancelling))

    assert late.result().status_code == 409
    stack.assert_whole_and_once(kept, 1, worker)
    assert stack.api.finish(dropped, "cancelled")["artifacts"] == {}
    assert stack.sql("SELECT count(*) FROM blobs WHERE job_id = %s", dropped) == 0


def test_a_worker_names_its_device_once_and_forks_with_no_other_thread(stack, worker):
    stack.assert_whole_and_once(stack.submit(), 1, worker)

    (said,) = (entry["message"] for entry in worker.log() if entry["message"].startswith("Jobs run on"))

    assert f"torch {version('torch')}" in said
    assert worker.launcher().num_threads() == 1


def test_a_killed_job_process_fails_the_job_without_a_retry_and_the_worker_goes_on(stack, worker):
    doomed, held = stack.hold(worker)
    following = stack.submit()

    held.kill()

    failed = stack.api.finish(doomed, "failed")
    assert "probably because it ran out of memory" in failed["error"]
    assert failed["error"] in stack.api.call("GET", f"/jobs/{doomed}/edges", 409).json()["detail"]
    assert failed["attempt"] == 1
    stack.assert_whole_and_once(following, 1, worker)
    launcher = worker.launcher()
    worker.job_process().kill()
    wait_for("the launcher to be dropped with its idle process", lambda: has_ended(launcher))
    stack.assert_whole_and_once(stack.submit(), 1, worker)


def test_a_worker_frozen_past_its_lease_writes_nothing_when_it_resumes(stack, worker, start_worker):
    frozen, unowned = worker, "SELECT array_agg(id) FROM blobs WHERE graph_id IS NULL AND job_id IS NULL"
    # The processes that earlier tests killed have left drafts.
    earlier = set(stack.sql(unowned) or ())
    job, held = stack.hold(frozen)
    other = start_worker()
    replacement = other.job_process()
    replacement.suspend()
    frozen.signal(signal.SIGSTOP, group=True)
    stack.running(job, attempt=2)

    # The old process alone goes on, and so reaches the end of a job that is running under another's lease.
    held.resume()
    wait_for("the late results", lambda: stack.logged("results dropped", job, frozen))
    frozen.signal(signal.SIGCONT, group=True)

    assert stack.api.get(f"/jobs/{job}")["state"] == "running"
    assert set(stack.sql(unowned) or ()) <= earlier
    replacement.resume()
    stack.assert_whole_and_once(job, 2, frozen, other)


def test_sigterm_hands_the_job_back_at_no_cost_to_it(stack, worker):
    job, held = stack.hold(worker)

    worker.signal(signal.SIGTERM)

    assert worker.wait() == 0
    assert has_ended(held)
    assert stack.api.get(f"/jobs/{job}")["state"] == "queued"
    assert stack.sql("SELECT lost_leases FROM jobs WHERE id = %s", job) == 0
    stack.assert_whole_and_once(job, 2, worker.start())


def test_the_job_of_a_killed_worker_ends_on_another_and_its_processes_follow_it(stack, worker, start_worker):
    job, held = stack.hold(worker)
    children = held, worker.launcher()

    worker.signal(signal.SIGKILL)
    held.resume()

    stack.assert_whole_and_once(job, 2, worker, start_worker())
    assert all(map(has_ended, children))


def test_a_job_that_always_kills_its_worker_is_given_up_the_third_time(stack, start_worker):
    job = stack.submit(ENDLESS)
    for attempt in (1, 2, 3):
        worker = start_worker()
        stack.running(job, attempt)
        worker.kill()

    failed = stack.api.finish(job, "failed")

    assert "went silent 3 times" in failed["error"]
    assert failed["attempt"] == 3


def test_a_job_is_stopped_at_the_time_limit(stack, start_worker):
    process = start_worker(GERDQ_MAX_JOB_SECONDS=2).job_process()

    job = stack.submit(ENDLESS)

    assert "time limit of 2 seconds" in stack.api.finish(job, "failed")["error"]
    assert has_ended(process)


def test_a_worker_refuses_a_job_that_cannot_fit_before_it_computes(stack, start_worker):
    job = stack.submit()
    start_worker(GERDQ_JOB_MEMORY_BYTES=2**20)

    failed = stack.api.finish(job, "failed")

    assert "GiB" in failed["error"]
    assert failed["progress"]["fraction"] == 0


def test_an_embedded_server_that_is_killed_or_stopped_mid_job_takes_the_job_up_again_at_once(start_server):
    server = start_server(GERDQ_LEASE_SECONDS=86_400)
    server.launcher().suspend()
    job = server.submit(graph_id=server.upload(small_graph())["id"], **QUICK)

    for attempt, ending in ((1, signal.SIGKILL), (2, signal.SIGTERM)):
        server.until(job, lambda seen, attempt=attempt: seen["state"] == "running" and seen["attempt"] == attempt)
        server.signal(ending)
        server.wait()
        server.kill()
        server.start().launcher().suspend()

    server.launcher().resume()
    assert server.finish(job)["attempt"] == 3
    assert len(server.table(job, "predictions")) == 300
    assert [entry["attempt"] for entry in server.log() if entry["message"] == "lease lost"] == [1]
