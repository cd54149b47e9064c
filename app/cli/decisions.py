"""The commands that act on a finished job."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from app.cli.command import Commands, add_client_command, connect, count
from app.cli.exit_codes import Exit
from app.cli.output import answer, table, tell

if TYPE_CHECKING:
    from gerdq_core.guarantees import Threshold


def register(commands: Commands) -> None:
    parser = add_client_command(commands, "threshold", threshold, "job")
    _add_claim(parser)
    parser.add_argument("--stages", type=count, default=1, help="suggest an audit with this many stages")
    parser = add_client_command(commands, "accepted", accepted, "job")
    _add_claim(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a .csv or .parquet file")
    parser.add_argument("--allow", choices=("doubtful", "contradicted"), help="accept nodes on this basis too")

    add = add_client_command(commands, "node", node, "job", "node").add_argument
    add("--limit", type=count, default=20, help="the most neighbours to list (default: %(default)s)")
    add_client_command(commands, "compare", compare, "job").add_argument("other", metavar="OTHER", help="another job")


def threshold(args: argparse.Namespace) -> Exit:
    """Print the score from which nodes reach a wanted precision, or a class a wanted recall.

    It prints nothing when no node is confident enough.
    """
    with connect(args) as client:
        found = client.results(args.job).threshold(**_claim(args), stages=args.stages)
    _explain(found)
    answer(args, found, *([] if found.threshold is None else [repr(found.threshold)]))
    return Exit.NOT_CERTIFIED if args.require_certified and not found.certified else Exit.OK


def accepted(args: argparse.Namespace) -> Exit:
    """Write the predictions of the nodes that a threshold accepts, and print the file's path."""
    with connect(args) as client:
        results = client.results(args.job)
        found = results.threshold(**_claim(args))
        _explain(found)
        if args.require_certified and not found.certified:
            return Exit.NOT_CERTIFIED
        if found.accepted and found.basis in ("doubtful", "contradicted") and found.basis != args.allow:
            tell(f"No node is accepted on this estimate, unless you give --allow {found.basis}.")
            return Exit.NOT_CERTIFIED
        args.out.parent.mkdir(parents=True, exist_ok=True)
        results.save_accepted(found, args.out, allow=args.allow)
    answer(args, found, str(args.out))
    return Exit.OK


def node(args: argparse.Namespace) -> None:
    """Show one node's prediction and columns, and its neighbours with the most lowered first."""
    with connect(args) as client:
        found = client.results(args.job).node(args.node, neighbours=args.limit)
    columns = ("id", "predicted", "confidence", "p_unknown", "label", "multiplier")
    hidden = {True: () if found.p_unknown_estimated else ("p_unknown",), False: ("confidence", "p_unknown")}
    header, own, *others = table(
        columns,
        (
            [None if name in hidden[each.target] else getattr(each, name, None) for name in columns]
            for each in (found, *found.neighbours)
        ),
    )
    attributes = ["", *table(("column", "value"), found.attributes.items())] if found.attributes else []
    answer(args, found, header, own, "", f"Neighbours, {len(others):,} of {found.degree:,}:", *others, *attributes)


def compare(args: argparse.Namespace) -> None:
    """Say what differed between two jobs, and how they do on the same nodes."""
    with connect(args) as client:
        found = client.results(args.job).compare(args.other)
    rows: list[tuple[object, ...]] = [(each.what, each.first, each.second, None) for each in found.differences]
    rows += [(row.title, row.first, row.second, row.better) for row in found.rows]
    lines = table(("", "first", "second", "better"), rows)
    answer(args, found, f"{found.verdict.headline}. {found.verdict.text}", "", *lines)


def _add_claim(parser: argparse.ArgumentParser) -> None:
    measure, add = parser.add_mutually_exclusive_group().add_argument, parser.add_argument
    measure("--precision", type=float, default=0.95, help="the share that must be right (default: %(default)s)")
    measure("--recall", type=float, help="the share of --class that must be found")
    add("--class", dest="class_name", metavar="CLASS", help="threshold this class's score, not the confidence")
    add("--delta", type=float, default=0.05, help="the chance that a proof may be wrong (default: %(default)s)")
    add("--audit", metavar="ID", help="the audit to rely on (default: the newest answered one that can prove it)")
    add("--require-certified", action="store_true", help="exit with 6 unless an audit proves it")


def _claim(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("precision", "recall", "class_name", "delta", "audit")}


def _explain(found: "Threshold") -> None:
    tell(
        f"{found.headline}: it accepts {found.accepted:,} nodes, {found.coverage:.1%} of the unlabelled ones.",
        found.reason,
    )
