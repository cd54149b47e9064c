"""The released commands and Python names. After an addition, record it: python -m tests.app.compatibility.interface

Each entry says what a caller may rely on. `required` marks what a caller must give; `choices` may grow.
"""

import argparse
import inspect
import json
import sys
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cached_property
from importlib import import_module
from pathlib import Path

import gerdq_core.client
from app.cli import build_parser
from app.cli.exit_codes import Exit

SNAPSHOT = Path(__file__).with_name("interface.json")
PACKAGES = ("", ".backbones.gcn", ".client", ".formats", ".guarantees", ".open_world", ".pipeline", ".reporting")
# What the docs show beyond those packages' `__all__`, and what their functions take and return.
OTHER_NAMES = {
    "config": "CalibrateConfig JobConfig ScoreConfig TrainingSettings",
    "edges": "Edges",
    "example": "planted write_example",
    "findings": "Drift Findings OpenWorld Reweighting",
    "graph": "Graph",
    "labels": "Labels Scores Split Supervision Task divide",
    "model": "Model",
    "notebook": "calibrate",
    "predictions": "Predictions",
    "pyg": "graph_of labels_of",
    "reporting.plots": "render",
    "result": "Result",
    "runtime": "use_threads",
}
# Users get these from the product and never make one, so a new field is no burden on them.
ONLY_RECEIVED = (gerdq_core.client.Results, Exception, Enum)


def current():
    table = dict(commands(build_parser())) | {f"exit code {code.name}": {"value": code.value} for code in Exit}
    names = {f"gerdq_core{package}": import_module(f"gerdq_core{package}").__all__ for package in PACKAGES}
    names |= {f"gerdq_core.{module}": listed.split() for module, listed in OTHER_NAMES.items()}
    for module, listed in names.items():
        for name in listed:
            table |= dict(python_name(f"{module}.{name}", getattr(import_module(module), name)))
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


def python_name(name, value):
    if not callable(value):
        yield name, {}
        return
    if not inspect.isclass(value):
        yield from function(name, value)
        return
    if is_dataclass(value) or issubclass(value, ONLY_RECEIVED):
        yield name, {}
    else:
        yield from function(name, value)
    ours = [base for base in value.__mro__ if base.__module__.startswith("gerdq_core")]
    for base in value.__mro__[1:-1] if issubclass(value, Exception) else ():
        yield f"{name} is a {base.__name__}", {}
    for field in fields(value) if is_dataclass(value) else ():
        yield f"{name}.{field.name}", {}
    for member in {member for base in ours for member in vars(base) if not member.startswith("_")}:
        if inspect.isfunction(found := getattr(value, member)) or inspect.ismethod(found):
            yield from function(f"{name}.{member}", found)
        elif isinstance(found, property | cached_property | Enum):
            yield f"{name}.{member}", {}


def function(name, value):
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
        changed = (key for key in before.keys() - {"choices", "required"} if entry.get(key, ...) != before[key])
        found += [f"{place} has another {key}" for key in changed]
    return found


if __name__ == "__main__":
    table = current()
    if SNAPSHOT.exists() and (broken := breaks(json.loads(SNAPSHOT.read_text()), table)):
        sys.exit("\n".join(["These changes would break released callers:", *broken]))
    lines = (f" {json.dumps(place)}: {json.dumps(entry)}" for place, entry in sorted(table.items()))
    SNAPSHOT.write_text("{\n" + ",\n".join(lines) + "\n}\n")
