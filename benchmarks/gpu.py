"""Checks and times every CUDA path against the CPU: python -m benchmarks.gpu [--nodes N ...]

Each row is one job on a generated graph, run on both devices. Dropout and Q-learning take different random paths
there, so a row holds when the GPU's log loss and unknown share are close to the CPU's, when the GPU's model scores
alike on both devices, and when its memory stays within the estimate. Exits with 1 if any row does not hold.
"""

import argparse
import sys
import time
from typing import Any, NamedTuple

import numpy as np
import torch

from gerdq_core import pipeline
from gerdq_core.base.arrays import IntArray
from gerdq_core.compute.runtime import describe_device
from gerdq_core.config import JobConfig
from gerdq_core.data.example import planted
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL, Labels
from gerdq_core.methods import BACKBONES, CALIBRATORS
from gerdq_core.pipeline.result import Result
from gerdq_core.preflight import Workload, estimate_gpu_bytes

_CLASSES, _KNOWN = 6, 4
_PLAIN: dict[str, Any] = {"reweighter": "none", "training": {"folds": 2}}
METHODS: dict[str, dict[str, Any]] = {
    "default": {},
    "reference": {"preset": "reference", "gerdq": {"episodes": 3}},
    **{name: _PLAIN | {"backbone": name, "training": {"folds": 2, "epochs": 100}} for name in BACKBONES},
    **{f"gcn, {name}": _PLAIN | {"backbone": "gcn", "calibrator": name} for name in CALIBRATORS if name != "none"},
}


class Measured(NamedTuple):
    result: Result
    seconds: float
    log_loss: float


def _label_count(y: IntArray) -> int:
    return max(400, len(y) // 100)


def measure(graph: Graph, y: IntArray, options: dict[str, Any]) -> Measured:
    """Run a job with 1% of the nodes labelled, at least 400, and score it on the other known ones."""
    known = np.random.default_rng(0).permutation(np.flatnonzero(y < _KNOWN))
    labelled, rest = np.split(known, [_label_count(y)])
    given = np.full(len(y), NO_LABEL, np.int32)
    given[labelled] = y[labelled]
    started = time.perf_counter()
    result = pipeline.run_gerdq(graph, Labels(tuple("abcd"), given), JobConfig.of(options))
    seconds = time.perf_counter() - started
    return Measured(result, seconds, float(-np.log(result.predictions.probs[rest, y[rest]] + 1e-12).mean()))


def compare(name: str, graph: Graph, y: IntArray, options: dict[str, Any]) -> bool:
    torch.cuda.reset_peak_memory_stats()
    cpu, gpu = (measure(graph, y, options | {"device": device}) for device in ("cpu", "cuda"))
    peak = torch.cuda.max_memory_allocated() / 2**30
    workload = Workload.of_fitting(graph.size, _KNOWN, _label_count(y), JobConfig.of(options))
    estimate = estimate_gpu_bytes(workload) / 2**30
    assert gpu.result.model is not None
    one, other = (gpu.result.model.predict(graph, device=device).predictions for device in ("cpu", "cuda"))
    gap = float(np.abs(one.confidence - other.confidence).mean())
    shares = [run.result.predictions.p_unknown.mean() for run in (cpu, gpu)]
    agrees = gpu.log_loss <= 1.15 * cpu.log_loss + 0.02 and abs(shares[0] - shares[1]) < 0.03 and gap < 1e-3
    holds = agrees and peak <= estimate
    print(
        f"| {name} | {len(y):,} | {cpu.seconds:.1f} | {gpu.seconds:.1f} | {peak:.2f} | {estimate:.2f} "
        f"| {cpu.log_loss:.3f} | {gpu.log_loss:.3f} | {gap:.0e} | {'yes' if holds else 'NO'} |",
        flush=True,
    )
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="*", default=list(METHODS), choices=METHODS, help="Run on 3,000 nodes.")
    parser.add_argument("--nodes", nargs="*", type=int, default=[100_000], help="Larger graphs for the default job.")
    args = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("torch sees no GPU.")
    print(f"{describe_device()} The CPU has {torch.get_num_threads()} threads.")
    words = planted(3000, _CLASSES, features=1000, words=True, signal=0.15, homophily=0.6)
    for device in ("cpu", "cuda"):
        measure(*words, {"device": device, "training": {"epochs": 5}})
    print("| Job | Nodes | CPU s | GPU s | GPU GiB | Estimate | CPU log loss | GPU log loss | Scoring gap | Holds |")
    held = [compare(name, *words, METHODS[name]) for name in args.methods]
    for nodes in args.nodes:
        large = planted(nodes, _CLASSES, degree=20, features=32, signal=0.25, homophily=0.6)
        held.append(compare("default", *large, {}))
    return int(not all(held))


if __name__ == "__main__":
    sys.exit(main())
