"""The report's findings in plain words, each with its tone. The page, `report.html` and the commands only show them."""

from collections.abc import Iterator

from gerdq_core.base.quoting import listing, quoted
from gerdq_core.guarantees.wording import Tone, counted, level, percent, span
from gerdq_core.reporting import measured
from gerdq_core.reporting.report import SCORED_ON, AuditReport, ClassRow, Report, UnknownCount, Verdict

_LARGE_GAP = 0.05
_MOST_NEW_CLASSES = 5
_MOST_COLUMNS = 3
_FEW = 10
_MOSTLY = 0.8


def verdicts(report: Report) -> tuple[Verdict, ...]:
    """What a reader in a hurry needs, the most pressing first."""
    found = (
        _labels(report),
        _drift(report),
        *_new_classes(report),
        unknown(report),
        _acceptance(report),
        _classes(report),
        _audit(report.audit) if report.audit else None,
        _all_nodes(report),
        _calibration(report),
        _segment(report),
        _base_rates(report),
        _reweighting(report),
        Verdict("backbone", "neutral", "Choice of model", report.backbone.verdict) if report.backbone else None,
        _columns(report),
    )
    return tuple(verdict for verdict in found if verdict and verdict.text)


def pool(report: Report) -> str:
    """Which nodes the accepted counts are of."""
    counted_nodes, rest = report.acceptance.nodes, report.graph.nodes - report.acceptance.nodes
    if not rest:
        return f"Counts are of all {counted(counted_nodes, 'node')}."
    if report.evaluated_on == "backtest":
        return f"Counts are of the {counted(counted_nodes, 'node')} that were asked about, each as of its latest time."
    labelled = "had a label when the model was fitted" if report.drift else "had their label used"
    why = labelled if rest == report.graph.labelled else f"{labelled}, or are of a type that gets no class"
    return f"Counts are of {counted(counted_nodes, 'node')}. The other {rest:,} in the predictions {why}."


def is_overconfident(audit: AuditReport) -> bool:
    metrics = audit.metrics
    return metrics.accuracy_interval[1] < metrics.confidence and metrics.confidence - metrics.accuracy > _LARGE_GAP


def unknown(report: Report) -> Verdict:
    found = report.open_world
    if found.measured:
        return _measured_unknown(report, found.measured)
    if found.test_unknown and not found.detected:
        job = "did not find them" if found.estimated else "did not look for them"
        text = f"Unknown nodes exist: the test labels hold {found.test_unknown:,}. This job {job}"
        return Verdict("unknown", "bad", "Unknown nodes exist", f"{text}, so its confidence is too high.")
    if not found.estimated:
        text = "This job did not look for unknown nodes: its confidence holds only if every node is of a known class."
        return Verdict("unknown", "neutral", "Unknown nodes were not estimated", text)
    if found.is_unsupported or found.is_vague:
        text = "These labels cannot tell how many nodes are of no known class."
        if found.detected:
            text += f" About {found.unknown_share:.0%} of the unlabelled nodes stand clearly apart, and more may be."
        return Verdict("unknown", "warn", "The unknown share is not known", text)
    basis = f", going by {counted(found.random_labels, 'random label')}" if found.anchored else ""
    if not found.detected:
        text = f"There is no sign of nodes outside the known classes{basis}."
        most = f"{found.unknown_share_interval[1]:.0%}"
        missed = (
            f"Up to {most} could be missed."
            if basis
            else f"Any that look like known ones would be missed. They may be up to {most}; an audit counts them."
        )
        return Verdict("unknown", "good" if basis else "neutral", "No sign of unknown nodes", f"{text} {missed}")
    low, high = found.unknown_share_interval
    text = f"About {found.unknown_share:.0%} of the unlabelled nodes look like none of the known classes"
    return Verdict("unknown", "warn", "Some nodes look unknown", f"{text} (plausibly {low:.0%} to {high:.0%}){basis}.")


def frame_of(count: UnknownCount) -> str:
    if count.min_confidence:
        return f"the nodes with a confidence of {count.min_confidence:g} or more"
    return "the unlabelled nodes" if count.covers == 1 else "the nodes that the sample was drawn from"


def _measured_unknown(report: Report, count: UnknownCount) -> Verdict:
    source = "An audit" if count.source == "audit" else "The random sample"
    text = (
        f"{source} found {count.unknown or 'none'} of its {counted(count.n, 'node')} to be of no known class: "
        f"{percent(count.share)} of {frame_of(count)} ({span(count.interval)})."
    )
    if not measured.is_far_off(count):
        headline = "Some nodes are unknown" if count.unknown else "No unknown node was found"
        return Verdict("unknown", "warn" if count.unknown else "neutral", headline, text)
    way = "more" if count.share > count.expected else "fewer"
    allowed = "estimated" if report.open_world.estimated and not report.open_world.is_unsupported else "allowed for"
    text += f" That is {way} than the job {allowed}, so its confidence is too {'high' if way == 'more' else 'low'}" + (
        ": run it again with the audit's answers." if count.source == "audit" else "."
    )
    return Verdict("unknown", "bad", f"{way.capitalize()} unknown nodes than {allowed}", text)


def _labels(report: Report) -> Verdict | None:
    found = report.open_world
    if not found.is_unsupported:
        return None
    remedy = "an audit has labelled a random sample, so run the job again with its answers"
    if report.random_sample:
        lack = "speak for only a part of the graph" if found.sample and found.sample.covers < 1 else "do not suffice"
        few = f" (the {found.random_labels:,} given {lack})" if found.random_labels else ""
        remedy = f"to settle it, label an audit of {report.random_sample.size} random nodes{few} and run the job again"
    text = f"The labels look selected, not random, so the estimates may be far off: {remedy}."
    signs = (f"{sign[:1].upper()}{sign[1:].rstrip('.')}." for sign in found.selection_signs)
    return Verdict("labels", "warn", "The labels look selected", " ".join((text, *signs)))


def _drift(report: Report) -> Verdict | None:
    if (drift := report.drift) is None:
        return None
    if drift.retrain:
        return Verdict("drift", "bad" if report.estimated_drift else "warn", "Retrain", drift.verdict)
    tone: Tone = "neutral" if measured.doubt(report.open_world) else "good"
    return Verdict("drift", tone, "No drift was found", drift.verdict)


def _new_classes(report: Report) -> Iterator[Verdict]:
    for row in sorted((row for row in report.classes if row.added), key=lambda row: -row.labelled)[:_MOST_NEW_CLASSES]:
        checked = (
            "" if row.held_out_recall is None else f"recognises {row.held_out_recall:.0%} of them when held out, and "
        )
        text = (
            f"The new class {quoted(row.name)} was {'' if row.learned else 'not '}learned from its "
            f"{counted(row.labelled, 'label')}: the model {checked}finds {counted(row.found, 'more node')} of it "
            f"with a confidence of 0.5 or more."
        )
        if row.learned:
            yield Verdict(
                "new_classes", "good", "The new class was learned", f"{text} An audit shows how many it misses."
            )
        else:
            yield Verdict("new_classes", "warn", "The new class was not learned", f"{text} Label more of its nodes.")


def _acceptance(report: Report) -> Verdict:
    target = report.acceptance.target
    precision, kind = (
        level(target.precision),
        "unlabelled nodes"
        if report.acceptance.nodes < report.graph.nodes - report.graph.labelled + 1 <= report.graph.nodes
        else "nodes",
    )
    nodes = f"{target.accepted:,} of the {report.acceptance.nodes:,} {kind} ({percent(target.coverage)})"
    offer = f"{nodes} can be accepted automatically at {precision} precision: those with {target.rule}."
    expects = f"The model expects {precision} precision on {nodes}, those with {target.rule}"
    plan = target.next_audit
    source = f" with a confidence of {plan.min_confidence} or more" if plan and plan.min_confidence else ""
    advice = f" A new audit of {plan.size:,} nodes{source} is likely to prove a threshold." if plan else ""
    if target.certified:
        text = f"{offer} An audit has proven this, with probability {level(1 - target.total_delta)}."
        if target.attempts > 1:
            text += f" That counts all {target.attempts} audits that tried."
        if target.contradiction:
            text += f" But outside that audit, {target.contradiction}."
    elif target.threshold is None:
        text = f"No node is confident enough to be accepted automatically at {precision} precision."
    elif target.contradiction:
        text = f"Do not accept nodes automatically yet. {expects}, but {target.contradiction}."
    elif target.basis == "doubtful":
        text = f"Accept nodes automatically only after an audit. {expects}, but that estimate is doubtful."
    elif target.proven_by:
        text = f"{offer} This is estimated; another audit of this job has proven a threshold, and can be chosen."
    elif report.audit and report.audit.missing:
        text = (
            f"{offer} This is estimated, not proven: the audit still lacks {counted(report.audit.missing, 'answer')}."
        )
    elif target.can_extend:
        text = f"{offer} This is estimated, not proven: the audit fell short, and can be extended."
    else:
        text = f"{offer} This is estimated, not proven{': the audit fell short' if report.audit else ''}.{advice}"
    if target.basis in ("proven", "estimated"):
        text += _hidden_class(report)
    if report.drift and target.threshold is not None and report.acceptance.nodes < report.graph.nodes:
        text += f" {report.acceptance.pool}"
    return Verdict("acceptance", target.tone, target.headline, text)


def _hidden_class(report: Report) -> str:
    """A precision over all classes can be met while most of a rare one is cleared as another."""
    rare = (row for row in report.classes if row.scored >= _FEW and row.scored < row.n / (2 * len(report.classes)))
    row = min(rare, key=lambda row: row.accuracy or 0, default=None)
    if row is None or row.accuracy is None or row.accuracy >= _MOSTLY:
        return ""
    return (
        f" That is an average over all classes: {1 - row.accuracy:.0%} of the rare class {quoted(row.name)} is "
        "predicted as another, so set a threshold for that class if it matters."
    )


def _classes(report: Report) -> Verdict | None:
    # Two classes are off together, and the rarer is the one that people act on.
    off = sorted((row for row in report.classes if row.off), key=lambda row: row.mean_probability or 0)
    if not off:
        return None
    others = f" Also off: {listing([row.name for row in off[1:]])}." if off[1:] and len(report.classes) > 2 else ""
    return Verdict("classes", "bad", "A class's probability is off", _miss(report, off[0]) + others)


def _miss(report: Report, row: ClassRow) -> str:
    audited = row.audited and row.audited.miss
    miss, kind = (audited, "audited") if audited else (row.miss, SCORED_ON[report.evaluated_on or "test"])
    assert miss
    band = f" given {miss.band[0]:g} to {miss.band[1]:g}" if miss.band else ""
    return (
        f"The probability of {quoted(row.name)} is clearly too {'high' if miss.stated > miss.found else 'low'}: "
        f"it averages {percent(miss.stated)} on {counted(miss.n, f'{kind} node')}{band}, "
        f"but {percent(miss.found)} of them are of that class ({span(miss.interval)})."
    )


def _audit(audit: AuditReport) -> Verdict:
    metrics = audit.metrics
    source = f" with a confidence of {metrics.min_confidence:g} or more" if metrics.min_confidence else ""
    answered = f" of the {metrics.n:,} answered" if metrics.n < audit.n else ""
    text = (
        f"In an audit of {counted(audit.n, 'random node')}{source}, {percent(metrics.accuracy)}{answered} were right "
        f"({span(metrics.accuracy_interval)}), where confidence promised {percent(metrics.confidence)}; "
        f"of no known class: {metrics.unknown:,}."
    )
    if is_overconfident(audit):
        return Verdict("audit", "bad", "The audit found the confidence too high", text)
    return Verdict("audit", "neutral", "The audit is unfinished" if audit.missing else "What the audit found", text)


def _all_nodes(report: Report) -> Verdict | None:
    metrics = report.open_world.metrics
    if metrics is None or metrics.evaluated_on != "test":
        return None
    before = "" if metrics.before.ece == metrics.ece else f", against {percent(metrics.before.ece)} without p_unknown"
    text = (
        f"Over all {metrics.n:,} test nodes, {metrics.unknown:,} of them unknown, "
        f"the calibration error is {percent(metrics.ece)}{before}."
    )
    return Verdict("all_nodes", "bad" if metrics.ece_interval[0] > _LARGE_GAP else "neutral", "Over all nodes", text)


def _calibration(report: Report) -> Verdict | None:
    metrics = report.metrics
    if metrics is None or report.evaluated_on is None:
        text = "No label was left to score the predictions with; an audit can measure them."
        return None if report.audit else Verdict("calibration", "neutral", "Not measured", text)
    raw = report.comparison.get("raw")
    before = f", against {percent(raw.ece)} for the raw model" if raw and raw.ece != metrics.ece else ""
    text = (
        f"On {counted(metrics.n, f'known-class {SCORED_ON[report.evaluated_on]} node')}, accuracy is "
        f"{percent(metrics.accuracy)} and the calibration error (ECE) is {percent(metrics.ece)}{before}."
    )
    if not report.typical:
        text += " These labels are not typical of the graph, so the figures say little about the other nodes."
        return Verdict("calibration", "neutral", "Measured on labels that are not typical", text)
    within = metrics.ece <= metrics.ece_floor_95
    text += (
        f" That is {'no more' if within else 'more'} than chance alone gives a perfectly calibrated model on this "
        f"many nodes (up to {percent(metrics.ece_floor_95)})."
    )
    if not within:
        return Verdict("calibration", "warn", "Not fully calibrated on known classes", text)
    overruled = any(row.off for row in report.classes) or (report.audit and is_overconfident(report.audit))
    unsure = overruled or report.evaluated_on == "validation" or measured.doubt(report.open_world)
    return Verdict("calibration", "neutral" if unsure else "good", "Calibration on known classes", text)


def _segment(report: Report) -> Verdict | None:
    if (row := report.worst_segment) is None:
        return None
    what = (
        f"were {quoted(min(report.classes, key=lambda each: each.scored).name)}"
        if len(report.classes) == 2
        else "were right"
    )
    text = (
        f"Where {quoted(row.column)} is {quoted(row.value) if row.value else 'blank'}, {percent(row.observed / row.n)} "
        f"of {counted(row.n, 'node')} {what} ({span(row.interval)}), and the model expected "
        f"{percent(row.expected / row.n)}."
    )
    return Verdict("segment", "warn", "One segment is off", text)


def _base_rates(report: Report) -> Verdict | None:
    text = "The probabilities follow the base rates that you gave, and not the class mix of the labels."
    return (
        Verdict("base_rates", "neutral", "Your base rates were applied", text)
        if report.methods.get("class_mix") == "prior"
        else None
    )


def _reweighting(report: Report) -> Verdict | None:
    if (found := report.reweighting) is None:
        return None
    if found.choice == "learned" and not found.lowered_share:
        return Verdict(
            "reweighting", "neutral", "The weights did nothing", "The weights did nothing: every multiplier is 1."
        )
    marks = {name: row["nll"] for name, row in report.marks.items() if name in ("temperature", "uniform", "shuffled")}
    if found.applied and marks.get("temperature") == "worse":
        return Verdict("reweighting", "bad", "The weights made it worse", found.verdict)
    # The controls are GCNs, so they say nothing of predictions that no GCN had a part in.
    used = report.backbone is None or "gcn" in report.backbone.choice.split("+")
    if found.choice == "learned" and marks.get("temperature") == "better" and used and report.drift is None:
        if marks.get("uniform") == "better" and "worse" not in marks.values():
            return Verdict("reweighting", "good", "The learned weights help", found.verdict)
        return Verdict("reweighting", "neutral", "Lower weights help; the policy's part is unproven", found.verdict)
    return Verdict("reweighting", "neutral", "Edge weights", found.verdict)


def _columns(report: Report) -> Verdict | None:
    named = ", ".join(f"{quoted(each.name)} ({each.importance:.0%})" for each in report.columns[:_MOST_COLUMNS])
    text = f"The columns that mattered most to the model's trees: {named}."
    return Verdict("columns", "neutral", "What mattered", text) if named else None
