"""A batch of default jobs on one Celery worker, and then on two. The target is 1.7 times as fast.

    python -m benchmarks.workers [--jobs 12] [--nodes 20000]

Each worker stands for a machine: it has one thread and one core, which it shares with its next job's start-up.
"""

import argparse
import os
import time
from contextlib import ExitStack
from typing import Any

from tests.servers import Postgres, Redis, Server, Worker
from tests.uploads import small_graph

TARGET = 1.7


def batch_seconds(api: Server, settings: dict[str, Any], graph_id: str, jobs: int, cores: list[int]) -> float:
    everywhere = os.sched_getaffinity(0)
    with ExitStack() as running:
        for core in cores:
            # A child inherits the affinity of the thread that starts it.
            os.sched_setaffinity(0, {core})
            running.enter_context(Worker(**settings))
        os.sched_setaffinity(0, everywhere)
        # The workers' own start-up is not part of the batch.
        run_batch(api, graph_id, len(cores))
        started = time.perf_counter()
        run_batch(api, graph_id, jobs)
        return time.perf_counter() - started


def run_batch(api: Server, graph_id: str, jobs: int) -> None:
    for job in [api.submit(graph_id=graph_id, seed=seed) for seed in range(jobs)]:
        api.until(job, lambda seen: seen["state"] == "succeeded", pause=0.25)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--jobs", type=int, default=12)
    parser.add_argument("--nodes", type=int, default=20_000)
    args = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        parser.error("two workers need two cores")
    with Postgres() as postgres, Redis() as redis:
        settings = {"GERDQ_DATABASE_URL": postgres.url(), "GERDQ_BROKER_URL": redis.url}
        with Server(**settings) as api:
            graph_id = api.upload(small_graph(args.nodes, labelled=400))["id"]
            one, two = (batch_seconds(api, settings, graph_id, args.jobs, cores[:count]) for count in (1, 2))
    print(f"{args.jobs} jobs on {args.nodes:,} nodes: one worker {one:.1f} s, two {two:.1f} s: {one / two:.2f} times")
    return int(one / two < TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
