"""The commands for a server's graphs."""

import argparse
from itertools import islice
from pathlib import Path
from typing import Any

from app.cli import job_flags, upload_flags
from app.cli.command import Commands, add_client_command, connect, count
from app.cli.output import answer, table, tell, warn


def register(commands: Commands) -> None:
    parser = add_client_command(commands, "upload", upload)
    parser.add_argument("--name", default="", help="what to call the graph (default: the first file's name)")
    parser.add_argument("--dry-run", action="store_true", help="show how the columns are read, and store nothing")
    upload_flags.add_parts(parser)

    parser = add_client_command(commands, "upload-labels", upload_labels, "graph")
    parser.add_argument("file", type=Path, metavar="FILE", help="a table of id, label and optional split")
    upload_flags.add_options(parser, "id_column", "label_column", "ignore_columns", "header", "on_missing_node")

    parser = add_client_command(commands, "upload-scores", upload_scores, "graph")
    parser.add_argument("file", type=Path, metavar="FILE", help="a table of id and one column for each class")
    parser.add_argument("--kind", choices=job_flags.SCORE_KINDS, required=True, help="what the table holds")

    parser = add_client_command(commands, "graphs", graphs)
    parser.add_argument("--limit", type=count, default=50, help="the most to list (default: %(default)s)")
    add_client_command(commands, "delete-graph", delete_graph, "graph")


def upload(args: argparse.Namespace) -> None:
    """Upload a graph, and print its id."""
    request: dict[str, Any] = upload_flags.parts(args) | upload_flags.options(args)
    with connect(args) as client:
        graph = client.upload(name=args.name, dry_run=args.dry_run, **request)
    tell(
        f"{graph.nodes:,} nodes, {graph.edges:,} edge rows, {graph.features:,} features, "
        f"{graph.labelled:,} labels in {len(graph.classes):,} classes."
    )
    warn(graph.warnings)
    columns = ((column.file, column.name, column.role, column.detail) for column in graph.columns)
    answer(args, graph, *([graph.id] if graph.id else table(("file", "column", "read as", ""), columns)))


def upload_labels(args: argparse.Namespace) -> None:
    """Add a label set to a graph, and print its id.

    The set stands alone, and later jobs use it unless they name another.
    """
    with connect(args) as client:
        labels = client.upload_labels(args.graph, upload_flags.readable(args.file), **upload_flags.options(args))
    tell(f"{labels.labelled:,} labels in {len(labels.classes):,} classes.")
    answer(args, labels, labels.id)


def upload_scores(args: argparse.Namespace) -> None:
    """Add your own model's scores to a graph, and print their id."""
    with connect(args) as client:
        scores = client.upload_scores(args.graph, upload_flags.readable(args.file), kind=args.kind)
    answer(args, scores, scores.id)


def graphs(args: argparse.Namespace) -> None:
    """List the graphs, newest first."""
    with connect(args) as client:
        found = list(islice(client.graphs(), args.limit))
    rows = ((each.id, each.created_at, each.nodes, each.edges, each.labelled, each.name) for each in found)
    answer(args, found, *table(("id", "uploaded", "nodes", "edges", "labelled", "name"), rows))


def delete_graph(args: argparse.Namespace) -> None:
    """Delete a graph with its labels, scores and jobs."""
    with connect(args) as client:
        client.delete_graph(args.graph)
    answer(args, {"deleted": args.graph})
