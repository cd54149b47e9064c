"""The flags for names and tags."""

import argparse
from typing import Any


def add_flags(parser: argparse.ArgumentParser, name_help: str, tag_help: str) -> None:
    parser.add_argument("--name", help=name_help)
    parser.add_argument("--tag", action="append", dest="tags", metavar="TAG", help=f"{tag_help}; may be repeated")


def add_filters(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, "only those of this name", "only those with this tag")


def add_changes(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, "the new name", "a tag, in place of the earlier ones")
    parser.add_argument("--no-tags", action="store_const", const=[], dest="tags", help="remove all tags")


def given(args: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in ("name", "tags") if (value := getattr(args, name)) is not None}
