"""The commands for named models."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from app.cli.command import Commands, add_client_command, connect
from app.cli.output import answer, table

if TYPE_CHECKING:
    from gerdq_core.client import NamedModel


def register(commands: Commands) -> None:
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
    """Undo a name's last move, and print the id of its job."""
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
        client.delete_model(args.name)
    answer(args, {"deleted": args.name})


def _list(args: argparse.Namespace, found: Sequence["NamedModel"]) -> None:
    rows = ((each.name, each.version, each.created_at, each.job_id) for each in found)
    answer(args, found, *table(("name", "version", "since", "job"), rows))
