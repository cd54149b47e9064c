"""The commands that act on a finished job."""

import argparse
from pathlib import Path

from app.cli.command import Commands, add_client_command, connect, count
from app.cli.exit_codes import Exit
from app.cli.output import answer, table, tell, warn
from app.cli.upload_flags import readable
from gerdq_core.errors import InputError


def register(commands: Commands) -> None:
    add = add_client_command(commands, "threshold", threshold, "job").add_argument
    add("--precision", type=float, default=0.95, help="the share that must be right (default: %(default)s)")
    add("--delta", type=float, default=0.05, help="the chance that a proof may be wrong (default: %(default)s)")
    add("--audit", metavar="ID", help="the audit to rely on (default: the newest answered one)")
    add("--require-certified", action="store_true", help="exit with 6 unless an audit proves the precision")

    add = add_client_command(commands, "audit", audit, "job").add_argument
    add("--size", type=count, required=True, help="how many nodes to draw")
    add("--min-confidence", type=float, default=0.0, help="draw from the nodes at or above this confidence")
    add("--seed", type=int, help="default: one that no audit of this job has used")
    add("--out", type=Path, required=True, metavar="FILE", help="a new CSV file of id and label, to fill in")

    add = add_client_command(commands, "answer", answer_audit, "job", "audit").add_argument
    add("file", type=Path, metavar="FILE", help="a table of id and label")

    add = add_client_command(commands, "review", review, "job").add_argument
    add("--reason", choices=("likely_unknown", "torn", "label_looks_wrong"))
    add("--limit", type=count, default=20, help="the most to list (default: %(default)s)")

    add = add_client_command(commands, "node", node, "job", "node").add_argument
    add("--limit", type=count, default=20, help="the most neighbours to list (default: %(default)s)")


def threshold(args: argparse.Namespace) -> Exit:
    """Print the confidence from which nodes are right at a wanted precision.

    It prints nothing when no node is confident enough.
    """
    with connect(args) as client:
        found = client.results(args.job).threshold(args.precision, delta=args.delta, audit=args.audit)
    basis = "Proven" if found.certified else "Estimated, not proven"
    tell(f"{basis}: it accepts {found.accepted:,} nodes, {found.coverage:.1%} of the unlabelled ones.", found.reason)
    answer(args, found, *([] if found.threshold is None else [repr(found.threshold)]))
    return Exit.NOT_CERTIFIED if args.require_certified and not found.certified else Exit.OK


def audit(args: argparse.Namespace) -> None:
    """Draw random nodes for you to label, and print the audit's id."""
    if args.out.exists():
        raise InputError(f"{args.out} exists, and may hold answers; give --out a new file.")
    args.out.parent.mkdir(parents=True, exist_ok=True)
    with connect(args) as client:
        results = client.results(args.job)
        drawn = results.draw_audit(args.size, min_confidence=args.min_confidence, seed=args.seed)
        args.out.write_bytes(results.audit_sheet(drawn))
    tell(f"Label the {drawn.size:,} nodes in {args.out}, and send it with `gerdq answer {args.job} {drawn.id} FILE`.")
    answer(args, drawn, drawn.id)


def answer_audit(args: argparse.Namespace) -> None:
    """Send an audit's answers, in place of any earlier ones.

    A label outside the job's classes means unknown. A missing answer counts as an error.
    """
    with connect(args) as client:
        outcome = client.results(args.job).answer_audit(args.audit, readable(args.file))
    warn(outcome.warnings)
    metrics = outcome.metrics
    line = f"Of {outcome.n:,} nodes, {metrics.accuracy:.1%} were right; the job expected {metrics.confidence:.1%}."
    answer(args, outcome, line)


def review(args: argparse.Namespace) -> None:
    """List the nodes most worth a person's look."""
    with connect(args) as client:
        queue = client.results(args.job).review_queue(args.limit, reason=args.reason)
    items = queue.astype(object).where(queue.notna(), None).to_dict("records")
    columns = ("id", "predicted", "confidence", "detail")
    answer(args, items, *table(columns, ([item[name] for name in columns] for item in items)))


def node(args: argparse.Namespace) -> None:
    """Show one node's prediction, and its neighbours with the most lowered first."""
    with connect(args) as client:
        found = client.results(args.job).node(args.node, neighbours=args.limit)
    columns = ("id", "predicted", "confidence", "p_unknown", "label", "multiplier")
    rows = ([getattr(each, name, None) for name in columns] for each in (found, *found.neighbours))
    header, own, *others = table(columns, rows)
    answer(args, found, header, own, "", f"Neighbours, {len(others):,} of {found.degree:,}:", *others)
