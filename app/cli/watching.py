"""The commands that watch a named model: outcomes, the monitor and the ledger."""

import argparse
from pathlib import Path

from app.cli import upload_flags
from app.cli.command import Commands, Handler, add_client_command, connect
from app.cli.exit_codes import Exit
from app.cli.output import answer, table, tell, warn
from gerdq_core.errors import InputError

_SETTINGS = {
    "positive_class": (str, "the class that matters"),
    "value_column": (str, "a node column of amounts for the ledger to keep"),
    "default_class": (str, "the outcome of a prediction that nothing is heard of"),
    "default_after_days": (int, "after how many days that is"),
    "retention_days": (int, "delete older predictions"),
    "webhook": (str, "an address to send alerts to"),
}


def register(commands: Commands) -> None:
    def add(name: str, handler: Handler) -> argparse.ArgumentParser:
        parser = add_client_command(commands, name, handler)
        parser.add_argument("name", metavar="NAME", help="the model's name")
        return parser

    parser = add("configure-model", configure_model)
    parser.add_argument("--follow", action=argparse.BooleanOptionalAction, help="correct the model by its outcomes")
    for name, (kind, text) in _SETTINGS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=kind, help=text)
    parser.add_argument("--clear", nargs="+", default=(), choices=_SETTINGS, help="settings to take back")
    parser = add("send-outcomes", send_outcomes)
    parser.add_argument("file", type=Path, metavar="FILE", help="a table of id, label, optional time and known_at")
    parser.add_argument("--accept-unrecognised", action="store_true", help="take near-misses of a class as new ones")
    upload_flags.add_options(parser, "id_column", "label_column", "time_column", "known_at_column", "day_first")
    parser = add("monitor", monitor)
    parser.add_argument("--period", choices=("day", "week", "month"), default="week")
    parser.add_argument("--by", metavar="COLUMN", help="list this category's values in place of the periods")
    parser.add_argument("--fail-on-alert", action="store_true", help="exit with 7 while an alert is open")
    parser = add("ledger", ledger)
    parser.add_argument("--id", metavar="NODE", help="only this node's rows")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a new .csv or .parquet file")
    add("erase", erase).add_argument("node", metavar="NODE", help="the id of the node")
    add("outcomes-as-labels", outcomes_as_labels).add_argument("--graph", help="default: the one that is served")


def configure_model(args: argparse.Namespace) -> None:
    """Change how a named model is watched, and print its settings."""
    given = {name: value for name in ("follow", *_SETTINGS) if (value := getattr(args, name)) is not None}
    with connect(args) as client:
        found = client.configure_model(args.name, **dict.fromkeys(args.clear) | given)
    rows = ((name, None if value is None else str(value)) for name, value in vars(found.settings).items())
    answer(args, found, *table(("setting", "value"), rows))


def send_outcomes(args: argparse.Namespace) -> None:
    """Say what became of the nodes that a named model predicted."""
    with connect(args) as client:
        file, options = upload_flags.readable(args.file), upload_flags.options(args)
        found = client.send_outcomes(args.name, file, accept_unrecognised=args.accept_unrecognised, **options)
    warn(found.warnings)
    answer(args, found, f"{found.matched:,} matched, {found.corrected:,} corrected, {found.unmatched:,} unmatched.")


def monitor(args: argparse.Namespace) -> Exit:
    """Show how a named model's probabilities have held, with its open alerts."""
    with connect(args) as client:
        found = client.monitor(args.name, period=args.period, by=args.by)
    tell(*(f"Alert: {alert.sentence} {alert.action}" for alert in found.alerts), *filter(None, [found.whole.missing]))
    parts = [(", ".join(each.segment.values()), each) for each in found.segments]
    rows = []
    for name, each in parts if args.by else [(str(each.start), each) for each in found.periods]:
        count = each.classes.get(found.class_name or "")
        told = (count.expected, count.observed) if count else (None, None)
        rows.append((name, each.predictions, each.answered, each.accuracy, each.ece, *told))
    header = "predictions", "answered", "accuracy", "ece", f"expected {found.class_name or ''}", "observed"
    answer(args, found, *table((args.by or args.period, *header), rows))
    return Exit.ALERT if args.fail_on_alert and found.alerts else Exit.OK


def ledger(args: argparse.Namespace) -> None:
    """Write what was served under a name, with the outcomes."""
    if args.out.exists():
        raise InputError(f"The ledger would replace {args.out}; give --out another name.")
    with connect(args) as client:
        client.save_ledger(args.name, args.out, args.id)
    answer(args, str(args.out), str(args.out))


def erase(args: argparse.Namespace) -> None:
    """Erase one node from a name's ledger, and print how many predictions it had."""
    with connect(args) as client:
        erased = client.erase(args.name, args.node)
    answer(args, {"erased": erased}, str(erased))


def outcomes_as_labels(args: argparse.Namespace) -> None:
    """Add a name's outcomes to a graph's labels, and print the new label set's id."""
    with connect(args) as client:
        labels = client.outcomes_as_labels(args.name, args.graph)
    warn(labels.warnings)
    answer(args, labels, labels.id)
