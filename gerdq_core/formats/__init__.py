"""Readers that turn users' files into graphs, labels and scores."""

from gerdq_core.formats.readers import read_answers, read_graph, read_labels, read_scores
from gerdq_core.formats.upload import PARTS, ColumnUse, Dataset, Limits, Options, Source

__all__ = [
    "PARTS",
    "ColumnUse",
    "Dataset",
    "Limits",
    "Options",
    "Source",
    "read_answers",
    "read_graph",
    "read_labels",
    "read_scores",
]
