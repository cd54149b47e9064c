"""What goes into the readers, and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path, PurePath
from typing import Any, Literal

import pyarrow as pa

from gerdq_core.base.quoting import quoted
from gerdq_core.base.settings import CheckedConfig, setting
from gerdq_core.data.descent import Descent
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Labels, Scores
from gerdq_core.data.schema import ColumnUse as ColumnUse
from gerdq_core.data.schema import Role as Role
from gerdq_core.errors import InputError, TooLargeError

PARTS = ("nodes", "edges", "features", "labels", "graph", "tables")
UNSORTED = "files"
"""The part for files whose content is to tell which of the others they are."""
INSIDE = "!/"
"""Stands between the names of a zip and of its member."""
ScoreKind = Literal["logits", "log_probs", "probs"]
_FOR_ALL_FILES = ("directed", "on_missing_node", "per_file", "links", "entity_columns")


@dataclass(frozen=True)
class Source:
    """A file on disk at `path`. `name` is what the user calls it, and appears in messages."""

    name: str
    path: Path


@dataclass(frozen=True, kw_only=True)
class Options(CheckedConfig):
    """What the user says about the columns. It overrides whatever their names suggest."""

    id_column: str | None = setting(None, "The column of node ids.")
    label_column: str | None = setting(None, "The column of classes.")
    source_column: str | None = setting(None, "The column of each edge's first node.")
    target_column: str | None = setting(None, "The column of each edge's second node.")
    weight_column: str | None = setting(None, "The column of edge weights.")
    node_type_column: str | None = setting(None, "The column of node types.")
    edge_type_column: str | None = setting(None, "The column of edge types.")
    time_column: str | None = setting(None, "The column that dates a row: an edge, a node's birth, or a label.")
    known_at_column: str | None = setting(None, "The column of when each label was learned.")
    links: dict[str, str] | None = setting(None, 'The foreign keys of `tables`, as {"orders.buyer": "customers"}.')
    entity_columns: tuple[str, ...] | None = setting(None, "Columns whose values are nodes, each with its own ids.")
    feature_columns: tuple[str, ...] | None = setting(None, "The only node columns to use, beside those named below.")
    number_columns: tuple[str, ...] = setting((), "Columns of measurements.")
    category_columns: tuple[str, ...] = setting((), "Columns whose values are categories, even if they are numbers.")
    date_columns: tuple[str, ...] = setting((), "Columns of dates, even as serial numbers or Unix times.")
    text_columns: tuple[str, ...] = setting((), "Columns of free text, whose words become features.")
    ignore_columns: tuple[str, ...] = setting((), "Columns to leave out.")
    unlabelled_values: tuple[str, ...] | None = setting(None, "The labels that mean no label, beside a blank.")
    directed: bool | None = setting(None, "Whether the two directions of a pair may get different multipliers.")
    edge_layout: Literal["auto", "edge_list", "adjacency_list", "adjacency_matrix", "sif"] = setting(
        "auto", "How a text file or table holds its edges."
    )
    header: bool | None = setting(None, "Whether the first row holds column names, where that cannot be told.")
    decimal_comma: bool | None = setting(None, "Whether 1,234 is a little over 1, where that cannot be told.")
    day_first: bool | None = setting(None, "Whether 01/02/2024 is in February, where that cannot be told.")
    on_missing_node: Literal["error", "drop", "add"] = setting(
        "error", "What to do with an edge whose end is not in the node table: refuse, drop the edge, or add the node."
    )
    per_file: dict | None = setting(None, "Options that replace these for a part, a file, or `part/file`.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for key, own in (self.per_file or {}).items():
            if not isinstance(key, str) or not isinstance(own, dict):
                raise InputError('per_file must hold options by file, as {"edges.csv": {"weight_column": "sum"}} does.')
            if general := [name for name in _FOR_ALL_FILES if name in own]:
                raise InputError(f"{general[0]} holds for the whole upload; move it out of per_file[{quoted(key)}].")
            Options.of(own)

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return {each.name: value for each in fields(self) if (value := getattr(self, each.name)) != each.default}

    @staticmethod
    def keys_of(part: str, file: str) -> Sequence[str]:
        """The keys of `per_file` that speak of one table, the most particular last."""
        archive = file.partition(INSIDE)[0]
        files = PurePath(archive).name, archive, PurePath(file).name, file
        return part, *files, *(f"{part}/{name}" for name in files)

    def of_table(self, part: str, file: str) -> "Options":
        """The options in force for one table."""
        own = (option for key in self.keys_of(part, file) for option in (self.per_file or {}).get(key, {}).items())
        return replace(self, **dict(own), per_file=None)

    @property
    def kinds(self) -> dict[str, Role]:
        """What each column that is named in a list is to be read as."""
        lists: dict[Role, tuple[str, ...]] = {
            "number": self.number_columns,
            "category": self.category_columns,
            "date": self.date_columns,
            "text": self.text_columns,
            "ignored": self.ignore_columns,
        }
        return {name: role for role, named in lists.items() for name in named}


@dataclass(frozen=True)
class Limits:
    """The most that an upload may hold. `expanded_bytes` applies to each file, once decompressed.

    A file is refused unread if its counts show that it cannot be read within `memory_bytes`.
    """

    expanded_bytes: int = 20 * 2**30
    nodes: int = 50_000_000
    edges: int = 500_000_000
    features: int = 2_000_000
    classes: int = 10_000
    memory_bytes: int | None = None

    def check(
        self, what: Literal["expanded_bytes", "nodes", "edges", "features", "classes"], count: int, file: str
    ) -> None:
        if count > (limit := getattr(self, what)):
            unit = "bytes when expanded" if what == "expanded_bytes" else what
            raise TooLargeError(f"{file} holds more than the limit of {limit:,} {unit}; send less, or raise the limit.")

    def check_memory(self, least_bytes: int, cause: str, file: str) -> None:
        if self.memory_bytes is not None and least_bytes > self.memory_bytes:
            raise TooLargeError(
                f"{file} has {cause}, and reading that takes more than the limit of {self.memory_bytes:,} bytes of "
                "memory; send less, or raise the limit."
            )


@dataclass(frozen=True)
class FileUse:
    """The part that a file was read as."""

    name: str
    part: str


@dataclass(frozen=True)
class Choice:
    """One answer to a question, and the options that give it."""

    text: str
    options: dict[str, Any]


@dataclass(frozen=True)
class Question:
    """A guess that is in doubt. The first choice was taken; a choice's options go into `per_file[scope]`.

    With an empty `scope` they are for the whole upload.
    """

    text: str
    scope: str
    choices: tuple[Choice, ...]


@dataclass(frozen=True, eq=False)
class Dataset:
    """An upload, read. `labels` is None when no node has a label.

    `node_table` has the nodes' own columns in node order, and `edge_table` those of the edge rows, as they were
    written. Ids, labels, splits, ends, weights, lists of numbers and `ignore_columns` are not among them.
    None stands for no columns. A version has a `descent` from its parent, unless a column was added or changed.
    """

    graph: Graph
    labels: Labels | None
    columns: tuple[ColumnUse, ...]
    warnings: tuple[str, ...]
    questions: tuple[Question, ...] = ()
    node_table: pa.Table | None = None
    edge_table: pa.Table | None = None
    files: tuple[FileUse, ...] = ()
    descent: Descent | None = None


@dataclass(frozen=True, eq=False)
class LabelUpload:
    """A table of labels, read."""

    labels: Labels
    columns: tuple[ColumnUse, ...]
    warnings: tuple[str, ...]
    questions: tuple[Question, ...]


@dataclass(frozen=True, eq=False)
class ScoreUpload:
    """A table of scores, read."""

    scores: Scores
    warnings: tuple[str, ...]
