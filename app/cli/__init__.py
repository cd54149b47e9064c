"""The `gerdq` command. Each command imports what it needs when it runs, so that the others start fast."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from app.cli import decisions, graphs, jobs, labelling, models, operate, reasons, run, watching
from app.cli.exit_codes import Exit, exit_code
from app.cli.output import tell
from gerdq_core.errors import GerdqError

_DESCRIPTION = """Calibrated confidence and reweighted edges for graphs that hold unknown kinds of nodes.

To try it:
  gerdq example example
  gerdq run --nodes example/nodes.csv --edges example/edges.csv --out result"""


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gerdq",
        description=_DESCRIPTION,
        epilog="The commands from `upload` on talk to a server: --url, GERDQ_URL, or http://127.0.0.1:8000.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"gerdq {version('gerdq')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for module in (run, operate, graphs, jobs, reasons, decisions, labelling, models, watching):
        module.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    args = parser.parse_args(argv)
    if "handler" not in args:
        parser.print_help(sys.stderr)
        return Exit.BAD_INPUT
    try:
        code = args.handler(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would try to flush again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.FAILED
    except (GerdqError, OSError) as error:
        cause = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
        tell(f"gerdq: {cause}")
        return exit_code(error)
    return code or Exit.OK
