"""The commands for audits and reviews: sheets out, answers in."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from app.cli.command import Commands, add_client_command, connect, count
from app.cli.output import answer, table, tell, warn
from app.cli.upload_flags import readable
from gerdq_core.errors import InputError

if TYPE_CHECKING:
    from gerdq_core.guarantees.answers import SheetPreview


def register(commands: Commands) -> None:
    parser = add_client_command(commands, "audit", audit, "job")
    add = parser.add_argument
    add("--size", type=count, required=True, help="how many nodes to draw")
    add("--min-confidence", type=float, default=0.0, help="draw from the nodes at or above this confidence")
    add("--class", dest="class_name", metavar="CLASS", help="apply --min-confidence to this class's score")
    add("--size-below", type=count, default=0, metavar="N", help="also draw N from below it, to prove a recall")
    add("--extend-to", type=count, nargs="+", default=(), metavar="N", help="the total sizes of later stages")
    add("--seed", type=int, help="default: one that no audit of this job has used")
    _add_sheet(parser)
    add_client_command(commands, "audits", audits, "job")
    _add_sheet(add_client_command(commands, "sheet", sheet, "job", "audit"))
    parser = add_client_command(commands, "answer", answer_audit, "job", "audit")
    parser.add_argument("--merge", action="store_true", help="refuse typos, and list what the sheet changes")
    _add_answers(parser, "unknown")
    add_client_command(commands, "extend-audit", extend_audit, "job", "audit")
    add_client_command(commands, "delete-audit", delete_audit, "job", "audit")

    parser = add_client_command(commands, "review", review, "job")
    parser.add_argument("--reason", choices=("likely_unknown", "torn", "label_looks_wrong"))
    parser.add_argument("--limit", type=count, default=20, help="the most to list (default: %(default)s)")
    _add_sheet(parser, required=False)
    _add_answers(add_client_command(commands, "answer-review", answer_review, "job"), "new classes")


def audit(args: argparse.Namespace) -> None:
    """Draw random nodes for you to label, and print the audit's id."""
    format = _new_sheet(args.out)
    with connect(args) as client:
        results = client.results(args.job)
        design = {name: getattr(args, name) for name in ("min_confidence", "class_name", "size_below", "extend_to")}
        drawn = results.draw_audit(args.size, seed=args.seed, **design)
        args.out.write_bytes(results.audit_sheet(drawn, attributes=args.attributes, format=format))
    send = f"`gerdq answer {args.job} {drawn.id} FILE --merge`"
    tell(f"Label the {drawn.size:,} nodes in {args.out}, and send it with {send}.", drawn.proves)
    answer(args, drawn, drawn.id)


def audits(args: argparse.Namespace) -> None:
    """List a job's audits, newest first."""
    with connect(args) as client:
        found = list(client.results(args.job).audits())
    rows = (
        (each.id, each.created_at, each.n_answered, f"{each.stage} of {len(each.stages)}", each.description)
        for each in found
    )
    answer(args, found, *table(("id", "drawn", "answers", "stage", "nodes"), rows))


def sheet(args: argparse.Namespace) -> None:
    """Write an audit's sheet, with the answers so far."""
    format = _new_sheet(args.out)
    with connect(args) as client:
        content = client.results(args.job).audit_sheet(args.audit, attributes=args.attributes, format=format)
    args.out.write_bytes(content)
    answer(args, str(args.out), str(args.out))


def answer_audit(args: argparse.Namespace) -> None:
    """Add a sheet's answers to an audit.

    Write "none of these" for a node of no known class. A missing answer counts as an error.
    """
    with connect(args) as client:
        results, file = client.results(args.job), readable(args.file)
        if args.merge or args.dry_run or args.replace:
            _add(args, partial(results.add_sheet, args.audit, file))
            return
        outcome = results.answer_audit(args.audit, file)
    warn(outcome.warnings)
    metrics = outcome.metrics
    line = f"Of {outcome.n:,} nodes, {metrics.accuracy:.1%} were right; the job expected {metrics.confidence:.1%}."
    answer(args, outcome, line)


def extend_audit(args: argparse.Namespace) -> None:
    """Open the next stage of an audit that was drawn with --extend-to, and print its new size."""
    with connect(args) as client:
        longer = client.results(args.job).extend_audit(args.audit)
    tell(f"Write its sheet with `gerdq sheet {args.job} {args.audit} --out FILE`, and label the new nodes.")
    answer(args, longer, str(longer.size))


def delete_audit(args: argparse.Namespace) -> None:
    """Delete an audit with its answers. It still counts as an attempt at a proof."""
    with connect(args) as client:
        client.results(args.job).delete_audit(args.audit)
    answer(args, {"deleted": args.audit})


def review(args: argparse.Namespace) -> None:
    """List the nodes most worth a person's look, and with --out write them as a sheet to fill in."""
    with connect(args) as client:
        results = client.results(args.job)
        if args.out:
            format = _new_sheet(args.out)
            content = results.review_sheet(args.limit, reason=args.reason, attributes=args.attributes, format=format)
            args.out.write_bytes(content)
            tell(f"Label the nodes in {args.out}, and send it with `gerdq answer-review {args.job} FILE`.")
        queue = results.review_queue(args.limit, reason=args.reason)
    items = queue.astype(object).where(queue.notna(), None).to_dict("records")
    columns = ("id", "predicted", "confidence", "answer", "detail")
    answer(args, items, *table(columns, ([item[name] for name in columns] for item in items)))


def answer_review(args: argparse.Namespace) -> None:
    """Add a sheet's labels to a job's review. `gerdq rerun --review` then learns from them."""
    with connect(args) as client:
        _add(args, partial(client.results(args.job).add_review_sheet, readable(args.file)))


def _add_sheet(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.add_argument(
        "--out", type=Path, required=required, metavar="FILE", help="a new .csv or .xlsx file to fill in"
    )
    parser.add_argument("--attributes", action="store_true", help="add the nodes' own columns to it")


def _add_answers(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a table of id and label")
    parser.add_argument(
        "--replace", action="store_true", help="replace the earlier answers that the sheet differs from"
    )
    parser.add_argument("--dry-run", action="store_true", help="say what merging would change, and store nothing")
    parser.add_argument(
        "--accept-unrecognised", action="store_true", help=f"take labels that are no class as {meaning}"
    )


def _new_sheet(file: Path) -> Literal["csv", "xlsx"]:
    if file.exists():
        raise InputError(f"{file} exists, and may hold answers; give --out a new file.")
    file.parent.mkdir(parents=True, exist_ok=True)
    return "xlsx" if file.suffix.lower() == ".xlsx" else "csv"


def _add(args: argparse.Namespace, send: Callable[..., "SheetPreview"]) -> None:
    send = partial(send, accept_unrecognised=args.accept_unrecognised)
    preview = send(dry_run=args.dry_run, replace=len(send(dry_run=True).changed) if args.replace else None)
    warn(preview.warnings)
    counts = f"{preview.added:,} new, {len(preview.changed):,} changed, {preview.unchanged:,} as before"
    lines = [f"{'Not stored' if args.dry_run else 'Stored'}: {counts}; {preview.missing:,} still missing."]
    if preview.unrecognised:
        rows = ((slip.label, slip.suggestion, ", ".join(slip.ids)) for slip in preview.unrecognised)
        lines += table(("not a class", "perhaps", "nodes"), rows)
    answer(args, preview, *lines)
