"""Confidence over every node, against temperature scaling and the published scores for unknown nodes.

    python -m benchmarks.open_world FOLDER --out open-world.jsonl

Each case is saved as it ends, and saved cases are not run again. `--seeds` with no value only prints the tables.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import softmax

from benchmarks import datasets, rankings
from benchmarks.saved_cases import Row, SavedCases, generator_for, parse_arguments
from gerdq_core import open_world
from gerdq_core.backbones.gcn import Gcn
from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.compute.runtime import CPU
from gerdq_core.config import JobConfig
from gerdq_core.data.labels import divide
from gerdq_core.features.inputs import Inputs
from gerdq_core.metrics.calibration import expected_calibration_error
from gerdq_core.metrics.detection import detection
from gerdq_core.metrics.temperature import fit_temperature
from gerdq_core.open_world.class_mix import shifted
from gerdq_core.open_world.detection_scores import energy
from gerdq_core.selection.crossfit import CrossFit
from gerdq_core.selection.folds import make_folds

MAIN = ("cora", "citeseer", "pubmed")
"""These get every kind of labels, and the other graphs only the first."""
GRAPHS = (*MAIN, "photo", "computers", "physics", "blogcatalog", "actor", "tolokers")
UNKNOWN = ("no", "one", "many")
LABELS = (("uniform", 400), ("balanced", 400), ("hubs", 400), ("uniform", 100), ("uniform", 2000))
ERRORS = ("max probability", "temperature", "ours")
AREAS = ("msp", "entropy", "energy", "gnnsafe", "grasp", "p_unknown")


def leave_out(case: datasets.Case, unknown: str, rng: np.random.Generator) -> datasets.Case:
    """No class, one or half of them become unknown, chosen at random; two always stay known."""
    total = int(case.y.max()) + 1
    hidden = min({"no": 0, "one": 1, "many": total // 2}[unknown], total - 2)
    return replace(case, y=np.where(case.y >= 0, rng.permutation(total)[case.y], -1), known=total - hidden)


def draw(case: datasets.Case, manner: str, count: int, rng: np.random.Generator) -> IntArray:
    """At most half of the known nodes; or, for balanced labels, half of a class."""
    if manner == "balanced":
        classes = [rng.permutation(np.flatnonzero(case.y == k)) for k in range(case.known)]
        return np.concatenate([nodes[: min(count // case.known, len(nodes) // 2)] for nodes in classes])
    nodes = np.flatnonzero(case.is_known)
    weight = case.graph.edges.degree[nodes].astype(float) + 1 if manner == "hubs" else np.ones(len(nodes))
    return rng.choice(nodes, min(count, len(nodes) // 2), replace=False, p=weight / weight.sum())


def measure(case: datasets.Case, inputs: Inputs, labelled: IntArray, seed: int) -> Row:
    """Every method reads the same cross-fitted GCN, on the uploaded weights."""
    supervision, edges, training = (
        divide(case.labels(labelled)).supervision,
        case.graph.edges,
        JobConfig.of({}).training,
    )
    classes, labelled = np.unique(case.y[labelled]), supervision.labelled
    folds = make_folds(supervision.y, labelled, training.folds, seed)
    logits = CrossFit.train(Gcn(inputs.x, len(classes), training, CPU), edges, folds).logits().astype(np.float64)
    probs = softmax(logits / fit_temperature(logits[labelled], supervision.y[labelled]), axis=1)
    found = open_world.estimate(
        open_world.Observed(edges, inputs.embedding, logits, probs, CPU), supervision, labelled[:0], seed
    )
    adjusted = shifted(probs, open_world.adjust_to_class_mix(probs, found.p_unknown, supervision))

    rest = np.setdiff1d(np.flatnonzero(case.y >= 0), labelled)
    unknown = ~np.isin(case.y[rest], classes)

    def error(chances: FloatArray) -> float:
        return expected_calibration_error(
            chances[rest].max(axis=1), classes[chances[rest].argmax(axis=1)] == case.y[rest]
        )

    def area(score: FloatArray) -> float | None:
        return result.auroc if (result := detection(score[rest], unknown)) else None

    chances = (softmax(logits, axis=1), probs, adjusted * (1 - found.p_unknown)[:, None])
    scores = [rank(logits) for rank in (rankings.msp, rankings.entropy, energy)]
    scores += [rankings.gnnsafe(logits, edges), rankings.grasp(logits, edges, labelled), found.p_unknown]
    low, high = found.summary.unknown_share_interval
    return {
        **dict(zip(ERRORS, map(error, chances), strict=True)),
        **dict(zip(AREAS, map(area, scores), strict=True)),
        "true share": float(unknown.mean()),
        "share error": abs(found.summary.unknown_share - float(unknown.mean())),
        "covered": bool(low <= unknown.mean() <= high),
        "detected": found.summary.detected,
    }


def table(rows: Sequence[Row], heading: str, name: Callable[[Row], str]) -> str:
    """Means in percent, with one line for each name."""
    columns = (*ERRORS, *AREAS, "true share", "share error", "covered", "detected")
    lines = [[heading, "runs", *columns], ["---"] * (len(columns) + 2)]
    for line in dict.fromkeys(map(name, rows)):
        group = [row for row in rows if name(row) == line]
        cells = [[row[column] for row in group if row[column] is not None] for column in columns]
        lines.append([line, str(len(group)), *(f"{100 * np.mean(cell):.1f}" if cell else "" for cell in cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    args = parse_arguments(__doc__, GRAPHS, seeds=5)
    saved = SavedCases(args.out)
    for seed, name in product(args.seeds, args.graphs):
        whole = datasets.load(args.folder, name)
        inputs = Inputs.fit(whole.graph, "auto", seed, CPU)
        # With few classes, "one" is the same as "no", or "many" as "one".
        for unknown, (manner, count) in product(UNKNOWN[: whole.y.max()], LABELS if name in MAIN else LABELS[:1]):
            if (key := (name, unknown, manner, count, seed)) not in saved:
                rng = generator_for(key)
                case = leave_out(whole, unknown, rng)
                saved.add(key, measure(case, inputs, draw(case, manner, count, rng), seed))
    rows = sorted(saved.rows, key=lambda row: (UNKNOWN.index(row["case"][1]), LABELS.index(tuple(row["case"][2:4]))))
    main_rows = [row for row in rows if row["case"][0] in MAIN]
    print(table(main_rows, "unknown classes, labels", lambda row: "{1}, {3:,} {2}".format(*row["case"])), end="\n\n")
    plain_rows = [row for row in rows if tuple(row["case"][2:4]) == LABELS[0]]
    plain_rows.sort(key=lambda row: (row["case"][1] == "no", GRAPHS.index(row["case"][0])))
    print(table(plain_rows, "graph", lambda row: row["case"][0] + ", none unknown" * (row["case"][1] == "no")))


if __name__ == "__main__":
    main()
