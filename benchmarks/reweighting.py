"""What a set of edge weights is worth to a GCN that had no part in learning it.

    python -m benchmarks.reweighting FOLDER --out results.jsonl

Each case is saved as it ends, and saved cases are not run again.
"""

import argparse
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import log_softmax

from benchmarks import datasets
from gerdq_core import pipeline
from gerdq_core.backbones.base import make_split
from gerdq_core.backbones.gcn import Gcn
from gerdq_core.base.arrays import FloatArray, IntArray, Matrix
from gerdq_core.base.progress import silent
from gerdq_core.compute.runtime import CPU
from gerdq_core.config import JobConfig
from gerdq_core.features.edge_properties import describe
from gerdq_core.features.embedding import Projection
from gerdq_core.features.encoding import Encoder
from gerdq_core.features.overlap import endpoint_products
from gerdq_core.metrics.temperature import fit_temperature
from gerdq_core.reweighters.gerdq import learn_policy
from gerdq_core.reweighters.held_out import HeldOutEnvironment
from gerdq_core.reweighters.ladder import LADDER, EdgeStates
from gerdq_core.reweighters.replay import Transitions
from gerdq_core.reweighters.uniform import UniformSearch
from gerdq_core.selection.folds import make_folds

CASES = ("cora+noise", "cora+spam", "citeseer+noise", "citeseer+spam", "cora", "citeseer", "blogcatalog")
_CONFIG = JobConfig.of({})


class AccuracyReward(HeldOutEnvironment):
    """The paper's reward: the accuracy of the held-out nodes at or next to the edge."""

    def step(self, keys: IntArray, actions: IntArray) -> Transitions:
        (edge, _, fold), edges = self.states.split(keys), self.fit.edges[0]
        marks = np.zeros((edges.n_nodes, 2, len(self.fit.folds)))
        for number, (one, logits) in enumerate(zip(self.fit.folds, self.fit.out_of_fold.rows, strict=True)):
            marks[one.held_out, 0, number], marks[one.held_out, 1, number] = logits.argmax(axis=1) == one.y, 1
        near = ((edges.adjacency() > 0) @ marks.reshape(len(marks), -1)).reshape(marks.shape)
        right, count = (near[edges.low[edge], :, fold] + near[edges.high[edge], :, fold]).T
        return super().step(keys, actions)._replace(rewards=right / np.maximum(count, 1))


@dataclass(frozen=True, eq=False)
class Trial:
    case: datasets.Case
    labelled: IntArray
    seed: int

    @cached_property
    def x(self) -> Matrix:
        return Encoder.fit(self.case.graph).transform(self.case.graph)

    @cached_property
    def gcn(self) -> Gcn:
        return Gcn(self.x, self.case.known, _CONFIG.training, CPU)

    def loss(self, multiplier: FloatArray | float) -> float:
        """On the known-class nodes without a label, at the best temperature, after training on all labels."""
        edges, rest = (
            self.case.graph.edges.scaled(multiplier),
            np.setdiff1d(np.flatnonzero(self.case.is_known), self.labelled),
        )
        (network,) = self.gcn.train(edges, [make_split(self.case.y, self.labelled, self.seed)])
        logits, y = network.logits(edges, rest), self.case.y[rest]
        return float(-log_softmax(logits / fit_temperature(logits, y), axis=1)[np.arange(len(y)), y].mean())

    def job(self, **options: object) -> FloatArray:
        """The multipliers that a job gives, one for each distinct edge."""
        graph, edges = self.case.graph, self.case.graph.edges
        merged = replace(graph, source=edges.low, target=edges.high, weight=edges.weight)
        config = JobConfig.of({"seed": self.seed, "controls": False, "open_world": False, "device": "cpu", **options})
        multiplier = pipeline.run_gerdq(merged, self.case.labels(self.labelled), config).multiplier
        assert multiplier is not None
        return multiplier

    def comparisons(self) -> dict[str, float]:
        edges, y, learned = self.case.graph.edges, self.case.y, self.job()
        cosine = endpoint_products(self.x, edges)
        rank = np.searchsorted(np.sort(cosine), cosine, "right") / len(cosine)
        uploaded = self.loss(1.0)
        return {
            "uploaded": uploaded,
            "uniform": min(uploaded, *map(self.loss, (0.3, 0.1, 0.03))),
            "default": self.loss(learned),
            "shuffled": self.loss(np.random.default_rng(self.seed).permutation(learned)),
            "similarity rule": min(self.loss(top * 20 ** (rank - 1)) for top in (1, 0.3)),
            "oracle": self.loss(np.where(y[edges.low] == y[edges.high], 1, LADDER[-1])),
        }

    def ablations(self) -> dict[str, float]:
        """The policy without its guard, whole and with one part at a time replaced by the paper's."""
        edges, folds = self.case.graph.edges, make_folds(self.case.y, self.labelled, 5, self.seed)
        search, states = (
            UniformSearch.run(self.gcn, edges, folds),
            EdgeStates(describe(edges, self.x, self.seed, CPU)[0]),
        )
        topics = Projection.fit(self.x, self.seed).transform(self.x) * 8

        def learned(states: EdgeStates, kind: Callable[..., HeldOutEnvironment] = HeldOutEnvironment) -> float:
            starts, fit = search.nested(lowered=False) if states.ladder == LADDER else ([0] * 5, search.fits[0])
            rng = np.random.default_rng(self.seed)
            env = kind(self.gcn, edges, states, fit, starts, _CONFIG.gerdq, rng)
            learn_policy(env, _CONFIG.gerdq, rng, CPU, silent)
            return self.loss(states.multipliers(env.rungs))

        return {
            "paper, 10 episodes": self.loss(self.job(preset="paper", gerdq={"episodes": 10})),
            "unguarded": learned(states),
            "paper's state": learned(EdgeStates((topics[edges.low] + topics[edges.high]) / 2)),
            "paper's reward": learned(states, AccuracyReward),
            "paper's actions": learned(replace(states, ladder=(1, 0.5))),
        }


def measure(folder: Path, name: str, seed: int) -> dict[str, float]:
    base, _, spoiler = name.partition("+")
    case, rng = datasets.load(folder, base), np.random.default_rng(seed)
    if spoiler:
        case = case.with_noise(rng) if spoiler == "noise" else case.with_spam(rng)
    trial = Trial(case, case.draw(rng), seed)
    return trial.comparisons() | (trial.ablations() if spoiler else {})


def table(rows: Sequence[dict]) -> str:
    names = [name for name in CASES if any(row["case"] == name for row in rows)]
    lines = [["weights", *names], ["---"] * (len(names) + 1)]
    lines.append(["seeds", *(str(sum(row["case"] == name for row in rows)) for name in names)])
    for method in dict.fromkeys(key for row in rows for key in row["losses"]):
        cells = [
            [row["losses"][method] for row in rows if row["case"] == name and method in row["losses"]] for name in names
        ]
        lines.append([method, *(f"{np.mean(cell):.3f} ± {np.std(cell):.3f}" if cell else "" for cell in cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="*", default=range(10, 15))
    args = parser.parse_args()
    args.out.touch()
    rows = [json.loads(line) for line in args.out.read_text().splitlines()]
    done = {(row["case"], row["seed"]) for row in rows}
    for name, seed in ((name, seed) for name in CASES for seed in args.seeds if (name, seed) not in done):
        rows.append({"case": name, "seed": seed, "losses": measure(args.folder, name, seed)})
        with args.out.open("a") as file:
            print(json.dumps(rows[-1]), file=file)
    print(table(rows))


if __name__ == "__main__":
    main()
