"""What goes into the readers, and what comes out."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gerdq_core.base.settings import Settings, setting
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Labels
from gerdq_core.errors import TooLargeError

Role = Literal[
    "id", "label", "split", "source", "target", "weight", "number", "list", "category", "text", "matrix", "ignored"
]
PARTS = ("nodes", "edges", "features", "labels", "graph")
ScoreKind = Literal["logits", "log_probs", "probs"]


@dataclass(frozen=True)
class Source:
    """A file on disk at `path`. `name` is what the user calls it, and appears in messages."""

    name: str
    path: Path


@dataclass(frozen=True, kw_only=True)
class Options(Settings):
    """What the user says about the columns. It overrides whatever their names suggest."""

    id_column: str | None = setting(None, "The column of node ids.")
    label_column: str | None = setting(None, "The column of classes.")
    source_column: str | None = setting(None, "The column of each edge's first node.")
    target_column: str | None = setting(None, "The column of each edge's second node.")
    weight_column: str | None = setting(None, "The column of edge weights.")
    feature_columns: tuple[str, ...] | None = setting(None, "The only columns to use as features, beside text_columns.")
    text_columns: tuple[str, ...] = setting((), "Columns of free text, whose words become features.")
    ignore_columns: tuple[str, ...] = setting((), "Columns to leave out.")
    header: bool | None = setting(None, "Whether the first row holds column names, where that cannot be told.")
    decimal_comma: bool | None = setting(None, "Whether 1,234 is a little over 1, where that cannot be told.")
    on_missing_node: Literal["error", "drop", "add"] = setting(
        "error", "What to do with an edge whose end is not in the node table: refuse, drop the edge, or add the node."
    )


@dataclass(frozen=True)
class Limits:
    """The most that an upload may hold. `expanded_bytes` applies to each file, once decompressed."""

    expanded_bytes: int = 20 * 2**30
    nodes: int = 50_000_000
    edges: int = 500_000_000
    features: int = 2_000_000
    classes: int = 10_000

    def check(
        self, what: Literal["expanded_bytes", "nodes", "edges", "features", "classes"], count: int, file: str
    ) -> None:
        if count > (limit := getattr(self, what)):
            unit = "bytes when expanded" if what == "expanded_bytes" else what
            raise TooLargeError(f"{file} holds more than the limit of {limit:,} {unit}; send less, or raise the limit.")


@dataclass(frozen=True)
class ColumnUse:
    """What became of one column of one file."""

    file: str
    name: str
    role: Role
    detail: str = ""


@dataclass(frozen=True, eq=False)
class Dataset:
    """An upload, read. `labels` is None when no node has a label."""

    graph: Graph
    labels: Labels | None
    columns: tuple[ColumnUse, ...]
    warnings: tuple[str, ...]
