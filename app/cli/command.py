"""Declaring a command."""

import argparse
from collections.abc import Callable
from typing import TypeAlias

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
