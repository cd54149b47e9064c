"""The commands that say why a node got its class, and whom to act on."""

import argparse
from pathlib import Path
from typing import Any

from app.cli.command import Commands, add_client_command, connect, count
from app.cli.output import answer, table


def register(commands: Commands) -> None:
    parser = add_client_command(commands, "explain", explain, "job", "node")
    parser.add_argument("--class", dest="class_name", metavar="CLASS", help="default: the predicted one; or `unknown`")
    add_client_command(commands, "influences", influences, "job")
    parser = add_client_command(commands, "worklist", worklist, "job")
    parser.add_argument("--class", dest="class_name", metavar="CLASS", required=True, help="the class to act on")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a .csv or .parquet file")
    add_terms(parser)
    add = add_client_command(commands, "segments", segments, "job").add_argument
    add("--by", metavar="COLUMN", help="a category column (default: all)")
    add("--class", dest="class_name", metavar="CLASS", help="the class to count")
    add("--value-column", metavar="COLUMN", help="also sum this column")


def add_terms(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the worklist's terms").add_argument
    add("--gain", type=_amount, default=1, help="what a hit is worth: a number or a node column (default: 1)")
    add("--cost", type=_amount, default=0, help="what working a node costs: a number or a node column (default: 0)")
    add("--capacity", type=count, metavar="N", help="the most rows")
    add("--reasons", type=int, choices=range(6), default=0, help="how many reasons to give each row")


def terms(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("gain", "cost", "capacity", "reasons")}


def explain(args: argparse.Namespace) -> None:
    """Say why a node got its probability of a class."""
    with connect(args) as client:
        found = client.results(args.job).explain(args.node, args.class_name)
    rows = [(f"{found.base:.1%}", "A typical node"), *((f"{each.effect:+.1%}", each.text) for each in found.reasons)]
    rows += [(f"{found.rest:+.1%}", "Everything else"), (f"{found.probability:.1%}", f"In all, for {found.class_name}")]
    answer(args, found, *table(("effect", "reason"), rows))


def influences(args: argparse.Namespace) -> None:
    """List what matters to a job's model: the mean effects on a sample of nodes."""
    with connect(args) as client:
        found = client.results(args.job).influences()
    answer(args, found, *table(("kind", "name", "effect"), ((each.kind, each.name, each.effect) for each in found)))


def worklist(args: argparse.Namespace) -> None:
    """Write the nodes that are worth acting on, best first, and print the file's path."""
    args.out.parent.mkdir(parents=True, exist_ok=True)
    with connect(args) as client:
        client.results(args.job).save_worklist(args.class_name, args.out, **terms(args))
    answer(args, str(args.out), str(args.out))


def segments(args: argparse.Namespace) -> None:
    """Set expected against observed in each segment, the worst first."""
    with connect(args) as client:
        found = client.results(args.job).segments(args.by, class_name=args.class_name, value_column=args.value_column)
    columns = ["column", "value", "n", "expected", "observed"]
    columns += ["expected_value", "observed_value"] if args.value_column else []
    rows = ([*(getattr(each, name) for name in columns), "off" if each.is_off else ""] for each in found)
    answer(args, found, *table((*columns, ""), rows))


def _amount(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
