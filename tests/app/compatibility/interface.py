"""The commands and the Python names that the user docs show. Nothing else is promised.

At a release, list what its docs add in `DOCUMENTED`, and record it: python -m tests.app.compatibility.interface
Each entry says what a caller may rely on. `required` marks what a caller must give; `choices` may grow, and a
list of values may come to be empty.
"""

import argparse
import inspect
import json
import sys
from dataclasses import fields, is_dataclass
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name

from app.cli import build_parser
from app.cli.exit_codes import Exit

SNAPSHOT = Path(__file__).with_name("interface.json")
ALL = "*"
# Names in `gerdq_core`, each with the members of the class, or the optional parameters of the function.
DOCUMENTED = {
    "GerdqError": "",
    "InputError": "",
    "ResourceError": "",
    "calibrate": ALL,
    "Model": "calibrate load online predict save",
    "Predictions": "classes confidence p_unknown predicted probs",
    "Predictor": "nbytes predict",
    "Result": "edge_rows edge_weight edge_weight_dict model multiplier node_rows predictions predictions_dict "
    "report save",
    "client.Client": ALL,
    "client.Results": ALL,
    "client.verify_webhook": ALL,
    **{f"client.{error}": "" for error in ("ApiError", "JobFailed", "Unreachable", "WaitTimeout")},
    **{f"client.{reply}": ALL for reply in ("Graph", "LabelSet", "ScoreSet", "Job", "NamedModel", "Predicted", "Node")},
    **{
        f"client.{reply}": ALL for reply in ("Audit", "AuditOutcome", "AuditProgress", "AuditSummary", "ReviewProgress")
    },
    "guarantees.Audit": "nodes",
    "guarantees.Evidence": "audits",
    "guarantees.Threshold": ALL,
    "guarantees.accepted_nodes": "",
    "guarantees.answer_audit": "",
    "guarantees.draw_audit": ALL,
    "guarantees.extend_audit": "",
    "guarantees.find_threshold": ALL,
    "guarantees.flag_unknown": "false_discovery_rate",
    "guarantees.prediction_sets": "coverage per_class",
    "reporting.Report": ALL,
    "reporting.plots.render": "format",
    "reporting.with_audit": "",
    "reporting.with_evidence": "",
}


def current():
    table = dict(commands(build_parser())) | {f"exit code {code.name}": {"value": code.value} for code in Exit}
    for name, shown in DOCUMENTED.items():
        value = resolve_name(f"gerdq_core.{name}")
        table |= dict((members if inspect.isclass(value) else function)(f"gerdq_core.{name}", value, shown))
    return json.loads(json.dumps(table, default=str))


def commands(parser, name="gerdq"):
    yield name, {}
    positions = [action for action in parser._actions if not action.option_strings]
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command, subparser in action.choices.items():
                yield from commands(subparser, f"{name} {command}")
        elif not isinstance(action, argparse._HelpAction | argparse._VersionAction):
            entry = {
                "values": 1 if action.nargs is None else action.nargs,
                "default": action.default,
                "choices": action.choices and list(action.choices),
                "required": action.required or None,
            }
            for flag in action.option_strings or [f"argument {positions.index(action) + 1}"]:
                yield f"{name}: {flag}", {key: value for key, value in entry.items() if value is not None}


def members(name, value, shown):
    # Users make a client, and only receive the others.
    yield from function(name, value) if value.__name__ == "Client" else [(name, {})]
    ours = [base for base in value.__mro__ if base.__module__.startswith("gerdq_core")]
    for base in ours[1:] if issubclass(value, Exception) else ():
        yield f"{name} is a {base.__name__}", {}
    data = {field.name for field in fields(value)} if is_dataclass(value) else set()
    for member in data | {member for base in ours for member in vars(base) if not member.startswith("_")}:
        if shown != ALL and member not in shown.split():
            continue
        if member in data or isinstance(found := getattr(value, member), property | cached_property):
            yield f"{name}.{member}", {}
        elif inspect.isfunction(found) or inspect.ismethod(found):
            yield from function(f"{name}.{member}", found)


def function(name, value, shown=ALL):
    yield name, {}
    parameters = [each for each in inspect.signature(value).parameters.values() if each.name != "self"]
    for position, parameter in enumerate(parameters):
        if parameter.kind is parameter.VAR_KEYWORD:
            yield f"{name}: any keyword", {}
            continue
        entry = {} if parameter.kind is parameter.KEYWORD_ONLY else {"position": position}
        if parameter.default is parameter.empty:
            entry["required"] = True
        else:
            entry["default"] = getattr(parameter.default, "__name__", parameter.default)
        if "required" in entry or shown == ALL or parameter.name in shown.split():
            yield f"{name}: {parameter.name}", entry


def breaks(released, now):
    """What a caller of `released` would trip over in `now`."""
    found = [f"{place} is gone" for place in released if place not in now]
    for place, entry in now.items():
        before = released.get(place)
        if entry.get("required") and not (before or {}).get("required") and place.partition(":")[0] in released:
            found.append(f"{place} is now required")
        if before is None:
            continue
        if "choices" in entry and not set(before.get("choices", [None])) <= set(entry["choices"]):
            found.append(f"{place} has lost a choice")
        if (before.get("values"), entry.get("values")) == ("+", "*"):
            before = before | {"values": "*"}
        changed = (key for key in before.keys() - {"choices", "required"} if entry.get(key, ...) != before[key])
        found += [f"{place} has another {key}" for key in changed]
    return found


if __name__ == "__main__":
    table = current()
    if SNAPSHOT.exists() and (broken := breaks(json.loads(SNAPSHOT.read_text()), table)):
        sys.exit("\n".join(["These changes would break released callers:", *broken]))
    lines = (f" {json.dumps(place)}: {json.dumps(entry)}" for place, entry in sorted(table.items()))
    SNAPSHOT.write_text("{\n" + ",\n".join(lines) + "\n}\n")
