"""The flags that name a graph's files, and say how to read their columns."""

import argparse
import json
from pathlib import Path
from typing import Any

from app.cli import databases
from gerdq_core.errors import InputError

_PARTS = {
    "tables": "tables with foreign keys, or a table of events; each is named after its file",
    "nodes": "a table of id, optional label and split, and features; one file or several",
    "edges": "a table of source, target, optional weight and type, and features; one file or several",
    "features": "a matrix (.npy, .npz, .mtx) with one row for each row of --nodes",
    "labels": "a table of id, label and optional split; for a timeline also time and known_at",
    "graph": "instead of --nodes and --edges: one file with both, such as GraphML, GEXF, JSON, .npz or a zip",
    "files": "any of those, in any order; each one's part is told from its content",
}
_CHANGES = {
    "tables": "new rows of the tables that the graph was made from",
    "remove_labels": "a table of id; those nodes lose their labels",
    "nodes": "rows that are added, or that replace a node's by its id",
    "edges": "rows that are added",
    "features": _PARTS["features"],
    "labels": "labels that are added, or that replace a node's",
    "remove_nodes": "a table of id; their edges and labels go too",
    "remove_edges": "a table of source, target and optional type",
}


def _link(text: str) -> tuple[str, str]:
    column, equals, table = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write TABLE.COLUMN=TABLE, such as orders.buyer=customers, not {text!r}")
    return column, table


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
    "node_type_column": _ONE | {"help": "the column of node types"},
    "edge_type_column": _ONE | {"help": "the column of edge types"},
    "time_column": _ONE | {"help": "the column that dates an edge, a node's birth or a label"},
    "known_at_column": _ONE | {"help": "the column of when each label was learned"},
    "links": _MANY | {"type": _link, "metavar": "TABLE.COLUMN=TABLE", "help": "all the foreign keys of --tables"},
    "entity_columns": _MANY
    | {"nargs": "*", "help": "columns whose values are nodes without a table, such as a customer"},
    "feature_columns": _MANY | {"help": "the only node columns to use as features"},
    "number_columns": _MANY | {"help": "columns of measurements"},
    "category_columns": _MANY | {"help": "columns of categories, even if they are numbers"},
    "date_columns": _MANY | {"help": "columns of dates, even as serial numbers or Unix times"},
    "text_columns": _MANY | {"help": "columns of free text, whose words become features"},
    "ignore_columns": _MANY | {"help": "columns to leave out"},
    "unlabelled_values": _MANY
    | {"nargs": "*", "metavar": "LABEL", "help": "the labels that mean no label, beside a blank"},
    "directed": _SWITCH | {"help": "whether the two directions of a pair may get different multipliers"},
    "edge_layout": {
        "choices": ("auto", "edge_list", "adjacency_list", "adjacency_matrix", "sif"),
        "help": "how a text file or table holds its edges",
    },
    "header": _SWITCH | {"help": "whether the first row holds column names"},
    "decimal_comma": _SWITCH | {"help": "whether 1,234 is a little over 1"},
    "day_first": _SWITCH | {"help": "whether 01/02/2024 is in February"},
    "on_missing_node": {"choices": ("error", "drop", "add"), "help": "for an edge to a node that is not in --nodes"},
    "per_file": {"type": json.loads, "metavar": "JSON", "help": 'options for one file: {"a.csv": {"header": false}}'},
}


def add_parts(parser: argparse.ArgumentParser, writes: bool = False) -> None:
    _add_files(parser, _PARTS)
    databases.add_flags(parser, writes=writes)
    add_options(parser, *OPTIONS)


def add_changes(parser: argparse.ArgumentParser) -> None:
    _add_files(parser, _CHANGES)
    databases.add_flags(parser)
    add_options(parser, *(name for name in OPTIONS if name == "ignore_columns" or not name.endswith("_columns")))


def _add_files(parser: argparse.ArgumentParser, described: dict[str, str]) -> None:
    group = parser.add_argument_group("files")
    for part, text in described.items():
        group.add_argument(
            f"--{part.replace('_', '-')}", type=Path, nargs="+", action="extend", metavar="FILE", help=text
        )


def add_options(parser: argparse.ArgumentParser, *names: str) -> None:
    group = parser.add_argument_group("how to read the columns, where their names do not tell")
    for name in names:
        group.add_argument(f"--{name.replace('_', '-')}", **OPTIONS[name])


def parts(args: argparse.Namespace) -> dict[str, list[Path]]:
    if not (args.tables or args.edges or args.graph or args.files):
        raise InputError(
            "Give --tables, --database, --edges, --graph or --files. `gerdq example DIR` writes files to try."
        )
    return {part: list(map(readable, paths)) for part in _PARTS if (paths := getattr(args, part))}


def changes(args: argparse.Namespace) -> dict[str, list[Path]]:
    return {part: list(map(readable, paths)) for part in _CHANGES if (paths := getattr(args, part))}


def options(args: argparse.Namespace) -> dict[str, Any]:
    given = {name: value for name in OPTIONS if (value := getattr(args, name, None)) is not None}
    return given | ({"links": dict(given["links"])} if "links" in given else {})


def readable(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path} is not a regular file." if path.exists() else f"There is no file {path}.")
    return path
