"""Declaring a command."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from gerdq_core.client import Client

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
Handler: TypeAlias = Callable[[argparse.Namespace], int | None]


def add_command(commands: Commands, name: str, handler: Handler) -> argparse.ArgumentParser:
    """A command whose help is its handler's docstring.

    Flags cannot be abbreviated: a flag added later would break the scripts that did so.
    """
    description = handler.__doc__ or ""
    parser = commands.add_parser(name, help=description.split("\n")[0], description=description, allow_abbrev=False)
    parser.set_defaults(handler=handler)
    return parser


def add_client_command(commands: Commands, name: str, handler: Handler, *ids: str) -> argparse.ArgumentParser:
    """A command that talks to a server, with a positional argument for each of `ids`."""
    parser = add_command(commands, name, handler)
    for what in ids:
        parser.add_argument(
            what, metavar=what.upper(), help="the model's name" if what == "model" else f"the id of the {what}"
        )
    parser.add_argument("--url", help="the server (default: GERDQ_URL, or http://127.0.0.1:8000)")
    add_json(parser)
    return parser


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the whole reply as JSON")


def add_quiet(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--quiet", action="store_true", help="show no progress bar")


def connect(args: argparse.Namespace) -> "Client":
    """The key comes from GERDQ_API_KEY alone: a flag would show in the list of processes."""
    from gerdq_core.client import Client

    return Client(args.url)


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)
