"""The flags that name a graph's files, and say how to read their columns."""

import argparse
from pathlib import Path
from typing import Any

from gerdq_core.errors import InputError

_PARTS = {
    "nodes": "a table of id, optional label and split, and features; one file or several",
    "edges": "a table of source, target and optional weight; one file or several",
    "features": "a matrix (.npy, .npz, .mtx) with one row for each row of --nodes",
    "labels": "a table of id, label and optional split",
    "graph": "instead of --nodes and --edges: one .npz, GraphML or GML file",
}
_ONE: dict[str, Any] = {"metavar": "NAME"}
_MANY: dict[str, Any] = {"metavar": "NAME", "nargs": "+", "action": "extend"}
_SWITCH: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
# `formats.Options` is not asked for these, because importing it would slow every command's start.
OPTIONS: dict[str, dict[str, Any]] = {
    "id_column": _ONE | {"help": "the column of node ids"},
    "label_column": _ONE | {"help": "the column of classes"},
    "source_column": _ONE | {"help": "the column of each edge's first node"},
    "target_column": _ONE | {"help": "the column of each edge's second node"},
    "weight_column": _ONE | {"help": "the column of edge weights"},
    "feature_columns": _MANY | {"help": "the only columns to use as features"},
    "text_columns": _MANY | {"help": "columns of free text, whose words become features"},
    "ignore_columns": _MANY | {"help": "columns to leave out"},
    "header": _SWITCH | {"help": "whether the first row holds column names"},
    "decimal_comma": _SWITCH | {"help": "whether 1,234 is a little over 1"},
    "on_missing_node": {"choices": ("error", "drop", "add"), "help": "for an edge to a node that is not in --nodes"},
}


def add_parts(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("files")
    for part, description in _PARTS.items():
        group.add_argument(f"--{part}", type=Path, nargs="+", action="extend", metavar="FILE", help=description)
    add_options(parser, *OPTIONS)


def add_options(parser: argparse.ArgumentParser, *names: str) -> None:
    group = parser.add_argument_group("how to read the columns, where their names do not tell")
    for name in names:
        group.add_argument(f"--{name.replace('_', '-')}", **OPTIONS[name])


def parts(args: argparse.Namespace) -> dict[str, list[Path]]:
    if not (args.edges or args.graph):
        raise InputError("Give --edges, or --graph. `gerdq example DIR` writes files to try.")
    return {part: list(map(readable, paths)) for part in _PARTS if (paths := getattr(args, part))}


def options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in OPTIONS if (value := getattr(args, name, None)) is not None}


def readable(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path} is not a regular file." if path.exists() else f"There is no file {path}.")
    return path
