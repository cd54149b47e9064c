"""Graphs, and their label sets and scores."""

from dataclasses import field
from datetime import datetime
from typing import Any

from gerdq_core.client.replies.record import Record
from gerdq_core.data.graph_changes import GraphChanges
from gerdq_core.data.label_changes import LabelChanges
from gerdq_core.data.layout import TableLayout
from gerdq_core.formats import ColumnUse, FileUse, Question


class Timeline(Record):
    first: datetime
    last: datetime
    asked: int
    """The rows that ask for a prediction."""
    has_known_at: bool


class Graph(Record):
    """`labelled`, `classes` and `labels_id` are those of the newest label set."""

    id: str | None
    """Null in a dry run."""
    name: str
    tags: tuple[str, ...] = ()
    parent_id: str | None = None
    """The graph that this is a version of. It may have been deleted."""
    version: int = 1
    """One more than the parent's."""
    changes: GraphChanges | None = None
    """How it differs from the parent."""
    like_id: str | None = None
    """The graph that it was read like."""
    nodes: int
    edges: int
    """Rows as uploaded."""
    features: int
    labelled: int
    classes: tuple[str, ...]
    labels_id: str | None
    node_types: dict[str, int] = field(default_factory=dict)
    """The number of nodes of each type."""
    edge_types: dict[str, int] = field(default_factory=dict)
    """The number of edge rows of each type."""
    edge_features: int = 0
    dates: tuple[str, ...] = ()
    """The node features that are dates."""
    edge_dates: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    """The node columns of free text."""
    directed: bool = False
    newest_event: datetime | None = None
    """The time of the latest edge."""
    timeline: Timeline | None = None
    """There if the newest labels have times."""
    tables: tuple[TableLayout, ...] = ()
    """How the part `tables` was read: each table's key, links and time."""
    options: dict[str, Any] = field(default_factory=dict)
    """As sent, with those that it has from its parent or `like`."""
    warnings: tuple[str, ...]
    questions: tuple[Question, ...] = ()
    """The warnings that are doubtful guesses, with choices."""
    files: tuple[FileUse, ...] = ()
    """The part that each file was read as."""
    columns: tuple[ColumnUse, ...]
    """What became of each column."""
    created_at: datetime | None


class LabelSetPreview(Record):
    labelled: int
    classes: tuple[str, ...]
    class_counts: dict[str, int] = field(default_factory=dict)
    """Empty for a set that 0.2.0 stored."""
    split_counts: dict[str, int] = field(default_factory=dict)
    """Empty without splits."""
    selected: int = 0
    """How many of the labels were added to an earlier set."""
    timeline: Timeline | None = None
    base_id: str | None = None
    """The set that this one extends."""
    changes: LabelChanges | None = None
    """How the uploaded rows differ from that set."""
    warnings: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()
    columns: tuple[ColumnUse, ...] = ()


class LabelSet(LabelSetPreview):
    id: str
    created_at: datetime


class ScoreSet(Record):
    id: str
    kind: str
    classes: tuple[str, ...]
    warnings: tuple[str, ...] = ()
    created_at: datetime
