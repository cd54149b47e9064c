"""Printing. Standard output holds what a script would capture, and standard error what is said to a person."""

import argparse
import json
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import date, datetime
from typing import Any

# Ids and class names could otherwise move the cursor, recolour the terminal or forge a line.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def answer(args: argparse.Namespace, reply: Any, *lines: str) -> None:
    """Print `reply` as JSON under --json, and otherwise the lines."""
    if args.json:
        print(json.dumps(reply, indent=1, default=_plain))
    else:
        sys.stdout.writelines(f"{_as_text(line)}\n" for line in lines)


def tell(*lines: str) -> None:
    sys.stderr.writelines(f"{_as_text(line)}\n" for line in lines)


def warn(warnings: Iterable[str]) -> None:
    tell(*(f"Warning: {warning}" for warning in warnings))


def opening(report: dict[str, Any]) -> list[str]:
    """Give a report's verdict and next step, and then its summary."""
    first = report["headline"]
    lines = [f"{first['verdict']}. {first['text']}", f"Next: {first['next_step']}", ""] if first else []
    return [*lines, *report["summary"]]


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    cells = [list(header), *([_as_text(_cell(value)) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.3f}"
        case datetime():
            return f"{value.astimezone():%Y-%m-%d %H:%M}"
    return str(value)


def _as_text(line: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], line)


def _plain(value: Any) -> Any:
    return value.isoformat() if isinstance(value, date) else asdict(value)
