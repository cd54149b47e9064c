"""The jobs on a timeline: fitting on the past as it stood, and predicting each row as of its own time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.special import softmax

from gerdq_core import preflight, screening
from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.base.progress import Progress, within
from gerdq_core.base.quoting import listing, quoted
from gerdq_core.base.times import NO_TIME, newest, written
from gerdq_core.compute.runtime import pick_device
from gerdq_core.config import JobConfig, ScoreConfig, time_of
from gerdq_core.data.feature_names import source_of
from gerdq_core.data.findings import Findings, OpenWorld, Reweighting
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL, Labels, Supervision, Task, Truth
from gerdq_core.data.model_file import ModelFile
from gerdq_core.data.predictions import Predictions
from gerdq_core.data.spelling import respell
from gerdq_core.data.targets import Targets
from gerdq_core.data.timed_labels import TimedLabels
from gerdq_core.errors import InputError
from gerdq_core.pipeline.drift import DriftBaseline, measure_drift
from gerdq_core.pipeline.result import Result
from gerdq_core.pipeline.saving import model_file
from gerdq_core.reporting import build_report
from gerdq_core.timeline.forecaster import Forecaster
from gerdq_core.timeline.plan import WEIGHT, Plan
from gerdq_core.timeline.training import train
from gerdq_core.timeline.unrolling import Unroller
from gerdq_core.watching.correction import Correct

_NOTICEABLE = 0.03


@dataclass(frozen=True, eq=False)
class _Answered:
    """The asked `rows`, a prediction for each, its raw logits, and the multiplier [R] of each edge row's latest use."""

    rows: TimedLabels
    predictions: Predictions
    logits: FloatArray
    multiplier: FloatArray


@dataclass(frozen=True, eq=False)
class _Backtest:
    """Labelled `rows` with what was predicted as of their time.

    The `controls` and `candidates` are probabilities too.
    """

    rows: TimedLabels
    probs: FloatArray
    controls: dict[str, FloatArray]
    candidates: dict[str, FloatArray]


def fit(graph: Graph, labels: Labels, config: JobConfig, progress: Progress) -> tuple[Result, ModelFile]:
    task = preflight.check_gerdq(graph.size, labels, config, None)
    timed, classes, device = labels.timed, task.supervision.classes, pick_device(config.device)
    assert timed is not None
    targets = Targets.choose(graph, labels, config.target_types)
    target = _of_types(graph, targets.types)
    rows = replace(timed, y=task.supervision.y).take(
        np.flatnonzero((task.supervision.y != NO_LABEL) & target[timed.node])
    )
    rows = rows.take(np.lexsort((rows.node, rows.time)))
    if not len(rows):
        raise InputError(f"No node of type {listing(targets.types)} has a label; correct target_types.")

    progress("preparing features", 0)
    leaks = _leaking_columns(graph, rows, classes, target)
    unroller = Unroller.of(graph, labels, Plan.fit(screening.without(graph, [*leaks]), rows, classes, config.seed))
    prior = config.class_prior and np.array([config.class_prior[name] for name in classes]) / sum(
        config.class_prior.values()
    )
    marked = timed.take(task.supervision.unknown)
    trained = train(unroller, rows, marked, prior, config, device, within(progress, 0.05, 0.85))  # type: ignore[arg-type]

    progress("predicting", 0.85)
    known_until = int(np.maximum(rows.time, rows.known_at).max())
    asked = _asked(graph, _recoded(labels, classes), target, None, known_until)
    generation = np.where(
        asked.time >= known_until, len(trained.cuts), np.searchsorted(trained.cuts, asked.time, "right") - 1
    )
    answered = _answer(graph, unroller, asked, classes, target, trained.forecasters, generation, device, rows)
    backtest = _tested(answered) or _Backtest(
        rows.take(trained.held_out), trained.probs, {"raw": trained.raw}, trained.candidates
    )
    warnings = [f"The column {quoted(name)} was left out, because {reason}." for name, reason in leaks.items()]
    warnings += [
        *targets.warnings,
        *task.warnings,
        *_assumptions(graph, unroller.plan, generation, len(trained.cuts), known_until),
    ]
    methods = {"preset": config.preset, "backbone": trained.choice.choice, "reweighter": config.reweighter}
    methods |= {"calibrator": trained.calibrator, "device": device.type} | (
        {} if prior is None else {"class_mix": "prior"}
    )
    findings = Findings(
        _by_node(graph, answered),
        True,
        methods,
        reweighting=trained.reweighting,
        warnings=tuple(warnings),
        backbone=trained.choice,
        columns=trained.columns,
    )
    plan = unroller.plan
    names = (*plan.columns, *plan.dates, *(plan.encoder.names if plan.encoder else ()))
    state = trained.forecasters[-1].state() | DriftBaseline.of(findings.predictions).state()
    state["inputs/is_count"] = np.ones(len(names), bool)
    model = replace(model_file(graph, targets, config, findings, state, names), as_of=known_until)
    return _result(graph, answered, backtest, findings, config, rows.y), model


def score(
    graph: Graph, labels: Labels, file: ModelFile, config: ScoreConfig, progress: Progress, correct: Correct | None
) -> Result:
    """Predict the asked rows, or every target node. The labels from after the model's training period score it."""
    progress("preparing features", 0)
    forecaster, device = Forecaster.restore(file), pick_device(config.device)
    unroller, target, warnings = unroll(graph, labels, file, forecaster.plan)
    rows, as_of = _recoded(labels, file.classes), time_of(config.as_of)
    assert file.as_of is not None
    asked = _asked(graph, rows, target, as_of, file.as_of)
    later = rows.take(rows.labelled & (rows.time >= file.as_of) & (True if as_of is None else rows.known_at <= as_of))
    progress("predicting", 0.2)
    answered, tested = (
        _answer(graph, unroller, part, file.classes, target, [forecaster], np.zeros(len(part), int), device)
        for part in (asked, replace(later, is_test=later.labelled))
    )
    if early := int((asked.time < file.as_of).sum()):
        warnings += (
            f"{early:,} rows are as of a time before {written(file.as_of)}, and the model learned from labels up to "
            "then. They read no later event, but are no fair test of it.",
        )
    served = answered if correct is None else replace(answered, predictions=correct(answered.predictions))
    predictions, position = _by_node(graph, served), {node: k for k, node in enumerate(file.node_ids)}
    drift = measure_drift(
        DriftBaseline.restore(file), predictions, np.array([position.get(node, -1) for node in graph.node_ids])
    )
    summary = Reweighting(
        file.reweighting != "none",
        file.reweighting,
        0,
        "The fitted job's reweighting was applied.",
        file.uniform_multiplier,
    )
    findings = Findings(
        predictions, True, file.methods | {"device": device.type}, reweighting=summary, drift=drift, warnings=warnings
    )
    none = np.zeros((0, len(file.classes)))
    result = _result(
        graph, served, _tested(tested) or _Backtest(later, none, {}, {}), findings, file.job_config, later.y[:0]
    )
    return replace(result, uncorrected=answered.predictions)


def unroll(graph: Graph, labels: Labels, file: ModelFile, plan: Plan) -> tuple[Unroller, BoolArray, tuple[str, ...]]:
    """Read a graph by a model's plan, or refuse it. Also mark the nodes that get a class, and give warnings."""
    graph = graph.spelt_as(file.schema)
    if file.feature_names:
        preflight.check_score(graph.size, graph.feature_names, file, None)
    read = {source_of(name) for stream in plan.streams for name in stream.columns}
    absent = sorted(read - {*map(source_of, graph.edge_feature_names), *[WEIGHT] * bool((graph.weight != 1).any())})
    absent += ["time"] * (graph.edge_time is None) + ["type"] * (
        graph.edge_type is None and any(each.types for each in plan.streams)
    )
    if absent:
        raise InputError(
            f"The graph's edges lack columns that the model was fitted on: {listing(absent)}. "
            "Upload it with the same columns and options as before."
        )
    if plan.label_classes and (labels.timed is None or (labels.timed.known_at == NO_TIME).all()):
        raise InputError(
            "This model reads each node's earlier labels, and the graph has none with a time and known_at. "
            "Upload them with the graph, or score a version of the fitted one."
        )
    known = {name for stream in plan.streams for name in stream.types}
    unseen = [name for name in graph.edge_type_names if name not in known and all(each.types for each in plan.streams)]
    warnings = (f"The model never saw edges of type {listing(unseen)}, and did not read them.",) if unseen else ()
    labels = replace(labels, classes=tuple(respell(labels.classes, file.classes)))
    targets = Targets(file.target_types, file.left_out_types)
    return Unroller.of(graph, labels, plan), _of_types(graph, targets.types), warnings


def _of_types(graph: Graph, types: Sequence[str]) -> BoolArray:
    if graph.node_type is None or not types:
        return np.ones(len(graph.node_ids), bool)
    return np.isin(graph.node_type_names, types)[graph.node_type]


def _recoded(labels: Labels, classes: Sequence[str]) -> TimedLabels:
    """The rows under the model's classes. Of those with another label, only the ones that were asked stay."""
    if labels.timed is None:
        return TimedLabels.asking(np.zeros(0, np.int32), np.zeros(0, np.int64))
    rows = labels.timed.recoded(
        [classes.index(name) if name in classes else NO_LABEL for name in respell(labels.classes, classes)]
    )
    return rows.take(rows.labelled | labels.timed.asked)


def _leaking_columns(graph: Graph, rows: TimedLabels, classes: tuple[str, ...], target: BoolArray) -> dict[str, str]:
    """A node column that repeats each node's latest label was written after it."""
    y = np.full(len(graph.node_ids), NO_LABEL, np.int32)
    y[rows.node] = rows.y
    nodes = np.flatnonzero(y != NO_LABEL)
    # Nodes that came later have no label, and so are no fair comparison.
    older = target if graph.node_time is None else target & (graph.node_time <= rows.time.max())
    found = screening.leaking_columns(
        graph, Supervision(classes, y, nodes, nodes[:0], nodes[:0], False), nodes[:0], older
    )
    return {name: reason for name, reason in found.items() if name not in graph.dates}


def _asked(graph: Graph, rows: TimedLabels, target: BoolArray, as_of: int | None, least: int) -> TimedLabels:
    """The rows that ask. Without any, or with `as_of`, every target node that exists by then."""
    if as_of is None and rows.asked.any():
        return rows.take(rows.asked)
    time = max(newest(graph.edge_time, graph.node_time), least) if as_of is None else as_of
    nodes = np.flatnonzero(target & (True if graph.node_time is None else graph.node_time <= time))
    if not len(nodes):
        raise InputError(f"No node that gets a class had come to be by {written(time)}; give a later as_of.")
    return TimedLabels.asking(nodes, np.full(len(nodes), time))


def _answer(
    graph: Graph,
    unroller: Unroller,
    rows: TimedLabels,
    classes: tuple[str, ...],
    target: BoolArray,
    forecasters: Sequence[Forecaster],
    generation: IntArray,
    device: torch.device,
    past: TimedLabels | None = None,
) -> _Answered:
    """Predict each row with the forecaster of its `generation`, or for -1 by the class mix of the `past` by then."""
    (logits, probs), p_unknown = np.zeros((2, len(rows), len(classes))), np.zeros(len(rows))
    multiplier = np.ones(len(graph.source), np.float32)
    for number in np.unique(generation[generation >= 0]):
        chosen = np.flatnonzero(generation == number)
        chosen = chosen[np.argsort(rows.time[chosen], kind="stable")]
        for block, stars in unroller.in_blocks(rows.node[chosen], rows.time[chosen]):
            found, at = forecasters[number].predict(stars, device), chosen[block]
            logits[at], probs[at], p_unknown[at] = found.logits, found.probs, found.p_unknown
            multiplier[stars.row[stars.present]] = found.multiplier[stars.present]
    if past is not None and (early := generation < 0).any():
        known = np.maximum(past.time, past.known_at)
        counts = [np.searchsorted(np.sort(known[past.y == k]), rows.time[early], "right") for k in range(len(classes))]
        logits[early] = np.log(np.column_stack(counts) + 1)
        probs[early] = softmax(logits[early], axis=1)
    # The model has seen no label for a node of another type.
    p_unknown[~target[rows.node]] = 1
    return _Answered(rows, Predictions.unread(classes, probs, p_unknown, time=rows.time), logits, multiplier)


def _tested(answered: _Answered) -> _Backtest | None:
    chosen = np.flatnonzero(answered.rows.is_test & answered.rows.labelled)
    raw = {"raw": softmax(answered.logits[chosen], axis=1)}
    return _Backtest(answered.rows.take(chosen), answered.predictions.probs[chosen], raw, {}) if len(chosen) else None


def _by_node(graph: Graph, answered: _Answered) -> Predictions:
    """Each asked node's latest row. The other nodes get no class."""
    latest, order = np.full(len(graph.node_ids), -1), np.argsort(answered.rows.time, kind="stable")
    latest[answered.rows.node[order]] = order
    found = answered.predictions.take(latest)
    return replace(found, target=latest >= 0, p_unknown=found.p_unknown * (latest >= 0))


def _assumptions(graph: Graph, plan: Plan, generation: IntArray, last: int, known_until: int) -> list[str]:
    found = []
    if not plan.label_classes:
        found.append(
            "The labels do not say when each was learned, so none was read as an input, and the backtest takes each "
            f"to be known {plan.horizon / 86_400e6:.3g} days after its time. Add a column known_at to use them."
        )
    if columns := [name for name in dict.fromkeys((*plan.sources, *filter(None, [plan.pooled]))) if name != "type"]:
        found.append(
            f"Node columns carry no date, so {listing(columns)} are trusted to have been the same at every time. "
            "Send what changes as dated rows."
        )
    clocks = {each.name for each in graph.schema.edges if each.is_clock}
    if unread := [name for name in graph.edge_dates if name not in clocks]:
        found.append(
            f"The edges' other dates were not read, since they may have been written later: {listing(unread)}."
        )
    if early := int((generation < last).sum()):
        found.append(
            f"{early:,} asked rows are as of a time before {written(known_until)}, when the last label was learned. "
            "Each "
            f"was predicted by a model that knew only its own past, and {(generation < 0).sum():,} of them, being too "
            "early for any, by the class mix. A score job gives them the final model's predictions."
        )
    return found


def _result(
    graph: Graph, answered: _Answered, backtest: _Backtest, findings: Findings, config: JobConfig, trained: IntArray
) -> Result:
    """Report on the asked nodes, with the backtest's rows after them as held-out ones."""
    own, rows, count = findings.predictions, backtest.rows, len(graph.node_ids)
    held_out = np.arange(count + len(rows)) >= count
    given = np.r_[own.given, rows.y].astype(np.int32)

    def below(probs: FloatArray) -> FloatArray:
        return np.vstack([own.probs, probs])

    p_unknown, target = np.pad(own.p_unknown, (0, len(rows))), np.r_[own.classified, held_out[count:]]
    share = float(own.p_unknown[own.classified].mean())
    rows_of_edges = graph.edge_of_row >= 0
    pairs = (
        np.bincount(graph.edge_of_row[rows_of_edges], answered.multiplier[rows_of_edges])
        if (answered.multiplier != 1).any()
        else None
    )
    assert findings.reweighting
    padded = replace(
        findings,
        predictions=Predictions(
            own.classes, below(backtest.probs), p_unknown, held_out, given, held_out, target=target
        ),
        multiplier=None
        if pairs is None
        else (pairs / np.bincount(graph.edge_of_row[rows_of_edges])).astype(np.float32),
        reweighting=replace(findings.reweighting, lowered_share=float((answered.multiplier < 1).mean())),
        controls={name: below(probs) for name, probs in backtest.controls.items()},
        candidates={name: below(probs) for name, probs in backtest.candidates.items() if config.controls},
        open_world=OpenWorld(share > _NOTICEABLE, share, (0, min(1, 2 * share + 0.1)), 0)
        if config.open_world
        else None,
        row_nodes=rows.node,
        row_times=rows.time,
    )
    none = np.arange(0)
    supervision = Supervision(own.classes, trained, np.arange(len(trained)), none, none, False)
    report = build_report(graph, Task(supervision, Truth(none, none), ()), padded)
    return Result(
        graph,
        own,
        answered.multiplier,
        report,
        asked=(answered.rows.node, answered.predictions),
        backtest=(rows.node, backtest.probs, rows.y),
    )
