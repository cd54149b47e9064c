"""Two jobs on the same nodes. Figures that each job measured on nodes of its own cannot be set side by side."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray, TextArray
from gerdq_core.data.predictions import Predictions
from gerdq_core.guarantees.wording import counted, percent
from gerdq_core.metrics.calibration import expected_calibration_error
from gerdq_core.metrics.uncertainty import ece_difference_interval, mean_interval
from gerdq_core.reporting.headlines import mark
from gerdq_core.reporting.report import Verdict

Source = Literal["test", "audit", "cross-validation"]
Better = Literal["first", "second", ""]
_BETTER: dict[str, Better] = {"better": "first", "worse": "second", "": ""}
_MOST_CLASHES = 0.2
_NODES = {"test": "test", "audit": "audited", "cross-validation": "cross-validated"}


@dataclass(frozen=True, eq=False)
class Contender:
    """A job. `facts` say what it ran on, and how. `test` and `audited` give labels by node id."""

    node_ids: TextArray
    predictions: Predictions
    facts: Mapping[str, Any]
    test: Mapping[str, str]
    audited: Mapping[str, str]
    is_related: bool = True
    """Whether an id names the same node for the other job."""
    name: str = ""


@dataclass(frozen=True)
class Difference:
    what: str
    first: str
    second: str


@dataclass(frozen=True)
class Figure:
    """`better` names a job only when the paired 95% interval excludes 0, and the gap is at least 0.005."""

    name: str
    title: str
    first: float
    second: float
    better: Better


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """`changed_predictions` is among the `shared_nodes`, which both jobs classify without having used their label.

    `rows` are measured on `n` nodes, `unknown` of them of a class that neither job has.
    """

    titles: tuple[str, str]
    differences: tuple[Difference, ...]
    shared_nodes: int
    changed_predictions: int
    evaluated_on: Source | None
    n: int
    unknown: int
    rows: tuple[Figure, ...]
    verdict: Verdict


def compare_jobs(first: Contender, second: Contender) -> Comparison:
    """Score both on the test or audited nodes that neither learned from, or else on labels that both held out."""
    position = {node: k for k, node in enumerate(second.node_ids.tolist())}
    there = np.array([position.get(node, -1) for node in first.node_ids.tolist()])
    here = np.flatnonzero(there >= 0)
    # One order from both sides, so that the resampled intervals are the same too.
    here = here[np.argsort(first.node_ids[here], kind="stable")] if first.is_related else here[:0]
    pair = ((first.predictions, here), (second.predictions, there[here]))
    names = [np.array(found.classes, object)[found.predicted[nodes]] for found, nodes in pair]
    unseen = np.logical_and(*(found.unlabelled[nodes] for found, nodes in pair))
    source, rows, truth = _common_labels(first, second, pair, unseen)

    figures: tuple[Figure, ...] = ()
    if source:
        # Held-out labels are all of known classes, so p_unknown would only make a job look underconfident there.
        stated = [
            found.confidence
            if source != "cross-validation"
            else found.probs[np.arange(len(found.probs)), found.predicted]
            for found, _ in pair
        ]
        one, other = ((stated[k][pair[k][1][rows]], names[k][rows] == truth) for k in (0, 1))
        figures = _figures(one, other)
    differences = tuple(_differences(first.facts, second.facts))
    known = {*first.predictions.classes, *second.predictions.classes}
    unknown = sum(label not in known for label in truth.tolist())
    return Comparison(
        titles=(
            first.name or _title("First", "first", differences),
            second.name or _title("Second", "second", differences),
        ),
        differences=differences,
        shared_nodes=int(unseen.sum()),
        changed_predictions=int((unseen & (names[0] != names[1])).sum()),
        evaluated_on=source,
        n=len(rows),
        unknown=unknown,
        rows=figures,
        verdict=_verdict(source, len(rows), unknown, figures),
    )


def _common_labels(
    first: Contender, second: Contender, pair: tuple[tuple[Predictions, IntArray], ...], unseen: BoolArray
) -> tuple[Source | None, IntArray, TextArray]:
    ids = first.node_ids[pair[0][1]].tolist()
    samples: list[tuple[Source, IntArray, TextArray]] = []
    given: dict[Source, dict[str, str]] = {
        "audit": _agreed(first.audited, second.audited),
        "test": _agreed(first.test, second.test),
    }
    for source, labels in given.items():
        rows = np.flatnonzero(unseen & np.array([node in labels for node in ids], bool))
        samples.append((source, rows, np.array([labels[ids[row]] for row in rows], object)))
    best = max(samples, key=lambda sample: len(sample[1]))
    one, other = (np.array(found.classes, object)[found.given[nodes]] for found, nodes in pair)
    both = np.logical_and(*(found.held_out[nodes] for found, nodes in pair))
    rows = np.flatnonzero(both & (one == other) & ((both & (one != other)).sum() <= _MOST_CLASHES * both.sum()))
    if len(best[1]) > 1 and len(best[1]) >= min(50, len(rows)):
        return best
    return ("cross-validation", rows, one[rows]) if len(rows) > 1 else (None, rows[:0], one[:0])


def _agreed(one: Mapping[str, str], other: Mapping[str, str]) -> dict[str, str]:
    """The labels that do not clash. Where many do, the jobs answer different questions, and none is given."""
    clashes = {node for node in one.keys() & other.keys() if one[node] != other[node]}
    if len(clashes) > _MOST_CLASHES * len(one.keys() & other.keys()):
        return {}
    return {node: label for node, label in {**one, **other}.items() if node not in clashes}


def _figures(first: tuple[FloatArray, BoolArray], second: tuple[FloatArray, BoolArray]) -> tuple[Figure, ...]:
    ece = [expected_calibration_error(*each) for each in (first, second)]
    right = [correct.astype(float) for _, correct in (first, second)]
    ece_mark = mark(ece[1] - ece[0], ece_difference_interval(second, first))
    accuracy_mark = mark(float(np.mean(right[0] - right[1])), mean_interval(right[0] - right[1]))
    return (
        Figure("ece", "Calibration error (ECE)", ece[0], ece[1], _BETTER[ece_mark]),
        Figure("accuracy", "Accuracy", float(right[0].mean()), float(right[1].mean()), _BETTER[accuracy_mark]),
        Figure("confidence", "Mean confidence", float(first[0].mean()), float(second[0].mean()), ""),
    )


def _verdict(source: Source | None, n: int, unknown: int, figures: tuple[Figure, ...]) -> Verdict:
    if source is None:
        text = (
            "The jobs have no labelled nodes in common that could score both. Answer an audit of all unlabelled "
            "nodes for either of them."
        )
        return Verdict("comparison", "warn", "The jobs cannot be compared", text)
    ece, accuracy = figures[:2]
    text = (
        f"On the same {counted(n, f'{_NODES[source]} node')}{f', {unknown:,} of them unknown' if unknown else ''}, "
        f"the calibration error is {percent(ece.first)} against {percent(ece.second)}, "
        f"and the accuracy {percent(accuracy.first)} against {percent(accuracy.second)}."
    )
    if source == "cross-validation":
        text += " These labels hold no unknown node, and may not be typical; an audit compares the jobs on all nodes."
    winners = {figure.better for figure in figures} - {""}
    scope = " on the shared labels" if source == "cross-validation" else ""
    if len(winners) != 1:
        return Verdict(
            "comparison", "neutral", "Each job is better in one way" if winners else f"No clear difference{scope}", text
        )
    return Verdict("comparison", "neutral" if scope else "good", f"The {winners.pop()} job is better{scope}", text)


def _differences(first: Mapping[str, Any], second: Mapping[str, Any], prefix: str = "") -> Iterator[Difference]:
    """A setting that only one kind of job, or one release, has is no difference."""
    # Another preset or backbone brings nested settings that nobody chose.
    implied = (
        ("gerdq", "training") if any(first.get(name) != second.get(name) for name in ("preset", "backbone")) else ()
    )
    for name in (name for name in first if name in second and first[name] != second[name] and name not in implied):
        one, other = first[name], second[name]
        if isinstance(one, Mapping) and isinstance(other, Mapping) and one.keys() == other.keys():
            yield from _differences(one, other, f"{prefix}{name}: ")
        else:
            yield Difference(f"{prefix}{name}".replace("_", " "), _shown(one), _shown(other))


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, Mapping):
        value = [f"{name}={share}" for name, share in value.items()]
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value)) or "none"
    return "none" if value is None else str(value)


def _title(name: str, side: str, differences: tuple[Difference, ...]) -> str:
    return ": ".join([name, *(f"{each.what} {getattr(each, side)}" for each in differences[:1])])
