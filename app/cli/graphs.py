"""The commands for a server's graphs."""

import argparse
from itertools import islice
from pathlib import Path
from typing import Any

from app.cli import job_flags, upload_flags
from app.cli.command import Commands, add_client_command, connect, count
from app.cli.output import answer, table, tell, warn
from gerdq_core.base.quoting import abridged, listing, quoted
from gerdq_core.errors import InputError


def register(commands: Commands) -> None:
    parser = add_client_command(commands, "upload", upload)
    parser.add_argument("--name", default="", help="what to call the graph (default: the first file's name)")
    parser.add_argument("--dry-run", action="store_true", help="show how the columns are read, and store nothing")
    upload_flags.add_parts(parser)

    parser = add_client_command(commands, "upload-labels", upload_labels, "graph")
    parser.add_argument("file", type=Path, metavar="FILE", help="a table of id, label and optional split")
    parser.add_argument("--base", metavar="LABELS", help="add to this label set: its id, or `newest`")
    options = ("id_column", "label_column", "ignore_columns", "unlabelled_values", "header", "on_missing_node")
    upload_flags.add_options(parser, *options)

    add_client_command(commands, "labels", label_sets, "graph")
    parser = add_client_command(commands, "download-labels", download_labels, "graph", "labels")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a new .csv or .parquet file")
    add_client_command(commands, "delete-labels", delete_labels, "graph", "labels")

    parser = add_client_command(commands, "upload-scores", upload_scores, "graph")
    parser.add_argument("file", type=Path, metavar="FILE", help="a table of id and one column for each class")
    parser.add_argument("--kind", choices=job_flags.SCORE_KINDS, required=True, help="what the table holds")
    parser.add_argument("--positive-class", metavar="CLASS", help="the class of the table's one score column")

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
    for what, counts in (("Node", graph.node_types), ("Edge", graph.edge_types)):
        if counts:
            tell(f"{what} types: {abridged([f'{quoted(name)} {n:,}' for name, n in counts.items()], len(counts))}.")
    warn(graph.warnings)
    columns = ((column.file, column.name, column.role, column.detail) for column in graph.columns)
    answer(args, graph, *([graph.id] if graph.id else table(("file", "column", "read as", ""), columns)))


def upload_labels(args: argparse.Namespace) -> None:
    """Add a label set to a graph, and print its id.

    Without --base the set stands alone. Later jobs use it unless they name another.
    """
    with connect(args) as client:
        base = client.graph(args.graph).labels_id if args.base == "newest" else args.base
        file = upload_flags.readable(args.file)
        labels = client.upload_labels(args.graph, file, base=base, **upload_flags.options(args))
    tell(f"{labels.labelled:,} labels in {len(labels.classes):,} classes.")
    if changes := labels.changes:
        new = f" New classes: {listing(changes.new_classes)}." if changes.new_classes else ""
        tell(f"{changes.added:,} added, {changes.changed:,} changed, {changes.unchanged:,} as before.{new}")
    warn(labels.warnings)
    answer(args, labels, labels.id)


def label_sets(args: argparse.Namespace) -> None:
    """List a graph's label sets, newest first."""
    with connect(args) as client:
        found = list(client.label_sets(args.graph))
    rows = ((each.id, each.created_at, each.labelled, len(each.classes), each.base_id or "") for each in found)
    answer(args, found, *table(("id", "uploaded", "labelled", "classes", "extends"), rows))


def download_labels(args: argparse.Namespace) -> None:
    """Write a label set to a file."""
    if args.out.exists():
        raise InputError(f"The labels would replace {args.out}; give --out another name.")
    with connect(args) as client:
        file = client.save_labels(args.graph, args.labels, args.out)
    answer(args, {"file": str(file)}, str(file))


def delete_labels(args: argparse.Namespace) -> None:
    """Delete a label set that no job uses."""
    with connect(args) as client:
        client.delete_labels(args.graph, args.labels)
    answer(args, {"deleted": args.labels})


def upload_scores(args: argparse.Namespace) -> None:
    """Add your own model's scores to a graph, and print their id."""
    with connect(args) as client:
        file = upload_flags.readable(args.file)
        scores = client.upload_scores(args.graph, file, kind=args.kind, positive_class=args.positive_class)
    warn(scores.warnings)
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
