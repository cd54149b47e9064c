"""DataFrames, read by the code that reads an upload."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gerdq_core import formats
from gerdq_core.base.frames import write_frame
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Labels
from gerdq_core.data.schema import Schema
from gerdq_core.errors import InputError
from gerdq_core.formats.columns.like import Like


def is_frames(data: Any) -> bool:
    return isinstance(data, dict)


def read_frames(
    frames: Mapping[str, Any], options: Mapping[str, Any], like: Schema | None = None
) -> tuple[Graph, Labels]:
    """Read `nodes`, `edges` and `labels`, or without `edges` the tables of a database by name, and `labels`."""
    parts: dict[str, list[formats.Source]] = {}
    with TemporaryDirectory(prefix="gerdq-") as folder:
        for number, (name, frame) in enumerate(frames.items()):
            part = name if name == "labels" or ("edges" in frames and name in ("nodes", "edges")) else "tables"
            if not isinstance(name, str) or not hasattr(frame, "columns"):
                raise InputError(f"The tables must be DataFrames under their names, and {name!r} is not.")
            write_frame(frame, path := Path(folder) / str(number))
            parts.setdefault(part, []).append(formats.Source(name, path))
        read = formats.read_graph(parts, Like(like, options) if like else formats.Options.of(options), formats.Limits())
    return read.graph, read.labels or Labels.empty(len(read.graph.node_ids))
