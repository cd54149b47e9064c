"""The `gerdq` command. Each command imports what it needs when it runs, so that the others start fast."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version

from app.cli import operate
from gerdq_core.errors import GerdqError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="gerdq", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"gerdq {version('gerdq')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    operate.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    try:
        return args.handler(args) or 0
    except GerdqError as error:
        print(f"gerdq: {error}", file=sys.stderr)
        return 1
