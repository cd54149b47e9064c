"""Refusing a file for what it declares, or for its number of lines, before anything is allocated for it."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

import numpy as np

from gerdq_core.errors import TooLargeError
from gerdq_core.formats.upload import Limits, Source

MOST_COLUMNS = 20_000
MOST_UNSTORED_NODES = 10_000_000
_BLOCK_BYTES = 2**22
_STARTS_A_ROW = np.isin(np.arange(256), list(b"\t\n\r #%,;|`"), invert=True)


def check_columns(count: int, source: Source) -> None:
    if count > MOST_COLUMNS:
        raise TooLargeError(f"{source.name} has over {MOST_COLUMNS:,} columns; send a features matrix instead.")


def check_declared_nodes(count: int, source: Source, limits: Limits) -> None:
    """Every node costs an id and a pointer, even when the file stores nothing for it."""
    limits.check("nodes", count, source.name)
    limits.check("expanded_bytes", 64 * count, source.name)
    limits.check_memory(64 * count, f"{count:,} nodes", source.name)
    if count > MOST_UNSTORED_NODES and count > (size := source.path.stat().st_size):
        raise TooLargeError(
            f"{source.name} declares {count:,} nodes in {size:,} bytes, so nearly all would be empty; the limit for "
            f"such a file is {MOST_UNSTORED_NODES:,} nodes. Correct its size or numbering, or send a table."
        )


def check_rows(source: Source, part: str, above: int, limits: Limits) -> None:
    """Refuse a text table that is sure to have too many rows. Up to `above` of its lines are not rows."""
    what: Literal["nodes", "edges"] = "edges" if part in ("edges", "files") else "nodes"
    most = max(limits.nodes, limits.edges) if part == "files" else getattr(limits, what)
    # Each test is dearer than the one before, and nearly every file passes the first or the second.
    if source.path.stat().st_size > 2 * most and sum(block.count(b"\n") for block in _blocks(source)) > most:
        rows = _row_starts(source) - above
        if rows > most:
            limits.check(what, rows, source.name)


def _row_starts(source: Source) -> int:
    """At least this many lines follow a line break outside quotes, and are neither blank nor comments."""
    starts = quotes_before = 0
    for block in _blocks(source):
        text = np.frombuffer(block, np.uint8)
        breaks, quotes = np.flatnonzero(text[:-1] == ord("\n")), np.flatnonzero(text == ord('"'))
        outside = (quotes_before + np.searchsorted(quotes, breaks)) % 2 == 0
        starts += int((outside & _STARTS_A_ROW[text[breaks + 1]]).sum())
        quotes_before += len(quotes)
    return starts


def _blocks(source: Source) -> Iterator[bytes]:
    with source.path.open("rb") as stream:
        yield from iter(partial(stream.read, _BLOCK_BYTES), b"")
