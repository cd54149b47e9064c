"""Scoring, ordering and tabulating results."""

from dataclasses import replace

import numpy as np
import pytest

from gerdq_core.benchmark import results
from gerdq_core.benchmark.results import Outcome, Run, measure
from gerdq_core.benchmark.schedule import Cell, pending, priority
from gerdq_core.benchmark.tables import paper_tables
from gerdq_core.data.graph import GraphSize
from gerdq_core.data.labels import NO_LABEL, Truth
from gerdq_core.errors import InputError

RUN = Run("cora", "gerdq+gcn", 0, 30, 10.0, 0.8, 0.05, 0.02, 0.4, None, [], [])


def test_only_known_test_nodes_are_scored_and_the_unknown_ones_give_the_auroc():
    probs = np.array([[0.5, 0.5], [0.95, 0.05], [0.25, 0.75], [0.85, 0.15]])
    test = Truth(np.array([1, 2, 3]), np.array([0, 0, NO_LABEL]))

    found = measure(Outcome(probs), test)

    assert (found["accuracy"], found["ece"], found["auroc"]) == pytest.approx((0.5, (0.05 + 0.75) / 2, 0.5))
    assert measure(Outcome(probs, np.array([0, 1, 2, 3.0])), test)["auroc"] == 1


def test_a_table_gives_mean_deviation_and_extent_and_leaves_other_cells_empty():
    saved = {("cora", "gerdq+gcn"): [RUN, replace(RUN, seed=1, accuracy=0.9, seconds=20)]}

    lines = paper_tables(saved).splitlines()

    measured = "85.00 ± 7.07 | 85.01 ± 0.30 | 5.00 ± 0.00 | 1.65 ± 0.19 | 6.66 | 2.00 | 0.400 ± 0.000 |  | 15.0"
    assert f"|  | GERDQ + GCN | {measured} | 2 seeds, 30 of 100 episodes |" in lines
    assert "| cora | GCN |  | 86.87 ± 0.47 |  | 6.98 ± 0.25 | 7.13 |  |  |  |  |  |" in lines


def test_a_saved_cell_is_run_again_only_for_more_episodes(tmp_path):
    results.save(tmp_path, RUN)
    cells = [Cell("cora", "gerdq+gcn", seed, episodes) for seed, episodes in ((0, 10), (0, 30), (0, 100), (1, 30))]

    assert pending(cells, results.load(tmp_path)) == cells[2:]


def test_a_damaged_result_is_named(tmp_path):
    results.save(tmp_path, RUN)
    next(tmp_path.glob("runs/*/*.json")).write_text('{"version": 1, "gra')

    with pytest.raises(InputError, match=r"gerdq\+gcn.0.json is not a saved result"):
        results.load(tmp_path)


def test_cheap_cells_and_early_seeds_come_first():
    seconds = {"gcn": 1, "gats": 2, "hyperu": 20}
    saved = {("cora", name): [replace(RUN, episodes=None, seconds=cost)] for name, cost in seconds.items()}
    cells = [Cell("cora", name, seed, None) for name in seconds for seed in (0, 1)]

    order = sorted(cells, key=lambda cell: priority(cell, GraphSize(1, 1, 1, 1), saved))

    assert [f"{cell.method} {cell.seed}" for cell in order[:5]] == ["gcn 0", "gats 0", "gcn 1", "gats 1", "hyperu 0"]
