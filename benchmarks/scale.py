"""The default job's time and memory on generated graphs of given sizes, or on graphs from a folder.

python -m benchmarks.scale 100000 1000000
python -m benchmarks.scale --folder FOLDER cora physics
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.jobs import time_job, upload
from gerdq_core.config import JobConfig
from gerdq_core.data.example import planted
from gerdq_core.preflight.memory import estimate_bytes
from tests.servers import Server

_GIB = 2**30


def generated(nodes: int) -> datasets.Case:
    """Ten edges a node and 32 features; two of the eight classes are unknown."""
    return datasets.Case(f"{nodes:,} nodes", *planted(nodes, 8, degree=20, homophily=0.8, features=32, signal=0.25), 6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="+")
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Server(GERDQ_DATA_DIR=folder, GERDQ_THREADS=args.threads) as server:
        for name in args.graphs:
            case = datasets.load(args.folder, name) if args.folder else generated(int(name))
            labelled = case.draw(np.random.default_rng(0), max(400, len(case.y) // 100))
            timing = time_job(server, graph_id=upload(server, case.graph, case.labels(labelled).y))
            report = server.get(f"/jobs/{timing.job}/report")
            estimate = sum(estimate_bytes(case.graph.size, case.known, len(labelled), JobConfig.of({})))
            print(
                f"{case.name}: {timing.seconds:.0f} s; job process {timing.job_peak_bytes / _GIB:.1f} GiB "
                f"(estimated {estimate / _GIB:.1f}), all processes {timing.peak_bytes / _GIB:.1f} GiB; "
                f"accuracy {report['metrics']['accuracy']:.3f}; weights: {report['reweighting']['choice']}\n"
                f"  {timing.breakdown()}",
                flush=True,
            )


if __name__ == "__main__":
    main()
