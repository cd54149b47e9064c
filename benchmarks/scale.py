"""The default job's time, memory and quality through a real server, on generated graphs or on those in a folder.

python -m benchmarks.scale 1000000 5000000
python -m benchmarks.scale 300000 --hubs 200 --job '{}' '{"training": {"max_neighbours": 1000000}}'
python -m benchmarks.scale --folder FOLDER cora physics
"""

import argparse
import io
import json
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from benchmarks import datasets
from benchmarks.jobs import peak_memory, time_job
from gerdq_core.base.arrays import BoolArray, IntArray
from gerdq_core.config import JobConfig
from gerdq_core.data.example import planted
from gerdq_core.data.graph import GraphSize
from gerdq_core.metrics.calibration import expected_calibration_error
from gerdq_core.preflight.memory import estimate_bytes
from gerdq_core.preflight.workload import Workload
from tests.servers import Server

_GIB = 2**30
_CLASSES, _KNOWN = 8, 6


@dataclass(frozen=True, eq=False)
class Saved:
    """What is needed of a graph once it lies in a file."""

    size: GraphSize
    y: IntArray
    known: int
    is_labelled: BoolArray


def generated(nodes: int, homophily: float, hubs: int) -> datasets.Case:
    """Ten edges a node and 32 features; two of the eight classes are unknown. With hubs, half the edges end in one."""
    graph, y = planted(nodes, _CLASSES, degree=20, homophily=homophily, features=32, signal=0.25)
    if hubs:
        target = graph.target.copy()
        target[::2] %= hubs // _CLASSES * _CLASSES
        graph = replace(graph, target=target)
    return datasets.Case(f"{nodes:,} nodes", graph, y, _KNOWN)


def save(name: str, args: argparse.Namespace, file: Path) -> Saved:
    """Write a graph with 1% of its nodes labelled, at least 400, and with its hubs."""
    case = datasets.load(args.folder, name) if args.folder else generated(int(name), args.homophily, args.hubs)
    drawn = case.draw(np.random.default_rng(0), max(400, len(case.y) // 100))
    graph, y = case.graph, case.labels(np.r_[drawn, np.flatnonzero(case.is_known[: args.hubs])]).y
    features = {f"attr_{part}": getattr(graph.features, part) for part in ("data", "indices", "indptr", "shape")}
    arrays: dict[str, Any] = features if args.folder else {"x": graph.features.toarray()}
    np.savez(file, edge_index=np.array([graph.source, graph.target]), y=y, **arrays)
    return Saved(graph.size, case.y, case.known, y >= 0)


def quality(server: Server, job: str, saved: Saved) -> str:
    """Score the nodes that were sent without a label. For the calibration error, an unknown node is always wrong."""
    content = server.call("GET", f"/jobs/{job}/predictions", params={"format": "parquet"}).content
    table, judged = pq.read_table(io.BytesIO(content)), ~saved.is_labelled & (saved.y >= 0)
    correct = (table["predicted"].cast("int64").to_numpy() == saved.y)[judged]
    error = expected_calibration_error(table["confidence"].to_numpy()[judged], correct)
    return f"accuracy {correct[saved.y[judged] < saved.known].mean():.4f}, all-node ECE {error:.4f}"


def measure(server: Server, file: Path, saved: Saved, jobs: list[dict[str, Any]]) -> None:
    started = time.perf_counter()
    with peak_memory(server) as peak, file.open("rb") as content:
        graph_id = server.call("POST", "/graphs", 201, files={"graph": content}, timeout=3600).json()["id"]
    print(
        f"  upload of {file.stat().st_size / _GIB:.2f} GiB: {time.perf_counter() - started:.0f} s, "
        f"service {peak.total / _GIB:.2f} GiB",
        flush=True,
    )
    for options in jobs:
        with peak_memory(server) as peak:
            timing = time_job(server, graph_id=graph_id, **options)
            scores, report = quality(server, timing.job, saved), server.get(f"/jobs/{timing.job}/report")
        work = Workload.of_fitting(saved.size, saved.known, saved.is_labelled.sum(), JobConfig.of(options))
        least, most = (estimate_bytes(each) / _GIB for each in (work.at_least(), work))
        print(
            f"  job {json.dumps(options)}: {timing.seconds:.0f} s, {timing.cpu_seconds:.0f} CPU s "
            f"({1e6 * timing.cpu_seconds / saved.size.nodes:.0f} µs a node); service {peak.total / _GIB:.2f} GiB, "
            f"job process {peak.largest / _GIB:.2f} (estimated {least:.2f}, or {most:.2f} with every step)\n"
            f"    {scores}; {report['methods']['backbone']}, weights: {report['reweighting']['choice']}\n"
            f"    {timing.breakdown()}",
            *(f"\n    {warning}" for warning in report["warnings"]),
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="+")
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--homophily", type=float, default=0.8)
    parser.add_argument("--hubs", type=int, default=0)
    parser.add_argument("--job", nargs="+", type=json.loads, default=[{}], help="Each job's settings, as JSON.")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Server(GERDQ_DATA_DIR=folder, GERDQ_THREADS=args.threads) as server:
        for name in args.graphs:
            # Generating takes more memory than the job's graph does, so it happens in a process that then ends.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                saved = pool.submit(save, name, args, file := Path(folder) / "graph.npz").result()
            print(f"{name}: {saved.size.nodes:,} nodes, {saved.size.edge_rows:,} edges", flush=True)
            measure(server, file, saved, args.job)


if __name__ == "__main__":
    main()
