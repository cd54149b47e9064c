"""The commands for named models and online predictions."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli.command import Commands, add_client_command, connect
from app.cli.output import answer, table, warn
from gerdq_core.errors import InputError

if TYPE_CHECKING:
    from gerdq_core.client import NamedModel


def register(commands: Commands) -> None:
    parser = add_client_command(commands, "predict", predict)
    parser.add_argument("file", metavar="FILE", help='JSON, {"nodes": [...], "edges": [...]}; - for standard input')
    parser.add_argument("--as-of", metavar="TIME", help="predict as of this time (default: now)")
    parser.add_argument("--reasons", action="store_true", help="explain each prediction")
    whose = parser.add_mutually_exclusive_group(required=True)
    whose.add_argument("--model", metavar="NAME", help="the model's name")
    whose.add_argument("--job", metavar="ID", help="the job that fitted the model")
    add_client_command(commands, "models", models)
    for name, handler in (
        ("model", model),
        ("name-model", name_model),
        ("roll-back", roll_back),
        ("model-history", model_history),
        ("delete-model", delete_model),
    ):
        parser = add_client_command(commands, name, handler)
        parser.add_argument("name", metavar="NAME", help="the model's name")
        if handler is name_model:
            parser.add_argument("job", metavar="JOB", help="the id of the job")
        if handler is delete_model:
            parser.add_argument("--ledger", action="store_true", help="also delete all that was served under it")


def predict(args: argparse.Namespace) -> None:
    """Predict nodes online. A named model records its answers in its ledger."""
    try:
        rows = json.loads(sys.stdin.buffer.read() if args.file == "-" else Path(args.file).read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{args.file} is not JSON: {error}.") from None
    if not isinstance(rows, dict) or not set(rows) - {"edges"} or set(rows) - {"nodes", "edges", "tables"}:
        raise InputError(f'{args.file} must hold an object with "nodes" and optional "edges", or with "tables".')
    with connect(args) as client:
        found = client.predict(**rows, model=args.model, job=args.job, as_of=args.as_of, reasons=args.reasons)
    warn(found.warnings)
    lines = ((each.id, each.predicted, each.confidence, each.p_unknown) for each in found.predictions)
    explained = (each.explanation for each in found.predictions if each.explanation)
    told = (f"{each.id}: {reason.effect:+.1%} {reason.text}" for each in explained for reason in each.reasons)
    answer(args, found, *table(("id", "predicted", "confidence", "p_unknown"), lines), *told)


def models(args: argparse.Namespace) -> None:
    """List the named models."""
    with connect(args) as client:
        _list(args, list(client.models()))


def model(args: argparse.Namespace) -> None:
    """Print the id of the job that a name points at."""
    with connect(args) as client:
        found = client.model(args.name)
    answer(args, found, found.job_id)


def name_model(args: argparse.Namespace) -> None:
    """Point a name at a finished job."""
    with connect(args) as client:
        found = client.name_model(args.name, args.job)
    answer(args, found, found.job_id)


def roll_back(args: argparse.Namespace) -> None:
    """Point a name at the model that it had before, and print the id of its job."""
    with connect(args) as client:
        found = client.roll_back(args.name)
    answer(args, found, found.job_id)


def model_history(args: argparse.Namespace) -> None:
    """List the jobs that a name has pointed at, newest first."""
    with connect(args) as client:
        _list(args, list(client.model_history(args.name)))


def delete_model(args: argparse.Namespace) -> None:
    """Delete a name with its history. The jobs stay."""
    with connect(args) as client:
        client.delete_model(args.name, ledger=args.ledger)
    answer(args, {"deleted": args.name})


def _list(args: argparse.Namespace, found: Sequence["NamedModel"]) -> None:
    rows = ((each.name, each.version, each.created_at, each.job_id) for each in found)
    answer(args, found, *table(("name", "version", "since", "job"), rows))
