"""Running a job on a real server, with its time by stage and the server's peak memory."""

import io
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil

from gerdq_core.base.arrays import IntArray
from gerdq_core.data.graph import Graph
from tests.servers import UNFINISHED, Server


@dataclass(frozen=True)
class Timing:
    job: str
    seconds: float
    stages: Counter[str]
    peak_bytes: int
    job_peak_bytes: int

    def breakdown(self) -> str:
        return ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in self.stages.items() if seconds >= 0.05)


def upload(server: Server, graph: Graph, y: IntArray, **masks: IntArray) -> str:
    """Send the graph as one .npz; `y` is -1 where there is no label, and `masks` are node numbers."""
    arrays: dict[str, Any] = {"labels": y, **{f"idx_{name}": nodes for name, nodes in masks.items()}}
    for key, matrix in (("adj", graph.edges.adjacency()), ("attr", graph.features)):
        arrays |= {f"{key}_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}
    file = io.BytesIO()
    np.savez(file, **arrays)
    return str(server.upload({"graph": ("graph.npz", file.getvalue())})["id"])


def time_job(server: Server, **body: Any) -> Timing:
    """From submitting to seeing it succeed. Memory is resident, so pages that processes share count in each."""
    root, stages, peak, job_peak = psutil.Process(server.pid), Counter[str](), 0, 0
    started = last = time.perf_counter()
    job_id = server.submit(**body)
    while (job := server.get(f"/jobs/{job_id}"))["state"] in UNFINISHED:
        sizes = [_resident(process) for process in (root, *root.children(recursive=True))]
        peak, job_peak = max(peak, sum(sizes)), max(job_peak, *sizes[1:], 0)
        time.sleep(0.1)
        now = time.perf_counter()
        stages.update({job["progress"]["stage"]: now - last})
        last = now
    if job["state"] != "succeeded":
        raise RuntimeError(job["error"])
    return Timing(job_id, time.perf_counter() - started, stages, peak, job_peak)


def _resident(process: psutil.Process) -> int:
    try:
        return int(process.memory_info().rss)
    except psutil.NoSuchProcess:
        return 0
