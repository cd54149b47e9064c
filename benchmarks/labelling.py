"""Confidence over every node for each way of drawing labels, alone and with a random sample beside them.

    python -m benchmarks.labelling FOLDER --out labelling.jsonl

Each case is saved as it ends, and saved cases are not run again. `--seeds` with no value only prints the table.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from benchmarks import datasets
from benchmarks.saved_cases import Row, SavedCases, generator_for, parse_arguments
from gerdq_core import pipeline
from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.compute.runtime import CPU
from gerdq_core.config import JobConfig
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL, NONE_OF_THESE, Labels, Split
from gerdq_core.features.embedding import diffuse
from gerdq_core.features.inputs import Inputs
from gerdq_core.metrics.calibration import expected_calibration_error
from gerdq_core.metrics.detection import detection
from gerdq_core.pipeline.result import Result

GRAPHS = ("cora", "citeseer", "pubmed", "photo", "blogcatalog", "acm", "computers", "physics")
WAYS = ("at random", "along leads", "by a rule", "from a queue")
_LABELS, _SAMPLE, _FIRST_OF_EACH_CLASS, _FAVOUR = 400, 100, 10, 20
_COLUMNS = ("looks random", "without p_unknown", "ECE", "AUROC", "ECE with sample", "AUROC with sample", "covered")


def run(case: datasets.Case, labelled: IntArray, sample: IntArray, seed: int) -> Result:
    split = np.zeros(len(case.y), np.int8)
    split[labelled], split[sample] = Split.TRAIN, Split.RANDOM
    y = np.where(split == Split.NONE, NO_LABEL, np.minimum(case.y, case.known))
    labels = Labels((*case.labels(labelled).classes, NONE_OF_THESE), y, split)
    options = {"backbone": "linear", "reweighter": "none", "controls": False, "device": "cpu", "seed": seed}
    return pipeline.run_gerdq(case.graph, labels, JobConfig.of(options))


def draw(case: datasets.Case, way: str, rng: np.random.Generator) -> IntArray:
    """Draw a few labels of each class, and the rest in the given way."""
    if way == "at random":
        return case.draw(rng, _LABELS)
    classes = (np.flatnonzero(case.y == k) for k in range(case.known))
    labelled = np.concatenate([rng.choice(nodes, _FIRST_OF_EACH_CLASS, replace=False) for nodes in classes])

    def extended(weight: FloatArray, count: int) -> IntArray:
        weight = np.where(case.is_known & ~np.isin(np.arange(len(weight)), labelled), weight + 1e-9, 0)
        return np.append(labelled, rng.choice(len(weight), count, replace=False, p=weight / weight.sum()))

    if way == "along leads":
        for count in map(len, np.array_split(np.arange(_LABELS - len(labelled)), 15)):
            labelled = extended(case.graph.edges.reach(labelled, hops=1).astype(float), count)
        return labelled
    if way == "by a rule":
        smooth = diffuse(Inputs.fit(case.graph, "auto", 0, CPU).embedding, case.graph.edges, steps=2, restart=0)
        score = smooth @ rng.standard_normal(smooth.shape[1])
    else:
        score = -run(case, labelled, labelled[:0], 0).predictions.probs.max(axis=1)
    picked = score > np.quantile(score[case.is_known], 2 / 3)
    return extended(np.where(picked, float(_FAVOUR), 1), _LABELS - len(labelled))


def measure(case: datasets.Case, way: str, rng: np.random.Generator, seed: int) -> Row:
    labelled = draw(case, way, rng)
    sample, rest = np.split(rng.permutation(np.setdiff1d(np.flatnonzero(case.y >= 0), labelled)), [_SAMPLE])
    alone, anchored = (run(case, labelled, nodes, seed) for nodes in (sample[:0], sample))
    unknown, (low, high) = ~case.is_known[rest], anchored.report.open_world.unknown_share_interval

    def scores(result: Result) -> tuple[float, float | None]:
        found = result.predictions
        ranked = detection((found.p_unknown if found.suspicion is None else found.suspicion)[rest], unknown)
        error = expected_calibration_error(found.confidence[rest], (found.predicted == case.y)[rest])
        return error, ranked.auroc if ranked else None

    probs = alone.predictions.probs[rest]
    plain = expected_calibration_error(probs.max(axis=1), probs.argmax(axis=1) == case.y[rest])
    covered = bool(low <= unknown.mean() <= high)
    values = alone.report.open_world.labels_look_random, plain, *scores(alone), *scores(anchored), covered
    return dict(zip(_COLUMNS, values, strict=True))


def without_unknown(case: datasets.Case) -> datasets.Case:
    graph, keep = case.graph, case.is_known
    rows, position = keep[graph.source] & keep[graph.target], (np.cumsum(keep) - 1).astype(np.int32)
    source, target = position[graph.source[rows]], position[graph.target[rows]]
    graph = Graph(graph.node_ids[keep], source, target, graph.weight[rows], graph.features[keep], graph.feature_names)
    return replace(case, graph=graph, y=case.y[keep])


def main() -> None:
    args = parse_arguments(__doc__, GRAPHS, seeds=2)
    saved = SavedCases(args.out)
    for seed, name in product(args.seeds, args.graphs):
        whole = datasets.load(args.folder, name)
        for (unknown, case), way in product({"none": without_unknown(whole), "some": whole}.items(), WAYS):
            if (key := (way, unknown, name, seed)) not in saved:
                saved.add(key, measure(case, way, generator_for(key), seed))
    print("| Labels | Unknown nodes | runs |", " | ".join(_COLUMNS), "|\n" + "|---" * (len(_COLUMNS) + 3) + "|")
    for unknown, way in product(("none", "some"), WAYS):
        group = [row for row in saved.rows if list(row["case"][:2]) == [way, unknown] and row["case"][2] in args.graphs]
        cells = ([row[column] for row in group if row[column] is not None] for column in _COLUMNS)
        means = (f"{100 * np.mean(cell):.1f}" if cell else "" for cell in cells)
        print(f"| {way} | {unknown} | {len(group)} |", " | ".join(means), "|")


if __name__ == "__main__":
    main()
