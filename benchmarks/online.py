"""The latency of online predictions over HTTP, and the memory of a loaded model, on generated graphs.

python -m benchmarks.online 20000 200000 1000000
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import psutil

from benchmarks.jobs import upload
from gerdq_core.data.example import planted
from gerdq_core.data.graph import Graph
from tests.servers import Server

_CLIENTS = 4
_EDGES = 5
_MIB = 2**20


def with_hub(graph: Graph) -> Graph:
    """The graph with node 0 joined to every tenth node."""
    others = np.arange(10, len(graph.node_ids), 10, dtype=np.int32)
    source, target = np.append(graph.source, 0 * others), np.append(graph.target, others)
    return replace(graph, source=source, target=target, weight=np.ones(len(source)))


def request(graph: Graph, count: int, rng: np.random.Generator, to_hub: bool = False) -> dict[str, Any]:
    rows = graph.features[rng.integers(len(graph.node_ids), size=count)].toarray().round(3)
    ends = rng.integers(1, len(graph.node_ids), (count, _EDGES))
    ends[:, 0] *= not to_hub
    return {
        "nodes": [{"id": f"new{k}", "features": row} for k, row in enumerate(rows.tolist())],
        "edges": [{"source": f"new{k}", "target": str(end)} for k, own in enumerate(ends) for end in own],
    }


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def measure(server: Server, size: int, backbone: str, calls: int) -> None:
    graph, y = planted(size, 4, degree=10, homophily=0.8, features=16, signal=0.4)
    graph, rng = with_hub(graph), np.random.default_rng(0)
    labels = np.where(np.arange(size) < 1000, y, -1)
    job = server.run(graph_id=upload(server, graph, labels), backbone=backbone, controls=False)["id"]

    def post(body: dict[str, Any]) -> None:
        assert not server.call("POST", f"/jobs/{job}/predict", json=body).json()["warnings"]

    first = seconds(partial(post, request(graph, 1, rng)))
    holder = next(child for child in psutil.Process(server.pid).children() if "worker.holder" in child.cmdline())
    loaded = next(entry for entry in server.log() if entry["message"].startswith("model loaded"))
    print(f"{size:,} nodes, {server.get(f'/jobs/{job}/report')['methods']}: first call {first:.1f} s")
    print(f"  {loaded['message']} in {loaded['seconds']:.1f} s; its process {holder.memory_info().rss / _MIB:.0f} MiB")
    for what, bodies in (
        ("one node", [request(graph, 1, rng) for _ in range(calls)]),
        ("one node at the hub", [request(graph, 1, rng, to_hub=True) for _ in range(calls)]),
        ("100 nodes", [request(graph, 100, rng) for _ in range(calls // 3)]),
    ):
        before = sum(holder.cpu_times()[:2])
        median, tail = 1000 * np.percentile([seconds(partial(post, body)) for body in bodies], [50, 99])
        cpu = 1000 * (sum(holder.cpu_times()[:2]) - before) / len(bodies)
        print(f"  {what}: median {median:.1f} ms, 99th percentile {tail:.1f} ms; the model's CPU time {cpu:.1f} ms")
    bodies = [request(graph, 1, rng) for _ in range(calls)]
    with ThreadPoolExecutor(_CLIENTS) as pool:
        print(f"  {_CLIENTS} clients: {calls / seconds(lambda: list(pool.map(post, bodies))):.0f} calls a second")
    plain = np.median([seconds(partial(server.get, f"/jobs/{job}")) for _ in range(calls)])
    print(f"  a GET of the job: median {1000 * plain:.1f} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="+")
    parser.add_argument("--backbone", default="auto")
    parser.add_argument("--calls", type=int, default=300)
    args = parser.parse_args()
    for size in args.sizes:
        with tempfile.TemporaryDirectory() as folder, Server(GERDQ_DATA_DIR=folder) as server:
            measure(server, size, args.backbone, args.calls)


if __name__ == "__main__":
    main()
