"""The commands for a server's graphs."""

import argparse
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from app.cli import databases, job_flags, naming, upload_flags
from app.cli.command import Commands, add_client_command, connect, count
from app.cli.output import answer, table, tell, warn
from gerdq_core.base.quoting import abridged, listing, quoted
from gerdq_core.errors import InputError

if TYPE_CHECKING:
    from gerdq_core.client import Graph


def register(commands: Commands) -> None:
    parser = add_client_command(commands, "upload", upload)
    naming.add_flags(parser, "what to call the graph (default: the first file's name)", "a tag to find it by")
    parser.set_defaults(name="")
    parser.add_argument("--dry-run", action="store_true", help="show how the columns are read, and store nothing")
    parser.add_argument("--like", metavar="GRAPH", help="read the columns as those of the graph with this id")
    _add_key(parser)
    upload_flags.add_parts(parser)

    parser = add_client_command(commands, "upload-version", upload_version, "graph")
    naming.add_flags(parser, "what to call the version (default: the parent's name)", "a tag to find it by")
    parser.add_argument("--dry-run", action="store_true", help="say what would change, and store nothing")
    _add_key(parser)
    upload_flags.add_changes(parser)
    add_client_command(commands, "versions", versions, "graph")

    parser = add_client_command(commands, "upload-labels", upload_labels, "graph")
    parser.add_argument("file", type=Path, metavar="FILE", help="a table of id, label and optional split")
    parser.add_argument("--base", metavar="LABELS", help="add to this label set: its id, or `newest`")
    parser.add_argument("--replace", action="store_true", help="store it even if it drops labels of the newest set")
    options = ("id_column", "label_column", "ignore_columns", "unlabelled_values", "header", "on_missing_node")
    upload_flags.add_options(parser, *options, "time_column", "known_at_column", "day_first")
    _add_key(parser)

    add_client_command(commands, "labels", label_sets, "graph")
    parser = add_client_command(commands, "download-labels", download_labels, "graph", "labels")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a new .csv or .parquet file")
    add_client_command(commands, "delete-labels", delete_labels, "graph", "labels")

    parser = add_client_command(commands, "upload-scores", upload_scores, "graph")
    parser.add_argument("file", type=Path, metavar="FILE", help="a table of id and one column for each class")
    parser.add_argument("--kind", choices=job_flags.SCORE_KINDS, required=True, help="what the table holds")
    parser.add_argument("--positive-class", metavar="CLASS", help="the class of the table's one score column")
    _add_key(parser)

    parser = add_client_command(commands, "graphs", graphs)
    parser.add_argument("--limit", type=count, default=50, help="the most to list (default: %(default)s)")
    naming.add_filters(parser)
    parser.add_argument("--ids", action="store_true", help="print only their ids")
    naming.add_changes(add_client_command(commands, "rename-graph", rename_graph, "graph"))
    add_client_command(commands, "delete-graph", delete_graph, "graph")


def _add_key(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--idempotency-key", metavar="KEY", help="a repeat with the same key gives the first upload")


def upload(args: argparse.Namespace) -> None:
    """Upload a graph, and print its id."""
    with databases.as_files(args, with_links=not args.like), connect(args) as client:
        request: dict[str, Any] = upload_flags.parts(args) | upload_flags.options(args) | naming.given(args)
        graph = client.upload(dry_run=args.dry_run, like=args.like, idempotency_key=args.idempotency_key, **request)
    if args.files:
        tell(*(f"{file.name} was read as {file.part}." for file in graph.files))
    _describe(graph)
    columns = ((column.file, column.name, column.role, column.detail) for column in graph.columns)
    answer(args, graph, *([graph.id] if graph.id else table(("file", "column", "read as", ""), columns)))


def upload_version(args: argparse.Namespace) -> None:
    """Make a new graph from a stored one and what changed, and print its id."""
    with databases.as_files(args, with_links=False), connect(args) as client:
        request: dict[str, Any] = upload_flags.changes(args) | upload_flags.options(args) | naming.given(args)
        graph = client.upload_version(args.graph, dry_run=args.dry_run, idempotency_key=args.idempotency_key, **request)
    tell(f"Version {graph.version}: {_changes(graph)}.")
    _describe(graph)
    answer(args, graph, *filter(None, [graph.id]))


def versions(args: argparse.Namespace) -> None:
    """List the graphs that come from the same first upload, newest first."""
    with connect(args) as client:
        found = list(client.versions(args.graph))
    rows = ((each.id, each.created_at, each.version, each.parent_id, _changes(each)) for each in found)
    answer(args, found, *table(("id", "uploaded", "version", "parent", "changes"), rows))


def _changes(graph: "Graph") -> str:
    if graph.changes is None:
        return ""
    counts = {name: count for name, count in vars(graph.changes).items() if count and isinstance(count, int)}
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items()) or "no change"


def _describe(graph: "Graph") -> None:
    tell(
        f"{graph.nodes:,} nodes, {graph.edges:,} edge rows, {graph.features:,} features, "
        f"{graph.labelled:,} labels in {len(graph.classes):,} classes."
    )
    for what, counts in (("Node", graph.node_types), ("Edge", graph.edge_types)):
        if counts:
            tell(f"{what} types: {abridged([f'{quoted(name)} {n:,}' for name, n in counts.items()], len(counts))}.")
    tell(*(f"{each.name}.{link} points at {to}." for each in graph.tables for link, to in each.links.items()))
    warn(graph.warnings)


def upload_labels(args: argparse.Namespace) -> None:
    """Add a label set to a graph, and print its id.

    Without --base the set stands alone, and needs --replace to leave out most labels of the newest set.
    Later jobs use it unless they name another.
    """
    with connect(args) as client:
        file, options = upload_flags.readable(args.file), upload_flags.options(args)
        labels = client.upload_labels(
            args.graph, file, base=args.base, replace=args.replace, idempotency_key=args.idempotency_key, **options
        )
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
        scores = client.upload_scores(
            args.graph, file, kind=args.kind, positive_class=args.positive_class, idempotency_key=args.idempotency_key
        )
    warn(scores.warnings)
    answer(args, scores, scores.id)


def graphs(args: argparse.Namespace) -> None:
    """List the graphs, newest first."""
    with connect(args) as client:
        found = list(islice(client.graphs(**naming.given(args)), args.limit))
    rows = (
        (each.id, each.created_at, each.nodes, each.edges, each.labelled, each.name, " ".join(each.tags))
        for each in found
    )
    header = "id", "uploaded", "nodes", "edges", "labelled", "name", "tags"
    answer(args, found, *([str(each.id) for each in found] if args.ids else table(header, rows)))


def rename_graph(args: argparse.Namespace) -> None:
    """Change a graph's name or tags."""
    with connect(args) as client:
        answer(args, client.rename_graph(args.graph, **naming.given(args)))


def delete_graph(args: argparse.Namespace) -> None:
    """Delete a graph with its labels, scores and jobs."""
    with connect(args) as client:
        client.delete_graph(args.graph)
    answer(args, {"deleted": args.graph})
