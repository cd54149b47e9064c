"""Refusing a job that cannot fit, on the host or on a GPU."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from gerdq_core.compute import gpu_room
from gerdq_core.config import JobConfig
from gerdq_core.data.graph import GraphSize
from gerdq_core.errors import ResourceError
from gerdq_core.pipeline import run_gerdq
from gerdq_core.preflight import Workload, check_gerdq, check_score, estimate_gpu_bytes
from gerdq_core.preflight.memory import estimate_bytes
from tests.graphs import draw_labels, planted

GIB = 2**30
BRIEF = {"backbone": "gcn", "reweighter": "none", "open_world": False, "training": {"epochs": 2, "folds": 2}}


def size_of(nodes):
    """Ten edges a node and 32 measurements, as in benchmarks/scale.py."""
    return GraphSize(nodes, 10 * nodes, 32, 32 * nodes)


def small_job(**options):
    graph, y = planted(60, 2)
    return graph, run_gerdq(graph, draw_labels(y, 20), JobConfig.of(BRIEF | options))


@pytest.fixture
def full_gpu(monkeypatch):
    """A GPU with 50 MiB free, beside 100 MiB that torch has cached."""
    monkeypatch.setattr(gpu_room, "pick_device", lambda name: torch.device("cpu" if name == "cpu" else "cuda"))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (50 * 2**20, 80 * GIB))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 130 * 2**20)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: 30 * 2**20)


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize(
    "agent",
    [
        {"hidden": 1024, "batch_size": 100_000},  # One layer's activations take 0.4 GiB.
        {"replay_size": 10**7, "edges_per_step": 10**6, "steps": 10_000, "hidden": 1024},
    ],
)
def test_large_agent_settings_are_refused_on_a_small_graph(preset, agent):
    size, labels = size_of(3000), draw_labels(np.arange(3000) % 3, 300)
    check_gerdq(size, labels, JobConfig.of({"preset": preset}), GIB)

    with pytest.raises(ResourceError, match=r"1\.0 GiB is available; lower gerdq\.batch_size, gerdq\.hidden"):
        check_gerdq(size, labels, JobConfig.of({"preset": preset, "gerdq": agent}), GIB)


@pytest.mark.parametrize(("nodes", "measured"), [(1_000_000, 2.51), (5_000_000, 10.27)])
def test_the_estimate_is_a_little_above_what_the_benchmarks_stack_took(nodes, measured):
    estimate = estimate_bytes(
        Workload.of_fitting(size_of(nodes), 6, nodes // 100, JobConfig.of({"backbone": "gcn+linear"}))
    )

    assert measured <= estimate / GIB <= 1.2 * measured


@pytest.mark.parametrize("options", [{"backbone": "gcn"}, {"reweighter": "none"}])
def test_a_job_is_refused_before_a_further_step_that_does_not_fit(options):
    graph, y = planted(300, 2, homophily=0.5)
    labels, steps = draw_labels(np.random.default_rng(0).permutation(y), 200), []

    with pytest.raises(ResourceError, match=r"0\.5 GiB is available"):
        run_gerdq(graph, labels, JobConfig.of(options), lambda step, _: steps.append(step), memory=GIB // 2)

    assert "training" in steps
    assert "describing the edges" not in steps


def test_a_job_is_not_refused_for_steps_that_it_may_skip():
    size, labels, config = size_of(10**6), draw_labels(np.arange(10**6) % 6, 10_000), JobConfig.of({})

    assert estimate_bytes(Workload.of_fitting(size, 6, 10_000, config)) > 4 * GIB
    assert len(check_gerdq(size, labels, config, 3 * GIB).supervision.labelled) == 10_000


def test_a_score_job_counts_the_tables_of_its_model():
    graph, result = small_job(device="cpu")
    trees = replace(result.model, methods=result.model.methods | {"backbone": "linear+trees"})
    check_score(size_of(10**6), graph.feature_names, result.model, 3 * GIB)

    with pytest.raises(ResourceError, match="upload fewer nodes"):
        check_score(size_of(10**6), graph.feature_names, trees, 3 * GIB)


@pytest.mark.parametrize(("nodes", "measured"), [(100_000, 0.2), (1_000_000, 0.9)])
def test_the_gpu_estimate_is_a_little_above_what_an_h200_took(nodes, measured):
    work = Workload.of_fitting(size_of(nodes), 4, nodes // 100, JobConfig.of({}))

    assert measured <= estimate_gpu_bytes(work) / GIB <= 1.5 * measured


def test_a_job_too_large_for_the_gpu_is_refused_or_moves_to_the_cpu(full_gpu):
    with pytest.raises(ResourceError, match=r"about 0\.2 GiB of GPU memory, and 0\.1 GiB is free; set device"):
        small_job(device="cuda")

    graph, result = small_job(device="auto")

    for report in (result.report, result.model.predict(graph).report):
        assert report.methods["device"] == "cpu"
        assert any(warning.startswith("This job ran on the CPU: it needs") for warning in report.warnings)
    assert gpu_room.device_with_room("auto", 150 * 2**20) == (torch.device("cuda"), ())
