"""The report's opening: whether the model may be trusted, in plain words, and the one thing to do next."""

from gerdq_core.base.quoting import quoted
from gerdq_core.guarantees.wording import percent
from gerdq_core.reporting import measured, verdicts
from gerdq_core.reporting.report import ClassRow, Headline, Report

_RARE = 0.5
"""A class is rare with less than this part of an even share."""
_USEFUL_AUROC = 0.6
_MORE_LABELS = "Add labels, or columns and edges that bear on the outcome, and train again."


def headline(report: Report) -> Headline:
    metrics, scored = report.metrics, [row for row in report.classes if row.scored]
    audit = "Label a random sample of the nodes (an audit) to measure it."
    if report.audit and verdicts.is_overconfident(report.audit):
        found = report.audit.metrics
        text = (
            f"In an audit, {percent(found.accuracy)} were right where the model promised {percent(found.confidence)}."
        )
        return Headline(
            "bad", "Do not trust this model's confidence", text, "Train again with the audit's answers.", "retrain"
        )
    if report.drift and report.drift.retrain:
        return Headline(
            "warn",
            "This model may no longer fit the data",
            report.drift.verdict,
            "Train again on this graph.",
            "retrain",
        )
    if metrics is None or not scored:
        return Headline(
            "neutral", "These predictions have not been checked", "No label was left to check them on.", audit, "audit"
        )
    commonest, rare = max(scored, key=lambda row: row.scored), _rare(scored, metrics.n)
    guess, name = commonest.scored / metrics.n, rare.name if rare else None
    text = (
        f"It is right {percent(metrics.accuracy)} of the time, where always guessing {quoted(commonest.name)} is right "
        f"{percent(guess)} of the time."
    )
    ranks = rare is not None and (rare.auroc or 0) >= _USEFUL_AUROC
    if rare:
        text = (
            f"It finds {rare.accuracy or 0:.0%} of the {rare.scored:,} checked nodes of class {quoted(rare.name)}. "
            f"{text}"
        )
    if rare and not rare.accuracy and not ranks:
        return Headline("bad", f"This model finds no {quoted(rare.name)}", text, _MORE_LABELS, "label", name)
    if (rare and not rare.accuracy) or metrics.accuracy_interval[0] <= guess:
        row = rare or min(scored, key=lambda row: row.scored)
        if (row.auroc or 0) < _USEFUL_AUROC or row.scored < 10:
            return Headline("bad", "This model is no better than guessing", text, _MORE_LABELS, "label", name)
        step = f"Work down the list of the likeliest {quoted(row.name)}, and do not go by the predicted class."
        return Headline(
            "warn", f"Use this model to rank {quoted(row.name)}, not to decide", text, step, "worklist", row.name
        )
    if bad := next((each for each in report.verdicts if each.tone == "bad" and each.topic != "reweighting"), None):
        return Headline(
            "warn", "Better than guessing, but its probabilities are off", f"{text} {bad.text}", audit, "audit", name
        )
    if measured.doubt(report.open_world) or not report.typical:
        text += " But the labels may not be typical of the other nodes."
        return Headline("warn", "Good on the labels, and unproven on the other nodes", text, audit, "audit", name)
    if report.open_world.detected:
        text += f" About {report.open_world.unknown_share:.0%} of the other nodes look like none of the classes."
        step = "Review the nodes that look unknown, and name their class."
        return Headline(
            "warn", "Useful, but some nodes are of a kind that it does not know", text, step, "review", name
        )
    if report.acceptance.target.certified:
        step = "Give the model a name, so that it can be served and watched."
        return Headline("good", "This model can be trusted, as an audit has shown", text, step, "serve", name)
    if rare:
        step = f"Work down the list of the likeliest {quoted(rare.name)}."
        return Headline(
            "good", f"This model finds {quoted(rare.name)} better than guessing", text, step, "worklist", name
        )
    return Headline(
        "good",
        "This model is clearly better than guessing",
        text,
        "Audit a sample before you accept nodes unseen.",
        "audit",
    )


def _rare(scored: list[ClassRow], n: int) -> ClassRow | None:
    rarest = min(scored, key=lambda row: row.scored)
    return rarest if rarest.scored < _RARE * n / len(scored) and len(scored) <= 5 else None
