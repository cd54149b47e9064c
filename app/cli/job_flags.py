"""The flags that set up a job, derived from its settings."""

import argparse
import json
from contextlib import suppress
from dataclasses import MISSING, fields
from typing import Any, get_args

from gerdq_core.base.settings import CheckedConfig
from gerdq_core.config import GerdqSettings, JobConfig, TrainingSettings
from gerdq_core.errors import InputError

SCORE_KINDS = ("logits", "log_probs", "probs")
_GROUPS = {"gerdq": GerdqSettings, "training": TrainingSettings}


def add_settings(parser: argparse.ArgumentParser, config: type[CheckedConfig]) -> None:
    group = parser.add_argument_group("settings")
    for field in fields(config):
        if field.default is MISSING:
            continue
        how: dict[str, Any]
        if isinstance(field.default, bool):
            how = {"action": argparse.BooleanOptionalAction}
        elif isinstance(field.default, tuple):
            how = {"nargs": "+", "action": "extend", "metavar": "NAME"}
        elif field.type == dict[str, float] | None:
            how = {"nargs": "+", "action": "extend", "type": _share, "metavar": "CLASS=SHARE"}
        elif field.type == str | None:
            how = {"metavar": "NAME"}
        else:
            how = {"type": type(field.default), "choices": get_args(field.type) or None}
        default = "none" if field.default in ((), None) else "on" if field.default is True else field.default
        description = f"{field.metadata.get('description') or ''} Default: {default}.".strip().replace("%", "%%")
        group.add_argument(f"--{field.name.replace('_', '-')}", help=description, **how)
    if config is JobConfig:
        names = ", ".join(f"{name}.{field.name}" for name, kind in _GROUPS.items() for field in fields(kind))
        description = f"A nested setting, such as gerdq.episodes=5; may be repeated. The names: {names}."
        group.add_argument("--set", type=_assignment, action="append", metavar="NAME=VALUE", help=description)


def settings(args: argparse.Namespace) -> dict[str, Any]:
    """Only what was given: the preset fills in the rest."""
    given = {field.name: value for field in fields(JobConfig) if (value := getattr(args, field.name, None)) is not None}
    if pairs := given.get("class_prior"):
        given["class_prior"] = dict(pairs)
        if len(given["class_prior"]) < len(pairs):
            raise InputError("--class-prior names a class twice; give each class one share.")
    for group, name, value in getattr(args, "set", None) or ():
        given.setdefault(group, {})[name] = value
    return given


def _share(text: str) -> tuple[str, float]:
    name, equals, share = text.rpartition("=")
    with suppress(ValueError):
        if equals:
            return name, float(share)
    raise argparse.ArgumentTypeError(f"write CLASS=SHARE, such as fraud=0.02, not {text!r}")


def _assignment(text: str) -> tuple[str, str, Any]:
    path, equals, value = text.partition("=")
    group, _, name = path.strip().partition(".")
    if group not in _GROUPS or not name or not equals:
        raise argparse.ArgumentTypeError(f"write gerdq.NAME=VALUE or training.NAME=VALUE, not {text!r}")
    for read in (int, float, json.loads):
        try:
            return group, name, read(value)
        except ValueError:
            continue
    return group, name, value.strip()
